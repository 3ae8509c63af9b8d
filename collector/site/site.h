/* Interns sites. Where the rooms are full a new site loses detail by degrees, and totals stay exact:
 *   exact    all that it holds is in its key, but for stacks;
 *   coarse   one site stands for all grids;
 *   general  and for all graphs and call paths, and for ranges that differ only in numbers;
 *   folded   one for each operator's name and kernel, and at last one for each kernel.
 * Any thread. */
#ifndef KHOOK_COLLECTOR_SITE_SITE_H
#define KHOOK_COLLECTOR_SITE_SITE_H

#include <stdbool.h>

#include "collector/cuda/kernel.h"
#include "common/format.h"

/* What the tally needs to know of a site. */
struct site_info {
    uint32_t what;
    enum graph_number graph;
    enum operator_number op;
    uint16_t flags, module;
    uint8_t kind, device, phase;
};

/* Defines the last resorts, which need no room later. Called once, when CUDA starts. */
bool site_start(void);

enum site_stacks {
    SITE_NO_STACKS,    /* the site is complete, or the caller is not the thread that made the call */
    SITE_FIRST_STACKS, /* add the caller's stacks if the site is new; always, if the settings say so */
    SITE_ALL_STACKS,   /* tell call paths apart */
};

/* Goes through all the degrees. Never 0. */
enum site_number site_intern(const struct format_site *site, enum site_stacks stacks);
/* What site_intern() falls back on, for a caller to whom site_exact() gave none. */
enum site_number site_inexact(const struct format_site *site, enum site_stacks stacks);

/* The degrees one by one, for a caller that can make the operator or the range less exact in between. The first adds
 * the stacks to `site` where they are part of its key. It and the second may give 0. */
enum site_number site_exact(struct format_site *site, enum site_stacks stacks);
enum site_number site_coarse(const struct format_site *site, enum site_stacks stacks);
enum site_number site_general(const struct format_site *site, enum site_stacks stacks);

/* An exact site from the reserve, after site_exact() has refused it; or 0. */
enum site_number site_hot(const struct format_site *site, enum site_stacks stacks);

/* Of a site that has the stacks which it is to get. */
uint64_t site_key(const struct format_site *site);

/* Gives a graph's node the caller's stacks; unless they tell sites apart, those of the first node like it. */
void site_add_node_stacks(struct format_site *site);

/* A graph's node has no phase until a step launches it. This is its site in that phase, and always the same one. Never
 * 0. Only under the tally's lock. */
enum site_number site_in_phase(enum site_number node, enum phase phase);

/* The site of the steps of one phase and class. 0 when the file is full. */
enum site_number site_of_steps(enum phase phase, uint32_t class);

/* The graph that stands for all those without a number of their own. */
enum graph_number site_shared_graph(void);

/* Clears the grid, and the shared memory that often goes with it. */
static inline void site_forget_grid(struct format_site *site)
{
    memset(site->grid, 0, sizeof site->grid);
    site->dynamic_shared = 0;
}

const struct site_info *site_info(enum site_number number);

/* Tells apart what a CUPTI record can: the kernel's name and geometry, or a copy from a memset. */
uint32_t site_likeness(const struct format_site *site, enum string_number kernel_name);

#endif
