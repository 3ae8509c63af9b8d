/* The one model that every reader fills and every analysis and writer reads. One thread.
 *
 * A reader adds a process and its devices, then sites and their times; profile_finish() derives the rest. Strings,
 * kernels, operators, chains, ranges and stacks are interned over all processes: equal ones are the same pointer, and
 * the `index` of each is its place in the profile's list, for side tables. The builders copy what they are given, and
 * all lives until profile_free(). NULL always means none or unknown. Times are nanoseconds. */
#ifndef KHOOK_REPORT_READ_PROFILE_H
#define KHOOK_REPORT_READ_PROFILE_H

#include <stdbool.h>

#include "common/format.h"
#include "common/settings.h"
#include "report/base/map.h"
#include "report/base/memory.h"
#include "report/read/profile_steps.h"
#include "report/read/profile_triage.h"
#include "report/read/totals.h"

#define PROFILE_ID_SIZE 18
#define PROFILE_OTHER_GRAPHS "(other graphs)"
#define PROFILE_NOT_SPLIT "graphs (not split)"

/* The least and greatest of a value that varies: `real` in a VALUE_FLOAT, else `integer` (a pointer's offset). */
struct profile_bounds {
    union {
        int64_t integer;
        double real;
    } low, high;
};

/* Only the member of the union that belongs to `kind` may be read. Lists nest at most PROFILE_MAX_NESTING deep. */
#define PROFILE_MAX_NESTING 16
struct profile_value {
    const char *name;  /* of an argument; NULL in a list and in outputs. Unnamed arguments are given "0", "1", ... */
    uint8_t kind;      /* enum value_kind */
    uint8_t dtype;     /* tensors: enum value_dtype */
    uint8_t place;     /* tensors: enum value_place */
    uint8_t alignment; /* tensors and pointers: bytes, up to VALUE_MAX_ALIGNMENT; 0 is unknown */
    bool cut;          /* a list or string that had more in it */
    uint32_t count;    /* a list's items, a tensor's dimensions, the bytes of a VALUE_RAW */
    /* In a size class: a bit for each word that is in proportion to the size that moves. A tensor's sizes come first,
     * then its strides; an integer has one. */
    uint32_t moves;
    union {
        int64_t integer;                   /* VALUE_BOOL, VALUE_INT, VALUE_SIZE, VALUE_RAW */
        double real;                       /* VALUE_FLOAT */
        const char *text;                  /* VALUE_STRING, VALUE_UNKNOWN */
        const struct profile_value *items; /* VALUE_LIST */
        struct {
            const int64_t *shape, *strides; /* VALUE_TENSOR; strides is NULL when they are unknown */
        };
        struct {
            int64_t offset;      /* VALUE_POINTER */
            uint64_t allocation; /* its size; 0 is unknown */
        };
    };
    const struct profile_bounds *varies; /* not NULL when the value differs between calls; above is then the first */
};

struct profile_note {
    const char *name, *value;
};

/* The calls that a size class stands for. */
struct profile_sizes {
    int64_t shown; /* the size that moves, as the operator's arguments have it */
    int64_t min, max;
    bool proportional; /* whatever else moved did so in proportion, so each call is the one shown, scaled */
};

/* One distinct call: a name and arguments, wherever it was called from. */
struct profile_operator {
    enum format_source source;
    const char *name;     /* under SOURCE_KERNEL, the kernel's demangled name */
    const char *overload; /* "" for none */
    bool name_only;       /* its arguments are not known */
    bool cut;             /* there were more arguments */
    bool has_outputs;     /* they were seen */
    uint32_t argument_count, output_count, note_count;
    const struct profile_value *arguments, *outputs;
    const struct profile_note *notes;  /* Triton's file, line, num_warps, ... */
    const struct profile_sizes *sizes; /* not NULL in a size class, of whose calls the arguments show one */
    /* Set by the profile. */
    size_t index;
    uint64_t hash;
    char id[PROFILE_ID_SIZE];
    const struct profile_sample *samples;   /* sample.h; analyze/samples.h leaves out those of work not selected */
    const struct family *family;            /* set by families_assign(), if it has GPU work of its own */
    const struct family_span *family_sizes; /* likewise: what the family's letters stand for in this call */
};

/* Operators that were open inside one another, innermost first. */
struct profile_chain {
    const struct profile_operator *op;
    const struct profile_chain *outer;
};

