/* Opens PyTorch's and Triton's operators within PyTorch's ranges: record_function(), autograd nodes, compiled regions.
 *
 * A range has no arguments, so it must never be the innermost operator: it would hide the real one around it, or a
 * kernel's raw arguments. It is therefore shown to the collector only while an operator is open inside it. Ranges may
 * end in any order and on any thread. Each thread has its own nest. */
#ifndef KHOOK_PRELOAD_PYTHON_NEST_H
#define KHOOK_PRELOAD_PYTHON_NEST_H

#include "collector/launch/scope.h"

/* As scope_open() and scope_close(). Close each operator on its own thread, even when NULL was returned. */
struct values *nest_open(enum format_source source, const void *token, uint32_t signature, scope_describe describe);
void nest_close(const void *token);

/* How many operators are open on this thread. */
uint32_t nest_operators(void);

/* A range with arguments, such as an autograd.Function, stands as the operator where no other is open: then this
 * returns where to write them. A `signature` of 0 begins a range that is not shown. */
struct values *nest_begin_range(const void *token, uint32_t signature, bool has_arguments);
void nest_end_range(const void *token);

#endif
