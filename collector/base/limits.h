/* The bounds that keep khook's heap under 64 MB and a recording under 160 MB, whatever the program does. */
#ifndef KHOOK_COLLECTOR_BASE_LIMITS_H
#define KHOOK_COLLECTOR_BASE_LIMITS_H

#include "common/format.h"

#define LIMIT_SITES FORMAT_MOST_SITE
#define LIMIT_SITES_OF_RANGES 32768 /* ranges are refused once this many sites of any kind exist... */
#define LIMIT_SITES_EAGER 73728     /* ...then launches; the rest is kept for graph nodes, */
#define LIMIT_SITES_UNFOLDED 114688 /* and the last for the rows that the others fold into */

#define LIMIT_OPERATORS FORMAT_MOST_OPERATOR
#define LIMIT_PLACES 49152
#define LIMIT_PLACE_BYTES (4 << 20)
#define LIMIT_VARIES 8192
#define LIMIT_KERNELS FORMAT_MOST_KERNEL
#define LIMIT_HISTOGRAMS 12288
#define LIMIT_NOTICES FORMAT_MOST_NOTICE
#define LIMIT_DEVICES 64
#define LIMIT_STAGED_FUNCTIONS 512 /* with a block shape and arguments set for cuLaunchGrid */

/* Of definitions that wait for a full or stuck disk. Past it, new launches fold until the disk has caught up. */
#define LIMIT_UNWRITTEN_BYTES (6 << 20)

#define LIMIT_GRAPH_NODES 65536             /* remembered from graphs that have not been destroyed */
#define LIMIT_RETIRED_GRAPH_BYTES (2 << 20) /* of outdated node lists, kept for records that are still to come */
#define LIMIT_EVENT_PAIRS 65536             /* per context */

#endif
