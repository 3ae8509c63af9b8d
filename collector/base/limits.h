/* The bounds that keep khook's heap under 64 MB and a recording under 160 MB, with those of rooms.h. Whoever meets one
 * calls bounds_count(). */
#ifndef KHOOK_COLLECTOR_BASE_LIMITS_H
#define KHOOK_COLLECTOR_BASE_LIMITS_H

#include "collector/base/rooms.h"
#include "common/format.h"

/* Of the definitions and their totals in the file, by enum room_rank. The timeline and the other pages have the rest.
 */
#define LIMIT_DETAIL_BYTES (62 << 20)
#define LIMIT_RESERVE_BYTES (72 << 20)
#define LIMIT_NAME_BYTES (77 << 20)

#define LIMIT_FAMILIES 4096       /* operators, with the kinds of their arguments, that have size classes */
#define LIMIT_FAMILY_WORDS 65536  /* of all their arguments */
#define LIMIT_FAMILY_CLASSES 2048 /* of one; then come half as many again, one to an octave */
#define LIMIT_CLASSES 16384

#define LIMIT_PLACES 49152
#define LIMIT_PLACE_BYTES (4 << 20)
#define LIMIT_VARIES 8192
#define LIMIT_KERNELS FORMAT_MOST_KERNEL
#define LIMIT_HISTOGRAMS 12288
#define LIMIT_HOT_HISTOGRAMS 2048 /* more, for sites with many times */
#define LIMIT_GLIMPSED 16383      /* sites whose times are kept by glimpse */
#define LIMIT_NOTICES FORMAT_MOST_NOTICE
#define LIMIT_DEVICES 64
#define LIMIT_HOLDERS 8192         /* call sites that allocate memory */
#define LIMIT_BLOCKS 80000         /* allocations of one kind that are alive */
#define LIMIT_OPEN_STEPS 16384     /* whose times have not all arrived */
#define LIMIT_STAGED_FUNCTIONS 512 /* with a block shape and arguments set for cuLaunchGrid */

/* KHOOK_VALUES. The samples that are kept take up to FORMAT_SAMPLES_BYTES more, in memory and on disk. */
#define LIMIT_SAMPLE_STRATA 1024
#define LIMIT_SAMPLES_EACH 16
#define LIMIT_SAMPLE_FLIGHTS 256             /* between their launch and their time */
#define LIMIT_SAMPLE_STAGING_BYTES (4 << 20) /* pinned */
#define LIMIT_SAMPLE_GRAPH_CALLS 32          /* distinct calls with roles in one graph */
#define LIMIT_SAMPLE_REPLAY_CALLS 2048       /* in all executable graphs */
#define LIMIT_SAMPLE_CAPTURE_ENTRIES 131072  /* nodes and tensors of graphs that are not instantiated yet */

/* Of definitions that wait for a full or stuck disk. Past it, new work gets less detail until the disk has caught up.
 */
#define LIMIT_UNWRITTEN_BYTES (6 << 20)

#define LIMIT_GRAPH_NODES 65536             /* remembered from graphs that have not been destroyed */
#define LIMIT_LIVE_GRAPH_BYTES (12 << 20)   /* of executable graphs; then a third more, without their nodes' numbers */
#define LIMIT_RETIRED_GRAPH_BYTES (2 << 20) /* of outdated node lists, kept for records that are still to come */
#define LIMIT_EVENT_PAIRS 65536             /* per context */

#endif
