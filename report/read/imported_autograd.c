#include "report/read/imported_autograd.h"

/* A caller that waits makes hardly any calls meanwhile: only those of the pass's nodes on the CPU. */
#define MOST_CALLS_WHILE_WAITING 0.1
/* Threads are compared in pairs, so the search is given up in a file with more. */
#define MOST_THREADS 1024

typedef VECTOR(struct imported_span) span_list;

struct thread {
    uint32_t id;
    const struct imported_call *calls;
    size_t call_count;
    span_list nodes;    /* the outermost operators that are nodes of a backward pass */
    span_list backward; /* the outermost ranges and frames that are named for one */
    bool is_autograd;
    const struct thread *caller;
};

struct threads {
    VECTOR(struct thread *) list;
    struct map by_id;
};

static struct thread *thread_of(struct threads *threads, uint32_t id)
{
    struct thread *thread = map_get(&threads->by_id, id);
    if (!thread) {
        thread = memory_zeroed(1, sizeof *thread);
        thread->id = id;
        map_put(&threads->by_id, id, thread);
        VECTOR_PUSH(threads->list, thread);
    }
    return thread;
}

/* Before PyTorch 1.10 a node had no operator of the engine around it. */
static bool names_a_node(const char *name)
{
    return strstr(name, "autograd::") || strstr(name, "Backward");
}

static void add_outermost(span_list *spans, struct imported_span span)
{
    if (!spans->count || span.end > spans->items[spans->count - 1].end)
        VECTOR_PUSH(*spans, span);
}

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const struct imported_span *)left)->start, ((const struct imported_span *)right)->start);
}

static void gather(struct threads *threads, const struct imported *imported)
{
    for (size_t i = 0; i < imported->calls.count; i++) {
        struct thread *thread = thread_of(threads, imported->calls.items[i].span.thread);
        if (!thread->call_count++)
            thread->calls = &imported->calls.items[i];
    }
    for (int kind = 0; kind < SCOPE_KINDS; kind++)
        for (size_t i = 0; i < imported->scopes[kind].count; i++)
            if (!i || imported->scopes[kind].items[i].span.thread != imported->scopes[kind].items[i - 1].span.thread)
                thread_of(threads, imported->scopes[kind].items[i].span.thread);
}

static void find_passes(struct threads *threads, const struct imported *imported)
{
    for (size_t i = 0; i < imported->scopes[SCOPE_OPERATOR].count; i++) {
        const struct imported_scope *scope = &imported->scopes[SCOPE_OPERATOR].items[i];
        if (names_a_node(scope->label->name))
            add_outermost(&thread_of(threads, scope->span.thread)->nodes, scope->span);
    }
    span_list named = {0};
    for (int kind = SCOPE_RANGE; kind <= SCOPE_FRAME; kind++)
        for (size_t i = 0; i < imported->scopes[kind].count; i++)
            if (strcasestr(imported->scopes[kind].items[i].label->name, "backward"))
                VECTOR_PUSH(named, imported->scopes[kind].items[i].span);
    VECTOR_SORT(named, by_start);
    for (size_t i = 0; i < named.count; i++)
        add_outermost(&thread_of(threads, named.items[i].thread)->backward, named.items[i]);
    free(named.items);
}

static size_t count_calls_within(const struct thread *thread, const span_list *spans)
{
    size_t count = 0;
    for (size_t i = 0, next = 0; i < thread->call_count && next < spans->count; i++) {
        int64_t start = thread->calls[i].span.start;
        while (next < spans->count && spans->items[next].end < start)
            next++;
        count += next < spans->count && spans->items[next].start <= start;
    }
    return count;
}

static bool could_wait_for(const struct thread *caller, const struct thread *worker)
{
    return caller != worker && !caller->is_autograd &&
           (double)count_calls_within(caller, &worker->nodes) <= MOST_CALLS_WHILE_WAITING * (double)worker->call_count;
}

