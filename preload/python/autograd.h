/* PyTorch runs a backward pass on threads of its own, while the thread that asked for it waits. This gives those
 * threads the ranges and the Python frames of the call that waits. */
#ifndef KHOOK_PRELOAD_PYTHON_AUTOGRAD_H
#define KHOOK_PRELOAD_PYTHON_AUTOGRAD_H

#include "preload/python/cpython.h"

/* `engine_type` is torch._C._ImperativeEngine. Once, with the GIL. It always returns true. */
bool autograd_watch(const char *unused, PyObject *engine_type);

/* For each at::RecordFunction that is no operator, on its own thread. */
void autograd_note_record(const void *record);

#endif
