/* Describes a kernel that has no operator above it by its raw arguments. The launching thread. */
#ifndef KHOOK_COLLECTOR_LAUNCH_ARGUMENTS_H
#define KHOOK_COLLECTOR_LAUNCH_ARGUMENTS_H

#include "collector/cuda/kernel.h"
#include "common/format.h"

/* Fills in the site's operator from a launch's `kernelParams` or `extra`. Its geometry must be set. */
void arguments_fill(struct format_site *site, bool in_graph, const struct kernel *kernel, void **parameters,
                    void **extra);

/* Called when memory is freed, after which an address may lie in another allocation. */
void arguments_forget_addresses(void);

/* The buffer of arguments in a launch's `extra`, or NULL. */
const char *arguments_find_buffer(void **extra, size_t *size);

#endif
