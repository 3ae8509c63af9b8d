/* A recording's pages of totals and histograms, added to the profile's sites. */
#include "report/read/pool.h"
#include "report/read/recording_reader.h"
#include "report/read/strata.h"

struct histogram {
    struct format_histogram stored;
    const struct histogram *next; /* of the same site */
};

struct change {
    const struct format_late *late;
    const struct change *next; /* of the same site */
};

/* One pass over the totals of one moment. */
struct pass {
    struct reader *reader;
    struct map histograms; /* by site number */
    struct map late;       /* the changes that have not been applied yet, by site number */
    struct map earlier;    /* the totals at the window's start, by site number */
    struct totals site;    /* those of the site in hand; its buckets' memory serves every site */
    /* Below the full level of detail, GPU work waits here for its estimates. */
    VECTOR(struct stratum_site) waiting;
    VECTOR(const struct definition *) waiting_definitions;
    struct arena arena;
    uint64_t timed;
};

static void index_histogram(void *context, uint64_t index, const void *element)
{
    (void)index;
    struct pass *pass = context;
    struct histogram histogram = {.stored = *(const struct format_histogram *)element};
    histogram.next = map_get(&pass->histograms, histogram.stored.site);
    if (histogram.stored.site)
        map_put(&pass->histograms, histogram.stored.site, arena_copy(&pass->arena, &histogram, sizeof histogram));
}

/* Into pass->site. False if the site never ran, or its figures cannot be. */
static bool unpack(struct pass *pass, uint64_t number, const struct format_totals *stored)
{
    const struct change *late = map_remove(&pass->late, number);
    if ((!stored->launched && !stored->timed && !stored->amount && !late) || number > UINT32_MAX ||
        (stored->launched | stored->timed | stored->sum | stored->amount) >= READER_SANE_LIMIT)
        return false;
    struct totals *totals = &pass->site;
    *totals = (struct totals){.launched = stored->launched,
                              .timed = stored->timed,
                              .amount = stored->amount,
                              .size_sum = (uint64_t)stored->size_offset,
                              .buckets = totals->buckets,
                              .bucket_capacity = totals->bucket_capacity};
    if (stored->timed) {
        totals->sum = stored->sum;
        totals->min = stored->min;
        totals->max = stored->max;
        totals->first = stored->first;
    }
    for (int i = 0; i < FORMAT_INLINE_BUCKETS; i++)
        if (stored->buckets[i])
            totals_add_bucket(totals, stored->buckets[i] >> FORMAT_INLINE_COUNT_BITS,
                              stored->buckets[i] & ((1U << FORMAT_INLINE_COUNT_BITS) - 1));
    for (const struct histogram *more = map_get(&pass->histograms, number); more; more = more->next)
        for (uint32_t i = 0; i < FORMAT_HISTOGRAM_WIDTH; i++)
            totals_add_bucket(totals, more->stored.first_bucket + i, more->stored.counts[i]);
    for (; late; late = late->next)
        late_add_to_totals(totals, late->late);
    return true;
}

static void keep_earlier(void *context, uint64_t number, const void *element)
{
    struct pass *pass = context;
    if (!unpack(pass, number, element))
        return;
    struct totals *kept = arena_copy(&pass->arena, &pass->site, sizeof *kept);
    kept->buckets = arena_copy(&pass->arena, kept->buckets, kept->bucket_count * sizeof *kept->buckets);
    map_put(&pass->earlier, number, kept);
}

/* The file has only how far the sum lies from that of as many calls of the size shown. */
static uint64_t sum_of_sizes(const struct profile_site *site, const struct totals *stored)
{
    if (!site->op || !site->op->sizes || !(site->flags & SITE_STARTS_CALL))
        return 0;
    return stored->launched * (uint64_t)site->op->sizes->shown + stored->size_sum;
}

static void add_totals(const struct definition *definition, struct totals *totals)
{
    struct profile_site *site = (struct profile_site *)definition->made;
    totals->size_sum = sum_of_sizes(site, totals);
    if (definition->rank_site)
        pool_add_totals(site, definition->rank_site, totals);
    else
        totals_add(&site->totals, totals);
}

static void wait_for_estimate(struct pass *pass, uint64_t number, const struct definition *definition)
{
    const struct format_glimpsed *glimpsed = map_get(&pass->reader->glimpsed, number);
    struct stratum_site site = {.totals = arena_zeroed(&pass->arena, 1, sizeof *site.totals)};
    records_copy(definition->record, &site.site, sizeof site.site);
    if (glimpsed)
        site.glimpsed = *glimpsed;
    totals_add(site.totals, &pass->site);
    pass->reader->process->has_unsampled |= site.site.flags & SITE_UNSAMPLED && site.totals->launched;
    VECTOR_PUSH(pass->waiting, site);
    VECTOR_PUSH(pass->waiting_definitions, definition);
}

static void add_estimates(struct pass *pass)
{
    strata_estimate(pass->waiting.items, pass->waiting.count);
    for (size_t i = 0; i < pass->waiting.count; i++) {
        add_totals(pass->waiting_definitions.items[i], pass->waiting.items[i].totals);
        totals_free(pass->waiting.items[i].totals);
    }
    free(pass->waiting.items);
    free(pass->waiting_definitions.items);
}

static void add_to_site(void *context, uint64_t number, const void *element)
{
    struct pass *pass = context;
    if (!unpack(pass, number, element))
        return;
    const struct definition *definition = reader_find(pass->reader, FORMAT_SITE, (uint32_t)number);
    const struct profile_site *site = definition ? definition->made : NULL;
    if (!site)
        return;
    const struct totals *earlier = map_get(&pass->earlier, number);
    if (earlier)
        totals_subtract(&pass->site, earlier);
    pass->timed += profile_on_gpu(site) ? pass->site.timed : 0;
    if (profile_on_gpu(site) && pass->reader->process->detail != DETAIL_FULL)
        wait_for_estimate(pass, number, definition);
    else
        add_totals(definition, &pass->site);
}

static void index_late(struct pass *pass, const struct late *late)
{
    for (size_t i = late->changes.count; i-- > 0;) {
        const struct format_late *stored = &late->changes.items[i];
        struct change change = {stored, map_get(&pass->late, stored->site)};
        if (stored->site)
            map_put(&pass->late, stored->site, arena_copy(&pass->arena, &change, sizeof change));
    }
}

static void visit_totals(struct pass *pass, const struct records *records, const struct late *late,
                         void (*visit)(void *context, uint64_t number, const void *element))
{
    index_late(pass, late);
    reader_each_element(records, FORMAT_HISTOGRAMS, sizeof(struct format_histogram), index_histogram, pass);
    reader_each_element(records, FORMAT_TOTALS, sizeof(struct format_totals), visit, pass);
    /* A site that only a late record named has no page at the mark. */
    for (size_t i = 0; i < late->changes.count; i++)
        if (map_get(&pass->late, late->changes.items[i].site))
            visit(pass, late->changes.items[i].site, &(struct format_totals){0});
    map_free(&pass->late);
    map_free(&pass->histograms);
}

uint64_t reader_add_totals(struct reader *reader, const struct window *window)
{
    struct pass pass = {.reader = reader};
    reader_index_glimpses(reader, window);
    if (window->start)
        visit_totals(&pass, window->start, &window->start_late, keep_earlier);
    visit_totals(&pass, window->end, &window->end_late, add_to_site);
    add_estimates(&pass);
    totals_free(&pass.site);
    map_free(&pass.earlier);
    arena_free(&pass.arena);
    return pass.timed;
}
