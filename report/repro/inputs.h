/* What each case's index tensors are to hold: a sample, or valid contents that are made up. One thread. */
#ifndef KHOOK_REPORT_REPRO_INPUTS_H
#define KHOOK_REPORT_REPRO_INPUTS_H

#include "report/repro/plan.h"

/* Before any --vary. `choice` is "median", "none" or a sample's number; NULL is the first of those. */
bool inputs_choose_samples(struct plan *plan, const char *choice, struct error *error);

/* After the last --vary. A case for which no valid contents can be made loses its program. */
void inputs_prepare(struct plan *plan);

/* The same for one case. */
void inputs_prepare_case(struct plan *plan, struct repro_case *call);

#endif
