/* The requests and tokens of steps: summed for each size class, and for each graph that they launch. Only under the
 * tally's lock. */
#ifndef KHOOK_COLLECTOR_TALLY_STEP_SIZES_H
#define KHOOK_COLLECTOR_TALLY_STEP_SIZES_H

#include "common/format.h"

bool step_sizes_start(void);
void step_sizes_add(enum site_number site, const struct step_plan *plan);
void step_sizes_add_replay(enum graph_number graph, enum phase phase, uint32_t serial, uint32_t tokens);

#endif
