/* Finds a program's main loop in the order of its launches, where nothing labels it. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_STEPS_INFER_H
#define KHOOK_REPORT_ANALYZE_STEPS_INFER_H

#include "report/read/profile.h"

/* Adds a mark for each pass of the loop, or none. */
void steps_infer(const struct profile_process *process, mark_list *marks);

#endif
