/* When CUPTI traces, below the full level of detail: from before a glimpse until its records are in. Only khook's own
 * thread, or the one that starts it. */
#ifndef KHOOK_COLLECTOR_LIFE_TRACING_H
#define KHOOK_COLLECTOR_LIFE_TRACING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Attaches CUPTI under KHOOK_DETAIL=sampled, or else says why the run goes on as `light`. */
void tracing_start(void);

/* Whether random glimpses are traced. */
bool tracing_samples(void);

/* For a random glimpse. It may come to nothing; then the run goes on as `light`. */
void tracing_begin(void);

/* For `khook detail`. False, with the reason, if nothing has changed. */
bool tracing_begin_asked(char *why, size_t size);

/* `wanted`: a glimpse is open or near. Returns true when CUPTI is to be switched off after the next write. */
bool tracing_tick(bool wanted);
void tracing_after_write(void);

/* Whether CUPTI traces only until the last records have come. */
bool tracing_is_ending(void);

/* How many records CUPTI has been expected to give, and how many of them are missing or had no time. */
struct tracing_account {
    uint64_t expected, lost;
};

struct tracing_account tracing_account(void);

/* Whether most of those expected since then are lost. */
bool tracing_has_failed_since(struct tracing_account before);

#endif
