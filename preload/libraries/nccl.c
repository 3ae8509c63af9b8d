/* Describes NCCL's collectives and transfers. Inside a group they only queue work, and the outermost ncclGroupEnd
 * launches it, so the group is remembered until then. docs/reference/library-arguments.md lists the arguments. */
#include "collector/base/clock.h"
#include "collector/tally/queue.h"
#include "preload/libraries/nccl_library.h"

#ifndef NCCL_COLLCONFIG_INITIALIZER /* new in 2.32 */
typedef struct ncclCollConfig_v23200 ncclCollConfig_t;
#endif

enum { MAX_LISTED = 16, UNKNOWN = -1 };

static const struct library_type TYPES[] = {
    LIBRARY_TYPE(ncclBfloat16, BFLOAT16),
    LIBRARY_TYPE(ncclFloat16, FLOAT16),
    LIBRARY_TYPE(ncclFloat32, FLOAT32),
    LIBRARY_TYPE(ncclFloat64, FLOAT64),
    LIBRARY_TYPE(ncclInt8, INT8),
    LIBRARY_TYPE(ncclUint8, UINT8),
    LIBRARY_TYPE(ncclInt32, INT32),
    LIBRARY_TYPE(ncclUint32, UINT32),
    LIBRARY_TYPE(ncclInt64, INT64),
    LIBRARY_TYPE(ncclUint64, UINT64),
    LIBRARY_TYPE(ncclFloat8e4m3, FLOAT8_E4M3),
    LIBRARY_TYPE(ncclFloat8e5m2, FLOAT8_E5M2),
    {0},
};

static const struct library_constant REDUCTIONS[] = {
    LIBRARY_CONSTANT(ncclSum), LIBRARY_CONSTANT(ncclProd), LIBRARY_CONSTANT(ncclMax),
    LIBRARY_CONSTANT(ncclMin), LIBRARY_CONSTANT(ncclAvg),  {0},
};

/* What a call moves over one GPU's links. */
enum traffic {
    TRAFFIC_ALL_REDUCE,
    TRAFFIC_PER_RANK, /* `count` elements for each other rank */
    TRAFFIC_FROM_ROOT,
    TRAFFIC_TO_ROOT,
    TRAFFIC_TO_PEER,
    TRAFFIC_FROM_PEER
};

struct flow {
    double sent, received; /* bytes */
};

struct transfer {
    struct library_function *function;
    enum traffic traffic;
    const char *partner_name; /* "root", "peer" or NULL */
    ncclComm_t comm;
    size_t count;
    int type, partner;
    int reduction;
    bool reduces;
    int rank, ranks;
};

static __thread struct {
    unsigned depth;
    size_t calls;
    int64_t bytes;
    struct flow flow;
    bool several_comms;
    bool differs;          /* it is more than one call repeated on several communicators */
    bool partial;          /* some call was not described */
    struct transfer first; /* with the rank and size that all the calls share, if they do */
    ncclComm_t last_comm;
    struct {
        const char *name;
        size_t count;
        int type, partner;
    } listed[MAX_LISTED];
} group;

static int64_t bytes_of(const struct transfer *transfer)
{
#define X(constant, name, bits) bits,
    static const double BITS[] = {VALUE_DTYPES(X)};
#undef X
    size_t size = (size_t)BITS[library_type(TYPES, transfer->type)->dtype] / 8;
    return size ? (int64_t)(transfer->count * size) : UNKNOWN;
}

/* By the factors of nccl-tests. What a rank gives to itself crosses no link. */
static struct flow flow_of(const struct transfer *transfer)
{
    double bytes = (double)bytes_of(transfer), others = transfer->ranks - 1;
    bool is_partner = transfer->partner == transfer->rank;
    struct flow out = {.sent = bytes}, in = {.received = bytes}, none = {0};
    switch (transfer->traffic) {
    case TRAFFIC_ALL_REDUCE:
        bytes *= 2 * others / transfer->ranks;
        return (struct flow){bytes, bytes};
    case TRAFFIC_PER_RANK:
        return (struct flow){bytes * others, bytes * others};
    case TRAFFIC_FROM_ROOT:
        return is_partner ? out : in;
    case TRAFFIC_TO_ROOT:
        return is_partner ? in : out;
    case TRAFFIC_TO_PEER:
        return is_partner ? none : out;
    case TRAFFIC_FROM_PEER:
        return is_partner ? none : in;
    }
    return none;
}

