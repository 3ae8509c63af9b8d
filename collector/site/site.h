/* Interns sites. When the table is full, new ones fold into one row per kernel, so totals stay exact. Any thread. */
#ifndef KHOOK_COLLECTOR_SITE_SITE_H
#define KHOOK_COLLECTOR_SITE_SITE_H

#include <stdbool.h>

#include "collector/cuda/kernel.h"
#include "common/format.h"

/* What the tally needs to know of a site. */
struct site_info {
    uint32_t what;
    enum graph_number graph;
    uint16_t flags;
    uint8_t kind, device;
};

/* Defines the last resorts, which need no room later. Called once, when CUDA starts. */
bool site_start(void);

enum site_stacks {
    SITE_NO_STACKS,    /* the site is complete, or the caller is not the thread that made the call */
    SITE_FIRST_STACKS, /* add the caller's stacks if the site is new; always, if the settings say so */
    SITE_ALL_STACKS,   /* tell call paths apart */
};

/* Never 0. */
enum site_number site_intern(const struct format_site *site, enum site_stacks stacks);

void site_add_stacks(struct format_site *site);
const struct site_info *site_info(enum site_number number);

/* Tells apart what a CUPTI record can: the kernel's name and geometry, or a copy from a memset. */
uint32_t site_likeness(const struct format_site *site, enum string_number kernel_name);

#endif
