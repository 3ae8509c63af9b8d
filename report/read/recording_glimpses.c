/* A recording's times by glimpse, and the estimates of its steps' GPU time. */
#include "report/base/amounts.h"
#include "report/read/recording_reader.h"
#include "report/read/strata.h"

/* Steps of a size that no glimpse met go by their phase's mean launch, if that adds no more than this to what was
 * measured. So it does where graphs hold most of the work. */
#define MOST_BORROWED 0.25

static void keep_row(void *context, uint64_t index, const void *element)
{
    (void)index;
    struct reader *reader = context;
    struct format_glimpsed row = *(const struct format_glimpsed *)element;
    uint64_t figures = row.unsampled;
    for (int kind = 0; kind < GLIMPSE_ASKED; kind++)
        figures |= row.ns[kind];
    if (row.site && figures < READER_SANE_LIMIT / GLIMPSE_ASKED)
        map_put(&reader->glimpsed, row.site, arena_copy(&reader->arena, &row, sizeof row));
}

static void subtract_row(void *context, uint64_t index, const void *element)
{
    (void)index;
    const struct reader *reader = context;
    const struct format_glimpsed *earlier = element;
    struct format_glimpsed *row = map_get(&reader->glimpsed, earlier->site);
    if (!row)
        return;
    row->unsampled = amounts_less(row->unsampled, earlier->unsampled);
    for (int kind = 0; kind < GLIMPSE_ASKED; kind++) {
        row->counts[kind] = (uint32_t)amounts_less(row->counts[kind], earlier->counts[kind]);
        row->ns[kind] = amounts_less(row->ns[kind], earlier->ns[kind]);
    }
}

void reader_index_glimpses(struct reader *reader, const struct window *window)
{
    reader_each_element(window->end, FORMAT_GLIMPSED, sizeof(struct format_glimpsed), keep_row, reader);
    if (window->start)
        reader_each_element(window->start, FORMAT_GLIMPSED, sizeof(struct format_glimpsed), subtract_row, reader);
}

static const struct profile_site *steps_site_of(struct reader *reader, const struct format_glimpsed *row)
{
    const struct definition *definition = row ? reader_find(reader, FORMAT_SITE, row->site) : NULL;
    const struct profile_site *site = definition ? definition->made : NULL;
    return site && site->kind == SITE_STEP && totals_count(&site->totals) ? site : NULL;
}

static void add_row(struct format_glimpsed *sum, const struct format_glimpsed *row)
{
    for (int kind = 0; kind < GLIMPSE_ASKED; kind++) {
        sum->counts[kind] += row->counts[kind];
        sum->ns[kind] += row->ns[kind];
    }
}

static void estimate_class(struct step_totals *totals, const struct format_glimpsed *row,
                           const struct format_glimpsed *phase)
{
    struct estimate estimate = strata_estimate_from(row, row->unsampled);
    if (!estimate.count) {
        struct estimate borrowed = strata_estimate_from(phase, row->unsampled);
        if ((double)borrowed.ns <= MOST_BORROWED * (double)totals->gpu_ns)
            estimate = (struct estimate){.count = borrowed.count, .ns = borrowed.ns, .lone_ns = borrowed.ns};
    }
    totals->gpu_ns += estimate.ns;
    estimate_add(&totals->gpu_estimate, &estimate);
    if (estimate.count)
        return;
    totals->unknown = (struct step_unknown){totals->wall.launched, totals->tokens, totals->gpu_ns};
    totals->gpu_ns = 0;
}

void reader_estimate_steps(struct reader *reader)
{
    struct format_glimpsed phases[PHASE_COUNT] = {0};
    for (size_t i = 0; i < reader->glimpsed.capacity; i++) {
        const struct format_glimpsed *row = reader->glimpsed.entries[i].value;
        const struct profile_site *site = steps_site_of(reader, row);
        if (site)
            add_row(&phases[site->phase], row);
    }
    for (size_t i = 0; i < reader->glimpsed.capacity; i++) {
        const struct format_glimpsed *row = reader->glimpsed.entries[i].value;
        const struct profile_site *site = steps_site_of(reader, row);
        if (site && row->unsampled)
            estimate_class(reader_steps_of(reader, site), row, &phases[site->phase]);
    }
}
