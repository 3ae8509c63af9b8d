/* The recording: what the library writes and the command reads. docs/reference/recording-format.md explains it.
 *
 * A file is a format_file and then records. All is little-endian and 8-byte aligned. Times are nanoseconds, and
 * instants count from the Unix epoch. Number 0 always means "none". Fields are only ever added at the end of a
 * struct, and readers skip the types that they do not know. */
#ifndef KHOOK_COMMON_FORMAT_H
#define KHOOK_COMMON_FORMAT_H

#include "common/bounds.h"
#include "common/glimpses.h"
#include "common/hash.h"
#include "common/holding_format.h"
#include "common/numbers.h"
#include "common/sources.h"
#include "common/steps.h"
#include "common/timers.h"
#include "common/value.h"

#define FORMAT_MAGIC "KHOOKREC"
#define FORMAT_VERSION 1
#define FORMAT_SUFFIX ".khook"
/* A folder beside the recordings. For recording NAME it holds NAME.mark, the state and pages at the newest mark until
 * the command has taken them, and for each mark NAME.TIME, with the FORMAT_LATE records of the state that bears that
 * time. */
#define FORMAT_BESIDE "late"
#define FORMAT_MARK_SUFFIX "mark"
#define FORMAT_MAX_RECORD (4u << 20)

struct format_file {
    char magic[8];
    uint32_t version;
    uint32_t size; /* of this struct: where the first record lies */
};

static inline struct format_file format_file_head(void)
{
    struct format_file head = {.version = FORMAT_VERSION, .size = sizeof head};
    memcpy(head.magic, FORMAT_MAGIC, sizeof head.magic);
    return head;
}

struct format_record {
    uint32_t head_check; /* format_head_check(): lets a reader find the next record after damage */
    uint32_t body_check; /* format_body_check() */
    uint32_t type;
    uint32_t size;  /* of the body, without the zeros that pad it to 8 bytes */
    uint32_t key;   /* a definition's number, or a page's index */
    uint32_t epoch; /* the write that produced a state or a page; 0 in other records */
};

static inline uint32_t format_head_check(const struct format_record *record)
{
    return (uint32_t)hash_bytes(1, &record->body_check, sizeof *record - sizeof record->head_check);
}

static inline uint32_t format_body_check(const void *body, size_t size)
{
    return (uint32_t)hash_bytes(2, body, size);
}

/* Definitions are written once. Each type has its own numbers, from 1, and refers only to what lies before it in the
 * file. A row holds the constant, its number, and the type's share of a recording: how many, how many bytes, and the
 * row of common/bounds.h that tells when it is full. Numbers have no gaps, so rows are only ever added at the end. */
#define FORMAT_DEFINITIONS(X)                                                                            \
    X(STRING, 1, 98304, 14 << 20, NAMES)            /* bytes, in no promised encoding */                 \
    X(FACT, 2, 256, 256 << 10, MESSAGES)            /* name, a zero byte, value; a name's last counts */ \
    X(NOTICE, 3, 32, 64 << 10, MESSAGES)            /* format_notice */                                  \
    X(DEVICE, 4, 256, 64 << 10, DEVICES)            /* format_device */                                  \
    X(SIGNATURE, 5, 16384, 2 << 20, OPERATOR_NAMES) /* format_signature */                               \
    X(OPERATOR, 6, 69632, 12 << 20, SHAPES)         /* format_operator */                                \
    X(OUTPUTS, 7, 49152, 3 << 20, OUTPUTS)          /* format_outputs */                                 \
    X(RANGE, 8, 32768, 3 << 20, RANGES)             /* format_range */                                   \
    X(STACK, 9, 32768, 8 << 20, STACKS)             /* format_frame[], innermost first */                \
    X(KERNEL, 10, 16384, 1 << 20, KERNELS)          /* format_kernel */                                  \
    X(GRAPH, 11, 8192, 1 << 20, GRAPHS)             /* format_graph */                                   \
    X(SITE, 12, 61440, 12 << 20, SHAPES)            /* format_site */                                    \
    X(MODULE, 13, 4096, 256 << 10, MODULES)         /* format_module */

/* Arrays that are kept in pages. A row holds the constant, its number, its element, and the size that the element had
 * when the type was first released, which never changes: a reader takes any element that is at least so long. */
