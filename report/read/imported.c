#include "report/read/imported.h"

#include "report/base/amounts.h"
#include "report/read/imported_faults.h"
#include "report/read/imported_scopes.h"
#include "report/read/step_rule.h"

_Static_assert(sizeof(struct imported_shape) == 80, "a shape is hashed as bytes, so it has no padding");

enum { SEED_LABEL = 2, SEED_SHAPE };

/* A call that takes this long can explain a gap on the GPU, so it goes on the timeline whatever it is. */
#define SLOW_CALL_NS 300000

/* CUPTI and PyTorch give zeros for what they could not time. */
static bool has_time(const struct imported_span *span)
{
    return span->start || span->end;
}

static void note_time(struct imported *imported, int64_t time)
{
    if (time < imported->earliest)
        imported->earliest = time;
}

/* Gives the range's name. The numbers in a step's label would make each step a row of its own. */
static const char *note_step_label(struct imported *imported, const struct imported_span *span, const char *name)
{
    struct step_label label = step_label_read(step_rule_chosen(), name);
    if (!label.kind)
        return name;
    char *pattern = memory_string(name);
    if (label.kind != LABEL_OPTIMIZER)
        step_label_pattern(pattern, pattern);
    VECTOR_PUSH(imported->marks, (struct step_mark){(uint64_t)span->start, (uint64_t)span->end,
                                                    profile_string(imported->profile, pattern), label,
                                                    profile_string(imported->profile, name)});
    name = imported_string(imported, pattern, strlen(pattern));
    free(pattern);
    return name;
}

void imported_add_scope(struct imported *imported, enum scope_kind kind, struct imported_span span,
                        struct imported_label label)
{
    if (!has_time(&span))
        return;
    note_time(imported, span.start);
    if (kind == SCOPE_RANGE)
        label.name = note_step_label(imported, &span, label.name);
    span.order = (uint32_t)imported->scopes[kind].count;
    uint64_t hash = hash_bytes(SEED_LABEL, &label, sizeof label);
    VECTOR_PUSH(imported->scopes[kind],
                (struct imported_scope){span, imported_intern(imported, hash, &label, sizeof label)});
}

void imported_add_call(struct imported *imported, struct imported_span span, const char *name, uint32_t correlation)
{
    note_time(imported, span.start);
    span.order = (uint32_t)imported->calls.count;
    VECTOR_PUSH(imported->calls, (struct imported_call){.span = span, .name = name, .correlation = correlation});
}

void imported_add_work(struct imported *imported, struct imported_work work, const struct imported_shape *shape)
{
    note_time(imported, work.start);
    work.shape = imported_intern(imported, hash_bytes(SEED_SHAPE, shape, sizeof *shape), shape, sizeof *shape);
    imported->device_used[shape->device] = true;
    VECTOR_PUSH(imported->work, work);
}

void imported_name_thread(struct imported *imported, uint32_t thread, const char *name)
{
    if (strstr(name, "pt_autograd"))
        VECTOR_PUSH(imported->autograd_threads, thread);
}

/* The calls that a recording would put on its timeline. The others, launches among them, are only added up. */
static const struct {
    const char *word;
    uint32_t flags;
} notable_calls[] = {
    {"Synchronize", SITE_WAITS}, {"Memcpy", SITE_COPIES}, {"GraphLaunch", 0}, {"Malloc", 0}, {"Alloc", 0}, {"Free", 0},
    {"HostRegister", 0},         {"ModuleLoad", 0},       {"LibraryLoad", 0},
};

struct linker {
    struct imported *imported;
    struct map calls;  /* by correlation */
    struct map graphs; /* by their number, or else by their nodes */
    bool *operator_started;
};

static bool is_graph_launch(const struct imported_call *call)
{
    return call && strstr(call->name, "GraphLaunch");
}

