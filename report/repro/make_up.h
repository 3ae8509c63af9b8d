/* Valid contents for index tensors that no sample gives: rising offsets, distinct pages and even routing. One thread.
 */
#ifndef KHOOK_REPORT_REPRO_MAKE_UP_H
#define KHOOK_REPORT_REPRO_MAKE_UP_H

#include "report/repro/draft.h"

/* Each gives the call all the contents that it lacks, after any change of its batch. NULL, or why it cannot. */
const char *make_up_attention(struct draft *draft);
const char *make_up_cache_write(struct draft *draft);
const char *make_up_routing(struct draft *draft);
const char *make_up_experts(struct draft *draft);
const char *make_up_groups(struct draft *draft);

#endif
