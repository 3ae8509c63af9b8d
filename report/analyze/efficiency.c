#include "report/analyze/efficiency.h"

#include "report/analyze/cost_sizes.h"
#include "report/analyze/samples.h"
#include "report/base/units.h"
#include "report/base/words.h"

#include <math.h>
#include <stdio.h>

/* A pair of events also times the gaps around a kernel, some microseconds: too much of anything shorter than this. */
#define EVENT_TIMER_SHORTEST_NS 100e3
/* A figure for several shapes must stand for this much of their time. */
#define LEAST_COVERAGE 0.9
/* Boost clocks can beat a data sheet by a little. */
#define MOST_PLAUSIBLE_SHARE 1.05
/* Nor is it called a share of one peak if the other bounds more than this part of the work. */
#define MOST_OF_OTHER_BOUND 0.1
/* For a GPU whose cache is not known: none has a larger one. */
#define LARGEST_L2_BYTES (128 << 20)
#define HISTOGRAM_ERROR (1.0 / 32)

/* Kernels that run fp32 operands on tensor cores. */
static const char TF32_KERNELS[] = "tf32 tensorop s1688* s16816* nvjet fmha";

/* All the calls of one operator on one device. */
struct work {
    const struct profile_device *device;
    const struct profile_site *costed; /* the site that `cost` is of */
    struct cost cost;
    uint64_t launched, size_sum; /* of the calls, in a size class */
    double calls, ns;
    double copied_bytes;
    bool has_kernel, leaves_device, on_tensor_cores, by_events;
};

struct sums {
    double ns, costed_ns, data_dependent_ns, too_short_ns, only_first_ns;
    double flops, bytes, bus_bytes;
    double compute_ns, memory_ns; /* the time that the peak would take, of the work that each one bounds */
    double cacheable_ns;          /* the most of memory_ns that the L2 cache can spare */
    bool lacks_peak, lacks_amount;
    size_t samples;
    struct work heaviest;
};

/* The median, since a few pre-empted runs spoil a mean. Where the two agree to a histogram bucket the mean is the
 * finer figure; and the calls of a size class, and copies under no known shape, differ in size, so only their mean goes
 * with their cost. */
static double usual_ns(const struct profile_site *site)
{
    double mean = (double)site->totals.sum / (double)site->totals.timed;
    double median = (double)totals_percentile(&site->totals, 0.5);
    bool unknown_copy = site->kind == SITE_COPY && (!site->op || site->op->name_only);
    bool sizes_differ = unknown_copy || (site->op && site->op->sizes);
    return sizes_differ || fabs(mean - median) <= HISTOGRAM_ERROR * median ? mean : median;
}

static void add_site(struct work *work, const struct profile_site *site)
{
    const struct totals *totals = &site->totals;
    double count = (double)totals_count(totals);
    work->ns += usual_ns(site) * count;
    work->calls += site->flags & SITE_STARTS_CALL ? count : 0;
    work->launched += site->flags & SITE_STARTS_CALL ? totals->launched : 0;
    work->size_sum += totals->size_sum;
    work->by_events |= timer_includes_gaps(site->process->timer);
    if (site->kind == SITE_COPY && !cost_collective_of_copy(site)) {
        /* A collective of one rank is done as a copy, whose rate says nothing of any link. */
        if (!site->op || !(words_in(site->op->name, "^c10d ^nccl") || profile_note(site->op, "Collective name")))
            work->copied_bytes += (double)totals->amount * (site->copy == COPY_DTOD ? 2 : 1);
        work->leaves_device |= site->copy != COPY_DTOD && site->copy != COPY_MEMSET;
        work->calls += site->op ? 0 : count;
        return;
    }
    if (!work->has_kernel || work->cost.kind == COST_UNKNOWN) {
        work->cost = cost_of_site(site);
        work->costed = site;
    }
    work->has_kernel = true;
    if (site->kernel && work->cost.precision == PRECISION_FP32)
        work->on_tensor_cores |= words_in(site->kernel->name, TF32_KERNELS);
}