/* The thread that was in something called "backward" for at least `least_calls` of the worker's calls. */
static const struct thread *find_caller_by_name(const struct threads *threads, const struct thread *worker,
                                                size_t least_calls)
{
    const struct thread *found = NULL;
    for (size_t i = 0; i < threads->list.count; i++) {
        const struct thread *thread = threads->list.items[i];
        if (count_calls_within(worker, &thread->backward) < least_calls || !could_wait_for(thread, worker))
            continue;
        if (found)
            return NULL;
        found = thread;
    }
    return found;
}

/* The thread that ran the forward pass makes more calls than a data loader does. */
static const struct thread *find_busiest_caller(const struct threads *threads, const struct thread *worker)
{
    const struct thread *found = NULL;
    size_t candidates = 0;
    for (size_t i = 0; i < threads->list.count; i++) {
        const struct thread *thread = threads->list.items[i];
        candidates += !thread->is_autograd;
        if (!thread->is_autograd && (!found || thread->call_count > found->call_count))
            found = thread;
    }
    return found && (found->call_count || candidates == 1) && could_wait_for(found, worker) ? found : NULL;
}

static bool launches_kernels(const struct thread *thread)
{
    for (size_t i = 0; i < thread->call_count; i++)
        if (strstr(thread->calls[i].name, "Launch"))
            return true;
    return false;
}

static void find_callers(struct threads *threads, const struct imported *imported)
{
    bool any_marked = false;
    for (size_t i = 0; i < imported->autograd_threads.count; i++)
        thread_of(threads, imported->autograd_threads.items[i])->is_autograd = true;
    for (size_t i = 0; i < threads->list.count; i++) {
        struct thread *thread = threads->list.items[i];
        bool mostly_nodes = 2 * count_calls_within(thread, &thread->nodes) > thread->call_count;
        thread->is_autograd |= mostly_nodes && thread->id != imported->process->pid;
        any_marked |= thread->is_autograd || mostly_nodes;
    }
    for (size_t i = 0; i < threads->list.count; i++) {
        struct thread *thread = threads->list.items[i];
        if (thread->is_autograd && thread->call_count) {
            thread->caller = find_caller_by_name(threads, thread, thread->call_count / 2 + 1);
            if (!thread->caller)
                thread->caller = find_busiest_caller(threads, thread);
        } else if (!any_marked && thread->id != imported->process->pid && launches_kernels(thread)) {
            /* With no operators and no names of threads, only the timing is left, and it must fit without exception. */
            thread->caller = find_caller_by_name(threads, thread, thread->call_count);
        }
    }
}

static void lend(struct imported *imported, enum scope_kind kind, size_t own_count, const struct thread *worker)
{
    size_t next_call = 0;
    for (size_t i = 0; i < own_count; i++) {
        struct imported_scope scope = imported->scopes[kind].items[i];
        if (scope.span.thread != worker->caller->id)
            continue;
        while (next_call < worker->call_count && worker->calls[next_call].span.start < scope.span.start)
            next_call++;
        if (next_call == worker->call_count || worker->calls[next_call].span.end > scope.span.end)
            continue;
        scope.span.thread = worker->id;
        scope.span.order = (uint32_t)imported->scopes[kind].count;
        VECTOR_PUSH(imported->scopes[kind], scope);
    }
}

void imported_autograd_lend_scopes(struct imported *imported)
{
    struct threads threads = {0};
    size_t own_frames = imported->scopes[SCOPE_FRAME].count;
    imported->own_ranges = imported->scopes[SCOPE_RANGE].count;
    gather(&threads, imported);
    if (threads.list.count > 1 && threads.list.count <= MOST_THREADS) {
        find_passes(&threads, imported);
        find_callers(&threads, imported);
    }
    for (size_t i = 0; i < threads.list.count; i++) {
        if (!threads.list.items[i]->caller)
            continue;
        lend(imported, SCOPE_RANGE, imported->own_ranges, threads.list.items[i]);
        lend(imported, SCOPE_FRAME, own_frames, threads.list.items[i]);
    }
    for (size_t i = 0; i < threads.list.count; i++) {
        free(threads.list.items[i]->nodes.items);
        free(threads.list.items[i]->backward.items);
        free(threads.list.items[i]);
    }
    free(threads.list.items);
    map_free(&threads.by_id);
}
