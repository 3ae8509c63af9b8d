/* A recording's definitions as the profile's objects. */
#include "report/base/buffer.h"
#include "report/read/pool.h"
#include "report/read/recording_reader.h"

#define LONGEST_JOINT_PATH 1024

static void set_kernel(struct reader *reader, enum kernel_number number, struct profile_site *site)
{
    struct definition *definition = reader_find(reader, FORMAT_KERNEL, number);
    if (!definition) {
        site->kernel = profile_add_kernel(reader->profile, READER_UNKNOWN_KERNEL, NULL);
        return;
    }
    struct format_kernel kernel;
    records_copy(definition->record, &kernel, sizeof kernel);
    if (!definition->made)
        definition->made = profile_add_kernel(reader->profile, reader_signature(reader, kernel.name)->name,
                                              reader_string(reader, kernel.name));
    site->kernel = definition->made;
    site->registers = kernel.registers;
    site->static_shared = kernel.static_shared;
}

const void *reader_made(struct reader *reader, enum format_type type, uint32_t number)
{
    const struct definition *definition = reader_find(reader, type, number);
    return definition ? definition->made : NULL;
}

static const void *make_range(struct reader *reader, const struct record *record)
{
    struct format_range range;
    records_copy(record, &range, sizeof range);
    const struct profile_range *parent = reader_made(reader, FORMAT_RANGE, range.parent);
    if (parent && parent->depth + 1 == READER_MAX_DEPTH)
        parent = parent->parent;
    return profile_add_range(reader->profile, parent, reader_string(reader, range.name),
                             reader_string(reader, range.domain));
}

static const void *make_stack(struct reader *reader, const struct record *record)
{
    const struct format_frame *stored = (const void *)record->body;
    size_t count = record->head.size / sizeof *stored;
    struct profile_frame *frames = memory_zeroed(count, sizeof *frames);
    for (size_t i = 0; i < count; i++)
        frames[i] = (struct profile_frame){reader_string(reader, stored[i].file),
                                           reader_string(reader, stored[i].function), stored[i].position};
    const struct profile_stack *stack = profile_add_stack(reader->profile, frames, count);
    free(frames);
    return stack;
}

/* The second's path is written from where it leaves the first's: "attn.q_norm + k_norm". */
static const struct profile_module *join_modules(struct profile *profile, const struct profile_module *first,
                                                 const struct profile_module *second)
{
    size_t shared = 0;
    for (size_t i = 0; first->path[i] && first->path[i] != ' ' && first->path[i] == second->path[i]; i++)
        if (first->path[i] == '.')
            shared = i + 1;
    char *path = memory_format("%s + %s", *first->path ? first->path : first->model,
                               *second->path ? second->path + shared : second->model);
    const struct profile_module *joined = profile_add_module(profile, first->model, path, false);
    free(path);
    return joined;
}

static const void *make_module(struct reader *reader, const struct record *record)
{
    struct format_module stored;
    records_copy(record, &stored, sizeof stored);
    const struct profile_module *first = reader_made(reader, FORMAT_MODULE, stored.joins[0]);
    const struct profile_module *second = reader_made(reader, FORMAT_MODULE, stored.joins[1]);
    if (first && second && strlen(first->path) + strlen(second->path) < LONGEST_JOINT_PATH)
        return join_modules(reader->profile, first, second);
    const char *model = reader_string(reader, stored.model), *path = reader_string(reader, stored.path);
    if (!model)
        return NULL;
    return profile_add_module(reader->profile, model, path ? path : "", stored.has_parts);
}

static const void *make_graph(struct reader *reader, const struct record *record)
{
    struct format_graph graph;
    records_copy(record, &graph, sizeof graph);
    const struct definition *definition = reader_find(reader, FORMAT_GRAPH, record->head.key);
    struct profile_graph *added = NULL;
    if (definition && reader->process->pool_owner)
        added = pool_add_graph(reader->profile, reader->process, graph.nodes, definition->contents);
    else
        added = profile_add_graph(reader->profile, graph.nodes);
    added->shared = graph.shared;
    return added;
}

