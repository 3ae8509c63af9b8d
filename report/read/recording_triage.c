/* A recording's pulse and memory, and what NVML told of its GPUs. */
#include "report/base/files.h"
#include "report/read/gpu_format.h"
#include "report/read/recording_reader.h"

#define MOST_HOLDERS 65536

static const struct pulse_refusal *last_refusal(const struct format_pulse *pulse)
{
    return &pulse->refusals[(pulse->refusal_count - 1) % PULSE_REFUSALS];
}

static void each_named_site(const struct format_pulse *pulse, struct map *numbers)
{
    for (size_t i = 0; i < PULSE_CALLS; i++)
        map_add(numbers, pulse->calls[i].site);
    for (size_t i = 0; i < PULSE_HEADS; i++)
        map_add(numbers, pulse->heads[i].site);
    for (size_t i = 0; i < PULSE_RECENT; i++)
        map_add(numbers, pulse->recent[i].site);
    map_add(numbers, pulse->former.site);
    map_add(numbers, pulse->last);
    map_remove(numbers, NO_SITE);
}

bool reader_pulse_needs_names(const struct records *records)
{
    struct format_pulse pulse;
    struct map numbers = {0};
    records_copy(records->pulse, &pulse, sizeof pulse);
    each_named_site(&pulse, &numbers);
    bool any = numbers.count || last_refusal(&pulse)->time > pulse.last_launch;
    map_free(&numbers);
    return any;
}

/* Those of the sites that are left. An operator lies after the one around it. */
static void keep_operators(struct records *records)
{
    struct map operators = {0};
    const record_list *kept = &records->definitions[FORMAT_SITE], *all = &records->definitions[FORMAT_OPERATOR];
    for (size_t i = 0; i < kept->count; i++) {
        struct format_site site;
        records_copy(kept->items[i], &site, sizeof site);
        map_add(&operators, site.op);
        map_add(&operators, site.library);
    }
    for (size_t i = all->count; i--;) {
        struct format_operator op;
        if (!map_get(&operators, all->items[i]->head.key))
            continue;
        records_copy(all->items[i], &op, sizeof op);
        map_add(&operators, op.parent);
    }
    records_keep(records, FORMAT_OPERATOR, &operators);
    map_free(&operators);
}

static void want_holder_stacks(void *stacks, uint64_t index, const void *element)
{
    (void)index;
    map_add(stacks, ((const struct format_holder *)element)->native_stack);
    map_add(stacks, ((const struct format_holder *)element)->python_stack);
}

/* A graph's ID comes from all its nodes. The site of a node in a phase comes after the site that it refers to. */
void reader_keep_what_pulse_names(struct records *records)
{
    struct format_pulse pulse;
    struct map sites = {0}, graphs = {0}, stacks = {0};
    record_list *all = &records->definitions[FORMAT_SITE];
    records_copy(records->pulse, &pulse, sizeof pulse);
    each_named_site(&pulse, &sites);
    for (size_t i = all->count; i--;) {
        struct format_site site;
        if (!map_get(&sites, all->items[i]->head.key))
            continue;
        records_copy(all->items[i], &site, sizeof site);
        if (site.flags & SITE_IN_PHASE)
            map_add(&sites, site.original);
        if (site.graph)
            map_add(&graphs, site.graph);
        map_add(&stacks, site.native_stack);
        map_add(&stacks, site.python_stack);
    }
    for (size_t i = 0; graphs.count && i < all->count; i++) {
        struct format_site site;
        records_copy(all->items[i], &site, sizeof site);
        if (map_get(&graphs, site.graph))
            map_add(&sites, all->items[i]->head.key);
    }
    if (pulse.refusal_count)
        reader_each_element(records, FORMAT_HOLDERS, sizeof(struct format_holder), want_holder_stacks, &stacks);
    records_keep(records, FORMAT_SITE, &sites);
    records_keep(records, FORMAT_GRAPH, &graphs);
    records_keep(records, FORMAT_STACK, &stacks);
    keep_operators(records);
    map_free(&sites);
    map_free(&graphs);
    map_free(&stacks);
}

