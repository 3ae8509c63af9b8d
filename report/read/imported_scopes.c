#include "report/read/imported_scopes.h"

#include <ctype.h>

#include "report/base/buffer.h"
#include "report/read/imported_autograd.h"
#include "report/read/imported_operator.h"

#define MAX_OPEN 256          /* a deeper scope takes the place of the deepest */
#define MAX_CHILD_RANGES 4096 /* as in a recording: past this many under one parent, names lose their digits */

enum { SEED_PATH = 100, SEED_FOLDED = SEED_PATH + SCOPE_KINDS };

/* The scopes of one kind that are open on a thread, outermost first. Times that were rounded to microseconds make
 * neighbours touch, so a scope that is open here need not cover the next one. */
struct sweep {
    struct imported *imported;
    enum scope_kind kind;
    struct imported_path root;
    int count;
    struct {
        const struct imported_scope *scope;
        int parent;                 /* -1 for none */
        struct imported_path *path; /* NULL until a call needs it */
    } open[MAX_OPEN];
};

static int compare_spans(const void *left, const void *right)
{
    const struct imported_span *a = left, *b = right;
    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->end != b->end ? COMPARE(b->end, a->end) : COMPARE(a->order, b->order);
}

static const struct imported_label *without_digits(struct imported *imported, const struct imported_label *label)
{
    struct buffer name = {0};
    for (const char *at = label->name; *at; at++) {
        if (!isdigit((unsigned char)*at))
            buffer_add_char(&name, *at);
        else if (!isdigit((unsigned char)at[1]))
            buffer_add_char(&name, '#');
    }
    struct imported_label folded = {imported_string(imported, buffer_text(&name), name.length), label->detail};
    buffer_free(&name);
    return imported_intern(imported, hash_bytes(SEED_FOLDED, &folded, sizeof folded), &folded, sizeof folded);
}

static uint64_t path_hash(const struct sweep *sweep, const struct imported_path *path)
{
    return hash_pointer(hash_pointer(hash_word(0, SEED_PATH + sweep->kind), path->parent), path->label);
}

static struct imported_path *path_of(struct sweep *sweep, int index)
{
    if (index < 0)
        return NULL;
    if (sweep->open[index].path)
        return sweep->open[index].path;
    struct imported *imported = sweep->imported;
    struct imported_path path = {.parent = path_of(sweep, sweep->open[index].parent),
                                 .label = sweep->open[index].scope->label};
    struct imported_path *parent = path.parent ? path.parent : &sweep->root;
    if (sweep->kind == SCOPE_RANGE && !map_get(&imported->interned, path_hash(sweep, &path)) &&
        parent->children++ >= MAX_CHILD_RANGES)
        path.label = without_digits(imported, path.label);
    return sweep->open[index].path = imported_intern(imported, path_hash(sweep, &path), &path, sizeof path);
}

/* The innermost open scope that covers the span, or -1. Spans come in order of their start. */
static int find_covering(struct sweep *sweep, const struct imported_span *span)
{
    for (; sweep->count; sweep->count--) {
        const struct imported_span *top = &sweep->open[sweep->count - 1].scope->span;
        if (top->thread == span->thread && top->end >= span->start)
            break;
    }
    int index = sweep->count - 1;
    while (index >= 0 && sweep->open[index].scope->span.end < span->end)
        index--;
    return index;
}

static const struct profile_range *range_of(struct profile *profile, struct imported_path *path)
{
    if (path && !path->range)
        path->range =
            profile_add_range(profile, range_of(profile, path->parent), path->label->name, path->label->detail);
    return path ? path->range : NULL;
}

void imported_add_host_time(struct imported *imported, const struct profile_site *identity,
                            const struct imported_span *span, uint32_t correlation)
{
    struct profile_site *site = profile_add_site(imported->profile, identity);
    profile_add_execution(site, &(struct profile_execution){.start = (uint64_t)(span->start + imported->base),
                                                            .end = (uint64_t)(span->end + imported->base),
                                                            .site = site,
                                                            .thread = span->thread,
                                                            .correlation = correlation});
}

static void open_scope(struct sweep *sweep, const struct imported_scope *scope)
{
    sweep->count -= sweep->count == MAX_OPEN;
    int parent = find_covering(sweep, &scope->span);
    int index = sweep->count++;
    sweep->open[index].scope = scope;
    sweep->open[index].parent = parent;
    sweep->open[index].path = NULL;
    if (sweep->kind == SCOPE_RANGE && scope->span.order < sweep->imported->own_ranges) {
        struct profile_site identity = {.process = sweep->imported->process,
                                        .kind = SITE_RANGE,
                                        .range = range_of(sweep->imported->profile, path_of(sweep, index))};
        imported_add_host_time(sweep->imported, &identity, &scope->span, 0);
    }
}

static bool starts_by(const struct imported_span *span, const struct imported_span *call)
{
    return span->thread != call->thread ? span->thread < call->thread : span->start <= call->start;
}