/* Where a runtime call and the driver call below it share a correlation, the later in the file is taken. */
static void index_calls(struct linker *linker)
{
    for (size_t i = 0; i < linker->imported->calls.count; i++) {
        const struct imported_call *call = &linker->imported->calls.items[i];
        const struct imported_call *other = map_get(&linker->calls, call->correlation);
        if (call->correlation && (!other || other->span.order < call->span.order))
            map_put(&linker->calls, call->correlation, call);
    }
    for (size_t i = 0; i < linker->imported->work.count; i++) {
        const struct imported_work *work = &linker->imported->work.items[i];
        struct imported_call *call = map_get(&linker->calls, work->correlation);
        if (!call)
            continue;
        /* A sum, since nodes on parallel branches run in no fixed order. */
        call->nodes_hash += hash_pointer(0, work->shape);
        call->work_count++;
        call->work_flags |= work->shape->flags;
    }
}

static const struct profile_graph *graph_of(struct linker *linker, const struct imported_shape *shape,
                                            const struct imported_call *call)
{
    if (!shape->graph && !is_graph_launch(call))
        return NULL;
    uint64_t key = shape->graph ? shape->graph : call->nodes_hash;
    struct profile_graph *graph = map_get(&linker->graphs, key);
    if (!graph) {
        graph = profile_add_graph(linker->imported->profile, 0);
        map_put(&linker->graphs, key, graph);
    }
    if (call && shape->kind != SITE_GRAPH && graph->nodes < call->work_count)
        graph->nodes = call->work_count;
    return graph;
}

/* As in a recording, the ranges that are open at a replay belong to the graph's launch and not to its nodes. */
static void move_range_to_launch(struct linker *linker, struct profile_site *node, const struct imported_work *work,
                                 struct imported_call *call)
{
    struct profile_site identity = {.process = node->process,
                                    .device = node->device,
                                    .kind = SITE_GRAPH,
                                    .graph = node->graph,
                                    .range = node->range,
                                    .python_stack = node->python_stack,
                                    .registers = FORMAT_UNKNOWN,
                                    .static_shared = FORMAT_UNKNOWN};
    struct profile_site *launch = profile_add_site(linker->imported->profile, &identity);
    launch->totals.launched += !call->launch_counted;
    launch->totals.amount += work->duration > 0 ? (uint64_t)work->duration : 0;
    call->launch_counted = true;
    node->range = NULL;
}

static void add_work(struct linker *linker, const struct imported_work *work)
{
    struct imported *imported = linker->imported;
    const struct imported_shape *shape = work->shape;
    struct imported_call *call = map_get(&linker->calls, work->correlation);
    struct profile_site identity = {.process = imported->process,
                                    .device = imported->devices[shape->device],
                                    .kernel = shape->kernel,
                                    .kind = shape->kind,
                                    .copy = shape->copy,
                                    .flags = shape->flags | (call ? 0 : SITE_UNHOOKED),
                                    .graph = graph_of(linker, shape, call),
                                    .dynamic_shared = shape->dynamic_shared,
                                    .registers = shape->registers,
                                    .static_shared = shape->static_shared};
    memcpy(identity.grid, shape->grid, sizeof identity.grid);
    memcpy(identity.block, shape->block, sizeof identity.block);
    memcpy(identity.cluster, shape->cluster, sizeof identity.cluster);
    if (call)
        imported_scopes_describe(imported, call, &identity);
    if (identity.op && !linker->operator_started[call->operator_order]) {
        linker->operator_started[call->operator_order] = true;
        identity.flags |= SITE_STARTS_CALL;
    }
    if (call && identity.graph && shape->kind != SITE_GRAPH)
        move_range_to_launch(linker, &identity, work, call);

    struct profile_site *site = profile_add_site(imported->profile, &identity);
    if (work->duration < 0) {
        site->totals.launched++;
        site->totals.amount += work->bytes;
        imported->process->state.bad_times++;
        return;
    }
    uint64_t start = (uint64_t)(work->start + imported->base), host = 0;
    if (call && has_time(&call->span))
        host = (uint64_t)(call->span.start + imported->base);
    profile_add_execution(site, &(struct profile_execution){
                                    .start = start,
                                    .end = start + (uint64_t)work->duration,
                                    .host = host,
                                    .bytes = work->bytes,
                                    .site = site,
                                    .thread = call ? call->span.thread : 0,
                                    .stream = work->stream,
                                    .correlation = work->correlation,
                                });
}

