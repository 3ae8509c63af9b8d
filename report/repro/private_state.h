/* What a call needs that exists only in the program which made it. One thread. */
#ifndef KHOOK_REPORT_REPRO_PRIVATE_STATE_H
#define KHOOK_REPORT_REPRO_PRIVATE_STATE_H

#include "report/read/profile.h"

/* An address, a handle, an opaque object or an engine's own state, as a clause; or NULL. */
const char *private_state_of(const struct profile_operator *op, struct arena *arena);

#endif
