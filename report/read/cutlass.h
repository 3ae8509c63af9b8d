/* Finds a GEMM's sizes among the raw arguments of one of CUTLASS's kernels. One thread. */
#ifndef KHOOK_REPORT_READ_CUTLASS_H
#define KHOOK_REPORT_READ_CUTLASS_H

#include "report/read/profile.h"

/* The operator to show for a site whose own has raw arguments. It is that one itself, unless the kernel's name has a
 * known layout of parameters, and the grid or the tensor maps agree with the sizes that lie there. */
const struct profile_operator *cutlass_operator_of(struct profile *profile, const struct profile_site *site);

#endif
