/* What the dlsym() hook asks of the library adapters. Any thread. */
#ifndef KHOOK_PRELOAD_LIBRARIES_LIBRARIES_H
#define KHOOK_PRELOAD_LIBRARIES_LIBRARIES_H

#include <stdbool.h>

/* Whether `name` is a function that an adapter wraps. */
bool libraries_wraps(const char *name);

/* The wrapper for `real`, which a look-up of `name` found, or `real` itself. It may change dlerror(). */
void *libraries_swap(const char *name, void *real);

#endif
