/* When recording is on: the start and duration settings, cudaProfilerStart and Stop, and `khook start` and `stop`. */
#ifndef KHOOK_COLLECTOR_LIFE_WINDOW_H
#define KHOOK_COLLECTOR_LIFE_WINDOW_H

#include <stdbool.h>
#include <stdint.h>

#include "common/format.h"

/* Called once, when CUDA starts. */
void window_start(const char *folder);

/* Any thread. */
void window_profiler(bool on);
void window_close(void);
/* Sets the fields that tell when recording was on. */
void window_describe(struct format_state *state);

/* Only khook's own thread. Returns true when a request waits for its answer, which the next write gives. */
bool window_tick(void);
void window_after_write(void);
uint32_t window_answered(void);
/* True once for each `khook mark`, for the write that answers it. */
bool window_take_mark(void);

struct detail_request {
    uint32_t serial;
    uint64_t ns;
};

/* True once for each `khook detail`. */
bool window_take_detail(struct detail_request *request);

#endif
