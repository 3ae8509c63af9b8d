/* One process's events from another profiler's file. They come in any order, so a reader gathers them here, and
 * imported_finish() links each piece of GPU work to its launch call, and that to the operators, ranges and Python
 * frames around it. One thread. */
#ifndef KHOOK_REPORT_READ_IMPORTED_H
#define KHOOK_REPORT_READ_IMPORTED_H

#include "report/read/profile.h"

/* Readers refuse what lies outside these, so that no sum overflows. */
#define IMPORTED_MAX_INSTANT ((int64_t)1 << 61)
#define IMPORTED_MAX_DURATION ((int64_t)1 << 48)
#define IMPORTED_MAX_DEVICES 256

enum scope_kind { SCOPE_OPERATOR, SCOPE_RANGE, SCOPE_FRAME, SCOPE_KINDS };

/* A stretch of time on a host thread. */
struct imported_span {
    int64_t start, end;
    uint32_t thread;
    uint32_t order; /* in the file; set when it is added */
};

/* Strings are from imported_string(). */
struct imported_label {
    const char *name;
    const char *detail; /* an operator's: see imported_operator.h. A range's domain. Or NULL. */
};

struct imported_scope {
    struct imported_span span;
    const struct imported_label *label;
};

/* A scope with all that are around it. Equal paths are the same pointer. */
struct imported_path {
    struct imported_path *parent;
    const struct imported_label *label;
    uint32_t children;
    /* What the profile made of it, once someone asked. */
    const struct profile_operator *op;
    const struct profile_chain *chain;
    const struct profile_range *range;
    const struct profile_stack *stack;
};

struct imported_call {
    struct imported_span span;
    const char *name;
    uint32_t correlation; /* 0 for none */
    /* Set by imported_finish(). */
    uint32_t operator_order; /* of the innermost operator, which tells one call of it from the next */
    struct imported_path *paths[SCOPE_KINDS];
    uint64_t nodes_hash;
    uint32_t work_count;
    uint16_t work_flags;
    bool launch_counted;
};

/* What repeats from one execution to the next. It is hashed as bytes, so it has no padding. */
struct imported_shape {
    const struct profile_kernel *kernel;
    uint32_t kind, copy, flags; /* as in profile_site */
    uint32_t device;            /* below IMPORTED_MAX_DEVICES */
    uint32_t graph;             /* the file's number for it; 0 if it gives none */
    uint32_t grid[3], block[3], cluster[3];
    uint32_t dynamic_shared, registers, static_shared, unused;
};

struct imported_work {
    int64_t start, duration; /* the duration is negative when there is no time */
    uint64_t bytes;
    const struct imported_shape *shape;
    uint32_t stream, correlation;
};

/* Zeros and the first two fields are an empty one. */
struct imported {
    struct profile *profile;
    struct profile_process *process;
    int64_t base; /* added to every time */
    /* By ordinal. The reader has added, with profile_add_device(), each one that a shape names. */
    struct profile_device *devices[IMPORTED_MAX_DEVICES];
    bool device_used[IMPORTED_MAX_DEVICES];
    VECTOR(struct imported_scope) scopes[SCOPE_KINDS];
    VECTOR(struct imported_call) calls;
    VECTOR(struct imported_work) work;
    mark_list marks;                   /* in the file's time */
    VECTOR(uint32_t) autograd_threads; /* those that the file names so */
    size_t own_ranges;                 /* later ones are copies, which autograd's threads have from their caller */
    int64_t earliest;
    struct arena arena;
    struct map interned;
};

/* These live until imported_free(). */
const char *imported_string(struct imported *imported, const char *text, size_t size);
void *imported_intern(struct imported *imported, uint64_t hash, const void *data, size_t size);

void imported_add_scope(struct imported *imported, enum scope_kind kind, struct imported_span span,
                        struct imported_label label);
void imported_add_call(struct imported *imported, struct imported_span span, const char *name, uint32_t correlation);
void imported_add_work(struct imported *imported, struct imported_work work, const struct imported_shape *shape);

/* Takes note of what a thread's name says. */
void imported_name_thread(struct imported *imported, uint32_t thread, const char *name);

void imported_finish(struct imported *imported);
void imported_free(struct imported *imported);

#endif
