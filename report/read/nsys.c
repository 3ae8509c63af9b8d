#include "report/read/nsys.h"

#include <ctype.h>

#include "report/base/files.h"
#include "report/read/imported_identity.h"
#include "report/read/nsys_rows.h"

/* A globalTid is a hardware id, a VM id, 24 bits of pid and 24 bits of tid; a globalPid has 0 for the last. */
#define ID_BITS 24
#define ID_MASK ((1 << ID_BITS) - 1)

struct process {
    struct imported imported;
    int64_t pid;
    const char *name;
};

struct reader {
    struct profile *profile;
    struct nsys_rows rows;
    VECTOR(struct process *) processes;
    struct map by_id;   /* processes */
    struct map kernels; /* by their names' addresses */
    struct map domains; /* NVTX domains' names, by process and number */
    bool whole_graphs, migrations;
};

static struct process *process_at(struct reader *reader, int column, bool add)
{
    uint64_t id = (uint64_t)nsys_rows_integer(&reader->rows, column, 0) >> ID_BITS;
    struct process *process = map_get(&reader->by_id, id);
    if (!process && add) {
        process = memory_zeroed(1, sizeof *process);
        process->imported.profile = reader->profile;
        process->pid = id & ID_MASK ? (int64_t)(id & ID_MASK) : -1;
        map_put(&reader->by_id, id, process);
        VECTOR_PUSH(reader->processes, process);
    }
    return process;
}

/* Every walk over timed rows begins with these. */
#define TIME_COLUMNS "start end "
enum { START, END };

static bool span_of(const struct nsys_rows *rows, struct imported_span *span)
{
    span->start = nsys_rows_integer(rows, START, INT64_MIN);
    span->end = nsys_rows_integer(rows, END, INT64_MIN);
    return span->start > -IMPORTED_MAX_INSTANT && span->start < IMPORTED_MAX_INSTANT && span->end >= span->start &&
           span->end < span->start + IMPORTED_MAX_DURATION;
}

#define WORK_COLUMNS TIME_COLUMNS "globalPid deviceId streamId correlationId graphId bytes "
enum { WORK_PID = END + 1, WORK_DEVICE, WORK_STREAM, WORK_CORRELATION, WORK_GRAPH, WORK_BYTES, WORK_MORE };

static void add_work(struct reader *reader, struct imported_shape *shape)
{
    const struct nsys_rows *rows = &reader->rows;
    struct imported_span span = {0};
    bool timed = span_of(rows, &span);
    int64_t bytes = nsys_rows_integer(rows, WORK_BYTES, 0);
    shape->device = (uint64_t)nsys_rows_integer(rows, WORK_DEVICE, 0) % IMPORTED_MAX_DEVICES;
    /* Only kernels say which graph they are of, so nodes are grouped by their launch call. */
    if (shape->kind == SITE_GRAPH)
        shape->graph = (uint32_t)nsys_rows_integer(rows, WORK_GRAPH, 0) + 1;
    if (shape->kind != SITE_KERNEL)
        shape->registers = shape->static_shared = FORMAT_UNKNOWN;
    struct imported_work work = {.start = timed ? span.start : 0,
                                 .duration = timed ? span.end - span.start : -1,
                                 .bytes = bytes > 0 ? (uint64_t)bytes : 0,
                                 .stream = (uint32_t)nsys_rows_integer(rows, WORK_STREAM, 0),
                                 .correlation = (uint32_t)nsys_rows_integer(rows, WORK_CORRELATION, 0)};
    imported_add_work(&process_at(reader, WORK_PID, true)->imported, work, shape);
}

static void read_kernels(struct reader *reader)
{
    enum {
        NAME = WORK_MORE,
        SHORT_NAME,
        SYMBOL,
        REGISTERS,
        STATIC,
        DYNAMIC,
        GRID,
        BLOCK = GRID + 3,
        CLUSTER = BLOCK + 3
    };
    struct nsys_rows *rows = &reader->rows;
    NSYS_EACH_ROW(rows, "CUPTI_ACTIVITY_KIND_KERNEL",
                  WORK_COLUMNS
                  "demangledName shortName mangledName registersPerThread staticSharedMemory "
                  "dynamicSharedMemory gridX gridY gridZ blockX blockY blockZ clusterX clusterY clusterZ") {
        const char *name = nsys_rows_string(rows, NAME);
        name = name ? name : nsys_rows_string(rows, SHORT_NAME);
        struct imported_shape shape = {.kernel = map_get(&reader->kernels, (uintptr_t)name),
                                       .kind = SITE_KERNEL,
                                       .registers = (uint32_t)nsys_rows_integer(rows, REGISTERS, FORMAT_UNKNOWN),
                                       .static_shared = (uint32_t)nsys_rows_integer(rows, STATIC, FORMAT_UNKNOWN),
                                       .dynamic_shared = (uint32_t)nsys_rows_integer(rows, DYNAMIC, 0)};
        if (!shape.kernel) {
            /* With the mangled name, the kernel has the ID that a recording would give it. */
            const char *symbol = name ? nsys_rows_string(rows, SYMBOL) : NULL;
            shape.kernel = profile_add_kernel(reader->profile, name ? name : "(unknown kernel)", symbol);
            map_put(&reader->kernels, (uintptr_t)name, shape.kernel);
        }
        for (int i = 0; i < 3; i++) {
            shape.grid[i] = (uint32_t)nsys_rows_integer(rows, GRID + i, 0);
            shape.block[i] = (uint32_t)nsys_rows_integer(rows, BLOCK + i, 0);
            shape.cluster[i] = (uint32_t)nsys_rows_integer(rows, CLUSTER + i, 0);
        }
        add_work(reader, &shape);
    }
}

