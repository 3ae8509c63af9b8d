/* Turns the copies of a sample into its record. Only khook's own thread. */
#ifndef KHOOK_COLLECTOR_TALLY_SAMPLE_PACK_H
#define KHOOK_COLLECTOR_TALLY_SAMPLE_PACK_H

#include "collector/tally/sample_plan.h"

/* `copies` has the plan's tensors one after another. The record's head has only its size. NULL without memory.
 *
 * What the operator does not read of a table is left out. That memory was often never written, and may hold whatever
 * the program last had there, such as a prompt. */
struct format_record *sample_pack(const struct format_sample *sample, const uint64_t *words,
                                  const struct sample_plan *plan, const char *copies);

#endif
