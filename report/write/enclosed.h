/* The page of `khook show` for an operator that launches its work through others. One thread. */
#ifndef KHOOK_REPORT_WRITE_ENCLOSED_H
#define KHOOK_REPORT_WRITE_ENCLOSED_H

#include "report/read/profile.h"
#include "report/write/table.h"

/* `name` is from enclosing_find(). The rest is as for detail_write(). */
void enclosed_write(const struct profile *profile, const char *name, FILE *out, const struct style *style, size_t top,
                    const char *path_hint);

#endif
