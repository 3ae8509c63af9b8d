/* What a thread puts in its queue for each call. */
#ifndef KHOOK_COLLECTOR_TALLY_ENTRY_H
#define KHOOK_COLLECTOR_TALLY_ENTRY_H

#include <stdbool.h>
#include <stdint.h>

#include "common/numbers.h"
#include "common/steps.h"

enum entry_type {
    ENTRY_LAUNCH,   /* GPU work was asked for */
    ENTRY_CANCEL,   /* ...but the call that was announced under `correlation` failed */
    ENTRY_IGNORE,   /* work that CUPTI will report, though recording is stopped */
    ENTRY_OWN,      /* a copy that khook makes for a capsule or a sample */
    ENTRY_HOST,     /* time on the host */
    ENTRY_COUNTED,  /* the same, of a call too light and too frequent for the timeline */
    ENTRY_STEP,     /* a step begins */
    ENTRY_STEP_END, /* it ends, and no other begins */
};

struct entry {
    uint64_t time;
    union {
        struct {
            union {
                uint64_t bytes; /* of a launch */
                uint64_t end;   /* on the host */
            };
            int64_t size_offset; /* of a launch under a size class */
            struct event_pair *events;
        };
        struct {
            struct step_plan plan; /* of a step */
            bool after_wait;       /* the engine may have waited for a request before it */
        };
    };
    enum site_number site;
    uint32_t correlation;
    enum generation_number generation; /* of a graph launch: its list of nodes */
    uint32_t step;                     /* the serial of its step (steps.h), or 0 */
    uint8_t type;
    uint8_t glimpse;     /* of a launch (common/glimpses.h) */
    bool traced;         /* CUPTI will report it */
    bool batch;          /* one of the copies of a batch, which CUPTI may merge */
    bool one_of_devices; /* its call launches on several, all under one correlation id */
};

#endif
