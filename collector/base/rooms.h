/* The rooms for definitions, beside each type's share in common/format.h. A flood of one kind of thing fills only its
 * own room and that share, so it cannot keep out the others. */
#ifndef KHOOK_COLLECTOR_BASE_ROOMS_H
#define KHOOK_COLLECTOR_BASE_ROOMS_H

#include "common/format.h"

/* A type that is numbered like the others, but never written. */
#define DEFINE_PLACE FORMAT_AFTER_DEFINITIONS

/* What gives way first when the disk is behind, or the file nears its bound. */
enum room_rank { RANK_DETAIL, RANK_RESERVE, RANK_NAME };

/* Constant, type, how many, bytes, rank, and the row of common/bounds.h that tells when it is full. A room whose bound
 * is NONE goes on in its type's share. The bytes of a type of fixed size are not limited. */
#define ROOM_ANY_BYTES UINT32_MAX
// clang-format off
#define ROOMS(X) \
    /* Exact shapes. */ \
    X(EAGER_OPERATORS,   OPERATOR,  12288, 2 << 20,        DETAIL,  NONE) \
    X(GRAPH_OPERATORS,   OPERATOR,  12288, 2 << 20,        DETAIL,  NONE) \
    X(EAGER_SITES,       SITE,      12544, ROOM_ANY_BYTES, DETAIL,  NONE) \
    X(GRAPH_SITES,       SITE,      53504, ROOM_ANY_BYTES, DETAIL,  NONE) \
    /* Size classes. The spare operators are those without sizes, and so without a class. */ \
    X(CLASS_OPERATORS,   OPERATOR,  16384, 4 << 20,        RESERVE, SIZE_CLASSES) \
    X(SPARE_OPERATORS,   OPERATOR,  4096,  1 << 20,        RESERVE, SIZE_CLASSES) \
    X(CLASS_SITES,       SITE,      20480, ROOM_ANY_BYTES, RESERVE, SIZE_CLASSES) \
    X(GRAPH_CLASS_SITES, SITE,      8192,  ROOM_ANY_BYTES, RESERVE, SIZE_CLASSES) \
    X(LATE_OUTPUTS,      OUTPUTS,   16384, 1 << 20,        RESERVE, OUTPUTS) \
    /* The nodes of graphs, once more for each phase that launches them. */ \
    X(PHASE_SITES,       SITE,      49152, ROOM_ANY_BYTES, RESERVE, PHASE_NODES) \
    /* The reserve, for what turns hot after its table has filled. */ \
    X(HOT_OPERATORS,     OPERATOR,  4096,  1 << 20,        RESERVE, RESERVE) \
    X(HOT_SITES,         SITE,      4096,  ROOM_ANY_BYTES, RESERVE, RESERVE) \
    X(HOT_GRAPHS,        GRAPH,     1024,  ROOM_ANY_BYTES, RESERVE, RESERVE) \
    X(HOT_GRAPH_SITES,   SITE,      8192,  ROOM_ANY_BYTES, RESERVE, RESERVE) \
    X(HOT_RANGES,        RANGE,     512,   ROOM_ANY_BYTES, RESERVE, RESERVE) \
    X(HOT_KERNELS,       KERNEL,    512,   ROOM_ANY_BYTES, RESERVE, RESERVE) \
    X(HOT_NAMES,         STRING,    1024,  1 << 20,        RESERVE, RESERVE) \
    /* Names. Every range has a site for its count and its time on the host. */ \
    X(NAMES,             STRING,    32768, 4 << 20,        NAME,    NONE) \
    X(KERNEL_SIGNATURES, SIGNATURE, 16896, ROOM_ANY_BYTES, NAME,    KERNELS) \
    X(NAMED_OPERATORS,   OPERATOR,  8192,  ROOM_ANY_BYTES, NAME,    NONE) \
    X(SHARED_GRAPH,      GRAPH,     1,     ROOM_ANY_BYTES, NAME,    GRAPHS) \
    X(STEP_SITES,        SITE,      512,   ROOM_ANY_BYTES, NAME,    KERNEL_ROWS) \
    X(RANGE_SITES,       SITE,      33280, ROOM_ANY_BYTES, RESERVE, RANGES) \
    X(OPERATOR_SITES,    SITE,      8192,  ROOM_ANY_BYTES, RESERVE, OPERATOR_ROWS) \
    X(KERNEL_SITES,      SITE,      20480, ROOM_ANY_BYTES, NAME,    KERNEL_ROWS)

/* The numbers up to DEFINE_PLACE are those of the types' shares. */
enum room {
    ROOM_LAST_SHARE = DEFINE_PLACE,
#define X(constant, ...) ROOM_##constant,
    ROOMS(X)
#undef X
    ROOM_COUNT
};
// clang-format on

/* How many of a type there can be in all, for the arrays that they index. */
// NOLINTBEGIN(bugprone-macro-parentheses): each row adds a term
#define ROOM_SITES(constant, type, count, ...) +(FORMAT_##type == FORMAT_SITE) * count
#define ROOM_OPERATORS(constant, type, count, ...) +(FORMAT_##type == FORMAT_OPERATOR) * count
#define ROOM_KERNELS(constant, type, count, ...) +(FORMAT_##type == FORMAT_KERNEL) * count
#define ROOM_GRAPHS(constant, type, count, ...) +(FORMAT_##type == FORMAT_GRAPH) * count
#define ROOM_SIGNATURES(constant, type, count, ...) +(FORMAT_##type == FORMAT_SIGNATURE) * count
// NOLINTEND(bugprone-macro-parentheses)

enum {
    ROOM_ALL_SITES = FORMAT_MOST_SITE ROOMS(ROOM_SITES),
    ROOM_ALL_OPERATORS = FORMAT_MOST_OPERATOR ROOMS(ROOM_OPERATORS),
    ROOM_ALL_KERNELS = FORMAT_MOST_KERNEL ROOMS(ROOM_KERNELS),
    ROOM_ALL_GRAPHS = FORMAT_MOST_GRAPH ROOMS(ROOM_GRAPHS),
    ROOM_ALL_SIGNATURES = FORMAT_MOST_SIGNATURE ROOMS(ROOM_SIGNATURES),
};

#endif
