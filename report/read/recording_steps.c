/* A recording's steps. Their totals and timeline entries are stored as those of sites, which stay out of the profile.
 */
#include "report/base/amounts.h"
#include "report/read/recording_reader.h"

struct profile_site *reader_make_step_site(struct reader *reader, const struct format_site *stored)
{
    if (stored->phase == PHASE_STARTUP || stored->phase >= PHASE_COUNT || stored->what >= STEP_SIZE_CLASSES)
        return NULL;
    struct profile_site *site = arena_zeroed(&reader->arena, 1, sizeof *site);
    site->kind = SITE_STEP;
    site->phase = stored->phase;
    READER_STEP_CLASS(site) = stored->what;
    VECTOR_PUSH(reader->step_sites, site);
    return site;
}

void reader_add_step(struct reader *reader, const struct profile_site *site, const struct format_execution *entry)
{
    struct format_step stored;
    memcpy(&stored, entry, sizeof stored);
    if (reader->process->has_unsampled)
        stored.gpu_ns = 0;
    VECTOR_PUSH(reader->process->steps.timeline,
                (struct profile_step){stored.host, stored.start, stored.end, stored.gpu_ns, stored.number,
                                      stored.tokens, stored.requests, READER_STEP_CLASS(site), site->phase});
}

struct pass {
    struct reader *reader;
    bool is_earlier;    /* the pages are those at the window's start, to be taken off */
    struct map replays; /* one more than each one's place in the list, by its index in the file */
};

static uint64_t apply(const struct pass *pass, uint64_t amount, uint64_t stored)
{
    return pass->is_earlier ? amounts_less(amount, stored) : stored % READER_SANE_LIMIT;
}

static void take_sizes(void *context, uint64_t index, const void *element)
{
    (void)index;
    const struct pass *pass = context;
    const struct format_steps *stored = element;
    const struct definition *definition = reader_find(pass->reader, FORMAT_SITE, stored->site);
    const struct profile_site *site = definition ? definition->made : NULL;
    if (!site || site->kind != SITE_STEP || !totals_count(&site->totals))
        return;
    struct step_totals *totals = reader_steps_of(pass->reader, site);
    step_tokens_widen(&totals->min_tokens, &totals->max_tokens, stored->min_tokens, stored->max_tokens);
    totals->requests = apply(pass, totals->requests, stored->requests);
    totals->tokens = apply(pass, totals->tokens, stored->tokens);
    totals->prefill_tokens = apply(pass, totals->prefill_tokens, stored->prefill_tokens);
    totals->decode_tokens = apply(pass, totals->decode_tokens, stored->decode_tokens);
}

static void take_replays(void *context, uint64_t index, const void *element)
{
    struct pass *pass = context;
    const struct format_replays *stored = element;
    struct profile_steps *steps = &pass->reader->process->steps;
    const struct definition *graph = reader_find(pass->reader, FORMAT_GRAPH, (uint32_t)(index / PHASE_COUNT));
    if (!stored->steps || !graph || !graph->made)
        return;
    if (!pass->is_earlier) {
        VECTOR_PUSH(steps->replays,
                    (struct step_replays){graph->made, index % PHASE_COUNT, .min_tokens = stored->min_tokens,
                                          .max_tokens = stored->max_tokens});
        map_put(&pass->replays, index, (void *)steps->replays.count);
    }
    size_t place = (uintptr_t)map_get(&pass->replays, index);
    if (!place)
        return;
    struct step_replays *row = &steps->replays.items[place - 1];
    row->steps = apply(pass, row->steps, stored->steps);
    row->launches = apply(pass, row->launches, stored->launches);
    row->tokens = apply(pass, row->tokens, stored->tokens);
}

static void take_pages(struct pass *pass, const struct records *records)
{
    reader_each_element(records, FORMAT_STEPS, sizeof(struct format_steps), take_sizes, pass);
    reader_each_element(records, FORMAT_REPLAYS, sizeof(struct format_replays), take_replays, pass);
}

static uint64_t instant_fact(const struct profile_process *process, const char *name)
{
    const char *text = profile_fact(process, name);
    return text ? strtoull(text, NULL, 10) : 0;
}

static void take_facts(struct profile_process *process, const struct window *window)
{
    struct profile_steps *steps = &process->steps;
    const char *source = profile_fact(process, "step_source");
    steps->recorded = true;
    steps->source = STEP_SOURCE_LABEL;
    for (enum step_source known = STEP_SOURCE_VLLM; source && known < STEP_SOURCE_COUNT; known++)
        if (strcmp(source, step_source_name(known)) == 0)
            steps->source = known;
    if (steps->source == STEP_SOURCE_LABEL)
        steps->label = profile_fact(process, "step_label");
    steps->group = profile_fact(process, "step_group");
    uint64_t began = window->start ? window->start->state.time : instant_fact(process, "start_ns");
    if (began)
        steps->startup_ns = amounts_less(instant_fact(process, "first_step_ns"), began);
}

static int by_host(const void *left, const void *right)
{
    return COMPARE(((const struct profile_step *)left)->host, ((const struct profile_step *)right)->host);
}

void reader_add_steps(struct reader *reader, const struct window *window)
{
    struct profile_steps *steps = &reader->process->steps;
    if (!reader->step_sites.count)
        return;
    take_facts(reader->process, window);
    for (size_t i = 0; i < reader->step_sites.count; i++) {
        const struct profile_site *site = reader->step_sites.items[i];
        struct step_totals more = {.gpu_ns = site->totals.amount, .wall = site->totals};
        if (totals_count(&site->totals))
            step_totals_add(reader_steps_of(reader, site), &more);
    }
    struct pass pass = {.reader = reader};
    take_pages(&pass, window->end);
    pass.is_earlier = true;
    if (window->start)
        take_pages(&pass, window->start);
    map_free(&pass.replays);
    reader_estimate_steps(reader);
    for (size_t i = 0; i < reader->step_sites.count; i++)
        totals_free(&reader->step_sites.items[i]->totals);
    free(reader->step_sites.items);
    VECTOR_SORT(steps->timeline, by_host);
}
