/* Which calls to reproduce, and what is known of each in the application. One thread. */
#ifndef KHOOK_REPORT_REPRO_PLAN_H
#define KHOOK_REPORT_REPRO_PLAN_H

#include "report/analyze/cost.h"
#include "report/base/error.h"
#include "report/read/sample.h"

#define PLAN_MOST_CASES 10000

/* What a reproducer is written as. */
enum case_form { FORM_NONE, FORM_TORCH, FORM_TRITON, FORM_FFI, FORM_BLAS, FORM_CAPSULE };

/* One kernel or copy with its geometry, over all the sites where it ran. */
struct case_launch {
    const struct profile_site *site;
    uint64_t count;
};

typedef VECTOR(struct case_launch) case_launches;

/* --vary context and --vary batch; 0 leaves it as it is. */
struct batch_change {
    int64_t context, size;
};

/* What the index tensors of a reproducer hold. */
enum case_contents {
    CONTENTS_IRRELEVANT, /* it has none that decides the work */
    CONTENTS_SAMPLED,
    CONTENTS_MADE_UP,
    CONTENTS_ZEROS, /* they may decide the work, but khook does not know what they mean */
};

struct repro_case {
    const struct profile_operator *op;
    const char *id, *shapes;
    const char *varied;              /* "dim=1 self.shape[0]=4", or NULL */
    const struct profile_site *site; /* the heaviest of this call, or of the one that it was varied from */
    uint32_t grid[3];                /* Triton's */
    enum case_form form;
    const char *missing;                  /* FORM_NONE and FORM_CAPSULE: why there is no program, as a clause */
    const char *offers;                   /* then the calls inside it that have one, or NULL */
    const char *capsule;                  /* the path of one that the run has of the kernel, or NULL */
    bool only_in_graphs;                  /* that kernel never ran outside one */
    const struct profile_operator *asked; /* the library call that was asked for, if this one stands in for it */
    const struct profile_sample *sample;  /* that it is to run with, or NULL */
    struct batch_change change;
    /* Set by inputs_prepare(), which may also give `op` other sizes. */
    const struct profile_sample *inputs; /* NULL where tensors have their usual contents */
    enum case_contents contents;
    const char *contents_note; /* "3 sequences of 17 to 57 tokens", or NULL */
    bool cache_is_cut;
    struct cost cost;
    /* Where a family was asked for: that family, and the calls of the application that this one stands for. */
    const struct family *family;
    const struct profile_site *const *share_sites;
    size_t share_site_count;
    /* In the application. All are zero for a call that never ran. */
    case_launches launches;
    /* Of the operators inside it, or NULL. A recording knows an outer operator by name only, so these are of all its
     * shapes. In a trace they are part of `launches`. */
    const case_launches *inner;
    uint64_t calls, total_ns;
    uint64_t call_ns; /* the median GPU time of a call; 0 is unknown */
};

/* How the programs are to run; NULL and NaN leave the default. */
struct repro_options {
    const char *device, *candidate, *python;
    VECTOR(const char *) imports;
    double rtol, atol;
    bool unchecked;
    uint64_t repeat;
    double timeout_s;
};

struct plan {
    struct profile *profile;
    VECTOR(struct repro_case *) cases;
    VECTOR(struct repro_case *) known; /* every call that has GPU work, heaviest first */
    VECTOR(struct repro_case *) owned;
    VECTOR(const char *) warnings;
    struct map by_operator, chosen;
    struct arena arena;
};

void plan_start(struct plan *plan, struct profile *profile);
void plan_free(struct plan *plan);

/* Each adds cases, heaviest first, and none twice. A kernel's ID stands for the heaviest call that launched it, and a
 * graph's for all the calls in it. A family's stands for a few shapes across its sizes, or with `all_shapes` for every
 * one. `filter` is a regular expression on the names of operators and their kernels, or families' IDs. */
bool plan_add_id(struct plan *plan, const char *id, bool all_shapes, struct error *error);
bool plan_add_family(struct plan *plan, const struct family *family, bool all_shapes);
bool plan_add_top(struct plan *plan, uint64_t top, const char *filter, struct error *error);
/* Every other shape of the operators that have been added, but for those added as a family. */
void plan_add_all_shapes(struct plan *plan);
/* Leaves the cases that match, by the name, shapes or kernels. */
bool plan_filter(struct plan *plan, const char *filter, struct error *error);

/* The case for a changed copy of `base`, which has the application's figures if the application made that call. */
struct repro_case *plan_derive(struct plan *plan, const struct repro_case *base, const struct profile_operator *op,
                               const uint32_t grid[3], struct batch_change change, const char *varied);

/* Adds the executions to the entry with the site's kernel and geometry. */
void launches_add(case_launches *launches, const struct profile_site *site, uint64_t count);
/* Kernels are told by name, so the sites may be of two profiles. Unknown geometry equals any. */
bool launches_same_work(const struct profile_site *a, const struct profile_site *b);
bool launches_same_geometry(const struct profile_site *a, const struct profile_site *b);

static inline bool case_is_python(const struct repro_case *call)
{
    return call->form == FORM_TORCH || call->form == FORM_TRITON || call->form == FORM_FFI;
}

static inline bool case_is_traced(const struct repro_case *call)
{
    return call->site->process->origin != ORIGIN_RECORDING;
}

#endif
