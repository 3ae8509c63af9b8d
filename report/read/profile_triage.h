/* What a process was doing at its last pulse, and the memory that it holds. Neither is ever pooled or cut down by a
 * selection, and all lives in the profile's arena. One thread. */
#ifndef KHOOK_REPORT_READ_PROFILE_TRIAGE_H
#define KHOOK_REPORT_READ_PROFILE_TRIAGE_H

#include <stddef.h>

#include "common/holding_format.h"
#include "common/pulse_format.h"

/* Each site stands beside the element of `stored` that names it, and is NULL if the recording does not have it. */
struct profile_pulse {
    struct format_pulse stored;
    const struct profile_site *calls[PULSE_CALLS], *heads[PULSE_HEADS], *recent[PULSE_RECENT], *former, *last;
};

struct profile_holder {
    struct format_holder stored;
    const struct profile_process *process;
    const char *call, *op;            /* NULL for none */
    const struct profile_site *place; /* has only its stacks and its module, and is in no list */
};

struct profile_account {
    struct format_account stored;
    enum holding_kind kind;
    uint32_t ordinal;
};

struct profile_memory {
    struct profile_holder *holders; /* by their index in the recording; one that is missing has no `process` */
    struct profile_account *accounts;
    size_t holder_count, account_count;
};

#endif