static void read_copies(struct reader *reader)
{
    /* By the ids of the export's own tables ENUM_CUDA_MEMCPY_OPER and ENUM_CUDA_MEM_KIND. */
    static const enum format_copy directions[] = {
        COPY_UNKNOWN, COPY_HTOD, COPY_DTOH, COPY_HTOD, COPY_DTOH,           COPY_DTOD,           COPY_DTOD,
        COPY_DTOD,    COPY_DTOD, COPY_HTOH, COPY_PTOP, COPY_MIGRATION_HTOD, COPY_MIGRATION_DTOH, COPY_MIGRATION_DTOD};
    enum { PAGEABLE, PINNED };
    enum { KIND = WORK_MORE, FROM, TO };
    struct nsys_rows *rows = &reader->rows;
    NSYS_EACH_ROW(rows, "CUPTI_ACTIVITY_KIND_MEMCPY", WORK_COLUMNS "copyKind srcKind dstKind") {
        uint64_t kind = (uint64_t)nsys_rows_integer(rows, KIND, 0);
        int64_t from = nsys_rows_integer(rows, FROM, -1), to = nsys_rows_integer(rows, TO, -1);
        struct imported_shape shape = {.kind = SITE_COPY, .copy = directions[kind < COUNT_OF(directions) ? kind : 0]};
        if (shape.copy >= COPY_MIGRATION_HTOD)
            reader->migrations = true;
        else if (from == PAGEABLE || to == PAGEABLE)
            shape.flags = SITE_PAGEABLE;
        else if (from == PINNED || to == PINNED)
            shape.flags = SITE_PINNED;
        add_work(reader, &shape);
    }
    NSYS_EACH_ROW(rows, "CUPTI_ACTIVITY_KIND_MEMSET", WORK_COLUMNS)
        add_work(reader, &(struct imported_shape){.kind = SITE_COPY, .copy = COPY_MEMSET});
}

static void read_whole_graphs(struct reader *reader)
{
    NSYS_EACH_ROW(&reader->rows, "CUPTI_ACTIVITY_KIND_GRAPH_TRACE", WORK_COLUMNS) {
        add_work(reader, &(struct imported_shape){.kind = SITE_GRAPH});
        reader->whole_graphs = true;
    }
}

#define HOST_COLUMNS TIME_COLUMNS "globalTid "
enum { HOST_THREAD = END + 1, HOST_MORE };

/* NULL if the row has no times, or its process no GPU work. */
static struct imported *host_span_of(struct reader *reader, struct imported_span *span)
{
    struct process *process = process_at(reader, HOST_THREAD, false);
    span->thread = nsys_rows_integer(&reader->rows, HOST_THREAD, 0) & ID_MASK;
    return process && span_of(&reader->rows, span) ? &process->imported : NULL;
}

/* The length of "cudaMemcpyAsync" in "cudaMemcpyAsync_v3020". */
static size_t without_version(const char *name)
{
    const char *suffix = strrchr(name, '_');
    return suffix && suffix[1] == 'v' && isdigit((unsigned char)suffix[2]) ? (size_t)(suffix - name) : strlen(name);
}

static void read_calls(struct reader *reader)
{
    enum { NAME = HOST_MORE, CORRELATION };
    struct nsys_rows *rows = &reader->rows;
    NSYS_EACH_ROW(rows, "CUPTI_ACTIVITY_KIND_RUNTIME", HOST_COLUMNS "nameId correlationId") {
        struct imported_span span = {0};
        struct imported *imported = host_span_of(reader, &span);
        const char *name = nsys_rows_string(rows, NAME);
        name = name ? name : "(unknown call)";
        if (imported)
            imported_add_call(imported, span, imported_string(imported, name, without_version(name)),
                              (uint32_t)nsys_rows_integer(rows, CORRELATION, 0));
    }
}

