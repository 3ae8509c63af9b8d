#include "report/read/profile.h"

#include "report/base/buffer.h"
#include "report/base/files.h"

/* Seeds that keep the kinds of object apart in one map. A kernel's is part of its ID. */
enum { SEED_WARNING = 1, SEED_DEVICE, SEED_KERNEL, SEED_CHAIN, SEED_RANGE, SEED_STACK, SEED_SITE, SEED_MODULE };

struct profile *profile_create(void)
{
    return memory_zeroed(1, sizeof(struct profile));
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    for (size_t i = 0; i < profile->sites.count; i++)
        totals_free(&profile->sites.items[i]->totals);
    for (size_t i = 0; i < profile->rank_sites.count; i++)
        totals_free(&profile->rank_sites.items[i]->totals);
    for (size_t i = 0; i < profile->processes.count; i++) {
        for (size_t d = 0; d < profile->processes.items[i]->devices.count; d++)
            free(profile->processes.items[i]->devices.items[d]->recorded.windows.items);
        free(profile->processes.items[i]->windows.items);
        free(profile->processes.items[i]->facts.items);
        free(profile->processes.items[i]->devices.items);
        free(profile->processes.items[i]->timeline.items);
        profile_steps_free(&profile->processes.items[i]->steps);
    }
    for (size_t i = 0; i < profile->devices.count; i++)
        free(profile->devices.items[i]->recorded.windows.items);
    void *lists[] = {profile->processes.items, profile->devices.items, profile->kernels.items, profile->operators.items,
                     profile->ranges.items,    profile->stacks.items,  profile->graphs.items,  profile->sites.items,
                     profile->warnings.items,  profile->families.items};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        free(lists[i]);
    free(profile->modules.items);
    free(profile->rank_sites.items);
    map_free(&profile->pool);
    map_free(&profile->notices);
    map_free(&profile->strings);
    map_free(&profile->interned);
    arena_free(&profile->arena);
    free(profile);
}

const char *profile_string_bytes(struct profile *profile, const char *text, size_t length)
{
    uint64_t hash = hash_bytes(0, text, length);
    char *string = map_get(&profile->strings, hash);
    if (!string) {
        string = memcpy(arena_zeroed(&profile->arena, 1, length + 1), text, length);
        map_put(&profile->strings, hash, string);
    }
    return string;
}

const char *profile_string(struct profile *profile, const char *text)
{
    return text ? profile_string_bytes(profile, text, strlen(text)) : NULL;
}

void profile_warn(struct profile *profile, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    if (map_add(&profile->interned, hash_text(SEED_WARNING, buffer_text(&text))))
        VECTOR_PUSH(profile->warnings, profile_string(profile, buffer_text(&text)));
    buffer_free(&text);
}

struct profile_process *profile_add_process(struct profile *profile, enum profile_origin origin, const char *path)
{
    struct profile_process *process = arena_zeroed(&profile->arena, 1, sizeof *process);
    process->index = profile->processes.count;
    process->origin = origin;
    process->path = profile_string(profile, path);
    process->pid = process->rank = -1;
    VECTOR_PUSH(profile->processes, process);
    return process;
}

void profile_set_fact(struct profile *profile, struct profile_process *process, const char *name, const char *value)
{
    struct profile_note fact = {profile_string(profile, name), profile_string(profile, value)};
    for (size_t i = 0; i < process->facts.count; i++)
        if (process->facts.items[i].name == fact.name) {
            process->facts.items[i] = fact;
            return;
        }
    VECTOR_PUSH(process->facts, fact);
}

static uint64_t device_key(const struct profile_process *process, const struct profile_device *device)
{
    static const uint8_t unknown[sizeof device->uuid];
    if (memcmp(device->uuid, unknown, sizeof unknown) != 0)
        return hash_bytes(SEED_DEVICE, device->uuid, sizeof device->uuid);
    uint64_t key = hash_word(SEED_DEVICE, device->ordinal);
    return process->host && *process->host ? hash_text(key, process->host) : hash_pointer(key, process);
}