static void resolve_kind(struct imported *imported, enum scope_kind kind)
{
    const struct imported_scope *scopes = imported->scopes[kind].items;
    size_t next = 0, count = imported->scopes[kind].count;
    struct sweep sweep = {.imported = imported, .kind = kind};
    for (size_t i = 0; i < imported->calls.count; i++) {
        struct imported_call *call = &imported->calls.items[i];
        while (next < count && starts_by(&scopes[next].span, &call->span))
            open_scope(&sweep, &scopes[next++]);
        int index = find_covering(&sweep, &call->span);
        call->paths[kind] = path_of(&sweep, index);
        if (kind == SCOPE_OPERATOR && index >= 0)
            call->operator_order = sweep.open[index].scope->span.order;
    }
    while (next < count)
        open_scope(&sweep, &scopes[next++]);
    free(imported->scopes[kind].items);
    memset(&imported->scopes[kind], 0, sizeof imported->scopes[kind]);
}

void imported_scopes_resolve(struct imported *imported)
{
    VECTOR_SORT(imported->calls, compare_spans);
    size_t sorted[SCOPE_KINDS];
    for (int kind = 0; kind < SCOPE_KINDS; kind++) {
        VECTOR_SORT(imported->scopes[kind], compare_spans);
        sorted[kind] = imported->scopes[kind].count;
    }
    imported_autograd_lend_scopes(imported);
    for (int kind = 0; kind < SCOPE_KINDS; kind++) {
        if (imported->scopes[kind].count > sorted[kind])
            VECTOR_SORT(imported->scopes[kind], compare_spans);
        resolve_kind(imported, kind);
    }
}

static const struct profile_chain *chain_of(struct profile *profile, struct imported_path *path)
{
    if (path && !path->chain)
        path->chain = profile_add_chain(profile, imported_operator(profile, path->label->name, NULL),
                                        chain_of(profile, path->parent));
    return path ? path->chain : NULL;
}

/* PyTorch writes a frame as "file(line): function". */
static bool parse_frame(struct profile *profile, const char *text, size_t size, struct profile_frame *frame)
{
    const char *close = memmem(text, size, "): ", 3);
    const char *open = close ? memrchr(text, '(', (size_t)(close - text)) : NULL;
    if (!open)
        return false;
    *frame = (struct profile_frame){
        .file = profile_string_bytes(profile, text, (size_t)(open - text)),
        .function = profile_string_bytes(profile, close + 3, size - (size_t)(close + 3 - text)),
        .position = strtoull(open + 1, NULL, 10),
    };
    return true;
}

static const struct profile_stack *stack_of_frames(struct profile *profile, const struct imported_path *path)
{
    struct profile_frame frames[MAX_OPEN];
    size_t count = 0;
    for (; path && count < MAX_OPEN; path = path->parent)
        count += parse_frame(profile, path->label->name, strlen(path->label->name), &frames[count]);
    return profile_add_stack(profile, frames, count);
}

/* Traces from before 2022 have no events for frames, but a list of them in each operator. */
static const struct profile_stack *stack_of_operator(struct profile *profile, const struct imported_path *path)
{
    char *list = NULL;
    for (; path && !list; path = path->parent)
        list = imported_operator_call_stack(path->label->detail);
    struct profile_frame frames[MAX_OPEN];
    size_t count = 0;
    for (const char *at = list; at && *at && count < MAX_OPEN;) {
        size_t size = strcspn(at, ";");
        count += parse_frame(profile, at, size, &frames[count]);
        at += size + (at[size] == ';');
    }
    free(list);
    return profile_add_stack(profile, frames, count);
}

static bool is_named(const struct imported_path *path, const char *prefix)
{
    return path && !strncmp(path->label->name, prefix, strlen(prefix));
}

/* PyTorch nests c10d::allreduce_, record_param_comms and nccl:all_reduce. Newer versions put all that is known of a
 * collective into the second, and older ones only its sizes into the third. The two are one operator here. */
static struct imported_path *describe_collective(struct profile *profile, struct imported_path *path)
{
    struct imported_path *record = is_named(path, IMPORTED_COLLECTIVE_RECORD) ? path : path->parent;
    if (!is_named(record, IMPORTED_COLLECTIVE_RECORD))
        record = path;
    const char *name = path->label->name;
    if (is_named(path, IMPORTED_NCCL_PREFIX))
        name += strlen(IMPORTED_NCCL_PREFIX);
    else if (is_named(path->parent, IMPORTED_C10D_PREFIX))
        name = path->parent->label->name + strlen(IMPORTED_C10D_PREFIX);
    if (!path->op)
        path->op = imported_collective(profile, record->label->detail, name, path->label->detail);
    return record;
}

/* Gives the outermost scope that is part of the operator. */
static struct imported_path *describe_operator(struct profile *profile, struct imported_path *path)
{
    if (!path->op)
        path->stack = stack_of_operator(profile, path);
    if (is_named(path, IMPORTED_COLLECTIVE_RECORD) || is_named(path, IMPORTED_NCCL_PREFIX))
        return describe_collective(profile, path);
    if (!path->op)
        path->op = imported_operator(profile, path->label->name, path->label->detail);
    return path;
}

void imported_scopes_describe(struct imported *imported, const struct imported_call *call, struct profile_site *site)
{
    struct profile *profile = imported->profile;
    struct imported_path *op = call->paths[SCOPE_OPERATOR], *frame = call->paths[SCOPE_FRAME];
    site->range = range_of(profile, call->paths[SCOPE_RANGE]);
    if (op) {
        site->within = chain_of(profile, describe_operator(profile, op)->parent);
        site->op = op->op;
        site->python_stack = op->stack;
    }
    if (frame) {
        if (!frame->stack)
            frame->stack = stack_of_frames(profile, frame);
        site->python_stack = frame->stack;
    }
}
