/* A process has two files. NAME.log holds lines of tab-separated fields, each written whole. NAME.totals is mapped, and
 * holds a struct counter for each number that a `counter` line defines. */
#include "tests/sim/driver/ledger.h"

#include "tests/sim/switches.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum { MAX_COUNTERS = 1 << 20, MAX_ENTRY_POINTS = 2048, NAMED_CALL_SLOTS = 4096, HIGH_DESCRIPTOR = 700 };

struct counter {
    _Atomic uint64_t count;
    _Atomic uint64_t total_ns;
    _Atomic uint64_t bytes;
    _Atomic uint64_t in_graph;
};

enum direction { HOST_TO_HOST, HOST_TO_DEVICE, DEVICE_TO_HOST, DEVICE_TO_DEVICE, PEER_TO_PEER, DIRECTIONS };
static const char *const direction_names[] = {"HtoH", "HtoD", "DtoH", "DtoD", "PtoP"};
static const char *const kind_names[] = {"kernel", "copy", "memset", "graph"};
static const char *const memory_names[] = {"pageable", "pinned", "device", "array", "managed"};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int log_file = -1;
static struct counter *_Atomic counters;
static uint32_t last_counter;

/* Counter numbers; 0 until first used. */
static _Atomic uint32_t entry_counters[MAX_ENTRY_POINTS];
static _Atomic uint32_t direction_counters[DIRECTIONS];
static _Atomic uint32_t kind_counters[COUNT(kind_names)];
static struct {
    char *_Atomic name;
    _Atomic uint32_t counter;
} named_calls[NAMED_CALL_SLOTS];

static _Atomic uint64_t early_calls[MAX_ENTRY_POINTS];

static void write_line(const char *head, const char *tail)
{
    int saved_errno = errno;
    struct iovec parts[] = {{(void *)head, strlen(head)}, {(void *)tail, strlen(tail)}, {"\n", 1}};
    if (writev(log_file, parts, COUNT(parts)) < 0)
        dprintf(STDERR_FILENO, "simgpu: cannot write the ledger: %s\n", strerror(errno));
    errno = saved_errno;
}

/* The name goes out in hexadecimal, since a kernel's may hold any byte. */
static char *hex_of(const void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    char *text = heap_zeroed(2 * size + 1);
    for (size_t i = 0; i < size; i++) {
        text[2 * i] = digits[((const unsigned char *)bytes)[i] >> 4];
        text[2 * i + 1] = digits[((const unsigned char *)bytes)[i] & 15];
    }
    return text;
}

static uint32_t counter_for(_Atomic uint32_t *slot, const char *kind, const char *name)
{
    if (*slot)
        return *slot;
    pthread_mutex_lock(&lock);
    if (!*slot && last_counter + 1 < MAX_COUNTERS) {
        char head[64];
        snprintf(head, sizeof head, "counter\t%" PRIu32 "\t%s\t", ++last_counter, kind);
        char *text = hex_of(name, strlen(name));
        write_line(head, text);
        free(text);
        *slot = last_counter;
    }
    pthread_mutex_unlock(&lock);
    return *slot;
}

static void add(_Atomic uint64_t *counter, uint64_t amount)
{
    if (amount)
        atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

static void count_entry(size_t entry, uint64_t calls)
{
    add(&counters[counter_for(&entry_counters[entry], "call", entry_points[entry].symbol)].count, calls);
}

static int create(char path[PATH_MAX], const char *folder, int attempt, const char *suffix)
{
    snprintf(path, PATH_MAX, "%s/%d-%d.%s", folder, (int)getpid(), attempt, suffix);
    return open(path, O_RDWR | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0644);
}

void ledger_open(void)
{
    const char *folder = switch_text("SIMGPU_LEDGER", NULL);
    if (!folder)
        return;
    mkdir(folder, 0755);
    char path[PATH_MAX];
    int attempt = 0; /* a process keeps its id across exec */
    int totals;
    while ((totals = create(path, folder, attempt, "totals")) < 0 && errno == EEXIST)
        attempt++;
    size_t size = MAX_COUNTERS * sizeof(struct counter);
    void *mapped = MAP_FAILED;
    if (totals >= 0 && ftruncate(totals, (off_t)size) == 0)
        mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, totals, 0);
    int low = create(path, folder, attempt, "log");
    if (mapped == MAP_FAILED || low < 0)
        switch_refuse("SIMGPU_LEDGER", folder);
    close(totals);
    log_file = fcntl(low, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR); /* out of the way of the program's own */
    if (log_file < 0)
        log_file = low;
    else
        close(low);
    counters = mapped;
    for (size_t entry = 0; entry < entry_point_count; entry++)
        if (early_calls[entry])
            count_entry(entry, early_calls[entry]);
}

