/* Nodes whose numbers are not known are found by what a record shows: the kernel and its geometry. This decides what
 * becomes of those that look alike and are not. Any thread. */
#ifndef KHOOK_COLLECTOR_LAUNCH_GRAPH_LOOKALIKES_H
#define KHOOK_COLLECTOR_LAUNCH_GRAPH_LOOKALIKES_H

#include "collector/launch/graph_pack.h"

enum lookalike_fate {
    LOOKALIKE_STAYS,
    LOOKALIKE_LOSES_PLACE, /* they share an operator, and lose their ranges, modules and stacks */
    LOOKALIKE_LOSES_SHAPE, /* and so does all other work of their operators, whose times would else be too short */
};

/* One of a graph's enabled nodes. */
struct lookalike {
    uint64_t key;            /* as in struct generation_node */
    uint64_t identity;       /* equal where the sites are */
    uint32_t index, follows; /* its place among all the nodes, and how many of the first surely run before it */
    enum operator_number op;
    bool starts_call;
    /* The answer. */
    uint8_t fate;
    bool takes_turn; /* they run one after another, so their records' times tell them apart */
    uint32_t turn;
};

/* All but what its site tells. */
struct lookalike graph_lookalike_of(const struct graph_node *node, uint32_t index);

/* False when there is no memory. */
bool graph_lookalikes_settle(struct lookalike *nodes, uint32_t count);

/* Takes from a site what its fate says. */
void graph_lookalikes_blur(struct format_site *site, enum lookalike_fate fate);

#endif
