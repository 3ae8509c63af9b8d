/* Some launch comes once in each pass. So each kernel, copy and graph is tried as that anchor: it must cut the run into
 * stretches of which most launch the same things. A model's layers repeat too. What tells a step from a layer is that
 * the host waits for the GPU in it, or launches it as a graph, or else that nothing follows the last one. */
#include "report/analyze/steps_infer.h"

#define FEWEST_STEPS 4
#define LEAST_REGULAR 0.5 /* of the work from the first anchor to the last: that in stretches of the commonest kind */
#define LEAST_COVERED 0.5 /* of all the launches: those from the first anchor to the last */

struct launch {
    uint64_t host;
    const void *what;
    uint32_t correlation;
    uint32_t next;          /* the next launch of the same thing, or 0 */
    bool is_graph, is_work; /* a copy is no work */
    bool follows_wait;
    /* Of all the launches before this one. */
    uint32_t work_before, waits_before;
    uint64_t hash_before;
};

typedef VECTOR(struct launch) launch_list;

struct candidate {
    uint32_t first, last, count;
    /* Of its commonest stretch. */
    uint32_t repeats, length, work;
    bool has_wait;
};

static int by_host(const void *left, const void *right)
{
    const struct launch *a = left, *b = right;
    return a->host != b->host ? COMPARE(a->host, b->host) : COMPARE(a->correlation, b->correlation);
}

static bool is_wait(const struct profile_site *site)
{
    return site->kind == SITE_CALL && site->flags & SITE_WAITS;
}

/* A wait is listed as a launch of nothing. */
static launch_list list_events(const struct profile_process *process)
{
    launch_list events = {0};
    uint64_t last_graph = 0;
    for (size_t i = 0; i < process->timeline.count; i++) {
        const struct profile_execution *entry = &process->timeline.items[i];
        const struct profile_site *site = entry->site;
        struct launch launch = {entry->host, site->kernel, entry->correlation, .is_work = site->kind != SITE_COPY};
        if (is_wait(site))
            VECTOR_PUSH(events, (struct launch){.host = entry->start, .correlation = UINT32_MAX});
        if (!profile_on_gpu(site) || !entry->host || (site->graph && entry->host == last_graph))
            continue;
        if (site->graph || site->kind == SITE_GRAPH) {
            launch.what = site->graph ? (const void *)site->graph : PROFILE_NOT_SPLIT;
            launch.is_graph = launch.is_work = true;
            last_graph = entry->host;
        } else if (site->kind == SITE_COPY) {
            launch.what = profile_copy_name(site->copy);
        }
        VECTOR_PUSH(events, launch);
    }
    VECTOR_SORT(events, by_host);
    return events;
}

/* It ends with one more, which has only the sums. A copy to the host is as good as a wait. */
static launch_list list_launches(const struct profile_process *process)
{
    launch_list launches = list_events(process);
    struct launch sums = {0};
    size_t kept = 0;
    for (size_t i = 0; i < launches.count; i++) {
        struct launch launch = launches.items[i];
        const struct launch *before = kept ? &launches.items[kept - 1] : NULL;
        bool is_same_graph = launch.is_graph && before && before->host == launch.host && before->what == launch.what;
        if (launch.what && !is_same_graph) {
            launch.follows_wait = sums.follows_wait;
            launch.work_before = sums.work_before;
            launch.waits_before = sums.waits_before;
            launch.hash_before = sums.hash_before;
            launches.items[kept++] = launch;
            sums.work_before += launch.is_work;
            sums.hash_before += hash_pointer(0, launch.what);
            sums.follows_wait = false;
        }
        if (!launch.what || launch.what == profile_copy_name(COPY_DTOH)) {
            sums.waits_before += !sums.follows_wait;
            sums.follows_wait = true;
        }
    }
    launches.count = kept;
    VECTOR_PUSH(launches, sums);
    return launches;
}

typedef VECTOR(struct candidate) candidate_list;

static candidate_list list_candidates(launch_list *launches)
{
    candidate_list candidates = {0};
    struct map places = {0};
    for (uint32_t i = 0; i + 1 < launches->count; i++) {
        size_t place = (uintptr_t)map_get(&places, (uintptr_t)launches->items[i].what);
        if (!place) {
            VECTOR_PUSH(candidates, (struct candidate){.first = i, .last = i, .count = 1});
            map_put(&places, (uintptr_t)launches->items[i].what, (void *)candidates.count);
            continue;
        }
        struct candidate *candidate = &candidates.items[place - 1];
        launches->items[candidate->last].next = i;
        candidate->last = i;
        candidate->count++;
    }
    map_free(&places);
    return candidates;
}