struct profile_kernel {
    const char *name;   /* demangled, or as an imported trace spells it */
    const char *symbol; /* mangled where that is known, else `name`. The ID comes from this. */
    size_t index;
    uint64_t hash;
    char id[PROFILE_ID_SIZE];
};

struct profile_range {
    const struct profile_range *parent;
    const char *name, *domain;
    size_t index;   /* above its parent's */
    unsigned depth; /* 0 without a parent */
};

/* A part of a model, or several that one kernel serves. */
struct profile_module {
    const char *model; /* the class of the outermost module */
    const char *path;  /* "model.layers.*.mlp"; "" for that module itself */
    bool has_parts;
    const char *name; /* set by profile_finish(): the path, with the model's class where it takes that to tell */
};

struct profile_frame {
    const char *file;     /* the Python file, or the path of the native module */
    const char *function; /* the Python function, or the module's build id in hex */
    uint64_t position;    /* the Python line, or the return address less the module's load bias */
};

struct profile_stack {
    const struct profile_frame *frames; /* innermost first */
    size_t count, index;
};

/* After profile_finish(), graphs with the same nodes are one, over all processes. */
struct profile_graph {
    uint32_t nodes; /* 0 if the reader does not know; it then becomes the number of sites that are its nodes */
    bool shared;    /* it stands for all graphs that found no room for their own, and `nodes` stays 0 */
    /* Set by profile_finish(). */
    const char *label; /* its first operator, with shapes; or the steps that launch it (graph_names.h) */
    const struct profile_graph *whole; /* itself, or the first of the pieces that a step launches together */
    uint32_t pieces, whole_nodes;      /* in `whole`: the launches and the nodes of all of those, in one step */
    uint32_t padded_tokens;            /* the batch that it was captured for; 0 is unknown */
    size_t index;
    uint64_t hash;
    char id[PROFILE_ID_SIZE];
};

/* Busy time: the union of the intervals of kernels, copies and memsets. */
struct profile_busy {
    bool known;
    uint64_t busy_ns, first, last; /* first and last are 0 when nothing was timed */
    uint64_t late_ns;              /* busy_ns may be short by up to this */
    uint64_t origin, bin_ns;       /* bin_ns is 0 when there is no series */
    uint64_t bins[FORMAT_BUSY_BINS];
};

/* A stretch of time in which a process was recorded. */
struct profile_window {
    uint64_t start, end;
};

typedef VECTOR(struct profile_window) window_list;

/* The time that shares "of the run" are taken of. Set by profile_finish(). */
struct profile_recorded {
    uint64_t ns;
    uint64_t paused_ns;  /* between the first work and the last, and not recorded */
    window_list windows; /* in order and apart; none unless all are known */
};

struct profile_device {
    const char *host, *name;
    uint32_t ordinal; /* the index by which the first process to use it knew it */
    uint8_t uuid[16]; /* zeros when unknown */
    uint64_t memory_bytes;
    uint32_t major, minor, multiprocessors, l2_bytes; /* 0 is unknown */
    uint64_t memory_bandwidth;                        /* bytes a second; 0 is unknown */
    struct format_sm sm;
    const struct gpu_series *series; /* from NVML (gpu_format.h), or NULL */
    /* Set by the profile. */
    size_t index;
    size_t users; /* the processes that have GPU work on it; a device without any is in no report */
    struct profile_busy busy;
    struct profile_recorded recorded;
};

/* A device as one process sees it. */
struct profile_usage {
    struct profile_device *device;
    uint32_t ordinal;
    bool used;                /* set by profile_finish() */
    struct profile_busy busy; /* of this process alone; from the timeline unless the reader sets `known` */
    struct profile_recorded recorded;
};

struct profile_execution {
    uint64_t start, end;
    uint64_t host;  /* when it was launched; 0 if unknown */
    uint64_t bytes; /* copies */
    const struct profile_site *site;
    uint32_t thread, stream, correlation; /* as in format_execution */
};

enum profile_origin { ORIGIN_RECORDING, ORIGIN_PYTORCH, ORIGIN_NSYS };
enum profile_ending { ENDED_EXIT, ENDED_RUNNING, ENDED_KILLED };

