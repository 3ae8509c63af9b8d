#include "report/read/imported_identity.h"

#include <inttypes.h>

#include "report/base/buffer.h"
#include "report/read/recorded.h"

enum { SEED_SAME_FILE = 200, SEED_PART, SEED_MERGED, SEED_STINTS };

/* The timed work of one process in one file. */
struct outline {
    int64_t first, last;
    uint64_t hash; /* the same in any order, and when all times are shifted */
};

static struct outline outline_of(const struct imported *imported)
{
    struct outline outline = {INT64_MAX, INT64_MIN, 0};
    const struct imported_work *all = imported->work.items, *end = all + imported->work.count;
    for (const struct imported_work *work = all; work < end; work++) {
        if (work->duration >= 0 && work->start < outline.first)
            outline.first = work->start;
        if (work->duration >= 0 && work->start + work->duration > outline.last)
            outline.last = work->start + work->duration;
    }
    for (const struct imported_work *work = all; work < end; work++) {
        uint64_t offset = work->duration < 0 ? 0 : (uint64_t)(work->start - outline.first);
        outline.hash += hash_word(hash_word(hash_pointer(0, work->shape->kernel), offset), (uint64_t)work->duration);
    }
    return outline;
}

/* If the work has been read before, the path of the copy or of the merged file; else NULL. A tool that merges traces
 * may change ranks, pids and the origin of time, so between a merged file and a single one only the work is compared.
 */
static const char *find_repeater(const struct imported *imported, const struct imported_identity *identity,
                                 const struct outline *outline)
{
    struct map *known = &imported->profile->interned;
    uint64_t exact = hash_word(hash_word(SEED_SAME_FILE, outline->hash), (uint64_t)outline->first);
    exact = hash_word(hash_word(exact, (uint64_t)identity->rank), (uint64_t)identity->pid);
    exact = hash_word(hash_text(exact, identity->host), (uint64_t)imported->base);
    uint64_t as_part = hash_word(SEED_PART, outline->hash), as_merged = hash_word(SEED_MERGED, outline->hash);
    if (!identity->merged && map_get(known, as_merged))
        return map_get(known, as_merged);
    const char *twin = map_get(known, exact);
    if ((twin && twin != identity->path) || (identity->merged && map_get(known, as_part)))
        return identity->path;
    map_put(known, exact, identity->path);
    map_put(known, identity->merged ? as_merged : as_part, identity->path);
    return NULL;
}

/* When a process made the calls of one file. Its GPU work runs behind them, and may reach far into the next window. */
struct stint {
    int64_t first, last;
    const struct stint *earlier;
};

static struct stint stint_of(const struct imported *imported, const struct outline *outline)
{
    struct stint stint = {INT64_MAX, INT64_MIN, NULL};
    for (size_t i = 0; i < imported->calls.count; i++) {
        int64_t start = imported->calls.items[i].span.start;
        if (start && start < stint.first)
            stint.first = start;
        if (start && start > stint.last)
            stint.last = start;
    }
    if (stint.first > stint.last)
        stint = (struct stint){outline->first, outline->last, NULL};
    if (stint.first <= stint.last)
        stint = (struct stint){stint.first + imported->base, stint.last + imported->base, NULL};
    return stint;
}

static bool overlaps_an_earlier(const struct stint *stint)
{
    for (const struct stint *other = stint->earlier; other; other = other->earlier)
        if (stint->first < other->last && other->first < stint->last)
            return true;
    return false;
}

static bool is_same_process(const struct profile_process *process, const struct imported_identity *identity)
{
    return process->origin == identity->origin && process->pid == identity->pid && process->rank == identity->rank &&
           process->host == identity->host && process->path != identity->path &&
           (identity->pid >= 0 || identity->rank >= 0);
}

static struct profile_process *add_process(struct profile *profile, const struct imported_identity *identity)
{
    struct profile_process *process = profile_add_process(profile, identity->origin, identity->path);
    process->title = identity->title;
    process->pid = identity->pid;
    process->rank = identity->rank;
    process->timer = TIMER_CUPTI;
    return process;
}

bool imported_identify(struct imported *imported, const struct imported_identity *identity)
{
    struct profile *profile = imported->profile;
    struct outline outline = outline_of(imported);
    const char *repeater = find_repeater(imported, identity, &outline);
    if (repeater) {
        profile_warn(profile, "%s has the same work as another of the files; that work is counted once", repeater);
        return false;
    }
    struct stint stint = stint_of(imported, &outline);
    for (size_t i = 0; i < profile->processes.count && !imported->process; i++) {
        struct profile_process *process = profile->processes.items[i];
        stint.earlier = map_get(&profile->interned, hash_pointer(SEED_STINTS, process));
        if (is_same_process(process, identity) && !overlaps_an_earlier(&stint))
            imported->process = process;
    }
    if (!imported->process) {
        imported->process = add_process(profile, identity);
        stint.earlier = NULL;
    }
    map_put(&profile->interned, hash_pointer(SEED_STINTS, imported->process),
            arena_copy(&profile->arena, &stint, sizeof stint));
    return true;
}

void imported_warn_of_strangers(struct profile *profile)
{
    for (size_t i = 1; i < profile->processes.count; i++) {
        const struct profile_process *before = profile->processes.items[i - 1], *process = profile->processes.items[i];
        if (process->origin == ORIGIN_RECORDING || before->origin == ORIGIN_RECORDING || process->path == before->path)
            continue;
        bool same_rank = process->rank >= 0 && process->rank == before->rank;
        if (!same_rank && recorded_together(before, process))
            continue;
        char *why = same_rank ? memory_format("are both rank %" PRId64, process->rank)
                              : memory_string("were recorded at different times");
        profile_warn(profile,
                     "%s and %s %s, and are read as two processes of one job. If they are two runs, report each alone, "
                     "or compare them with 'khook diff'",
                     before->path, process->path, why);
        free(why);
        return;
    }
}