#define FORMAT_PAGES(X)                                                                        \
    X(TOTALS, 65, struct format_totals, 88)         /* an element's index is its site */       \
    X(HISTOGRAMS, 66, struct format_histogram, 264) /* in no order */                          \
    X(VARIES, 67, struct format_varies, 32)         /* in no order */                          \
    X(BUSY, 68, struct format_busy, 4144)           /* an element's index is its device's */   \
    X(CLASSES, 69, struct format_class, 64)         /* in no order */                          \
    X(BOUNDS, 70, struct format_bound, 8)           /* an element's index is its enum bound */ \
    X(HOLDERS, 80, struct format_holder, 64)        /* a refusal knows them by their index */  \
    X(ACCOUNTS, 81, struct format_account, 1072)    /* common/holding_format.h */              \
    X(STEPS, 71, struct format_steps, 48)           /* in no order */                          \
    X(GLIMPSED, 73, struct format_glimpsed, 216)    /* in no order */                          \
    X(REPLAYS, 72, struct format_replays, 32)       /* an element's index is graph * PHASE_COUNT + phase */

/* The state and the pages are rewritten in place. Each (type, key) has up to two copies, and a write replaces the
 * older. A reader takes the whole state with the highest epoch, and of each page the whole copy with the highest epoch
 * not above it. The timeline is a ring: one copy per key, rewritten when the ring comes round. */
// clang-format off
enum format_type {
#define X(constant, number, ...) FORMAT_##constant = (number),
    FORMAT_DEFINITIONS(X)
    FORMAT_AFTER_DEFINITIONS,
    FORMAT_LAST_DEFINITION = FORMAT_AFTER_DEFINITIONS - 1,
    FORMAT_STATE = 64, /* format_state */
    FORMAT_PAGES(X)
    FORMAT_PULSE = 104,   /* common/pulse_format.h */
    FORMAT_GPU = 105,     /* only in the file of report/read/gpu_format.h */
    FORMAT_TIMELINE = 96, /* format_timeline */
    FORMAT_SAMPLE = 112,  /* only in the file of common/sample_format.h */
    FORMAT_LATE = 97      /* format_lates; only in the file of a mark */
#undef X
};
// clang-format on

/* FORMAT_MOST_KERNEL and the like. */
enum {
#define X(constant, number, count, ...) FORMAT_MOST_##constant = (count),
    FORMAT_DEFINITIONS(X)
#undef X
};

/* Facts: host, boot_id, pid_namespace, pid, boot_ns (CLOCK_BOOTTIME at a moment when the process was alive), start_ns,
 * executable, cwd, job (the value of JOB_VARIABLE), rank, local_rank, world_size, khook_version, driver_version,
 * cupti_version, cupti_path, graphs, shapes, stacks, rules, python (sys.executable), torch_version, triton_version,
 * capture (the setting), capture_skipped and capture_matched (present once a launch has been), capsule (the name of
 * the last one saved), step (the setting, unless it is auto), step_source (a name from common/steps.h), step_label,
 * library_path (LD_LIBRARY_PATH), detail (the level, unless it is full), sample_one_in,
 * step_group (equal in the processes that take their steps together), first_step_ns. Numbers are decimal. A fact that
 * is not known is absent. */

struct format_notice {
    uint64_t time;
    char text[]; /* one line for the user, to the end of the body */
};

/* What one multiprocessor holds at once. Zeros are unknown. */
struct format_sm {
    uint32_t threads, blocks, registers, shared_bytes;
    uint32_t reserved_bytes; /* of shared memory, for each block */
    uint32_t unused;
};

struct format_device {
    uint32_t index; /* as the process sees it */
    enum string_number name;
    uint8_t uuid[16];
    uint64_t memory_bytes;
    uint32_t major, minor, multiprocessors, l2_bytes;
    uint64_t memory_bandwidth; /* bytes a second; 0 is unknown */
    struct format_sm sm;
};

struct format_signature {
    uint32_t source;         /* enum format_source */
    enum string_number name; /* for SOURCE_KERNEL the kernel's mangled name */
    enum string_number overload;
    uint16_t argument_count, note_count;
    /* The arguments' names, then a name and a value for each note (Triton's file, line, num_warps, ...). Arguments
     * past the named ones are called by their position. */
    enum string_number strings[];
};

enum format_operator_flag {
    OPERATOR_NAME_ONLY = 1, /* an outer operator, or arguments that are not known */
    OPERATOR_CUT = 2,       /* there were more arguments */
    OPERATOR_CLASS = 4,     /* it stands for a size class, and its words are those of one real call; see format_class */
    OPERATOR_RAW = 8,       /* its signature is of SOURCE_KERNEL */
};

/* One distinct call. Under SOURCE_KERNEL there is a value per parameter: a VALUE_RAW, a VALUE_POINTER, a VALUE_TENSOR
 * for a tensor map, or for a struct a list of them. There a VALUE_RAW has 4 bytes, or in older recordings 8. */
