/* Who holds memory. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_HOLDERS_H
#define KHOOK_REPORT_ANALYZE_HOLDERS_H

#include "report/read/profile.h"

const char *holders_kind_name(enum holding_kind kind); /* "device" */

/* NULL if the recording does not have it. */
const struct profile_holder *holders_at(const struct profile_process *process, uint32_t index);
const struct profile_account *holders_account(const struct profile_process *process, enum holding_kind kind,
                                              uint32_t ordinal);
const struct profile_device *holders_device(const struct profile_process *process, uint32_t ordinal);

/* The kept refusals are those from the first up to the pulse's refusal_count. */
uint32_t holders_first_refusal(const struct format_pulse *pulse);

/* The process's last refusal, if it has neither launched nor allocated anything since; else NULL. */
const struct pulse_refusal *holders_open_refusal(const struct profile_process *process);

struct growth {
    uint64_t bytes, ns;
    const struct profile_holder *holder; /* that holds most, of those that still grow; may be NULL */
};

/* Zeros unless the account rose in each eighth of the second half of the GPU's work, and by a notable amount. */
struct growth holders_growth(const struct profile_process *process, const struct profile_account *account);

#endif
