/* Writes one definition, its workloads and their index data. One thread. */
#ifndef KHOOK_REPORT_BENCH_FLASHINFER_FILES_H
#define KHOOK_REPORT_BENCH_FLASHINFER_FILES_H

#include "report/bench/flashinfer_call.h"

/* Its calls have the same reference, and operands that differ only in their sizes and contents. */
struct bench_definition {
    const char *name, *description;
    struct bench_call *calls;
    size_t count;
};

/* Gives the same name to the axes that are equal in every call, where they had none of their own. NULL, or why a
 * result's size cannot be told from the inputs. */
const char *flashinfer_settle_axes(struct bench_definition *definition);

/* Calls that are alike in everything become one workload. */
bool flashinfer_write(const struct bench_definition *definition, const char *folder, size_t *workloads,
                      struct error *error);

#endif