/* A link carries both directions at once, so the larger one counts. Several communicators may be several GPUs. */
static int64_t group_bus_bytes(void)
{
    if (group.partial || group.several_comms || group.bytes == UNKNOWN || group.first.ranks == UNKNOWN)
        return UNKNOWN;
    double larger = group.flow.sent > group.flow.received ? group.flow.sent : group.flow.received;
    return larger < 0x1p62 ? (int64_t)larger : UNKNOWN;
}

static void write_if_known(struct values *values, int64_t number)
{
    if (number == UNKNOWN)
        values_none(values);
    else
        values_size(values, number);
}

static void ask_communicator(const struct library_call *call, struct transfer *transfer)
{
    __auto_type ask_rank = LIBRARY_QUERY(call, ncclCommUserRank);
    __auto_type ask_count = LIBRARY_QUERY(call, ncclCommCount);
    bool known = transfer->comm && ask_rank && ask_count && ask_rank(transfer->comm, &transfer->rank) == ncclSuccess &&
                 ask_count(transfer->comm, &transfer->ranks) == ncclSuccess;
    if (!known)
        transfer->rank = transfer->ranks = UNKNOWN;
}

static void describe_transfer(struct library_call *call, const struct transfer *transfer)
{
    const char *names[7] = {"count", "datatype", "bytes", "rank", "nranks"};
    size_t count = 5;
    if (transfer->reduces)
        names[count++] = "op";
    if (transfer->partner_name)
        names[count++] = transfer->partner_name;
    call->function = transfer->function;
    struct values *values = library_open(call, names, count);
    if (!values)
        return;

    values_size(values, (int64_t)transfer->count);
    library_write_type(values, TYPES, transfer->type);
    write_if_known(values, bytes_of(transfer));
    write_if_known(values, transfer->rank);
    write_if_known(values, transfer->ranks);
    if (transfer->reduces) {
        const char *name = library_constant_name(REDUCTIONS, transfer->reduction);
        values_string(values, name ? name : "custom");
    }
    if (transfer->partner_name)
        values_int(values, transfer->partner);
}

static void add_to_group(const struct transfer *transfer)
{
    struct transfer *first = &group.first;
    if (!group.calls) {
        *first = *transfer;
    } else {
        group.differs |= transfer->comm == first->comm || transfer->comm == group.last_comm ||
                         transfer->function != first->function || transfer->count != first->count ||
                         transfer->type != first->type || transfer->partner != first->partner ||
                         transfer->reduction != first->reduction;
        group.several_comms |= transfer->comm != first->comm;
        if (transfer->rank != first->rank)
            first->rank = UNKNOWN;
        if (transfer->ranks != first->ranks)
            first->ranks = UNKNOWN;
    }
    if (group.calls < MAX_LISTED) {
        group.listed[group.calls].name = transfer->function->name;
        group.listed[group.calls].count = transfer->count;
        group.listed[group.calls].type = transfer->type;
        group.listed[group.calls].partner = transfer->partner_name ? transfer->partner : UNKNOWN;
    }
    int64_t bytes = bytes_of(transfer);
    group.bytes = bytes == UNKNOWN || group.bytes == UNKNOWN ? UNKNOWN : group.bytes + bytes;
    struct flow flow = flow_of(transfer);
    group.flow.sent += flow.sent;
    group.flow.received += flow.received;
    group.last_comm = transfer->comm;
    group.calls++;
}

