#include "report/read/kineto_parts.h"

#include <ctype.h>

#define MAX_RANK 1000000

static int64_t rank_in(struct pull_text label)
{
    int64_t rank = 0;
    size_t numbers = 0;
    for (size_t i = 0; i < label.size && rank < MAX_RANK; i++) {
        if (!isdigit((unsigned char)label.at[i]))
            continue;
        numbers += !i || !isdigit((unsigned char)label.at[i - 1]);
        rank = rank * 10 + (label.at[i] - '0');
    }
    return numbers == 1 && rank < MAX_RANK ? rank : -1;
}

static struct kineto_part *add_part(struct kineto_parts *parts, struct pull_text pid, bool on_gpu)
{
    const char *space = memrchr(pid.at, ' ', pid.size);
    struct pull_text label = {pid.at, space ? (size_t)(space + 1 - pid.at) : 0, false};
    struct pull_text number = {pid.at + label.size, pid.size - label.size, false};
    struct kineto_part *part = memory_zeroed(1, sizeof *part);
    part->imported.profile = parts->profile;
    part->label = hash_bytes(0, label.at, label.size);
    part->rank = rank_in(label);
    if (!pull_parse_decimal(number, 0, &part->pid) || part->pid < 0)
        part->pid = -1;
    if (on_gpu)
        VECTOR_PUSH(parts->gpus, part);
    else
        VECTOR_PUSH(parts->hosts, part);
    return part;
}

struct kineto_part *kineto_parts_find(struct kineto_parts *parts, struct pull_text pid, bool on_gpu)
{
    uint64_t key = hash_bytes(on_gpu, pid.at, pid.size);
    struct kineto_part *part = map_get(&parts->by_pid, key);
    if (!part && parts->by_pid.count >= KINETO_MAX_PARTS)
        part = parts->last[on_gpu];
    if (!part) {
        part = add_part(parts, pid, on_gpu);
        map_put(&parts->by_pid, key, part);
    }
    parts->last[on_gpu] = part;
    return part;
}

/* A host's part that may have launched a GPU's work. */
struct worker {
    struct kineto_part *part;
    struct map calls; /* by correlation; filled only where there are several workers */
};

typedef VECTOR(struct worker) worker_list;

static size_t scope_count(const struct kineto_part *part)
{
    size_t count = 0;
    for (int kind = 0; kind < SCOPE_KINDS; kind++)
        count += part->imported.scopes[kind].count;
    return count;
}

/* Those that made calls, or else the fullest. */
static worker_list find_workers(struct kineto_parts *parts)
{
    worker_list workers = {0};
    struct kineto_part *fullest = NULL;
    for (size_t i = 0; i < parts->hosts.count; i++) {
        struct kineto_part *part = parts->hosts.items[i];
        if (part->imported.calls.count)
            VECTOR_PUSH(workers, (struct worker){.part = part});
        if (!fullest || scope_count(part) > scope_count(fullest))
            fullest = part;
    }
    if (!workers.count) {
        if (!fullest)
            fullest = add_part(parts, (struct pull_text){.at = ""}, false);
        fullest->pid = -1;
        VECTOR_PUSH(workers, (struct worker){.part = fullest});
    }
    for (size_t i = 0; i < workers.count && workers.count > 1; i++) {
        const struct imported *imported = &workers.items[i].part->imported;
        for (size_t c = 0; c < imported->calls.count; c++)
            if (imported->calls.items[c].correlation)
                map_put(&workers.items[i].calls, imported->calls.items[c].correlation, &imported->calls.items[c]);
    }
    return workers;
}

static bool could_have_launched(const struct worker *worker, const struct imported_work *work)
{
    const struct imported_call *call = map_get(&worker->calls, work->correlation);
    return call && (work->duration < 0 || call->span.start <= work->start);
}

static size_t count_launched(const struct worker *worker, const struct kineto_part *gpu)
{
    size_t count = 0;
    for (size_t i = 0; i < gpu->imported.work.count; i++)
        count += could_have_launched(worker, &gpu->imported.work.items[i]);
    return count;
}

static struct worker *find_by_label(const worker_list *workers, const struct kineto_part *gpu)
{
    struct worker *found = NULL;
    for (size_t i = 0; i < workers->count; i++) {
        if (workers->items[i].part->label != gpu->label)
            continue;
        if (found)
            return NULL;
        found = &workers->items[i];
    }
    return found;
}

/* Ranks that run the same program have the same correlations, so several may fit. They then get a GPU each. */
static struct worker *find_by_launches(struct kineto_parts *parts, const worker_list *workers,
                                       const struct kineto_part *gpu)
{
    struct worker *found = NULL;
    size_t most = 0;
    bool tied = false;
    for (size_t i = 0; i < workers->count; i++) {
        struct worker *worker = &workers->items[i];
        size_t count = count_launched(worker, gpu);
        if (!found || count > most) {
            found = worker;
            most = count;
            tied = false;
        } else if (count == most) {
            tied = true;
            found = worker->part->gpu_count < found->part->gpu_count ? worker : found;
        }
    }
    parts->guessed |= tied;
    return found;
}

/* Processes may share a GPU. */
static struct worker *launcher_of(const worker_list *workers, struct worker *usual, const struct imported_work *work)
{
    if (could_have_launched(usual, work))
        return usual;
    for (size_t i = 0; i < workers->count; i++)
        if (!workers->items[i].part->gpu_count && could_have_launched(&workers->items[i], work))
            return &workers->items[i];
    return usual;
}

static void give_work(struct imported *to, const struct imported_work *work)
{
    to->earliest = work->start < to->earliest ? work->start : to->earliest;
    to->device_used[work->shape->device] = true;
    VECTOR_PUSH(to->work, *work);
}

static void move_work(const worker_list *workers, struct worker *owner, struct imported *gpu)
{
    for (size_t i = 0; i < gpu->work.count; i++)
        give_work(&launcher_of(workers, owner, &gpu->work.items[i])->part->imported, &gpu->work.items[i]);
    free(gpu->work.items);
    memset(&gpu->work, 0, sizeof gpu->work);
}

void kineto_parts_join(struct kineto_parts *parts)
{
    worker_list workers = find_workers(parts);
    VECTOR(struct worker *) owners = {0};
    for (size_t i = 0; i < parts->gpus.count; i++) {
        struct worker *owner = workers.count == 1 ? workers.items : find_by_label(&workers, parts->gpus.items[i]);
        if (!owner)
            owner = find_by_launches(parts, &workers, parts->gpus.items[i]);
        owner->part->gpu_count++;
        VECTOR_PUSH(owners, owner);
    }
    for (size_t i = 0; i < owners.count; i++)
        move_work(&workers, owners.items[i], &parts->gpus.items[i]->imported);
    for (size_t i = 0; i < workers.count; i++)
        map_free(&workers.items[i].calls);
    free(workers.items);
    free(owners.items);
}

void kineto_parts_free(struct kineto_parts *parts)
{
    for (size_t i = 0; i < parts->gpus.count; i++)
        VECTOR_PUSH(parts->hosts, parts->gpus.items[i]);
    for (size_t i = 0; i < parts->hosts.count; i++) {
        imported_free(&parts->hosts.items[i]->imported);
        free(parts->hosts.items[i]);
    }
    free(parts->hosts.items);
    free(parts->gpus.items);
    map_free(&parts->by_pid);
}
