/* Decides which part of a model an operator belongs to: the innermost module that is being called, or else the one
 * whose weight it reads, or in a backward pass the one that did the forward work. The operator's thread. */
#ifndef KHOOK_PRELOAD_PYTHON_PARTS_H
#define KHOOK_PRELOAD_PYTHON_PARTS_H

#include <stdbool.h>
#include <stdint.h>

/* For work that autograd does not number. */
#define PARTS_NO_SEQUENCE (-1)

/* After PyTorch has been probed, in Python. */
void parts_start(void);

/* After nest_open(), around the writing of the operator's arguments. */
void parts_begin_operator(void);
void parts_place_operator(const void *token, int64_t sequence);

extern __thread bool parts_want_tensors;

/* For each c10::TensorImpl among those arguments, while parts_want_tensors is set. */
void parts_see_tensor(const char *tensor);

/* For PyTorch's ranges, some of which are compiled code or a node of a backward pass. */
void parts_begin_range(const void *token, const char *name, uint32_t signature, int64_t sequence);
void parts_end_range(const void *token);

#endif
