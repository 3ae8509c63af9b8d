/* Warns of work that has no shape though its program's other work has. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_LOST_SHAPES_H
#define KHOOK_REPORT_ANALYZE_LOST_SHAPES_H

#include "report/read/profile.h"

void lost_shapes_warn(struct profile *profile, uint64_t kernel_ns);

#endif
