/* Gives each communicator an identity that all its ranks arrive at, without a word between them. */
#include <unistd.h>

#include "collector/base/clock.h"
#include "preload/libraries/nccl_library.h"

static ncclResult_t name(ncclResult_t status, const ncclComm_t *comm, uint64_t identity, int rank, int ranks)
{
    int saved = errno;
    if ((status == ncclSuccess || status == ncclInProgress) && comm && *comm && state_started())
        collectives_name(*comm, identity, rank, ranks);
    errno = saved;
    return status;
}

/* Only NCCL knows the new rank, and it must not be asked about a communicator that is not ready. One that is split off
 * in a group, or without blocking, has no handle yet, and stays unknown. */
static ncclResult_t name_child(const struct library_call *call, ncclResult_t status, const ncclComm_t *comm,
                               uint64_t identity)
{
    __auto_type ask_rank = LIBRARY_QUERY(call, ncclCommUserRank);
    __auto_type ask_count = LIBRARY_QUERY(call, ncclCommCount);
    int rank = 0, ranks = 0;
    if (status == ncclSuccess && comm && *comm && ask_rank && ask_count && ask_rank(*comm, &rank) == ncclSuccess)
        ask_count(*comm, &ranks);
    return name(status, comm, identity, rank, ranks);
}

static uint64_t identity_of(const ncclUniqueId *id)
{
    return id ? hash_bytes(1, id, sizeof *id) : 0;
}

static uint64_t child_identity(ncclComm_t parent, int color)
{
    uint64_t identity = state_started() ? collectives_next_child(parent) : 0;
    return identity ? hash_word(identity, (uint64_t)color) : 0;
}

#define CREATES(function, parameters, arguments, identity)                          \
    LIBRARY_WRAP(NCCL, function, parameters, arguments)                             \
    {                                                                               \
        if (!target)                                                                \
            return NCCL_ABSENT;                                                     \
        return name(LIBRARY_REAL(function) arguments, comm, identity, rank, ranks); \
    }

#define DERIVES(function, parameters, arguments, color)                                                                \
    LIBRARY_WRAP(NCCL, function, parameters, arguments)                                                                \
    {                                                                                                                  \
        if (!target)                                                                                                   \
            return NCCL_ABSENT;                                                                                        \
        uint64_t identity = child_identity(parent, color);                                                             \
        return name_child(&(struct library_call){.target = target}, LIBRARY_REAL(function) arguments, comm, identity); \
    }

/* clang-format off */
CREATES(ncclCommInitRank, (ncclComm_t *comm, int ranks, ncclUniqueId id, int rank), (comm, ranks, id, rank), identity_of(&id))
CREATES(ncclCommInitRankConfig, (ncclComm_t *comm, int ranks, ncclUniqueId id, int rank, ncclConfig_t *config),
        (comm, ranks, id, rank, config), identity_of(&id))
CREATES(ncclCommInitRankScalable, (ncclComm_t *comm, int ranks, int rank, int count, ncclUniqueId *ids, ncclConfig_t *config),
        (comm, ranks, rank, count, ids, config), identity_of(count > 0 ? ids : NULL))
DERIVES(ncclCommSplit, (ncclComm_t parent, int color, int key, ncclComm_t *comm, ncclConfig_t *config),
        (parent, color, key, comm, config), color)
DERIVES(ncclCommShrink, (ncclComm_t parent, int *excluded, int count, ncclComm_t *comm, ncclConfig_t *config, int flags),
        (parent, excluded, count, comm, config, flags), 0)
/* clang-format on */

LIBRARY_WRAP(NCCL, ncclCommInitAll, (ncclComm_t * comms, int count, const int *devices), (comms, count, devices))
{
    if (!target)
        return NCCL_ABSENT;
    ncclResult_t status = LIBRARY_REAL(ncclCommInitAll)(comms, count, devices);
    uint64_t identity = hash_word((uint64_t)getpid(), clock_now());
    for (int rank = 0; comms && rank < count; rank++)
        name(status, &comms[rank], identity, rank, count);
    return status;
}
