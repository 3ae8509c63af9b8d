/* The frame around every driver call: settings, the clock, the driver's lock, handles and the attached tool.
 * Any thread may call these.
 *
 * A generated export calls sim_NAME with the driver's lock held, and releases it afterwards. A function marked UNLOCKED
 * starts without the lock and takes it if it needs it. Waits and calls into the tool give the lock up. */
#ifndef TESTS_SIM_DRIVER_CALL_H
#define TESTS_SIM_DRIVER_CALL_H

/* NVIDIA's switch for declaring every version of each function under its own name. */
#define __CUDA_API_VERSION_INTERNAL

#include "tests/sim/tool.h"

#include "sim/generated/driver_calls.h"

#include <stdatomic.h>
#include <string.h>

/* An entry point takes the parameters that NVIDIA's header gives it, whether it uses them or not. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* Marks that the generator reads. BEFORE_INIT implies UNLOCKED. */
#define UNLOCKED
#define BEFORE_INIT

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Returns from the calling function unless the step succeeds. */
#define TRY(step)                        \
    do {                                 \
        CUresult step_result = (step);   \
        if (step_result != CUDA_SUCCESS) \
            return step_result;          \
    } while (0)

/* Writes an optional output. */
#define GIVE(output, value)      \
    do {                         \
        if (output)              \
            *(output) = (value); \
    } while (0)

/* Writes a required output, and yields the call's result. */
#define ANSWER(output, value) ((output) ? (*(output) = (value), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE)

enum { CALL_LOCKS = 1, CALL_BEFORE_INIT = 2, CALL_PER_THREAD = 4 };

/* Sorted by base name, then by version. */
struct entry_point {
    const char *symbol;
    const char *base;
    void *address;
    int version;
    uint32_t cbid;
    unsigned flags;
};

extern const struct entry_point entry_points[];
extern const size_t entry_point_count;
const char *error_name(CUresult error);

/* The switches of docs/internals/simulator.md. They are read once, by the first call. */
struct settings {
    int driver_version;
    CUresult init_error;
    bool fast;
    bool fail_on_violation;
    bool reuse_handles;
    bool parameter_info;
    bool kernel_as_function;
    bool teardown;
    bool merge_batches;
    bool ledger_arguments;
    bool ledger_executions;
    bool renumber_nodes;
    uint64_t launch_delay;
    uint64_t gap;
    uint64_t overlap;
    uint64_t queue_depth;
    uint64_t bypass_every;
    enum simgpu_route bypass_route;
};

extern struct settings settings;
void settings_load(void);

CUresult call_begin(struct call *call, size_t entry, void *parameters, CUfunction launched);
CUresult call_end(struct call *call, CUresult result, size_t parameter_bytes);
struct call *call_current(void);

/* Nanoseconds that start at CLOCK_REALTIME and never step. */
uint64_t clock_now(void);
void clock_wait_until(uint64_t time);

/* Neither nests: each does nothing if the thread is in that state already. */
void driver_lock(void);
void driver_unlock(void);
enum driver_state driver_state(void);
CUresult driver_check(void);

const struct tool *tool_attached(void);
void tool_announce(struct resource_event event);

/* Zeroed memory, or the end of the process. */
void *heap_zeroed(size_t bytes);
void *heap_copy(const void *bytes, size_t size);

/* Makes room for one more item in an array of `count`. */
void *heap_grow(void *items, size_t count, size_t item_size);

/* A handle's memory is never returned, so a stale handle is recognised until it is reused. */
enum handle_kind {
    HANDLE_CONTEXT,
    HANDLE_STREAM,
    HANDLE_EVENT,
    HANDLE_MODULE,
    HANDLE_LIBRARY,
    HANDLE_FUNCTION,
    HANDLE_KERNEL,
    HANDLE_GRAPH,
    HANDLE_NODE,
    HANDLE_EXEC,
    HANDLE_ARRAY,
    HANDLE_POOL,
    HANDLE_PHYSICAL,
    HANDLE_LINK,
    HANDLE_KINDS
};

void *handle_new(enum handle_kind kind, size_t size);
void handle_free(void *handle);
bool handle_is(const void *handle, enum handle_kind kind);

static inline uint64_t later_of(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t round_up(uint64_t value, uint64_t step)
{
    return (value + step - 1) / step * step;
}

#endif
