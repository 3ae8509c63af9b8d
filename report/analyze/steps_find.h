/* Gives steps to the processes whose recording or trace states none, from their timelines. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_STEPS_FIND_H
#define KHOOK_REPORT_ANALYZE_STEPS_FIND_H

#include "report/read/profile.h"

/* By the labels among their ranges, or else from repetition. KHOOK_STEP applies. */
void steps_find(struct profile *profile);

#endif