/* Copies alone are costed by what they moved, whichever operator asked for them. */
static void settle_cost(struct work *work)
{
    if (work->has_kernel && work->costed->op && work->costed->op->sizes)
        work->cost = cost_of_calls(work->costed, work->launched, work->size_sum);
    if (work->on_tensor_cores)
        work->cost.precision = PRECISION_TF32;
    if (!work->has_kernel) {
        work->calls = fmax(work->calls, 1);
        work->cost =
            (struct cost){.kind = work->copied_bytes / work->calls >= COST_SMALLEST_COPY ? COST_MEMORY : COST_UNKNOWN,
                          .bytes = work->copied_bytes / work->calls,
                          .bus_bytes = NAN,
                          .precision = PRECISION_UNKNOWN};
    } else if (work->leaves_device) {
        /* A GEMM may upload a few pointers. A cast on the way to the host is mostly that copy. */
        work->cost.kind = work->cost.kind == COST_MEMORY ? COST_UNKNOWN : work->cost.kind;
        work->leaves_device = false;
    }
}

/* What a call reads may be in the cache before it, and what it writes may still be there after it. */
static double cacheable_part(const struct work *work)
{
    double l2_bytes = work->device && work->device->l2_bytes ? work->device->l2_bytes : LARGEST_L2_BYTES;
    return fmin(2 * l2_bytes / work->cost.bytes, 1);
}

static void add_roofline(struct sums *sums, const struct work *work)
{
    const struct cost *cost = &work->cost;
    double memory_ns = cost->bytes * work->calls / peaks_gbps(work->device);
    double compute_ns = cost->flops * work->calls / peaks_tflops(work->device, cost->precision) / 1e3;
    if (cost->kind == COST_MEMORY)
        compute_ns = 0;
    if (cost->kind == COST_COLLECTIVE || work->leaves_device || isnan(cost->bytes) || isnan(cost->flops)) {
        sums->lacks_amount = true;
    } else if (isnan(memory_ns) || isnan(compute_ns)) {
        sums->lacks_peak = true;
    } else if (compute_ns > memory_ns) {
        sums->compute_ns += compute_ns;
    } else {
        sums->memory_ns += memory_ns;
        sums->cacheable_ns += memory_ns * cacheable_part(work);
    }
}

static void add_work(struct sums *sums, const struct work *work)
{
    sums->ns += work->ns;
    if (work->cost.kind == COST_DEPENDS_ON_DATA)
        sums->data_dependent_ns += work->ns;
    if (work->cost.kind == COST_DEPENDS_ON_DATA || work->cost.kind == COST_UNKNOWN || work->calls == 0)
        return;
    if (work->by_events && work->ns / work->calls < EVENT_TIMER_SHORTEST_NS) {
        sums->too_short_ns += work->ns;
        return;
    }
    /* The driver loads a kernel's code at its first launch, between the two events. */
    if (work->by_events && work->has_kernel && work->calls < 2) {
        sums->only_first_ns += work->ns;
        return;
    }
    sums->costed_ns += work->ns;
    sums->flops += work->cost.flops * work->calls;
    sums->bytes += work->cost.bytes * work->calls;
    sums->bus_bytes += work->cost.bus_bytes * work->calls;
    add_roofline(sums, work);
    if (work->ns >= sums->heaviest.ns)
        sums->heaviest = *work;
}

/* Each sample's work is set against its own time. Sets covered[i] where samples stand for sites[i]. */
static void add_samples(struct sums *sums, const struct profile_site *const *sites, size_t count, bool *covered)
{
    weighted_samples weighted = {0};
    samples_weigh(&weighted, sites, count, covered);
    for (const struct weighted_sample *sample = weighted.items; sample < VECTOR_END(weighted); sample++)
        add_work(sums, &(struct work){.device = sample->site->device,
                                      .cost = sample->cost,
                                      .calls = sample->calls,
                                      .ns = sample->ns,
                                      .by_events = timer_includes_gaps(sample->site->process->timer)});
    sums->samples = weighted.count;
    free(weighted.items);
}

