/* An operator's call, taken apart into its sizes and all the rest, which is its outline. Only calls with one outline
 * can be of one family. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_FAMILY_OUTLINE_H
#define KHOOK_REPORT_ANALYZE_FAMILY_OUTLINE_H

#include "report/read/profile.h"

/* Sizes past this many are part of the outline. */
#define OUTLINE_MAX_SIZES 128

/* What a size is taken for, until its values say otherwise. Of sizes that go together, the highest role holds. */
enum size_role {
    ROLE_DETAIL, /* never tells families apart: a stride, a tile's size, a length that is passed as an integer */
    ROLE_OPEN,   /* the model's or the traffic's */
    ROLE_MOVES,  /* the traffic's: the first tensor's rows, and any size of a tensor of indices */
    ROLE_WIDTH,  /* the model's: a tensor's innermost size */
};

struct outline_size {
    const struct profile_value *owner; /* the tensor, or the number */
    const char *argument;              /* the name of the argument that it lies in */
    const int64_t *number;
};

struct outline {
    uint64_t hash;
    size_t count;
    struct outline_size sizes[OUTLINE_MAX_SIZES]; /* tensors' dimensions and numbers, in the order of the arguments */
};

void outline_read(struct outline *outline, const struct profile_operator *op);
/* Sets a role for each size of that call's outline. */
void outline_roles(const struct outline *outline, const struct profile_operator *op, enum size_role *roles);

/* The other numbers (reals, addresses and raw bytes) are listed too, as details, so that it shows when they differ. */
static inline bool outline_is_size(const struct profile_value *value)
{
    return value->kind == VALUE_TENSOR || value->kind == VALUE_INT || value->kind == VALUE_SIZE;
}

static inline bool outline_is_dimension(const struct outline_size *size)
{
    return size->owner->kind == VALUE_TENSOR;
}

/* Whether the word is in a Triton kernel's list of compile-time constants. */
bool outline_is_constexpr(const struct profile_operator *op, const char *argument);

#endif