struct profile_usage *profile_add_device(struct profile *profile, struct profile_process *process,
                                         const struct profile_device *device)
{
    for (size_t i = 0; i < process->devices.count; i++)
        if (process->devices.items[i]->ordinal == device->ordinal)
            return process->devices.items[i];
    uint64_t key = device_key(process, device);
    struct profile_usage *usage = arena_zeroed(&profile->arena, 1, sizeof *usage);
    usage->ordinal = device->ordinal;
    usage->device = map_get(&profile->interned, key);
    if (!usage->device) {
        usage->device = arena_copy(&profile->arena, device, sizeof *device);
        usage->device->host = process->host;
        usage->device->name = profile_string(profile, device->name);
        usage->device->index = profile->devices.count;
        VECTOR_PUSH(profile->devices, usage->device);
        map_put(&profile->interned, key, usage->device);
    }
    VECTOR_PUSH(process->devices, usage);
    return usage;
}

const struct profile_kernel *profile_add_kernel(struct profile *profile, const char *name, const char *symbol)
{
    symbol = symbol ? symbol : name;
    uint64_t hash = hash_text(SEED_KERNEL, symbol);
    struct profile_kernel *kernel = map_get(&profile->interned, hash);
    if (kernel)
        return kernel;
    kernel = arena_zeroed(&profile->arena, 1, sizeof *kernel);
    kernel->name = profile_string(profile, name);
    kernel->symbol = profile_string(profile, symbol);
    kernel->index = profile->kernels.count;
    kernel->hash = hash;
    VECTOR_PUSH(profile->kernels, kernel);
    map_put(&profile->interned, hash, kernel);
    return kernel;
}

const struct profile_chain *profile_add_chain(struct profile *profile, const struct profile_operator *op,
                                              const struct profile_chain *outer)
{
    uint64_t hash = hash_pointer(hash_pointer(SEED_CHAIN, op), outer);
    struct profile_chain *chain = map_get(&profile->interned, hash);
    if (!chain) {
        chain = arena_copy(&profile->arena, &(struct profile_chain){op, outer}, sizeof *chain);
        map_put(&profile->interned, hash, chain);
    }
    return chain;
}

const struct profile_range *profile_add_range(struct profile *profile, const struct profile_range *parent,
                                              const char *name, const char *domain)
{
    uint64_t hash = hash_text(hash_text(hash_pointer(SEED_RANGE, parent), name), domain);
    struct profile_range *range = map_get(&profile->interned, hash);
    if (range)
        return range;
    range = arena_zeroed(&profile->arena, 1, sizeof *range);
    range->parent = parent;
    range->name = profile_string(profile, name ? name : "");
    range->domain = domain && *domain ? profile_string(profile, domain) : NULL;
    range->index = profile->ranges.count;
    range->depth = parent ? parent->depth + 1 : 0;
    VECTOR_PUSH(profile->ranges, range);
    map_put(&profile->interned, hash, range);
    return range;
}

const struct profile_stack *profile_add_stack(struct profile *profile, const struct profile_frame *frames, size_t count)
{
    uint64_t hash = SEED_STACK;
    for (size_t i = 0; i < count; i++) {
        /* Ranks may each have their own folder for the same generated code. */
        const char *file = profile->pooled && frames[i].file ? files_base_name(frames[i].file) : frames[i].file;
        hash = hash_word(hash_text(hash_text(hash, file), frames[i].function), frames[i].position);
    }
    struct profile_stack *stack = count ? map_get(&profile->interned, hash) : NULL;
    if (stack || !count)
        return stack;
    struct profile_frame *copies = arena_copy(&profile->arena, frames, count * sizeof *frames);
    for (size_t i = 0; i < count; i++) {
        copies[i].file = profile_string(profile, frames[i].file);
        copies[i].function = profile_string(profile, frames[i].function);
    }
    stack = arena_copy(&profile->arena, &(struct profile_stack){copies, count, profile->stacks.count}, sizeof *stack);
    VECTOR_PUSH(profile->stacks, stack);
    map_put(&profile->interned, hash, stack);
    return stack;
}