struct profile_process {
    size_t index;
    enum profile_origin origin;
    const char *path; /* of the file that it was read from */
    const char *host, *title;
    int64_t pid, rank; /* -1 is unknown */
    enum format_timer timer;
    enum detail detail;
    bool has_unsampled; /* some launches are in no glimpse, so gaps in the timeline are not idle time */
    enum profile_ending ended;
    uint64_t recorded_ns;         /* for how long recording was on; in a trace, the spans of its files' timelines */
    window_list windows;          /* when that was */
    bool windows_partial;         /* older ones, or all, are not known */
    uint64_t launches_unanswered; /* in a trace: launch calls whose GPU work the profiler left out */
    struct format_state state;    /* a recording's loss counters; zeros otherwise */
    uint64_t bounds[BOUND_COUNT]; /* how often each of the library's tables was found full */
    VECTOR(struct profile_note) facts;
    VECTOR(struct profile_usage *) devices;
    /* GPU work, and the host's calls and ranges. profile_finish() sorts it by start. */
    VECTOR(struct profile_execution) timeline;
    struct profile_steps steps;
    const struct profile_pulse *pulse; /* NULL in a trace, in an older recording, and up to a mark */
    struct profile_memory memory;
    bool after_mark;       /* it was read from a mark on, so its timeline does not begin at its start */
    bool timeline_partial; /* older entries are gone, or it was not kept or not read */
    /* Where it shares its sites (pool.h): whose they are, and its own device. Else NULL. */
    struct profile_process *pool_owner;
    struct profile_device *pool_device;
};

/* As format_site. Sites belong to one process, unless they are pooled. */
struct profile_site {
    struct profile_process *process;
    struct profile_device *device;
    const struct profile_kernel *kernel; /* SITE_KERNEL, where it is never NULL */
    const char *call;                    /* SITE_CALL */
    const struct profile_operator *op;   /* the innermost framework operator, else library call, else raw arguments */
    const struct profile_chain *within;  /* the operators around `op` */
    const struct profile_chain *library; /* the library calls below `op` */
    const struct profile_range *range;
    const struct profile_graph *graph; /* that this is a node of, or the launch of */
    const struct profile_stack *native_stack, *python_stack;
    const struct profile_module *module;
    enum format_site_kind kind;
    enum phase phase;      /* only where the process's steps were recorded, or after phases_select() */
    enum format_copy copy; /* SITE_COPY */
    uint32_t flags;        /* enum format_site_flag. SITE_UNHOOKED in a trace: it has no launch call. */
    uint32_t grid[3], block[3], cluster[3]; /* zeros when unknown */
    uint32_t dynamic_shared;
    uint32_t registers, static_shared; /* FORMAT_UNKNOWN when not known */
    /* The rest is no part of the site's identity. */
    uint32_t later_firsts; /* when pooled, totals.first is the sum of this many more first times than one */
    const struct profile_process *last_first; /* whose was the last of them */
    size_t index;
    struct totals totals;
    /* Set by the bucket rules, in GPU work; `fine_kind` may stay NULL. */
    const char *bucket, *fine_kind, *rule;
    bool library_is_all; /* set by sole_products_mark(): each call of `op` is this one cuBLAS call and no more */
};

#define PROFILE_SITE_IDENTITY_SIZE offsetof(struct profile_site, later_firsts)

typedef VECTOR(struct profile_site *) site_list;

struct profile {
    const char *path; /* the run's folder, if that is what was read */
    VECTOR(struct profile_process *) processes;
    VECTOR(struct profile_device *) devices;
    VECTOR(struct profile_kernel *) kernels;
    VECTOR(struct profile_operator *) operators;
    VECTOR(struct profile_range *) ranges;
    VECTOR(struct profile_stack *) stacks;
    VECTOR(struct profile_graph *) graphs;
    VECTOR(struct profile_module *) modules;
    site_list sites;
    VECTOR(struct family *) families; /* set by families_assign() */
    VECTOR(const char *) warnings;
    struct map notices;    /* the addresses of those warnings that the library has printed already */
    const char *selection; /* when only a part is left, which: "--filter gemm" */
    unsigned phases;       /* when only some phases are left, a bit for each; else 0 */
    double startup_share;  /* of GPU time, where a summary has left start-up out unasked */
    bool sites_removed;    /* that part is not all the work of its time, so gaps in it are not idle time */
    bool is_filtered;      /* by --filter */
    bool calls_split;      /* some operators have lost some of their kernels, so their efficiency is unknown */
    bool has_estimates;    /* some process ran below the full level of detail */
    bool pooled;           /* ranks may share sites; see pool.h */
    site_list rank_sites;
    struct map pool;
    size_t pool_next;
    size_t sampled_processes; /* those whose samples were read */
    const char *samples_lost; /* the warning that some could not be, if there is one */
    struct arena arena;
    struct map strings, interned;
};

