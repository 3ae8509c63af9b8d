/* Asks a driver and its CUPTI, without khook, the questions that khook's timers depend on. Each probe runs in a process
 * of its own and prints `name: value` lines. */
#ifndef KHOOK_TESTS_GPU_PROBE_H
#define KHOOK_TESTS_GPU_PROBE_H

#include <cuda.h>
#include <cupti.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                            \
    do {                                                       \
        int status_ = (int)(call);                             \
        if (status_) {                                         \
            printf("error: %s returned %d\n", #call, status_); \
            exit(1);                                           \
        }                                                      \
    } while (0)

struct seen {
    uint32_t kind, correlation, graph, stream;
    uint64_t node, start, end, bytes;
    int grid;
    char name[32];
    const char *full_name; /* CUPTI's own copy, of a kernel */
};

/* How the CUPTI client behaves, and who else hears from it. */
extern struct client {
    _Atomic size_t buffer_size;
    bool zeroed;
    void (*_Atomic on_record)(const struct seen *record);
    void (*_Atomic on_call)(const CUpti_CallbackData *call);
} client;

#define SEEN_KEPT 4096
extern struct seen seen[SEEN_KEPT];
extern _Atomic long records, zero_times, buffers_requested, first_zero_at;
extern _Atomic uint32_t last_correlation;
extern CUpti_SubscriberHandle subscriber;
extern bool print_resources;
extern CUcontext context;
extern CUstream stream;
extern CUfunction spin; /* spin(unsigned long long nanoseconds) */
extern CUdeviceptr memory;
extern const char spin_ptx[];

void probe_open(void);
void probe_callbacks(void);
void probe_activity(bool copies);
void probe_kinds(bool on);
void probe_launch(unsigned grid, unsigned long long nanoseconds);
void probe_collect(const char *label);
double probe_seconds(void);
CUgraph probe_capture(int kernels, int first_grid, bool copies);

CUgraphExec probe_instantiate(CUgraph graph); /* and destroys the graph, as PyTorch does */
void probe_subscribe(void);
void probe_switch_callbacks(bool on);
void probe_offer_buffers(void);
void probe_settle(void);
long probe_resident_mb(void);

/* Changes CUPTI's state by the actions of actions.c, joined by '+'. */
void probe_act(const char *actions);

/* The probes. Each gets the words that follow its name. */
void probe_join(char **words);
void probe_handles(char **words);
void probe_flush(char **words);
void probe_exit(char **words);
void probe_graphs(char **words);
void probe_overhead(char **words);
void probe_soak(char **words);
void probe_states(char **words);
void probe_attach(char **words);
void probe_cycles(char **words);
void probe_switching(char **words);
void probe_whole(char **words);
void probe_lateness(char **words);

/* For PyTorch programs, which load these files as libprobe.so. */
size_t probe_take_kernels(const char **names, uint64_t *starts, uint64_t *ends);
int probe_mark_clone(CUgraph graph, int every, CUgraphExec *exec, int *kernels_before);
void probe_read_marks(float *milliseconds);

#endif
