/* The pulse: what a process is doing now, for `khook status`. It is a record of type FORMAT_PULSE in two copies, which
 * lie before the state. Each write replaces the older. docs/reference/recording-format.md explains it. */
#ifndef KHOOK_COMMON_PULSE_FORMAT_H
#define KHOOK_COMMON_PULSE_FORMAT_H

#include "common/numbers.h"

#define PULSE_NAME 40
#define PULSE_DEVICES 64
#define PULSE_CALLS 16
#define PULSE_HEADS 16
#define PULSE_RECENT 16
#define PULSE_CHANNELS 256
#define PULSE_REFUSALS 8
#define PULSE_HOLDERS 10

/* A thread that has been in one call of the driver or of NCCL for a while. */
struct pulse_call {
    uint64_t since;
    uint32_t thread;
    enum site_number site; /* of a wait, or of the copy that it makes */
    char name[PULSE_NAME]; /* empty for a launch */
};

/* The oldest work of a GPU that has been seen not to have ended. */
struct pulse_head {
    uint64_t since; /* when it could begin: its launch, or the end of the work before it */
    uint64_t seen;  /* the last time at which it is known not to have ended */
    enum site_number site;
    uint32_t behind;  /* further executions that had not ended; 0 if unknown */
    uint32_t moving;  /* 1 if the GPU had only just got there, so that it may have gone on to those behind */
    uint32_t overdue; /* 1 once it counts as stuck */
};

struct pulse_launches {
    uint64_t time; /* of the last */
    enum site_number site;
    uint32_t count;
};

enum pulse_traffic { PULSE_COLLECTIVE, PULSE_SEND, PULSE_RECEIVE };

/* The collectives that one rank has asked of a communicator, or its transfers with one peer. */
struct pulse_channel {
    uint64_t communicator; /* equal in all its ranks */
    uint64_t count;
    uint64_t digest; /* of the calls in their order: equal in ranks that made the same ones */
    uint32_t traffic, rank, ranks, peer;
};

/* Allocations that were refused, with no success between them. The figures are those of the last. */
struct pulse_refusal {
    uint64_t time, bytes;
    uint64_t held;                            /* by this process, of that kind and on that GPU */
    uint64_t gpu_free, gpu_total;             /* 0 in the total is unknown */
    uint64_t torch_allocated, torch_reserved; /* where `by_torch` */
    uint32_t asker;                           /* an index of FORMAT_HOLDERS */
    uint32_t count;
    uint8_t kind, device; /* enum holding_kind */
    uint8_t by_torch;     /* PyTorch raised its error */
    uint8_t unused[5];
    struct pulse_holder {
        uint64_t bytes;
        uint32_t holder, unused;
    } holders[PULSE_HOLDERS]; /* the largest of that kind, then of PyTorch's tensors */
};

enum pulse_alarm {
    ALARM_GPU = 1,      /* a head is overdue */
    ALARM_CALL = 2,     /* a call has not returned, and none of the work before it has ended meanwhile */
    ALARM_DEADLOCK = 4, /* every thread waits for another */
};

/* Unused elements of the arrays are zeros. */
struct format_pulse {
    uint64_t time;
    uint64_t stuck_ns; /* the setting */
    uint64_t last_launch, last_allocation;
    uint64_t worker_since; /* khook's worker has not come back from a call since then; else 0 */
    uint64_t fault_time;
    uint32_t alarms;        /* enum pulse_alarm */
    uint32_t fault;         /* the first sticky error, a CUresult */
    uint32_t exited_well;   /* 1 once exit(0) has been called */
    uint32_t recent_left;   /* launches that belong in `recent`, but found no room */
    uint32_t refusal_count; /* refusal n, from 0, is at n % PULSE_REFUSALS */
    enum site_number last;  /* the newest launch, once half of `stuck_ns` has passed with no work and no call */
    char fault_call[PULSE_NAME];
    uint8_t uuids[PULSE_DEVICES][16];     /* of the devices in use, by index */
    struct pulse_call calls[PULSE_CALLS]; /* the oldest first */
    struct pulse_head heads[PULSE_HEADS];
    struct pulse_head former; /* the last overdue head that ended after all, at `seen` */
    /* After a fault, the launches that can have caused it. With a head, those before it that have no timer. Else, while
     * a thread is in a call, those since the last wait that ended. In the order of their launch. */
    struct pulse_launches recent[PULSE_RECENT];
    struct pulse_refusal refusals[PULSE_REFUSALS];
    struct pulse_channel channels[PULSE_CHANNELS];
};

/* The errors after which a context is of no more use. X(number, name without CUDA_ERROR_, what happened, whether a
 * kernel's own code does it). */
#define STICKY_ERRORS(X)                                                               \
    X(214, ECC_UNCORRECTABLE, "the GPU's memory had an error beyond repair", 0)        \
    X(220, NVLINK_UNCORRECTABLE, "an NVLink had an error beyond repair", 0)            \
    X(226, CONTAINED, "the GPU contained an error, such as a bad access to a peer", 0) \
    X(700, ILLEGAL_ADDRESS, "a kernel used an illegal address", 1)                     \
    X(702, LAUNCH_TIMEOUT, "a kernel ran past the display's time limit", 0)            \
    X(710, ASSERT, "an assertion failed in a kernel", 1)                               \
    X(714, HARDWARE_STACK_ERROR, "a kernel broke or overran its stack", 1)             \
    X(715, ILLEGAL_INSTRUCTION, "a kernel met an illegal instruction", 1)              \
    X(716, MISALIGNED_ADDRESS, "a kernel used a misaligned address", 1)                \
    X(717, INVALID_ADDRESS_SPACE, "a kernel used an address in the wrong space", 1)    \
    X(718, INVALID_PC, "a kernel jumped to an invalid address", 1)                     \
    X(719, LAUNCH_FAILED, "a kernel raised an exception", 1)                           \
    X(721, TENSOR_MEMORY_LEAK, "a kernel ended without freeing tensor memory", 1)      \
    X(810, MPS_CLIENT_TERMINATED, "the MPS server ended this client", 0)               \
    X(911, EXTERNAL_DEVICE, "a device that the GPU waits for had an error", 0)

#endif