/* The commonest stretch is the one with the most work in all its repeats. */
static void find_commonest_stretch(const struct launch *launches, struct candidate *candidate)
{
    struct map repeats_of = {0};
    for (const struct launch *from = &launches[candidate->first]; from->next; from = &launches[from->next]) {
        const struct launch *to = &launches[from->next];
        uint64_t hash = to->hash_before - from->hash_before;
        uint32_t repeats = (uint32_t)(uintptr_t)map_get(&repeats_of, hash) + 1;
        uint32_t work = to->work_before - from->work_before;
        map_put(&repeats_of, hash, (void *)(uintptr_t)repeats);
        if (repeats < FEWEST_STEPS - 1 || (uint64_t)repeats * work <= (uint64_t)candidate->repeats * candidate->work)
            continue;
        candidate->repeats = repeats;
        candidate->work = work;
        candidate->length = (uint32_t)(to - from);
        candidate->has_wait = to->waits_before > from->waits_before;
    }
    map_free(&repeats_of);
}

/* Whether all work after the last anchor repeats the stretch before. A model's last layer has its head after it. */
static bool ends_in_the_loop(const launch_list *launches, const struct candidate *candidate)
{
    for (uint32_t i = candidate->last; i + 1 < launches->count; i++)
        if (launches->items[i].is_work && launches->items[i].what != launches->items[i - candidate->length].what)
            return false;
    return true;
}

static bool is_loop(const struct profile_process *process, const launch_list *launches,
                    const struct candidate *candidate)
{
    const struct launch *first = &launches->items[candidate->first], *last = &launches->items[candidate->last];
    uint32_t work = last->work_before - first->work_before;
    uint32_t all_work = launches->items[launches->count - 1].work_before;
    /* A graph is many kernels, so what comes before it does not weigh against it. */
    bool is_one_graph = candidate->work == 1 && first->is_graph;
    if (!candidate->repeats || candidate->repeats < LEAST_REGULAR * (candidate->count - 1) ||
        (double)candidate->repeats * candidate->work < LEAST_REGULAR * work)
        return false;
    if (!is_one_graph && work + candidate->work < LEAST_COVERED * all_work)
        return false;
    if (candidate->has_wait || is_one_graph)
        return true;
    /* A trace may end anywhere. */
    return process->origin == ORIGIN_RECORDING && candidate->work > 1 && candidate->repeats == candidate->count - 1 &&
           ends_in_the_loop(launches, candidate);
}

/* Of loops with waits the innermost is the step, since requests and logging repeat more rarely. Of those without, the
 * outermost is, since layers repeat more often. */
static bool is_better(const struct candidate *one, const struct candidate *other)
{
    if (one->has_wait != other->has_wait)
        return one->has_wait;
    return one->has_wait ? one->count > other->count : one->count < other->count;
}

/* A step begins after the last wait before its anchor. */
static uint32_t start_of_step(const struct launch *launches, uint32_t anchor, uint32_t earliest)
{
    for (uint32_t i = anchor + 1; i-- > earliest;)
        if (launches[i].follows_wait)
            return i;
    return anchor;
}

void steps_infer(const struct profile_process *process, mark_list *marks)
{
    launch_list launches = list_launches(process);
    candidate_list candidates = list_candidates(&launches);
    const struct candidate *best = NULL;
    for (struct candidate *each = candidates.items; each < VECTOR_END(candidates); each++) {
        if (each->count < FEWEST_STEPS)
            continue;
        find_commonest_stretch(launches.items, each);
        if (is_loop(process, &launches, each) && (!best || is_better(each, best)))
            best = each;
    }
    uint32_t earliest = best && best->first >= best->length ? best->first - best->length + 1 : 0;
    for (uint32_t i = 0, anchor = best ? best->first : 0; best && i < best->count; i++) {
        uint64_t start = launches.items[start_of_step(launches.items, anchor, earliest)].host;
        VECTOR_PUSH(*marks, (struct step_mark){start, start, .label.plan.phase = PHASE_STEP});
        earliest = anchor + 1;
        anchor = launches.items[anchor].next;
    }
    free(candidates.items);
    free(launches.items);
}
