/* A sample between its launch and its place in the store. Its copies land in pinned memory, where khook's thread finds
 * them without any call into CUDA, and its time comes from the timer like any other. */
#ifndef KHOOK_COLLECTOR_TALLY_SAMPLE_FLIGHT_H
#define KHOOK_COLLECTOR_TALLY_SAMPLE_FLIGHT_H

#include <stdatomic.h>

#include "collector/tally/sample_plan.h"

/* A flag holds this until a last copy, of the first four bytes of an index tensor, replaces it. */
#define SAMPLE_NOT_LANDED 0x9d5ac3e7u

struct sample_order {
    struct format_sample head; /* without its time on the GPU */
    const uint64_t *words;
    const struct sample_plan *plan;
    struct sample_slot slot;
    uint32_t thread;
    uint32_t executions; /* of the operator, in this launch; 0 if they will not be timed */
    uint32_t calls;      /* that share those: the layers of a graph */
};

/* Where the copies go: the plan's tensors one after another, and then the flag. */
struct sample_landing {
    char *copies;
    uint32_t *flag;
};

/* Any thread. */

/* LIMIT_SAMPLE_STAGING_BYTES for the caller to pin; NULL without memory. */
char *sample_flight_staging(void);

/* NULL when too many are under way. Once the copies have been asked for, call one of the next two. */
struct sample_flight *sample_flight_create(const struct sample_order *order, struct sample_landing *landing);
/* One that is not `whole` only gives its memory back when it has landed. */
void sample_flight_start(struct sample_flight *flight, bool whole);
/* `pending` says that some copy may still land, so that its memory is never used again. */
void sample_flight_abandon(struct sample_flight *flight, bool pending);

/* For each further launch of an eager call, before it is made. */
void sample_flight_add_launch(struct sample_flight *flight, uint64_t time);
/* The call has ended. The flight may be freed from now on. */
void sample_flight_close(struct sample_flight *flight);

/* Under the tally's lock. */

extern _Atomic uint32_t sample_flight_count;
void sample_flight_take_time(const struct format_execution *execution);

/* Only khook's own thread, without that lock. */

enum sample_round {
    SAMPLE_ANY_ROUND,
    SAMPLE_BEFORE_WRITE, /* leaves none that has landed and has its time: the process may be killed after the write */
    SAMPLE_AT_END,       /* and waits for no more times */
};
void sample_flight_gather(enum sample_round round);

#endif
