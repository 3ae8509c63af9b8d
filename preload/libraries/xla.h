/* Describes the operators of XLA, the compiler under JAX. It opens an NVTX range around each, whose payload has two
 * registered strings: the instruction, and the computation that it calls. Any thread. */
#ifndef KHOOK_PRELOAD_LIBRARIES_XLA_H
#define KHOOK_PRELOAD_LIBRARIES_XLA_H

#include <stddef.h>

#define XLA_INSTRUCTION_FIELD "HLO"
#define XLA_COMPUTATION_FIELD "Called HLO"

/* What is kept of such a string, which may run to megabytes. */
struct xla_digest;

/* NULL for a string that is neither, and without memory. Release it with free(). */
struct xla_digest *xla_digest(const char *text, size_t *size);

/* For every range that is pushed or popped in XLA's domain. Either digest may be NULL. */
void xla_push(struct xla_digest *instruction, const struct xla_digest *computation);
void xla_pop(void);

#endif
