/* What the simulated libcuda.so.1 exports beside the driver API, for test programs and the other stand-ins.
 * Link with -L$(BUILD)/sim -lcuda, or use dlsym. Any thread may call these, before or after cuInit.
 *
 * A module's image may be PTX text: its `.entry` lines name the kernels and give the sizes of their parameters, and no
 * instructions are needed. An image with no `.entry`, such as "any", holds a kernel of every name. */
#ifndef TESTS_SIM_SIMGPU_H
#define TESTS_SIM_SIMGPU_H

#include <cuda.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

/* The duration of work that never ends. */
#define SIMGPU_FOREVER (UINT64_C(1) << 62)

/* Sets the duration of the calling thread's next kernel, copy or memset. A graph node keeps it for every replay. */
void simgpu_next_duration(uint64_t ns);

/* The same for a library's stand-in: a duration that the test has set goes before it. */
void simgpu_next_model(uint64_t ns);

/* Sets the duration of every later launch of the named kernel. */
void simgpu_set_duration(const char *kernel, uint64_t ns);

/* Declares the parameters of a kernel whose image does not show them. Call it before the kernel is looked up. */
void simgpu_set_parameters(const char *kernel, size_t count, const size_t *sizes);

struct simgpu_launch {
    const char *name;
    unsigned grid[3];
    unsigned block[3];
    unsigned shared_bytes;
    size_t argument_count; /* 0 when the kernel's parameters are unknown */
    void **arguments;      /* as cuLaunchKernel's kernelParams, however the launch passed them */
};

/* Does the work of a whole grid. It runs on the launching thread, within the launch or the graph's replay. */
typedef void simgpu_body(const struct simgpu_launch *launch);
void simgpu_set_body(const char *kernel, simgpu_body *body);

/* Defined by a plug-in, not by the driver: cuInit loads the library that SIMGPU_PLUGIN names and calls this. */
void simgpu_plugin(void);

/* Where the host can reach the bytes at a device address, which itself faults. NULL if nothing is allocated there. */
void *simgpu_memory(CUdeviceptr address);

enum simgpu_route {
    SIMGPU_WITH_CALLBACK, /* CUPTI sees a cuLaunchKernel */
    SIMGPU_NO_CALLBACK,   /* CUPTI gives only a record, with an id of its own */
    SIMGPU_NO_ID,         /* CUPTI gives only a record, with correlation id 0 */
};

/* Launches as a library does through the driver's private tables: no exported launch function is called. */
CUresult simgpu_launch_unhooked(enum simgpu_route route, CUfunction function, unsigned blocks, unsigned threads,
                                CUstream stream, void **arguments);

/* Breaks the current context as a faulting kernel does: later work and waits return `error`. */
void simgpu_fault(CUresult error);

/* Brackets a call of the runtime stand-in, so that CUPTI raises runtime-domain callbacks, writes an API record and
 * gives the driver calls inside the same correlation id. `call` lives on the caller's stack. `cbid` is a
 * CUPTI_RUNTIME_TRACE_CBID_*, `parameters` its *_params structure and `symbol` the kernel's name or NULL. */
struct simgpu_runtime_call {
    uint64_t opaque[20];
};
void simgpu_runtime_enter(struct simgpu_runtime_call *call, uint32_t cbid, const char *name, const void *parameters,
                          const char *symbol);
void simgpu_runtime_exit(struct simgpu_runtime_call *call, int result);

/* Adds one to the ledger's count of calls under `name`, for stand-ins of other libraries. */
void simgpu_count_call(const char *name);

/* A preloaded library may define this, to be told on the calling thread as each call of the driver or CUPTI begins. */
void simgpu_observe_call(const char *name) __attribute__((weak));

/* Reports a broken rule on stderr and in the ledger, and ends the process unless SIMGPU_VIOLATIONS=log. */
void simgpu_violation(const char *format, ...) __attribute__((format(printf, 1, 2)));

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop

#endif