static const void *make_device(struct reader *reader, const struct record *record)
{
    struct format_device stored;
    records_copy(record, &stored, sizeof stored);
    if (stored.index >= FORMAT_NO_DEVICE)
        return NULL;
    struct profile_device device = {.name = reader_string(reader, stored.name),
                                    .ordinal = stored.index,
                                    .memory_bytes = stored.memory_bytes,
                                    .major = stored.major,
                                    .minor = stored.minor,
                                    .multiprocessors = stored.multiprocessors,
                                    .l2_bytes = stored.l2_bytes,
                                    .memory_bandwidth = stored.memory_bandwidth,
                                    .sm = stored.sm};
    memcpy(device.uuid, stored.uuid, sizeof device.uuid);
    return profile_add_device(reader->profile, reader->process, &device);
}

static struct profile_device *device_at(struct reader *reader, uint32_t ordinal)
{
    /* A device is large, and every site asks. */
    for (size_t i = 0; i < reader->process->devices.count; i++)
        if (reader->process->devices.items[i]->ordinal == ordinal)
            return reader->process->devices.items[i]->device;
    return profile_add_device(reader->profile, reader->process, &(struct profile_device){.ordinal = ordinal})->device;
}

/* False if it is of no known kind. */
static bool read_identity(struct reader *reader, const struct record *record, struct profile_site *identity)
{
    struct format_site stored;
    records_copy(record, &stored, sizeof stored);
    enum phase phase = stored.phase < PHASE_COUNT ? stored.phase : PHASE_STARTUP;
    const struct definition *original = NULL;
    if (stored.flags & SITE_IN_PHASE)
        original = reader_find(reader, FORMAT_SITE, stored.original);
    if (original)
        records_copy(original->record, &stored, sizeof stored);
    if (stored.flags & SITE_IN_PHASE)
        stored.op = NO_OPERATOR;
    if (stored.kind < SITE_KERNEL || stored.kind > SITE_RANGE)
        return false;
    struct profile_site site = {.process = reader->process,
                                .kind = stored.kind,
                                .phase = phase,
                                .flags = stored.flags & ~SITE_IN_PHASE,
                                .module = reader_made(reader, FORMAT_MODULE, stored.module),
                                .range = reader_made(reader, FORMAT_RANGE, stored.range),
                                .graph = reader_made(reader, FORMAT_GRAPH, stored.graph),
                                .native_stack = reader_made(reader, FORMAT_STACK, stored.native_stack),
                                .python_stack = reader_made(reader, FORMAT_STACK, stored.python_stack),
                                .dynamic_shared = stored.dynamic_shared,
                                .registers = FORMAT_UNKNOWN,
                                .static_shared = FORMAT_UNKNOWN};
    for (int i = 0; i < 3; i++) {
        site.grid[i] = stored.grid[i];
        site.block[i] = stored.block[i];
        site.cluster[i] = stored.cluster[i];
    }
    if (stored.device != FORMAT_NO_DEVICE)
        site.device = device_at(reader, stored.device);
    if (stored.kind == SITE_KERNEL)
        set_kernel(reader, stored.what, &site);
    if (stored.kind == SITE_COPY)
        site.copy = stored.what <= COPY_MEMSET ? stored.what : COPY_UNKNOWN;
    if (stored.kind == SITE_CALL)
        site.call = reader_string(reader, stored.what) ? reader_string(reader, stored.what) : "(unknown call)";
    reader_set_operators(reader, &stored, &site);
    *identity = site;
    return true;
}

static const void *make_site(struct reader *reader, const struct record *record)
{
    struct format_site stored;
    struct profile_site identity;
    records_copy(record, &stored, sizeof stored);
    if (stored.kind == SITE_STEP)
        return reader_make_step_site(reader, &stored);
    if (!read_identity(reader, record, &identity))
        return NULL;
    struct definition *definition = reader_find(reader, FORMAT_SITE, record->head.key);
    if (definition && reader->process->pool_owner)
        return pool_add_site(reader->profile, &identity, &definition->rank_site);
    return profile_add_site(reader->profile, &identity);
}