struct format_operator {
    enum signature_number signature;
    enum operator_number parent; /* the operator around this one */
    uint32_t place;              /* shared by the calls that differ only in words that may vary; see format_varies */
    uint32_t flags;
    uint64_t words[]; /* values, to the end of the body */
};

struct format_outputs {
    enum operator_number op;
    uint32_t unused;
    uint64_t words[];
};

struct format_range {
    enum range_number parent;
    enum string_number name, domain;
};

struct format_frame {
    enum string_number file;     /* the Python file, or the path of the native module */
    enum string_number function; /* the Python function, or the module's build id in hex */
    uint64_t position;           /* the Python line, or the return address less the module's load bias */
};

struct format_kernel {
    enum string_number name;           /* mangled; 0 when the driver could not tell */
    uint32_t registers, static_shared; /* FORMAT_UNKNOWN when not known */
};

#define FORMAT_UNKNOWN UINT32_MAX

/* An executable graph through all its updates. Instantiations with the same nodes share one. Its nodes are the sites
 * that name it; their numbers follow the order of the nodes. */
struct format_graph {
    uint32_t nodes;  /* kernels, copies and memsets, at instantiation */
    uint32_t shared; /* 1 in the one that stands for all graphs without room for their own; it states no nodes */
};

enum format_site_kind {
    /* Work on the GPU. */
    SITE_KERNEL = 1, /* what: kernel */
    SITE_COPY = 2,   /* what: enum format_copy; memsets too */
    SITE_GRAPH = 3,  /* a graph's launch. It has times only when it was timed whole, and then its nodes have none. */
    /* Time on the host. */
    SITE_CALL = 4,  /* what: string, the driver call's name without ABI suffix */
    SITE_RANGE = 5, /* the time for which `range` was open */
    /* The steps of one phase. what: their step_size_class(); in PHASE_STEP, a number for the work that they launch. Its
     * times are their lengths, and its amount is the GPU time of their work. */
    SITE_STEP = 6
};

enum format_copy {
    COPY_UNKNOWN,
    COPY_HTOD,
    COPY_DTOH,
    COPY_DTOD,
    COPY_PTOP,
    COPY_HTOH,
    COPY_MEMSET,
    /* Pages of managed memory that the driver moved. Only other profilers' files have these. */
    COPY_MIGRATION_HTOD,
    COPY_MIGRATION_DTOH,
    COPY_MIGRATION_DTOD
};

enum format_site_flag {
    SITE_STARTS_CALL = 1,  /* the first GPU work of its operator: the operator's calls are these sites' launches */
    SITE_UNHOOKED = 2,     /* seen only by CUPTI */
    SITE_FOLDED = 4,       /* stands for all that found the tables full; it has at most its operator's name */
    SITE_PAGEABLE = 8,     /* a copy, or the call that made it, whose host memory is pageable */
    SITE_PINNED = 16,      /* likewise, pinned */
    SITE_COOPERATIVE = 32, /* a cooperative launch */
    SITE_DEPENDENT = 64,   /* programmatic dependent launch: may start before the kernel ahead of it ends */
    SITE_WAITS = 128,      /* a call that exists to wait for the GPU */
    SITE_COPIES = 256,     /* a call that makes a copy */
    SITE_ANY_GRID = 512,   /* stands for all grids; it has none, or that of the call which its size class shows */
    SITE_IN_PHASE = 1024,  /* a graph's node as steps run it: all but its phase is as in the site `original` */
    SITE_UNSAMPLED = 2048, /* launched outside a glimpse: it has no operator, stack or time */
};

#define FORMAT_NO_DEVICE 0xff

struct format_site {
    uint8_t kind;
    uint8_t device; /* index, or FORMAT_NO_DEVICE */
    uint16_t flags;
    uint32_t what;
    uint32_t grid[3];
    uint16_t block[3];
    uint16_t cluster[3]; /* zeros when there is none */
    uint32_t dynamic_shared;
    /* The innermost framework operator, else the outermost library call, else the raw arguments. */
    union {
        enum operator_number op;
        enum site_number original; /* under SITE_IN_PHASE */
    };
    enum operator_number library; /* the innermost library call below `op`; its parents lead up to `op` */
    enum range_number range;      /* in a graph's node, only the ranges opened after the capture began */
    enum graph_number graph;      /* the graph that this is a node of, or the launch of */
    enum stack_number native_stack, python_stack;
    uint8_t phase;  /* enum phase */
    uint8_t octave; /* of a copy below the full level of detail: how many bits its size has */
    uint16_t module;
};

