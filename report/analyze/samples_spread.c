/* What samples say of the lengths and the routing, in words. */
#include "report/analyze/samples.h"
#include "report/base/units.h"

static int ascending(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* Sorts the list, which is not empty. */
static int64_t percentile(amount_list *amounts, size_t percent)
{
    VECTOR_SORT(*amounts, ascending);
    return amounts->items[(amounts->count - 1) * percent / 100];
}

static void add_span(struct buffer *text, const amount_list *amounts, const char *unit)
{
    int64_t least = amounts->items[0], most = least;
    for (size_t i = 0; i < amounts->count; i++) {
        least = role_least(least, amounts->items[i]);
        most = role_most(most, amounts->items[i]);
    }
    if (least != most)
        buffer_format(text, "%s to ", units_count((uint64_t)least).text);
    buffer_format(text, "%s %s%s", units_count((uint64_t)most).text, unit, units_plural((uint64_t)most));
}

static amount_list all_contexts(const sample_list *samples)
{
    amount_list contexts = {0};
    for (size_t i = 0; i < samples->count; i++)
        for (size_t c = 0; c < samples->items[i].work.contexts.count; c++)
            VECTOR_PUSH(contexts, samples->items[i].work.contexts.items[c]);
    return contexts;
}

int64_t samples_median_context(const sample_list *samples)
{
    amount_list contexts = all_contexts(samples);
    int64_t median = contexts.count ? percentile(&contexts, 50) : 0;
    free(contexts.items);
    return median;
}

void samples_describe_contexts(struct buffer *text, const sample_list *samples)
{
    amount_list contexts = all_contexts(samples), batches = {0};
    for (size_t i = 0; i < samples->count; i++)
        if (samples->items[i].work.contexts.count)
            VECTOR_PUSH(batches, (int64_t)samples->items[i].work.contexts.count);
    if (contexts.count && batches.count) {
        add_span(text, &contexts, "token");
        buffer_format(text, ", p50 %s", units_count((uint64_t)percentile(&contexts, 50)).text);
        buffer_format(text, ", p90 %s; ", units_count((uint64_t)percentile(&contexts, 90)).text);
        add_span(text, &batches, "sequence");
        buffer_add(text, " in a call");
    }
    free(contexts.items);
    free(batches.items);
}

struct balance {
    int64_t loaded;
    int64_t busiest_percent; /* of the mean over all experts */
};

static struct balance balance_of(const struct sample_work *work)
{
    int64_t loaded = 0, busiest = 0;
    for (size_t i = 0; i < work->loads.count; i++) {
        loaded += work->loads.items[i] > 0;
        busiest = role_most(busiest, work->loads.items[i]);
    }
    return (struct balance){loaded,
                            (int64_t)(100 * (double)busiest * (double)work->loads.count / (double)work->tokens)};
}

void samples_describe_balance(struct buffer *text, const sample_list *samples)
{
    amount_list loaded = {0}, busiest = {0};
    size_t experts = 0;
    for (size_t i = 0; i < samples->count; i++) {
        const struct sample_work *work = &samples->items[i].work;
        if (!work->loads.count || !work->tokens)
            continue;
        struct balance balance = balance_of(work);
        experts = work->loads.count;
        VECTOR_PUSH(loaded, balance.loaded);
        VECTOR_PUSH(busiest, balance.busiest_percent);
    }
    if (loaded.count) {
        buffer_format(text, "%s of ", units_count((uint64_t)percentile(&loaded, 50)).text);
        buffer_format(text, "%s get rows, and the busiest gets %.1f times the mean", units_count(experts).text,
                      (double)percentile(&busiest, 50) / 100);
    }
    if (loaded.count > 1)
        buffer_format(text, " (medians; at worst %.1f times)", (double)percentile(&busiest, 100) / 100);
    free(loaded.items);
    free(busiest.items);
}

void samples_describe_work(struct buffer *text, const struct sample_work *work)
{
    uint64_t tokens = (uint64_t)work->tokens;
    if (work->fault) {
        buffer_format(text, "not valid: %s", work->fault);
    } else if (work->is_idle) {
        buffer_add(text, "no token");
    } else if (work->contexts.count) {
        buffer_format(text, "%s %s, ", units_count(tokens).text, tokens == 1 ? "query" : "queries");
        buffer_format(text, "%s sequence%s of ", units_count(work->contexts.count).text,
                      units_plural(work->contexts.count));
        add_span(text, &work->contexts, "token");
    } else if (work->loads.count) {
        buffer_format(text, "%s row%s for ", units_count(tokens).text, units_plural(tokens));
        buffer_format(text, "%s of ", units_count((uint64_t)balance_of(work).loaded).text);
        buffer_format(text, "%s experts", units_count(work->loads.count).text);
    } else if (work->has_roles) {
        buffer_format(text, "%s token%s", units_count(tokens).text, units_plural(tokens));
    }
}

const char *samples_absence_reason(enum format_absence absence)
{
    static const char *const REASONS[ABSENCE_COUNT] = {
        [ABSENCE_TOO_LARGE] = "it is over 1 MiB",
        [ABSENCE_SCATTERED] = "its elements do not lie in rows",
        [ABSENCE_IN_GRAPH] = "its graph may write it, or its memory is gone",
    };
    return REASONS[absence];
}

void samples_describe_absences(struct buffer *text, const sample_list *samples)
{
    struct map told = {0};
    for (size_t i = 0; i < samples->count; i++) {
        const struct profile_sample *sample = samples->items[i].sample;
        for (size_t t = 0; t < sample->tensor_count; t++) {
            const struct sample_tensor *tensor = &sample->tensors[t];
            const char *name = sample->call->arguments[tensor->argument].name;
            if (!tensor->absence || !map_add(&told, hash_text(tensor->absence, name)))
                continue;
            buffer_format(text, "%s%s is left out: %s", told.count > 1 ? "; " : "", name,
                          samples_absence_reason(tensor->absence));
        }
    }
    map_free(&told);
}
