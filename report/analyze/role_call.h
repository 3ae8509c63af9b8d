/* A call's arguments by the roles of common/roles.h. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_ROLE_CALL_H
#define KHOOK_REPORT_ANALYZE_ROLE_CALL_H

#include "common/roles.h"
#include "report/read/sample.h"

/* No size, product of a tensor's sizes or integer that has a role is larger, so sums of a few of them fit. */
#define ROLE_LARGEST ((int64_t)1 << 44)

struct role_call {
    const struct profile_operator *op;
    const struct role_layout *layout;
    struct role_binding binding;
    uint32_t in_use; /* ROLE_BIT of each index tensor that it reads */
};

/* False unless the operator is in the table, and this call has an index tensor that decides its work. */
bool role_call_read(struct role_call *call, const struct profile_operator *op);

/* The argument's name, which a trace lacks. It lasts until the next call. */
const char *role_argument_name(const struct profile_operator *op, uint32_t position);

/* These give NULL, or `otherwise`, for an argument that is absent, None, of another kind or not plausible. */
const struct profile_value *role_value(const struct role_call *call, enum role role);
const struct profile_value *role_tensor(const struct role_call *call, enum role role);
int64_t role_integer(const struct role_call *call, enum role role, int64_t otherwise);
const struct sample_tensor *role_contents(const struct role_call *call, enum role role,
                                          const struct profile_sample *sample);

static inline uint32_t role_position(const struct role_call *call, enum role role)
{
    return call->binding.place[role] - 1u;
}

/* The first of these arguments that is a tensor, true, above zero or a text; or NULL. */
const char *role_first_set(const struct role_call *call, const char *names);

/* The product of a tensor's sizes from dimension `first` on. A negative `first` counts from the end. */
int64_t role_elements_from(const struct profile_value *tensor, int first);

static inline int64_t role_tiles(int64_t count, int64_t tile)
{
    return (count + tile - 1) / tile;
}

static inline int64_t role_least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t role_most(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

#endif