/* A part of a model. */
struct format_module {
    enum string_number model; /* the class of the outermost module */
    enum string_number path;  /* from there, with '*' for a layer's number; 0 for that module itself */
    uint32_t has_parts;       /* 1 if there are modules inside it */
    uint16_t joins[2];        /* in place of the above: it stands for both of these, as a kernel that fuses them */
};

#define FORMAT_WINDOWS 32

/* A stretch of time in which recording was on. */
struct format_window {
    uint64_t start, ns;
};

/* Below the full level of detail. */
struct format_glimpses {
    uint32_t by_clock, by_step; /* how many random ones there have been */
    uint32_t unused;
    uint32_t request;  /* the serial of the last `khook detail` that has ended or was refused */
    uint64_t asked_ns; /* for how long those have recorded in all */
    uint64_t asked_until;
    char refusal[320]; /* why that request recorded nothing; zero-terminated */
};

struct format_state {
    uint64_t time;           /* of this write */
    uint64_t file_size;      /* a shorter file was cut; what lies beyond belongs to a write that did not finish */
    uint64_t pages_digest;   /* the sum of head_check over the current copy of every page */
    uint32_t timer;          /* enum format_timer: the source of the times in this file */
    uint32_t ended;          /* 1 once the process has begun to exit or exec; a killed one leaves 0 */
    uint32_t recording;      /* 0 while stopped */
    uint32_t control;        /* the serial number of the last request in JOB_CONTROL that has been carried out */
    uint64_t recorded_ns;    /* the time for which recording was on */
    uint64_t counting_since; /* when the timer was lost and only counting went on; else 0 */
    uint64_t pending;        /* executions whose time had not arrived */
    uint64_t dropped;        /* records that CUPTI says it lost */
    uint64_t bad_times;      /* records with no time, or an end before their start */
    uint64_t unwrapped;      /* look-ups of a hooked name that were answered with an ABI that khook does not know */
    uint64_t timeline_total; /* entries ever offered to the timeline: it is whole if the file holds as many */
    char title[256];         /* the command line, as it reads now; zero-terminated */
    uint32_t openings;       /* how often recording was switched on */
    uint32_t began_late;     /* 1 if it was off when CUDA started */
    /* The newest windows. Opening n, from 0, is at n % FORMAT_WINDOWS. */
    struct format_window windows[FORMAT_WINDOWS];
    struct format_glimpses glimpses;
};

/* Elements that were never used are all zeros. */
struct format_page {
    uint32_t element_size;
    uint32_t count; /* elements per page: the first one's index is key * count */
};

/* Buckets 0 to 31 hold 0 to 31 ns; then there are 16 to an octave, and the last holds all that is longer. */
#define FORMAT_BUCKETS 576
#define FORMAT_INLINE_BUCKETS 7
#define FORMAT_INLINE_COUNT_BITS 22

static inline uint32_t format_bucket(uint64_t ns)
{
    if (ns < 32)
        return (uint32_t)ns;
    uint32_t shift = 59 - (uint32_t)__builtin_clzll(ns);
    uint32_t bucket = shift * 16 + (uint32_t)(ns >> shift);
    return bucket < FORMAT_BUCKETS ? bucket : FORMAT_BUCKETS - 1;
}

static inline uint64_t format_bucket_middle(uint32_t bucket)
{
    if (bucket < 32)
        return bucket;
    uint32_t shift = bucket / 16 - 1;
    return ((uint64_t)(bucket % 16 + 16) << shift) + ((uint64_t)1 << (shift - 1));
}

/* `timed` exceeds `launched` where a time could not be joined to its launch: the launch is counted at its own site,
 * and the time at a site of the same kernel without an operator. Sums over a kernel are right either way. */
struct format_totals {
    uint64_t launched, timed;
    uint64_t sum, min, max, first;
    uint64_t amount; /* copies: bytes. Graph launches: the summed time of their nodes, where those were timed. */
    /* bucket << FORMAT_INLINE_COUNT_BITS | count. What does not fit here is in the site's format_histograms. */
    uint32_t buckets[FORMAT_INLINE_BUCKETS];
    uint32_t unbucketed; /* times for which there was no room in either; it saturates */
    /* Where the operator is a size class: the sum, over the launches, of the size that moves less the one shown. */
    int64_t size_offset;
};

/* A site's times, by the glimpse that they were launched in, less 1. For a SITE_STEP, those of its steps' launches
 * outside graphs. */