/* PyTorch's emit_nvtx() writes "aten::mm, seq = 3, op_id = 7, sizes = [[2, 3], [3, 4]], input_op_ids = [...]", for
 * the user's own annotations too. Returns the length of the name, or 0 for other text. */
static size_t pytorch_name_length(const char *text)
{
    static const char *const tails[] = {", seq = ", ", op_id = ", ", sizes = "};
    for (size_t i = 0; i < COUNT_OF(tails); i++) {
        const char *tail = strstr(text, tails[i]);
        if (tail)
            return (size_t)(tail - text);
    }
    return 0;
}

static const char *detail_of(struct imported *imported, const char *text)
{
    const char *sizes = strstr(text, ", sizes = ");
    if (!sizes)
        return NULL;
    sizes += strlen(", sizes = ");
    const char *ids = strstr(sizes, ", input_op_ids");
    char *json = memory_format("{\"Input Dims\":%.*s}", (int)(ids ? (size_t)(ids - sizes) : strlen(sizes)), sizes);
    const char *detail = imported_string(imported, json, strlen(json));
    free(json);
    return detail;
}

static void add_annotation(struct imported *imported, struct imported_span span, const char *text, const char *domain)
{
    size_t length = pytorch_name_length(text);
    struct imported_label label = {.name = imported_string(imported, text, length ? length : strlen(text))};
    bool is_operator = length && (strstr(label.name, "::") || strstr(label.name, "Backward"));
    label.detail = is_operator ? detail_of(imported, text) : domain;
    imported_add_scope(imported, is_operator ? SCOPE_OPERATOR : SCOPE_RANGE, span, label);
}

static void read_nvtx(struct reader *reader)
{
    enum { PUSH_POP = 59, START_END = 60, DOMAIN_CREATE = 75 };
    enum { TYPE = HOST_MORE, TEXT, TEXT_ID, DOMAIN };
    struct nsys_rows *rows = &reader->rows;
    NSYS_EACH_ROW(rows, "NVTX_EVENTS", HOST_COLUMNS "eventType text textId domainId") {
        struct process *process = process_at(reader, HOST_THREAD, false);
        int64_t type = nsys_rows_integer(rows, TYPE, PUSH_POP);
        uint64_t domain = hash_word(hash_pointer(0, process), (uint64_t)nsys_rows_integer(rows, DOMAIN, 0));
        const char *text = nsys_rows_text(rows, TEXT);
        text = text ? text : nsys_rows_string(rows, TEXT_ID);
        struct imported_span span = {0};
        if (!process || !text)
            continue;
        if (type == DOMAIN_CREATE)
            map_put(&reader->domains, domain, imported_string(&process->imported, text, strlen(text)));
        else if ((type == PUSH_POP || type == START_END) && host_span_of(reader, &span))
            add_annotation(&process->imported, span, text, map_get(&reader->domains, domain));
    }
}

static void read_thread_names(struct reader *reader)
{
    enum { THREAD, NAME };
    NSYS_EACH_ROW(&reader->rows, "ThreadNames", "globalTid nameId") {
        struct process *process = process_at(reader, THREAD, false);
        const char *name = nsys_rows_string(&reader->rows, NAME);
        if (process && name)
            imported_name_thread(&process->imported, nsys_rows_integer(&reader->rows, THREAD, 0) & ID_MASK, name);
    }
}

static void parse_uuid(const char *text, uint8_t uuid[16])
{
    for (size_t count = 0; text && text[0] && count < 16; text++) {
        if (isxdigit((unsigned char)text[0]) && isxdigit((unsigned char)text[1])) {
            uuid[count++] = (uint8_t)strtoul((char[]){text[0], text[1], 0}, NULL, 16);
            text++;
        }
    }
}

/* Work names a device by the process's own number for it, which CUDA_VISIBLE_DEVICES changes. */
static struct profile_device describe_device(struct reader *reader, const struct process *process, uint32_t ordinal)
{
    struct nsys_rows *rows = &reader->rows;
    int64_t gpu = ordinal;
    NSYS_EACH_ROW(rows, "TARGET_INFO_CUDA_DEVICE", "pid cudaId gpuId")
        if (nsys_rows_integer(rows, 0, -1) == process->pid && nsys_rows_integer(rows, 1, -1) == ordinal)
            gpu = nsys_rows_integer(rows, 2, gpu);
    struct profile_device device = {.ordinal = ordinal};
    NSYS_EACH_ROW(rows, "TARGET_INFO_GPU",
                  "id name uuid totalMemory computeMajor computeMinor smCount l2CacheSize memoryBandwidth") {
        if (nsys_rows_integer(rows, 0, -1) != gpu)
            continue;
        device.name = profile_string(reader->profile, nsys_rows_text(rows, 1));
        parse_uuid(nsys_rows_text(rows, 2), device.uuid);
        device.memory_bytes = (uint64_t)nsys_rows_integer(rows, 3, 0);
        device.major = (uint32_t)nsys_rows_integer(rows, 4, 0);
        device.minor = (uint32_t)nsys_rows_integer(rows, 5, 0);
        device.multiprocessors = (uint32_t)nsys_rows_integer(rows, 6, 0);
        device.l2_bytes = (uint32_t)nsys_rows_integer(rows, 7, 0);
        device.memory_bandwidth = (uint64_t)nsys_rows_integer(rows, 8, 0);
    }
    return device;
}

