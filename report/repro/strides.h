/* The layout of a tensor that changes size. One thread. */
#ifndef KHOOK_REPORT_REPRO_STRIDES_H
#define KHOOK_REPORT_REPRO_STRIDES_H

#include "report/read/profile.h"

/* The order of the dimensions in memory, the gaps between them and broadcasting all stay. NULL on overflow. */
const int64_t *strides_for_shape(struct arena *arena, const struct profile_value *tensor, const int64_t *shape);

#endif