void reader_add_pulse(struct reader *reader)
{
    if (!reader->records->pulse)
        return;
    struct profile_pulse *pulse = arena_zeroed(&reader->profile->arena, 1, sizeof *pulse);
    struct format_pulse *stored = &pulse->stored;
    records_copy(reader->records->pulse, stored, sizeof *stored);
    if ((stored->time | stored->stuck_ns) >= READER_SANE_LIMIT)
        return;
    stored->fault_call[PULSE_NAME - 1] = '\0';
    for (size_t i = 0; i < PULSE_CALLS; i++) {
        stored->calls[i].name[PULSE_NAME - 1] = '\0';
        pulse->calls[i] = reader_site(reader, stored->calls[i].site);
    }
    for (size_t i = 0; i < PULSE_HEADS; i++)
        pulse->heads[i] = reader_site(reader, stored->heads[i].site);
    for (size_t i = 0; i < PULSE_RECENT; i++)
        pulse->recent[i] = reader_site(reader, stored->recent[i].site);
    pulse->former = reader_site(reader, stored->former.site);
    pulse->last = reader_site(reader, stored->last);
    reader->process->pulse = pulse;
    /* Where no definitions were read, it is all that tells of the devices. */
    for (uint32_t i = 0; i < PULSE_DEVICES && !reader->records->definitions[FORMAT_STRING].count; i++) {
        if (!gpu_uuid_is_known(stored->uuids[i]))
            continue;
        struct profile_device device = {.ordinal = i};
        memcpy(device.uuid, stored->uuids[i], sizeof device.uuid);
        profile_add_device(reader->profile, reader->process, &device);
    }
}

struct gathered {
    struct reader *reader;
    VECTOR(struct profile_holder) holders;
    VECTOR(struct profile_account) accounts;
};

static const char *operator_name(struct reader *reader, enum signature_number number)
{
    const struct definition *definition = reader_find(reader, FORMAT_SIGNATURE, number);
    struct format_signature signature;
    records_copy(definition ? definition->record : NULL, &signature, sizeof signature);
    return profile_string(reader->profile, reader_string(reader, signature.name));
}

static void take_holder(void *context, uint64_t index, const void *element)
{
    struct gathered *all = context;
    struct reader *reader = all->reader;
    const struct format_holder *stored = element;
    bool is_sane = stored->kind < HOLDING_KINDS && (stored->held | stored->peak | stored->at_peak) < READER_SANE_LIMIT;
    if (index >= MOST_HOLDERS || !is_sane || (!stored->call && !stored->allocations))
        return;
    while (all->holders.count <= index)
        VECTOR_PUSH(all->holders, (struct profile_holder){0});
    struct profile_site place = {.process = reader->process,
                                 .kind = SITE_CALL,
                                 .native_stack = reader_made(reader, FORMAT_STACK, stored->native_stack),
                                 .python_stack = reader_made(reader, FORMAT_STACK, stored->python_stack),
                                 .module = reader_made(reader, FORMAT_MODULE, stored->module)};
    all->holders.items[index] = (struct profile_holder){
        *stored, reader->process, profile_string(reader->profile, reader_string(reader, stored->call)),
        operator_name(reader, stored->signature), arena_copy(&reader->profile->arena, &place, sizeof place)};
}

static void take_account(void *context, uint64_t index, const void *element)
{
    struct gathered *all = context;
    const struct format_account *stored = element;
    bool is_sane = stored->bin_count <= HOLDING_BINS && stored->bin_ns < READER_SANE_LIMIT / HOLDING_BINS &&
                   (stored->origin | stored->peak | stored->held | stored->peak_time) < READER_SANE_LIMIT;
    if (index < (uint64_t)HOLDING_KINDS * HOLDING_DEVICES && stored->bin_ns && is_sane)
        VECTOR_PUSH(all->accounts, (struct profile_account){*stored, index / HOLDING_DEVICES, index % HOLDING_DEVICES});
}

static int by_kind_and_device(const void *left, const void *right)
{
    const struct profile_account *a = left, *b = right;
    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->ordinal, b->ordinal);
}

void reader_add_memory(struct reader *reader, const struct records *records)
{
    struct gathered all = {.reader = reader};
    struct profile_memory *memory = &reader->process->memory;
    reader_each_element(records, FORMAT_HOLDERS, sizeof(struct format_holder), take_holder, &all);
    reader_each_element(records, FORMAT_ACCOUNTS, sizeof(struct format_account), take_account, &all);
    VECTOR_SORT(all.accounts, by_kind_and_device);
    *memory = (struct profile_memory){.holder_count = all.holders.count, .account_count = all.accounts.count};
    struct arena *arena = &reader->profile->arena;
    if (all.holders.count)
        memory->holders = arena_copy(arena, all.holders.items, all.holders.count * sizeof *all.holders.items);
    if (all.accounts.count)
        memory->accounts = arena_copy(arena, all.accounts.items, all.accounts.count * sizeof *all.accounts.items);
    free(all.holders.items);
    free(all.accounts.items);
}

void reader_add_gpu_series(struct reader *reader)
{
    const char *recording = reader->process->path;
    char *folder = memory_format("%.*s.", (int)(files_base_name(recording) - recording), recording);
    struct gpu_series *series = memory_zeroed(1, sizeof *series);
    for (size_t i = 0; i < reader->process->devices.count; i++) {
        struct profile_device *device = reader->process->devices.items[i]->device;
        char *path = gpu_series_path(folder, device->uuid);
        if (!device->series && gpu_series_read(series, path))
            device->series = arena_copy(&reader->profile->arena, series, sizeof *series);
        free(path);
    }
    free(series);
    free(folder);
}