/* FORMAT_NO_DEVICE unless the sites name exactly one. */
static uint32_t only_ordinal(const record_list *sites)
{
    uint32_t ordinal = FORMAT_NO_DEVICE;
    for (size_t i = 0; i < sites->count; i++) {
        struct format_site stored;
        records_copy(sites->items[i], &stored, sizeof stored);
        if (stored.device == FORMAT_NO_DEVICE || stored.device == ordinal)
            continue;
        if (ordinal != FORMAT_NO_DEVICE)
            return FORMAT_NO_DEVICE;
        ordinal = stored.device;
    }
    return ordinal;
}

/* Nodes can be shared only where their graphs are, so each graph's contents must be known before it is made. */
static void join_pool(struct reader *reader)
{
    const record_list *sites = &reader->records->definitions[FORMAT_SITE];
    uint32_t ordinal = only_ordinal(sites);
    if (ordinal == FORMAT_NO_DEVICE)
        return;
    pool_join(reader->profile, reader->process, device_at(reader, ordinal));
    for (size_t i = 0; i < sites->count; i++) {
        struct format_site stored;
        struct profile_site node;
        records_copy(sites->items[i], &stored, sizeof stored);
        bool is_work = (stored.kind == SITE_KERNEL || stored.kind == SITE_COPY) && !(stored.flags & SITE_IN_PHASE);
        struct definition *graph = is_work ? reader_find(reader, FORMAT_GRAPH, stored.graph) : NULL;
        if (graph && read_identity(reader, sites->items[i], &node))
            graph->contents = pool_hash_node(graph->contents, &node);
    }
}

struct profile_site *reader_site(struct reader *reader, enum site_number number)
{
    return (struct profile_site *)reader_made(reader, FORMAT_SITE, number);
}

static void index_varies(void *context, uint64_t index, const void *element)
{
    (void)index;
    struct reader *reader = context;
    const struct format_varies *varies = element;
    if (!varies->place)
        return;
    map_put(&reader->varies, (uint64_t)varies->place << 32 | varies->word,
            arena_copy(&reader->arena, varies, sizeof *varies));
    map_add(&reader->varying_places, varies->place);
}

/* A class whose calls were all alike is that exact call. */
static void index_class(void *context, uint64_t index, const void *element)
{
    (void)index;
    struct reader *reader = context;
    const struct format_class *sizes = element;
    if (sizes->flags & CLASS_SEVERAL)
        map_put(&reader->classes, sizes->op, arena_copy(&reader->arena, sizes, sizeof *sizes));
}

static void index_definitions(struct reader *reader)
{
    reader_index(reader);
    const record_list *outputs = &reader->records->definitions[FORMAT_OUTPUTS];
    for (size_t i = 0; i < outputs->count; i++) {
        struct format_outputs head;
        records_copy(outputs->items[i], &head, sizeof head);
        struct definition *op = reader_find(reader, FORMAT_OPERATOR, head.op);
        if (op && !op->outputs)
            op->outputs = outputs->items[i];
    }
    reader_each_element(reader->records, FORMAT_VARIES, sizeof(struct format_varies), index_varies, reader);
    reader_each_element(reader->records, FORMAT_CLASSES, sizeof(struct format_class), index_class, reader);
}

static void make_all(struct reader *reader, enum format_type type,
                     const void *(*make)(struct reader *reader, const struct record *record))
{
    for (size_t i = 0; i < reader->records->definitions[type].count; i++) {
        struct definition *definition = &reader->definitions[type][i];
        definition->made = make(reader, definition->record);
    }
}

/* Each refers only to those before it. Operators and kernels are made when a site asks for them. */
void reader_add_definitions(struct reader *reader)
{
    index_definitions(reader);
    make_all(reader, FORMAT_DEVICE, make_device);
    make_all(reader, FORMAT_RANGE, make_range);
    make_all(reader, FORMAT_STACK, make_stack);
    make_all(reader, FORMAT_MODULE, make_module);
    if (reader->profile->pooled)
        join_pool(reader);
    make_all(reader, FORMAT_GRAPH, make_graph);
    make_all(reader, FORMAT_SITE, make_site);
}