static void describe_group(struct library_call *call)
{
    static const char *const ARGUMENTS[] = {"calls", "bytes", "rank", "nranks", "busBytes", "operations"};
    if (!group.differs && !group.partial) {
        describe_transfer(call, &group.first);
        return;
    }
    struct values *values = LIBRARY_OPEN(call, ARGUMENTS);
    if (!values)
        return;
    write_if_known(values, group.partial ? UNKNOWN : (int64_t)group.calls);
    write_if_known(values, group.partial ? UNKNOWN : group.bytes);
    write_if_known(values, group.first.rank);
    write_if_known(values, group.first.ranks);
    write_if_known(values, group_bus_bytes());
    uint64_t *operations = values_list(values);
    for (size_t i = 0; i < group.calls && i < MAX_LISTED; i++) {
        uint64_t *operation = values_list(values);
        values_string(values, group.listed[i].name);
        values_size(values, (int64_t)group.listed[i].count);
        library_write_type(values, TYPES, group.listed[i].type);
        write_if_known(values, group.listed[i].partner);
        values_list_end(values, operation, false);
    }
    values_list_end(values, operations, group.partial || group.calls > MAX_LISTED);
}

/* The hash holds what both ends of a transfer, or all ranks of a collective, must agree on. */
static void count_transfer(const struct transfer *transfer, cudaStream_t stream)
{
    struct pulse_channel channel = {.rank = (uint32_t)transfer->rank, .ranks = (uint32_t)transfer->ranks};
    uint64_t call = (uint64_t)bytes_of(transfer);
    if (transfer->traffic == TRAFFIC_TO_PEER || transfer->traffic == TRAFFIC_FROM_PEER) {
        channel.traffic = transfer->traffic == TRAFFIC_TO_PEER ? PULSE_SEND : PULSE_RECEIVE;
        channel.peer = (uint32_t)transfer->partner;
    } else {
        int words[] = {transfer->traffic, transfer->reduces, transfer->partner, transfer->type};
        call = hash_bytes(call, words, sizeof words);
    }
    bool is_one_sided = strcmp(transfer->function->name, "ncclPutSignal") == 0;
    if (transfer->ranks > 1 && !is_one_sided)
        collectives_count(transfer->comm, channel, call, stream);
}

/* NCCL may wait for the other ranks on the host, as when it first connects to them. NULL inside another such call. */
static struct thread_call *open_call(const char *name)
{
    struct thread *thread = state_started() ? queue_thread() : NULL;
    if (!thread || thread->library_call.since)
        return NULL;
    thread_call_open(&thread->library_call, name, NO_SITE, clock_now());
    return &thread->library_call;
}

static void close_call(const struct library_call *call, struct thread_call *open)
{
    library_close(call);
    if (open)
        thread_call_close(open);
}

static void begin_transfer(struct library_call *call, struct transfer *transfer, cudaStream_t stream)
{
    transfer->function = call->function;
    ask_communicator(call, transfer);
    count_transfer(transfer, stream);
    if (!library_describing())
        return;
    if (!group.depth) {
        describe_transfer(call, transfer);
        return;
    }
    add_to_group(transfer);
    library_open_as(call, 0); /* so that ncclBcast's own call of ncclBroadcast is not added too */
}

/* Returns whether that was the outermost group. */
static bool leave_group(void)
{
    return group.depth && --group.depth == 0;
}

LIBRARY_WRAP(NCCL, ncclGroupStart, (), ())
{
    if (!target)
        return NCCL_ABSENT;
    if (!library_outermost && group.depth++ == 0) {
        group.calls = 0;
        group.bytes = 0;
        group.flow = (struct flow){0};
        group.differs = group.several_comms = false;
        group.partial = !library_describing();
    }
    return LIBRARY_REAL(ncclGroupStart)();
}

LIBRARY_WRAP(NCCL, ncclGroupEnd, (), ())
{
    if (!target)
        return NCCL_ABSENT;
    struct library_call call = {&function_ncclGroupEnd, target};
    if (!library_outermost && leave_group() && group.calls && library_describing())
        describe_group(&call);
    struct thread_call *open = open_call("ncclGroupEnd");
    ncclResult_t status = LIBRARY_REAL(ncclGroupEnd)();
    close_call(&call, open);
    return status;
}

