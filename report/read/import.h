/* Reads another profiler's file, told by its content: a PyTorch profiler trace or an nsys SQLite export, either of
 * them gzipped or not. docs/guide/importing.md says what is kept. One thread. */
#ifndef KHOOK_REPORT_READ_IMPORT_H
#define KHOOK_REPORT_READ_IMPORT_H

#include "report/base/error.h"
#include "report/read/profile.h"

bool import_read(struct profile *profile, const char *path, struct error *error);

#endif