const struct profile_module *profile_add_module(struct profile *profile, const char *model, const char *path,
                                                bool has_parts)
{
    uint64_t hash = hash_word(hash_text(hash_text(SEED_MODULE, model), path), has_parts);
    struct profile_module *module = map_get(&profile->interned, hash);
    if (module)
        return module;
    module = arena_zeroed(&profile->arena, 1, sizeof *module);
    module->model = profile_string(profile, model);
    module->path = profile_string(profile, path);
    module->has_parts = has_parts;
    VECTOR_PUSH(profile->modules, module);
    map_put(&profile->interned, hash, module);
    return module;
}

struct profile_graph *profile_add_graph(struct profile *profile, uint32_t nodes)
{
    struct profile_graph *graph = arena_zeroed(&profile->arena, 1, sizeof *graph);
    graph->nodes = nodes;
    graph->whole = graph;
    graph->index = profile->graphs.count;
    VECTOR_PUSH(profile->graphs, graph);
    return graph;
}

_Static_assert(PROFILE_SITE_IDENTITY_SIZE == 12 * sizeof(void *) + 16 * sizeof(uint32_t),
               "hashed as bytes, so no padding");

struct profile_site *profile_add_site(struct profile *profile, const struct profile_site *identity)
{
    struct profile_site wanted = *identity;
    wanted.call = profile_string(profile, identity->call);
    uint64_t hash = hash_bytes(SEED_SITE, &wanted, PROFILE_SITE_IDENTITY_SIZE);
    struct profile_site *site = map_get(&profile->interned, hash);
    if (site)
        return site;
    site = memcpy(arena_zeroed(&profile->arena, 1, sizeof *site), &wanted, PROFILE_SITE_IDENTITY_SIZE);
    site->index = profile->sites.count;
    VECTOR_PUSH(profile->sites, site);
    map_put(&profile->interned, hash, site);
    return site;
}

void profile_add_execution(struct profile_site *site, const struct profile_execution *execution)
{
    struct profile_execution entry = *execution;
    entry.site = site;
    entry.end = entry.end < entry.start ? entry.start : entry.end;
    totals_add_time(&site->totals, entry.end - entry.start);
    site->totals.amount += entry.bytes;
    VECTOR_PUSH(site->process->timeline, entry);
}

static const char *find_note(const struct profile_note *notes, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(notes[i].name, name) == 0)
            return notes[i].value;
    return NULL;
}

const char *profile_fact(const struct profile_process *process, const char *name)
{
    return find_note(process->facts.items, process->facts.count, name);
}

const char *profile_note(const struct profile_operator *op, const char *name)
{
    return find_note(op->notes, op->note_count, name);
}

const struct profile_value *profile_argument(const struct profile_operator *op, const char *name)
{
    for (uint32_t i = 0; i < op->argument_count; i++)
        if (strcmp(op->arguments[i].name, name) == 0)
            return &op->arguments[i];
    return NULL;
}

#define NAME_IN(names, number) ((size_t)(number) < COUNT_OF(names) ? (names)[number] : "unknown")

const char *profile_source_name(enum format_source source)
{
#define X(constant, name, prefix, is_framework) name,
    static const char *const names[] = {SOURCES(X)};
#undef X
    return NAME_IN(names, source);
}

const char *profile_copy_name(enum format_copy copy)
{
    static const char *const names[] = {"unknown", "HtoD",   "DtoH",           "DtoD",           "PtoP",
                                        "HtoH",    "memset", "HtoD migration", "DtoH migration", "DtoD migration"};
    return NAME_IN(names, copy);
}

const char *profile_ending_name(enum profile_ending ended)
{
    static const char *const names[] = {"exit", "running", "killed"};
    return NAME_IN(names, ended);
}

const char *profile_dtype_name(enum value_dtype dtype)
{
#define X(constant, name, bits) name,
    static const char *const names[] = {VALUE_DTYPES(X)};
#undef X
    return NAME_IN(names, dtype);
}

double profile_dtype_bits(enum value_dtype dtype)
{
#define X(constant, name, bits) bits,
    static const double sizes[] = {VALUE_DTYPES(X)};
#undef X
    return (size_t)dtype < COUNT_OF(sizes) ? sizes[dtype] : 0;
}
