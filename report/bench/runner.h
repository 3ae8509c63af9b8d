/* Runs the reproducers of `khook bench` under khook, many in one process. One thread.
 *
 * A program gets the path of a journal, and adds lines to it. N is a case's number in that program, and SIDE is 0 for
 * the original and 1 for the candidate:
 *
 *     begin N SIDE
 *     times N SIDE CALLS FIRST_NS HOST_NS
 *     ok|unsupported|wrong|failed N SIDE [MESSAGE]
 *     fatal 0 0 MESSAGE                               no case can run
 *
 * It launches CALLS calls inside the NVTX range "khook warm N SIDE", and as many inside "khook flushed N SIDE". When it
 * dies, the case that it had begun has failed, and another process takes the rest. */
#ifndef KHOOK_REPORT_BENCH_RUNNER_H
#define KHOOK_REPORT_BENCH_RUNNER_H

#include "report/bench/results.h"

/* Fills in the results, with progress on stderr. False if it was interrupted or could not start, with whatever was
 * measured until then. */
bool runner_run(struct bench *bench, struct error *error);

#endif
