/* The totals of steps. A step stays open until the times of its work have arrived, since those decide where it ends.
 * Only under the tally's lock. */
#ifndef KHOOK_COLLECTOR_TALLY_STEPS_H
#define KHOOK_COLLECTOR_TALLY_STEPS_H

#include "collector/tally/entry.h"
#include "common/format.h"

/* Serials are the odd numbers, so that 0 can mean none even when they wrap. */
#define STEP_SERIAL_STRIDE 2

bool steps_start(void);

/* Entries of several threads come in no fixed order, so a step's launch may come before its ENTRY_STEP. */
void steps_take(const struct entry *entry);
void steps_add_launch(const struct entry *entry, uint64_t work);

/* The step's launches now wait for that many more times, or fewer. */
void steps_await(uint32_t serial, int64_t times);

/* `era` (late.h) and `glimpse` are those of the launch. */
void steps_add_time(uint32_t serial, const struct format_execution *execution, uint8_t era, uint8_t glimpse);

/* For work whose launch is not known. */
enum phase steps_phase_at(uint64_t time);

/* After each emptying of all queues: closes the steps that are complete. */
void steps_settle(void);

/* At the end of the process: closes all. */
void steps_finish(void);

#endif
