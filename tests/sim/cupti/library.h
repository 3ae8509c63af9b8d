/* What the parts of the simulated CUPTI share. Any thread may call these. */
#ifndef TESTS_SIM_CUPTI_LIBRARY_H
#define TESTS_SIM_CUPTI_LIBRARY_H

#include "tests/sim/tool.h"

#pragma GCC visibility push(default)
#include <cupti.h>
#pragma GCC visibility pop

#include <stdatomic.h>

/* An entry point takes the parameters that NVIDIA's header gives it, whether it uses them or not. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define TRY(step)                         \
    do {                                  \
        CUptiResult step_result = (step); \
        if (step_result != CUPTI_SUCCESS) \
            return step_result;           \
    } while (0)

/* Opens an entry point that needs a driver. The call is judged by the code that made it. */
#define BEGIN() TRY(library_begin(__func__, __builtin_return_address(0)))

/* Opens an entry point that changes what is traced. */
#define BEGIN_SET_UP() TRY(library_begin_set_up(__func__, __builtin_return_address(0)))

/* Values of cuptiGetVersion. */
enum { CUPTI_12_2 = 20, CUPTI_12_4 = 22, CUPTI_12_6 = 24, CUPTI_12_8 = 26, CUPTI_12_9 = 27, CUPTI_13_0 = 130000 };
enum { CUPTI_13_1 = 130100, CUPTI_13_3 = 130300 };

enum cupti_mode { MODE_WORKING, MODE_ABSENT, MODE_REFUSING, MODE_SILENT, MODE_HELD, MODE_CRASHING };
enum damage { DAMAGE_ALL, DAMAGE_ZERO, DAMAGE_REVERSED, DAMAGE_UNKNOWN, DAMAGE_TAIL, DAMAGES };

/* The switches of docs/internals/simulator.md. 0 turns a count off. */
struct settings {
    enum cupti_mode mode;
    uint32_t version;
    const char *watched;
    uint32_t first_id;
    uint32_t id_step;
    bool symbols;
    bool driver_callbacks;
    bool shuffle;
    bool late_copies;
    bool late_ends;
    bool stale_graph_ids;
    enum damage damage;
    uint64_t damage_every;
    uint64_t drop_every;
    uint64_t early_every;
    uint64_t zero_after;
    uint64_t stop_after;
    uint64_t leak_after;
    uint64_t step_after;
    int64_t step_ns;
};

extern struct settings settings;
extern const struct driver_services *driver; /* set once a call has begun */

void settings_load(void);
CUptiResult library_begin(const char *function, const void *caller);
CUptiResult library_begin_set_up(const char *function, const void *caller);

/* Whether the address lies in the library whose conduct is checked. */
bool library_is_watched(const void *address);

/* Notes that a subscription was refused: its owner may set nothing up afterwards. */
void library_note_refusal(const void *caller);

/* Flushing is forbidden while this is above 0: within buffer and resource callbacks. */
extern _Thread_local int flush_forbidden;

void callbacks_entered(struct call *call);
void callbacks_left(struct call *call);
void callbacks_resource(const struct resource_event *event);
uint32_t callbacks_new_correlation(void);
void callbacks_reset(void);

bool activity_is_on(CUpti_ActivityKind kind);
bool activity_wants_call(const struct call *call);
/* Whether records of kernels have been switched off since they were first on. */
bool activity_was_switched(void);
void activity_note_external_ids(uint32_t correlation);
uint64_t activity_graph_trace_since(void);
size_t activity_attribute(CUpti_ActivityAttribute attribute);
void activity_reset(void);

union record {
    CUpti_Activity any;
    CUpti_ActivityKernel10 kernel;
    CUpti_ActivityMemcpy6 copy;
    CUpti_ActivityMemcpyPtoP4 peer;
    CUpti_ActivityMemset4 fill;
    CUpti_ActivityGraphTrace2 graph;
    CUpti_ActivityAPI call;
    CUpti_ActivityExternalCorrelation external;
    CUpti_ActivityOverhead3 overhead;
    char longest[264];
};

size_t layout_size(CUpti_ActivityKind kind); /* 0 for a kind that is never written */
uint64_t *layout_times(void *record);        /* its start, then its end; NULL if it has none */

const char *kernel_names_share(const char *original);
void kernel_names_reset(void);

void records_executed(const struct execution *execution);
void records_called(const struct call *call);
void records_reset(void);

/* `end` is when the work finishes, whatever the record says; 0 if it has. */
void buffers_append(const union record *record, uint64_t end);
void buffers_count_dropped(void);
void buffers_add_empty_tail(void);
void buffers_deliver_early(uint64_t end);
void buffers_delay_unfinished(uint64_t ns);
void buffers_reset(void);

/* Makes a buffer's records what the client sees. With `forced`, unfinished ones lose their times. */
void delivery_prepare(uint8_t *bytes, size_t used, bool forced);
void delivery_reset(void);

#endif