/* A forked child would write into its parent's files. */
static bool is_open(void)
{
    return counters && driver_state() != DRIVER_FORKED;
}

void ledger_count_entry(size_t entry)
{
    if (is_open())
        count_entry(entry, 1);
    else if (driver_state() == DRIVER_UNINITIALISED)
        early_calls[entry]++;
}

void simgpu_count_call(const char *name)
{
    if (!is_open())
        return;
    size_t at = hash_bytes(HASH_START, name, strlen(name)) % NAMED_CALL_SLOTS;
    for (;; at = (at + 1) % NAMED_CALL_SLOTS) {
        if (!named_calls[at].name) {
            char *none = NULL;
            char *copy = heap_copy(name, strlen(name));
            if (!atomic_compare_exchange_strong(&named_calls[at].name, &none, copy))
                free(copy);
        }
        if (strcmp(named_calls[at].name, name) == 0)
            break;
    }
    add(&counters[counter_for(&named_calls[at].counter, "call", name)].count, 1);
}

static enum direction direction_of(const struct execution *execution)
{
    bool from_host = execution->source.kind <= MEMORY_PINNED;
    bool to_host = execution->target.kind <= MEMORY_PINNED;
    if (from_host)
        return to_host ? HOST_TO_HOST : HOST_TO_DEVICE;
    if (to_host)
        return DEVICE_TO_HOST;
    return execution->source.device == execution->target.device ? DEVICE_TO_DEVICE : PEER_TO_PEER;
}

static uint32_t counter_of(const struct execution *execution, const struct launch *launch)
{
    const char *kind = kind_names[execution->kind];
    if (launch)
        return counter_for(&launch->code->name->ledger_id, kind, execution->name);
    if (execution->kind != EXECUTION_COPY)
        return counter_for(&kind_counters[execution->kind], kind, kind);
    enum direction direction = direction_of(execution);
    return counter_for(&direction_counters[direction], kind, direction_names[direction]);
}

static char *arguments_of(const struct launch *launch)
{
    if (!launch || !settings.ledger_arguments)
        return NULL;
    struct work own = work_copy(&(struct work){.type = CU_GRAPH_NODE_TYPE_KERNEL, .launch = *launch});
    char *text = hex_of(own.launch.packed, own.launch.packed_size);
    work_release(&own);
    return text;
}

static void write_execution(uint32_t counter, const struct execution *e, const struct launch *launch,
                            uint64_t submitted)
{
    static _Thread_local long thread;
    if (!thread)
        thread = syscall(SYS_gettid);
    const struct geometry *g = &e->geometry;
    char head[512];
    snprintf(head, sizeof head,
             "ran\t%" PRIu32 "\t%d\t%" PRIu32 "\t%" PRIu32 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%ld\t%" PRIu32
             "\t%" PRIu32 "\t%" PRIu64 "\t%" PRIu64 "\t%u\t%u\t%d\t%" PRIu64 "\t%u,%u,%u\t%u,%u,%u\t%u,%u,%u\t%s\t%s\t",
             counter, e->device, e->context_id, e->stream_id, e->start, e->end, submitted, thread, e->correlation,
             e->graph_id, e->node_id, e->bytes, g->shared_bytes, e->registers, launch && launch->unhooked,
             launch ? launch->code->image_hash : 0, g->grid[0], g->grid[1], g->grid[2], g->block[0], g->block[1],
             g->block[2], g->cluster[0], g->cluster[1], g->cluster[2],
             e->kind == EXECUTION_COPY ? memory_names[e->source.kind] : "",
             e->kind == EXECUTION_COPY || e->kind == EXECUTION_MEMSET ? memory_names[e->target.kind] : "");
    char *arguments = arguments_of(launch);
    write_line(head, arguments ? arguments : "");
    free(arguments);
}

void ledger_note(const struct execution *execution, const struct launch *launch, uint64_t submitted)
{
    if (!counters)
        return;
    uint32_t number = counter_of(execution, launch);
    struct counter *counter = &counters[number];
    add(&counter->count, 1);
    add(&counter->total_ns, execution->end < SIMGPU_FOREVER ? execution->end - execution->start : 0);
    add(&counter->bytes, execution->bytes);
    add(&counter->in_graph, execution->graph_id && execution->kind != EXECUTION_GRAPH);
    if (settings.ledger_executions)
        write_execution(number, execution, launch, submitted);
}

void simgpu_violation(const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    settings_load();
    dprintf(STDERR_FILENO, "simgpu: violation: %s\n", message);
    if (counters)
        write_line("violation\t", message);
    if (settings.fail_on_violation)
        _Exit(SIMGPU_FAILURE_STATUS);
}
