/* The command that a user knows a process by. Any thread. */
#ifndef KHOOK_REPORT_READ_STARTED_BY_H
#define KHOOK_REPORT_READ_STARTED_BY_H

#include "report/read/profile.h"

/* The process's own command line, unless it is a worker whose title is none: then its job's command, where that is
 * known. Either may be NULL. */
const char *started_by(const char *title, const char *job_command);
const char *started_by_of(const struct profile_process *process);

#endif
