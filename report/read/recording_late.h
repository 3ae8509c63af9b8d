/* What became known after a mark of the work that was launched before it. One thread. */
#ifndef KHOOK_REPORT_READ_RECORDING_LATE_H
#define KHOOK_REPORT_READ_RECORDING_LATE_H

#include "report/read/profile.h"
#include "report/read/records.h"

/* Zeros are a mark with nothing late. */
struct late {
    VECTOR(struct format_late) changes;
    struct map positions; /* in the timeline, of the executions among them */
    uint64_t executions;
    uint64_t lost;
};

/* Leaves out what is newer than the recording's own totals. */
void late_read(struct late *late, const char *path, const struct records *recording, const struct records *mark);
void late_free(struct late *late);

bool late_has_position(const struct late *late, uint64_t position);

/* Adds the change to the totals of its site as the mark has them. */
void late_add_to_totals(struct totals *totals, const struct format_late *change);

/* Adds the late executions on one device to its busy time as the mark has it. */
void late_add_to_busy(struct format_busy *busy, const struct late *late, uint64_t device);

#endif