static void add_processes(struct reader *reader, const char *path)
{
    struct profile *profile = reader->profile;
    struct nsys_rows *rows = &reader->rows;
    const char *host = NULL;
    int64_t base = 0;
    NSYS_EACH_ROW(rows, "TARGET_INFO_SYSTEM_ENV", "name value")
        if (nsys_rows_text(rows, 0) && !strcmp(nsys_rows_text(rows, 0), "Hostname"))
            host = profile_string(profile, nsys_rows_text(rows, 1));
    NSYS_EACH_ROW(rows, "TARGET_INFO_SESSION_START_TIME", "utcEpochNs")
        base = nsys_rows_integer(rows, 0, 0);
    NSYS_EACH_ROW(rows, "PROCESSES", "globalPid name")
        if (process_at(reader, 0, false))
            process_at(reader, 0, false)->name = profile_string(profile, nsys_rows_text(rows, 1));

    for (size_t i = 0; i < reader->processes.count; i++) {
        struct process *found = reader->processes.items[i];
        struct imported *imported = &found->imported;
        struct imported_identity identity = {.origin = ORIGIN_NSYS,
                                             .path = profile_string(profile, path),
                                             .host = host,
                                             .title = found->name,
                                             .pid = found->pid,
                                             .rank = -1};
        if (!identity.title)
            identity.title = profile_string(profile, files_base_name(path));
        imported->base = base > 0 && base < 2 * IMPORTED_MAX_INSTANT ? base : 0;
        if (!imported_identify(imported, &identity))
            continue;
        struct profile_process *process = imported->process;
        /* The processes of one export share a host even where it does not say which. */
        process->host = host ? host : process->path;
        for (uint32_t ordinal = 0; ordinal < IMPORTED_MAX_DEVICES; ordinal++) {
            if (imported->device_used[ordinal]) {
                struct profile_device device = describe_device(reader, found, ordinal);
                imported->devices[ordinal] = profile_add_device(profile, process, &device)->device;
            }
        }
        process->host = host;
        imported_finish(imported);
    }
}

static bool read_tables(struct reader *reader, const char *path, struct error *error)
{
    struct nsys_rows *rows = &reader->rows;
    if (!nsys_rows_has_table(rows, "StringIds"))
        return error_set(error, "%s is an SQLite file, but not an export of Nsight Systems", path);
    read_kernels(reader);
    read_copies(reader);
    read_whole_graphs(reader);
    if (!reader->processes.count && rows->fault)
        return error_set(error, "cannot read %s: %s", path, rows->fault);
    if (!reader->processes.count)
        return error_set(error, "%s has no GPU events: record it with `nsys profile --trace=cuda,nvtx`", path);
    read_calls(reader);
    read_nvtx(reader);
    read_thread_names(reader);
    add_processes(reader, path);
    if (rows->fault)
        profile_warn(reader->profile, "%s is damaged or cut short (%s); only its whole rows are counted",
                     files_base_name(path), rows->fault);
    if (reader->migrations)
        profile_warn(reader->profile, "managed memory was migrated. A kernel that waited for its pages has that time "
                                      "too, so it is twice in the sum of GPU time, though once in busy time");
    if (reader->whole_graphs)
        profile_warn(reader->profile, "nsys timed CUDA graphs as wholes; --cuda-graph-trace=node shows their kernels");
    return true;
}

bool nsys_read(struct profile *profile, const char *path, const char *database, struct error *error)
{
    struct reader reader = {.profile = profile};
    bool done;
    if (nsys_rows_open(&reader.rows, database))
        done = read_tables(&reader, path, error);
    else
        done = error_set(error, "cannot read %s: %s", path, reader.rows.fault);
    for (size_t i = 0; i < reader.processes.count; i++) {
        imported_free(&reader.processes.items[i]->imported);
        free(reader.processes.items[i]);
    }
    free(reader.processes.items);
    map_free(&reader.by_id);
    map_free(&reader.kernels);
    map_free(&reader.domains);
    nsys_rows_close(&reader.rows);
    return done;
}