static void add_call(struct imported *imported, const struct imported_call *call)
{
    struct profile_site identity = {.process = imported->process, .kind = SITE_CALL, .call = call->name};
    if (!has_time(&call->span)) {
        profile_add_site(imported->profile, &identity)->totals.launched++;
        return;
    }
    uint64_t ns = (uint64_t)(call->span.end - call->span.start);
    size_t row = 0;
    while (row < COUNT_OF(notable_calls) && !strstr(call->name, notable_calls[row].word))
        row++;
    if (row < COUNT_OF(notable_calls))
        identity.flags = notable_calls[row].flags | (call->work_flags & (SITE_PAGEABLE | SITE_PINNED));
    if (row < COUNT_OF(notable_calls) || ns > SLOW_CALL_NS) {
        imported_scopes_describe(imported, call, &identity);
        imported_add_host_time(imported, &identity, &call->span, call->correlation);
    } else {
        totals_add_time(&profile_add_site(imported->profile, &identity)->totals, ns);
    }
}

/* Of the timeline's entries from `first` on, which are this file's. */
static void add_window(struct profile_process *process, size_t first)
{
    struct profile_window window = {UINT64_MAX, 0};
    for (size_t i = first; i < process->timeline.count; i++) {
        window.start = amounts_least(window.start, process->timeline.items[i].start);
        window.end = amounts_most(window.end, process->timeline.items[i].end);
    }
    if (!window.end)
        return;
    process->recorded_ns += window.end - window.start;
    VECTOR_PUSH(process->windows, window);
}

static int compare_work(const void *left, const void *right)
{
    const struct imported_work *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->correlation, b->correlation);
}

void imported_finish(struct imported *imported)
{
    /* The profile's instants are positive, and 0 stands for unknown. */
    if (imported->earliest + imported->base <= 0)
        imported->base = 1000 - imported->earliest;
    struct linker linker = {
        .imported = imported,
        .operator_started = memory_zeroed(imported->scopes[SCOPE_OPERATOR].count + 1, sizeof(bool)),
    };
    size_t first_entry = imported->process->timeline.count;
    imported_scopes_resolve(imported);
    index_calls(&linker);
    VECTOR_SORT(imported->work, compare_work);
    imported_faults_find(imported, &linker.calls);
    for (size_t i = 0; i < imported->work.count; i++)
        add_work(&linker, &imported->work.items[i]);
    for (size_t i = 0; i < imported->calls.count; i++)
        add_call(imported, &imported->calls.items[i]);
    add_window(imported->process, first_entry);
    for (size_t i = 0; i < imported->marks.count; i++) {
        struct step_mark mark = imported->marks.items[i];
        mark.start += (uint64_t)imported->base;
        mark.end += (uint64_t)imported->base;
        VECTOR_PUSH(imported->process->steps.marks, mark);
        map_put(&imported->process->steps.given_names, step_mark_key(mark.start, mark.end), mark.given_name);
    }
    map_free(&linker.calls);
    map_free(&linker.graphs);
    free(linker.operator_started);
}

void imported_free(struct imported *imported)
{
    for (int kind = 0; kind < SCOPE_KINDS; kind++)
        free(imported->scopes[kind].items);
    free(imported->calls.items);
    free(imported->work.items);
    free(imported->marks.items);
    free(imported->autograd_threads.items);
    arena_free(&imported->arena);
    map_free(&imported->interned);
}
