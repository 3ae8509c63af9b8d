/* The report cuda_gpu_kern_sum of `nsys stats`, as CSV. */
#include <inttypes.h>
#include <math.h>

#include "report/analyze/groupings.h"
#include "report/base/text.h"
#include "report/write/exports.h"

typedef VECTOR(uint64_t) time_list;

struct spread {
    double median, deviation;
};

static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Of a sample, as nsys has it. */
static double deviation_of(double squares, uint64_t count)
{
    return count > 1 ? sqrt(squares / (double)(count - 1)) : 0;
}

static struct spread exact_spread(time_list *times, double mean)
{
    VECTOR_SORT(*times, compare_times);
    double squares = 0;
    for (size_t i = 0; i < times->count; i++)
        squares += pow((double)times->items[i] - mean, 2);
    uint64_t low = times->items[(times->count - 1) / 2], high = times->items[times->count / 2];
    return (struct spread){((double)low + (double)high) / 2, deviation_of(squares, times->count)};
}

static struct spread estimated_spread(const struct totals *totals, double mean)
{
    double squares = 0;
    uint64_t count = 0;
    for (uint32_t i = 0; i < totals->bucket_count; i++) {
        double middle = (double)format_bucket_middle(totals->buckets[i].bucket);
        middle = fmin(fmax(middle, (double)totals->min), (double)totals->max);
        squares += pow(middle - mean, 2) * (double)totals->buckets[i].count;
        count += totals->buckets[i].count;
    }
    return (struct spread){(double)totals_percentile(totals, 0.5), deviation_of(squares, count)};
}

/* A list for each row. */
static time_list *gather_times(const struct profile *profile, const struct groups *kernels)
{
    time_list *times = memory_zeroed(kernels->rows.count, sizeof *times);
    struct map by_site = {0};
    for (size_t row = 0; row < kernels->rows.count; row++)
        for (size_t i = 0; i < kernels->rows.items[row]->sites.count; i++)
            map_put(&by_site, (uintptr_t)kernels->rows.items[row]->sites.items[i], &times[row]);
    for (size_t p = 0; p < profile->processes.count; p++) {
        const struct profile_process *process = profile->processes.items[p];
        for (size_t i = 0; i < process->timeline.count; i++) {
            const struct profile_execution *entry = &process->timeline.items[i];
            time_list *list = map_get(&by_site, (uintptr_t)entry->site);
            if (list)
                VECTOR_PUSH(*list, entry->end - entry->start);
        }
    }
    map_free(&by_site);
    return times;
}

static void write_row(FILE *out, const struct group *row, time_list *times, uint64_t all_ns)
{
    const struct totals *totals = &row->totals;
    if (totals->timed) {
        double mean = (double)totals->sum / (double)totals->timed;
        struct spread spread =
            times->count == totals->timed ? exact_spread(times, mean) : estimated_spread(totals, mean);
        fprintf(out, "%.1f,%" PRIu64 ",%" PRIu64 ",%.1f,%.1f,%" PRIu64 ",%" PRIu64 ",%.1f,",
                all_ns ? 100 * (double)totals->sum / (double)all_ns : 0, totals->sum, totals_count(totals), mean,
                spread.median, totals->min, totals->max, spread.deviation);
    } else {
        fprintf(out, ",,%" PRIu64 ",,,,,,", totals_count(totals));
    }
    text_write_csv(out, row->name);
    putc('\n', out);
}

bool export_nsys_csv(const struct profile *profile, FILE *out, struct error *error)
{
    (void)error;
    struct groups kernels = {0};
    groups_build(&kernels, profile, &grouping_kernel);
    time_list *times = gather_times(profile, &kernels);
    uint64_t all_ns = 0;
    for (size_t i = 0; i < kernels.rows.count; i++)
        all_ns += kernels.rows.items[i]->totals.sum;

    fputs("Time (%),Total Time (ns),Instances,Avg (ns),Med (ns),Min (ns),Max (ns),StdDev (ns),Name\n", out);
    for (size_t i = 0; i < kernels.rows.count; i++) {
        write_row(out, kernels.rows.items[i], &times[i], all_ns);
        free(times[i].items);
    }
    free(times);
    groups_free(&kernels);
    return true;
}
