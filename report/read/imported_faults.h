/* What another profiler got wrong, where its own file shows it. For imported.c; one thread. */
#ifndef KHOOK_REPORT_READ_IMPORTED_FAULTS_H
#define KHOOK_REPORT_READ_IMPORTED_FAULTS_H

#include "report/read/imported.h"

/* Takes the time from kernels that cannot have had it, and counts the launches whose work is missing. It warns of both.
 * The work is in order of its start; the calls are in order on each thread, and know their work. `calls` has them
 * by correlation. */
void imported_faults_find(struct imported *imported, const struct map *calls);

#endif
