/* PyTorch's description of an operator's call, as a profile's operator. One thread.
 *
 * A `detail` is a JSON object with those members of the event's "args" that repeat from call to call. It is kept as
 * text and read only if the operator launched something. */
#ifndef KHOOK_REPORT_READ_IMPORTED_OPERATOR_H
#define KHOOK_REPORT_READ_IMPORTED_OPERATOR_H

#include "report/read/profile.h"

/* The members that are kept: a constant, the key, and for those that become notes, the note's name. */
#define IMPORTED_DETAILS(X)                                   \
    X(DIMS, "Input Dims", NULL)                               \
    X(TYPES, "Input type", NULL)                              \
    X(STRIDES, "Input Strides", NULL)                         \
    X(CONCRETE, "Concrete Inputs", NULL)                      \
    X(CALL_STACK, "Call stack", NULL)                         \
    X(COLLECTIVE, "Collective name", "Collective name")       \
    X(IN_ELEMENTS, "In msg nelems", "In msg nelems")          \
    X(OUT_ELEMENTS, "Out msg nelems", "Out msg nelems")       \
    X(GROUP_SIZE, "Group size", "Group size")                 \
    X(MESSAGE_DTYPE, "dtype", "dtype")                        \
    X(GROUP_NAME, "Process Group Name", "Process Group Name") \
    X(KERNEL_FILE, "kernel_file", "file")                     \
    X(KERNEL_KWARGS, "kernel_kwargs", "kwargs")               \
    X(WARPS, "num_warps", "num_warps")                        \
    X(STAGES, "num_stages", "num_stages")

enum imported_detail {
#define X(constant, key, note) DETAIL_##constant,
    IMPORTED_DETAILS(X)
#undef X
        DETAIL_COUNT
};

/* `detail` may be NULL. */
const struct profile_operator *imported_operator(struct profile *profile, const char *name, const char *detail);

#define IMPORTED_COLLECTIVE_RECORD "record_param_comms"
#define IMPORTED_NCCL_PREFIX "nccl:"
#define IMPORTED_C10D_PREFIX "c10d::"

/* The collective that `record` describes, if that detail names one; else one of that name, with `detail`. Either way it
 * has the note "Collective name". */
const struct profile_operator *imported_collective(struct profile *profile, const char *record, const char *name,
                                                   const char *detail);
/* Frames joined by ";", innermost first, for the caller to free; or NULL. */
char *imported_operator_call_stack(const char *detail);

/* How PyTorch's profiler spells a dtype: "c10::BFloat16". */
const char *imported_dtype_spelling(enum value_dtype dtype);

#endif