struct format_glimpsed {
    enum site_number site;
    uint32_t counts[GLIMPSE_ASKED];
    uint64_t ns[GLIMPSE_ASKED];
    uint64_t unsampled; /* for a SITE_STEP: such launches that were in no glimpse */
};

#define FORMAT_HISTOGRAM_WIDTH 32

struct format_histogram {
    enum site_number site;
    uint32_t first_bucket;
    uint64_t counts[FORMAT_HISTOGRAM_WIDTH];
};

/* In every operator of `place`, words[word] reads as `varies`; operators that are then equal are one. The bounds are
 * doubles in a VALUE_FLOAT and signed integers elsewhere. */
struct format_varies {
    uint32_t place, word;
    uint64_t first, low, high;
};

#define FORMAT_CLASS_WORDS 256

enum format_class_flag {
    CLASS_SEVERAL = 1, /* without it, all the calls were the one shown */
    CLASS_LOOSE = 2,   /* other sizes, strides or integers moved too, and not in proportion */
    CLASS_MIXED = 4,   /* other values differed, such as a float, a string or an alignment */
};

/* The calls that an OPERATOR_CLASS stands for. */
struct format_class {
    enum operator_number op;
    uint32_t word; /* words[word] of the operator is the size that moves */
    uint32_t flags, unused;
    int64_t low, high;                        /* of that size */
    uint64_t moving[FORMAT_CLASS_WORDS / 64]; /* a bit for each word that is in proportion to it */
};

static inline int format_class_moves(const struct format_class *sizes, size_t word)
{
    return word < FORMAT_CLASS_WORDS && sizes->moving[word / 64] >> word % 64 & 1;
}

struct format_bound {
    uint64_t count; /* how often something new found the table full */
};

/* What an engine scheduled in the steps of one SITE_STEP. */
struct format_steps {
    enum site_number site;
    uint32_t min_tokens, max_tokens, unused;
    uint64_t requests, tokens, prefill_tokens, decode_tokens;
};

/* The steps of one phase that launched one graph. */
struct format_replays {
    uint64_t steps, launches, tokens;
    uint32_t min_tokens, max_tokens;
};

#define FORMAT_BUSY_BINS 512

struct format_busy {
    uint64_t busy_ns;     /* the union of the kernels', copies' and memsets' intervals */
    uint64_t first, last; /* the earliest start and the latest end */
    uint64_t late_ns;     /* work that arrived too late to be merged: busy_ns may be short by up to this */
    uint64_t origin, bin_ns;
    uint64_t bins[FORMAT_BUSY_BINS]; /* busy time from origin + i * bin_ns on */
};

/* GPU work, and on the host the waits, copying calls, graph launch calls, allocations, module loads and ranges. */
struct format_execution {
    uint64_t start, end;
    uint64_t host;  /* when it was launched; 0 if unknown */
    uint64_t bytes; /* copies */
    enum site_number site;
    uint32_t thread;      /* the launching thread's id; 0 if unknown */
    uint32_t stream;      /* GPU work */
    uint32_t correlation; /* shared by the nodes of one graph launch; 0 if unknown */
};

/* What a format_execution of a SITE_STEP holds. */
struct format_step {
    uint64_t start, end;
    uint64_t host; /* when the host began it, which is before `start` where it launches ahead of the GPU */
    uint64_t gpu_ns;
    enum site_number site;
    uint32_t number; /* among the process's recorded steps, from 1 */
    uint32_t tokens, requests;
};

_Static_assert(sizeof(struct format_step) == sizeof(struct format_execution), "they share the timeline");

#define FORMAT_FIRST_EXECUTION_SIZE 48 /* as in FORMAT_PAGES */

struct format_timeline {
    uint64_t first; /* how many entries were offered before these; they come in order of arrival, not of time */
    uint32_t element_size;
    uint32_t count; /* the body has room for more */
    struct format_execution executions[];
};

/* A change to a site's totals that came after a mark, on account of work that was launched before it. */
struct format_late {
    uint64_t position;   /* how many entries had been offered to the timeline */
    uint64_t start, end; /* of an execution, which is that next entry; else 0 */
    int64_t amount;
    enum site_number site;
    int32_t launched;
    uint32_t merged; /* further executions that share a time */
    uint32_t device; /* of the execution */
    int64_t size_offset;
};

struct format_lates {
    uint64_t lost; /* changes that could not be written, since the last such record */
    uint32_t element_size, count;
    struct format_late changes[];
};

_Static_assert(sizeof(struct format_site) == 64, "a site is hashed as whole words, so it has no padding");

#endif
