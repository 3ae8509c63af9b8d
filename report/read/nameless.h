/* Names a call of a tvm-ffi function that has no name, as those of CuTe DSL have not, after its kernel. One thread. */
#ifndef KHOOK_REPORT_READ_NAMELESS_H
#define KHOOK_REPORT_READ_NAMELESS_H

#include "report/read/profile.h"

bool nameless_is(const struct profile_operator *op);

/* The same call with a name, and with its arguments' names where they are known. `kernel` may be NULL. */
const struct profile_operator *nameless_named(struct profile *profile, const struct profile_operator *op,
                                              const struct profile_kernel *kernel);

#endif
