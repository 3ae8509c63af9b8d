/* `khook export flashinfer-bench`: a definition for each family, and its calls as workloads. docs/reference/exports.md
 * describes the folder. One thread. */
#ifndef KHOOK_REPORT_BENCH_FLASHINFER_H
#define KHOOK_REPORT_BENCH_FLASHINFER_H

#include <stdio.h>

#include "report/base/error.h"
#include "report/read/profile.h"

/* Takes the `top` heaviest families, or all for 0. Writes a line on each to `out`, exported or not. Fails if
 * none can be. */
bool flashinfer_export(struct profile *profile, size_t top, const char *folder, FILE *out, struct error *error);

#endif
