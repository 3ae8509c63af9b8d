/* The parts of sample_work_of(), one for each kind of work. The sample has all deciding tensors. Each gives NULL, or
 * the fault. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_SAMPLE_KINDS_H
#define KHOOK_REPORT_ANALYZE_SAMPLE_KINDS_H

#include "report/analyze/sample_work.h"

typedef const char *sample_kind(struct sample_work *work, const struct role_call *call,
                                const struct profile_sample *sample);

sample_kind sample_kind_attention, sample_kind_cache_write;
sample_kind sample_kind_routing, sample_kind_experts, sample_kind_grouped_product, sample_kind_whole_experts;

#endif
