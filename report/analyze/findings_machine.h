/* Findings that come from no launch: a throttled GPU, a neighbour on it, and memory that keeps growing. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_FINDINGS_MACHINE_H
#define KHOOK_REPORT_ANALYZE_FINDINGS_MACHINE_H

#include "report/analyze/findings.h"

/* Those whose cost in time is not known have none. */
void findings_search_machine(struct findings *findings, const struct profile *profile);

#endif