static struct sums add_up(const struct profile_site *const *sites, size_t count)
{
    struct sums sums = {0};
    bool *sampled = memory_zeroed(count + 1, sizeof *sampled);
    add_samples(&sums, sites, count, sampled);
    struct work *works = memory_zeroed(count + 1, sizeof *works);
    struct map by_operator = {0};
    size_t work_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct profile_site *site = sites[i];
        if (!profile_on_gpu(site) || !site->totals.timed || sampled[i])
            continue;
        uint64_t key = hash_pointer(hash_pointer(0, site->op ? (const void *)site->op : site), site->device);
        /* One c10d operator may stand over collectives of different sizes. */
        if (site->library && site->library->op->source == SOURCE_NCCL)
            key = hash_pointer(key, site->library->op);
        struct work *work = map_get(&by_operator, key);
        if (!work) {
            work = &works[work_count++];
            work->device = site->device;
            map_put(&by_operator, key, work);
        }
        add_site(work, site);
    }
    for (size_t i = 0; i < work_count; i++) {
        settle_cost(&works[i]);
        add_work(&sums, &works[i]);
    }
    free(sampled);
    map_free(&by_operator);
    free(works);
    return sums;
}

struct efficiency efficiency_withheld(const char *why_not)
{
    struct efficiency result = {NAN, NAN, NAN, NAN, NAN, NAN, PRECISION_UNKNOWN, NULL, NAN, NAN, why_not, "", false, 0};
    snprintf(result.text, sizeof result.text, "%s", why_not ? why_not : "");
    return result;
}

static void set_share(struct efficiency *result, const struct sums *sums)
{
    double least_ns = sums->compute_ns + sums->memory_ns, share = least_ns / sums->costed_ns;
    bool by_compute = sums->compute_ns > sums->memory_ns;
    if (sums->lacks_amount || sums->lacks_peak || least_ns <= 0) {
        result->why_not = sums->lacks_peak ? "peak unknown" : NULL;
    } else if (share > MOST_PLAUSIBLE_SHARE) {
        /* The data sat in the L2 cache, or the kernel has a cheaper algorithm, such as Winograd's. */
        bool cache_explains = least_ns - sums->cacheable_ns <= MOST_PLAUSIBLE_SHARE * sums->costed_ns;
        result->why_not = !by_compute && cache_explains ? "in cache" : "above peak";
    } else {
        result->bound = by_compute ? "compute" : "memory";
        result->has_both_bounds = fmin(sums->compute_ns, sums->memory_ns) > MOST_OF_OTHER_BOUND * least_ns;
        result->share = share;
        result->saving_ns = round(fmin(fmax(sums->costed_ns - least_ns, 0), 0x1p62));
    }
}

static void set_text(struct efficiency *result, enum cost_kind kind)
{
    bool in_flops = kind != COST_MEMORY && !isnan(result->tflops);
    double rate = in_flops ? result->tflops : result->gbps;
    const char *unit = in_flops ? "TFLOP/s" : "GB/s";
    if (kind == COST_COLLECTIVE && !isnan(result->bus_gbps))
        rate = result->bus_gbps;
    if (!isnan(result->bus_gbps))
        unit = "GB/s bus";
    if (result->has_both_bounds)
        snprintf(result->text, sizeof result->text, "%.8s of both peaks", units_share(result->share).text);
    else if (result->bound)
        snprintf(result->text, sizeof result->text, "%.8s of %s peak", units_share(result->share).text, result->bound);
    else if (!isnan(rate))
        snprintf(result->text, sizeof result->text, "%.16s %s%s%.16s", units_number(rate).text, unit,
                 result->why_not ? ", " : "", result->why_not ? result->why_not : "");
}