LIBRARY_WRAP(NCCL, ncclGroupSimulateEnd, (ncclSimInfo_t * estimate), (estimate))
{
    if (!library_outermost)
        leave_group();
    if (!target)
        return NCCL_ABSENT;
    return LIBRARY_REAL(ncclGroupSimulateEnd)(estimate);
}

/* As LIBRARY_OPERATOR, but `begin` is done while recording is stopped too. */
#define OPERATOR(name, parameters, arguments, begin)           \
    LIBRARY_WRAP(NCCL, name, parameters, arguments)            \
    {                                                          \
        if (!target)                                           \
            return NCCL_ABSENT;                                \
        int saved_errno = errno;                               \
        struct library_call call = {&function_##name, target}; \
        struct thread_call *open = open_call(#name);           \
        if (open)                                              \
            begin;                                             \
        errno = saved_errno;                                   \
        ncclResult_t status = LIBRARY_REAL(name) arguments;    \
        close_call(&call, open);                               \
        return status;                                         \
    }

/* clang-format off */
#define UNBRACKET(...) __VA_ARGS__
#define DESCRIBE(flow, ...) \
    begin_transfer(&call, &(struct transfer){.traffic = TRAFFIC_##flow, .comm = comm, .count = count, .type = type, __VA_ARGS__}, stream)
#define TRANSFER(name, parameters, arguments, ...) OPERATOR(name, \
    (UNBRACKET parameters, ncclComm_t comm, cudaStream_t stream), (UNBRACKET arguments, comm, stream), DESCRIBE(__VA_ARGS__))
/* A collective also has a form that takes settings for the one call. */
#define COLLECTIVE(name, parameters, arguments, ...) TRANSFER(name, parameters, arguments, __VA_ARGS__) \
    OPERATOR(name##Config, \
        (UNBRACKET parameters, ncclComm_t comm, cudaStream_t stream, const ncclCollConfig_t *config), \
        (UNBRACKET arguments, comm, stream, config), DESCRIBE(__VA_ARGS__))

#define DATA size_t count, ncclDataType_t type
#define BUFFERS const void *from, void *to, DATA
#define REDUCES .reduces = true, .reduction = op
#define PARTNER(name) .partner_name = #name, .partner = name

COLLECTIVE(ncclAllReduce, (BUFFERS, ncclRedOp_t op), (from, to, count, type, op), ALL_REDUCE, REDUCES)
COLLECTIVE(ncclReduceScatter, (BUFFERS, ncclRedOp_t op), (from, to, count, type, op), PER_RANK, REDUCES)
COLLECTIVE(ncclReduce, (BUFFERS, ncclRedOp_t op, int root), (from, to, count, type, op, root), TO_ROOT, REDUCES, PARTNER(root))
COLLECTIVE(ncclAllGather, (BUFFERS), (from, to, count, type), PER_RANK, .reduces = false)
COLLECTIVE(ncclAlltoAll, (BUFFERS), (from, to, count, type), PER_RANK, .reduces = false)
COLLECTIVE(ncclBroadcast, (BUFFERS, int root), (from, to, count, type, root), FROM_ROOT, PARTNER(root))
COLLECTIVE(ncclGather, (BUFFERS, int root), (from, to, count, type, root), PER_RANK, PARTNER(root))
COLLECTIVE(ncclScatter, (BUFFERS, int root), (from, to, count, type, root), PER_RANK, PARTNER(root))
TRANSFER(ncclBcast, (void *buffer, DATA, int root), (buffer, count, type, root), FROM_ROOT, PARTNER(root))
TRANSFER(ncclSend, (const void *from, DATA, int peer), (from, count, type, peer), TO_PEER, PARTNER(peer))
TRANSFER(ncclRecv, (void *to, DATA, int peer), (to, count, type, peer), FROM_PEER, PARTNER(peer))
TRANSFER(ncclPutSignal,
         (const void *from, DATA, int peer, ncclWindow_t window, size_t offset, int signal, int context, unsigned flags),
         (from, count, type, peer, window, offset, signal, context, flags), TO_PEER, PARTNER(peer))
/* clang-format on */
