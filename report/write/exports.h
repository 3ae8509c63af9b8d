/* The formats of `khook export`, but for shapes.h. docs/reference/exports.md describes each. Buckets must have been
 * assigned. One thread. */
#ifndef KHOOK_REPORT_WRITE_EXPORTS_H
#define KHOOK_REPORT_WRITE_EXPORTS_H

#include <stdio.h>

#include "report/base/error.h"
#include "report/read/profile.h"

/* All processes in one file. */
bool export_trace(const struct profile *profile, FILE *out, struct error *error);
/* A file for each process that has GPU work, as Holistic Trace Analysis wants them. */
bool export_trace_folder(const struct profile *profile, const char *folder, struct error *error);
bool export_kernel_details(const struct profile *profile, FILE *out, struct error *error);
bool export_nsys_csv(const struct profile *profile, FILE *out, struct error *error);
bool export_folded(const struct profile *profile, FILE *out, struct error *error);
bool export_sqlite(const struct profile *profile, FILE *out, struct error *error);
bool export_prometheus(const struct profile *profile, FILE *out, struct error *error);

#endif