struct efficiency efficiency_of(const struct profile_site *const *sites, size_t count)
{
    struct sums sums = add_up(sites, count);
    if (sums.costed_ns <= 0 || sums.costed_ns < LEAST_COVERAGE * sums.ns) {
        double uncosted_ns = sums.ns - sums.costed_ns;
        if (sums.data_dependent_ns > uncosted_ns / 2)
            return efficiency_withheld("depends on data");
        if (sums.too_short_ns > uncosted_ns / 2)
            return efficiency_withheld("too short for events");
        if (sums.only_first_ns > uncosted_ns / 2)
            return efficiency_withheld("first call only");
        return efficiency_withheld(NULL);
    }
    const struct work *heaviest = &sums.heaviest;
    struct efficiency result = efficiency_withheld(NULL);
    result.tflops = sums.flops > 0 ? sums.flops / sums.costed_ns / 1e3 : NAN;
    result.gbps = sums.bytes / sums.costed_ns;
    result.bus_gbps = sums.bus_bytes / sums.costed_ns;
    result.intensity = sums.flops > 0 ? units_ratio(sums.flops, sums.bytes) : NAN;
    result.precision = heaviest->cost.precision;
    result.samples = sums.samples;
    if (heaviest->cost.kind != COST_COLLECTIVE && !heaviest->leaves_device)
        result.peak_gbps = peaks_gbps(heaviest->device);
    if (heaviest->cost.kind != COST_COLLECTIVE && heaviest->cost.kind != COST_MEMORY)
        result.peak_tflops = peaks_tflops(heaviest->device, result.precision);
    set_share(&result, &sums);
    set_text(&result, heaviest->cost.kind);
    return result;
}

static void describe_rate(struct buffer *parts, double rate, const char *unit, double peak, const char *precision)
{
    if (isnan(rate))
        return;
    buffer_separate(parts, ", ");
    buffer_format(parts, "%s %s", units_number(rate).text, unit);
    if (!isnan(peak))
        buffer_format(parts, " (%s%speak %g)", precision ? precision : "", precision ? " " : "", peak);
}

void efficiency_describe(struct buffer *text, const struct efficiency *efficiency)
{
    struct buffer parts = {0};
    describe_rate(&parts, efficiency->tflops, "TFLOP/s", efficiency->peak_tflops,
                  peaks_precision_name(efficiency->precision));
    describe_rate(&parts, efficiency->gbps, "GB/s", efficiency->peak_gbps, NULL);
    describe_rate(&parts, efficiency->bus_gbps, "GB/s on the bus", NAN, NULL);
    if (efficiency->bound) {
        buffer_format(&parts, ": %s; reaching it would save %s", efficiency->text,
                      units_time((uint64_t)efficiency->saving_ns).text);
    } else if (efficiency->why_not) {
        buffer_separate(&parts, ": ");
        buffer_add(&parts, efficiency->why_not);
    }
    if (efficiency->samples)
        buffer_format(&parts, " (by %zu sample%s)", efficiency->samples, units_plural(efficiency->samples));
    buffer_add(text, buffer_text(&parts));
    buffer_free(&parts);
}

void efficiency_write_json(struct json *json, const char *key, const struct efficiency *efficiency)
{
    if (!efficiency->text[0]) {
        json_null(json, key);
        return;
    }
    json_object(json, key);
    json_double(json, "tflops", efficiency->tflops);
    json_double(json, "gbps", efficiency->gbps);
    json_double(json, "bus_gbps", efficiency->bus_gbps);
    json_double(json, "peak_tflops", efficiency->peak_tflops);
    json_double(json, "peak_gbps", efficiency->peak_gbps);
    json_string(json, "precision", peaks_precision_name(efficiency->precision));
    json_string(json, "bound", efficiency->bound);
    json_double(json, "share", efficiency->share);
    json_uint_or_null(json, "saving_ns", efficiency->bound ? (uint64_t)efficiency->saving_ns : 0, efficiency->bound);
    json_string(json, "why_not", efficiency->why_not);
    json_uint_or_null(json, "samples", efficiency->samples, efficiency->samples);
    json_end(json);
}