/* Building. */

struct profile *profile_create(void);
void profile_free(struct profile *profile);

const char *profile_string(struct profile *profile, const char *text); /* NULL stays NULL */
const char *profile_string_bytes(struct profile *profile, const char *text, size_t length);
/* One line; a repeated one is kept once. */
void profile_warn(struct profile *profile, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The reader then sets its fields, with strings from profile_string(). */
struct profile_process *profile_add_process(struct profile *profile, enum profile_origin origin, const char *path);
void profile_set_fact(struct profile *profile, struct profile_process *process, const char *name, const char *value);
/* Devices are one if their UUIDs are, or without UUIDs if their known hosts and ordinals are. The host is the
 * process's, so set that first. Asking again for a process's ordinal gives the same answer. */
struct profile_usage *profile_add_device(struct profile *profile, struct profile_process *process,
                                         const struct profile_device *device);

/* `symbol` may be NULL. */
const struct profile_kernel *profile_add_kernel(struct profile *profile, const char *name, const char *symbol);
const struct profile_operator *profile_add_operator(struct profile *profile, const struct profile_operator *op);
const struct profile_chain *profile_add_chain(struct profile *profile, const struct profile_operator *op,
                                              const struct profile_chain *outer);
const struct profile_range *profile_add_range(struct profile *profile, const struct profile_range *parent,
                                              const char *name, const char *domain);
/* NULL for no frames. */
const struct profile_stack *profile_add_stack(struct profile *profile, const struct profile_frame *frames,
                                              size_t count);
const struct profile_module *profile_add_module(struct profile *profile, const char *model, const char *path,
                                                bool has_parts);
/* Always a new one. */
struct profile_graph *profile_add_graph(struct profile *profile, uint32_t nodes);
/* Finds or adds the site with this identity. `call` may be any string. */
struct profile_site *profile_add_site(struct profile *profile, const struct profile_site *identity);
/* For readers of traces: one timed execution goes into the site's totals and the process's timeline. A graph's launch
 * whose nodes are timed is no execution: add to its totals.launched, and the nodes' time to totals.amount. */
void profile_add_execution(struct profile_site *site, const struct profile_execution *execution);

/* Once, after the last reader: orders processes and timelines, merges graphs, and sets busy times and IDs. */
void profile_finish(struct profile *profile);

/* Reading. */

const char *profile_fact(const struct profile_process *process, const char *name);
const char *profile_note(const struct profile_operator *op, const char *name);
const struct profile_value *profile_argument(const struct profile_operator *op, const char *name);

/* Kernels, copies and graph launches. The sum of these sites' totals.sum is the GPU time that shares are taken of. */
static inline bool profile_on_gpu(const struct profile_site *site)
{
    return site->kind == SITE_KERNEL || site->kind == SITE_COPY || site->kind == SITE_GRAPH;
}

/* Sites that tell each process's own counts and times, by kernel and bucket. Where the profile is pooled they have no
 * histograms, and their shapes, ranges and stacks mean nothing. */
static inline const site_list *profile_rank_sites(const struct profile *profile)
{
    return profile->pooled ? &profile->rank_sites : &profile->sites;
}

/* Where an entry of the process's timeline ran. */
static inline const struct profile_device *profile_device_of(const struct profile_process *process,
                                                             const struct profile_execution *entry)
{
    return process->pool_device && entry->site->device ? process->pool_device : entry->site->device;
}

/* Whether the entry is GPU work on that device. */
static inline bool profile_runs_on(const struct profile_process *process, const struct profile_execution *entry,
                                   const struct profile_device *device)
{
    return profile_on_gpu(entry->site) && profile_device_of(process, entry) == device;
}

/* The operator above a site, which a kernel's raw arguments are not; or NULL. */
static inline const struct profile_operator *profile_public_operator(const struct profile_site *site)
{
    return site->op && site->op->source != SOURCE_KERNEL ? site->op : NULL;
}

static inline bool profile_is_tensor_list(const struct profile_value *value)
{
    return value->kind == VALUE_LIST && value->count && value->items[0].kind == VALUE_TENSOR;
}

const char *profile_source_name(enum format_source source); /* "torch" */
const char *profile_copy_name(enum format_copy copy);       /* "HtoD" */
const char *profile_ending_name(enum profile_ending ended); /* "killed" */
const char *profile_dtype_name(enum value_dtype dtype);     /* "bfloat16" */
double profile_dtype_bits(enum value_dtype dtype);

#endif
