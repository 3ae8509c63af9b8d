/* Starts the khook command, which does all the analysis outside the program. The program gets no SIGCHLD from it and
 * never finds it among its children. Any thread. */
#ifndef KHOOK_COLLECTOR_LIFE_REPORTER_H
#define KHOOK_COLLECTOR_LIFE_REPORTER_H

#include "common/job.h"

/* Starts the job's watcher, unless it has one: it reports the run if no process lives to do so. */
void reporter_watch(const struct job *job, const char *folder);

/* Has it said on stderr that the run is stuck, or no longer is, unless that has been said. Waits for that. */
void reporter_alarm(const char *folder);

/* Has the run reported if the caller is the last of its job, and waits for that. */
void reporter_leave(const struct job *job, const char *folder);

#endif
