/* The C half of the Triton adapter: it loads triton_shim.py, and opens a scope around each launch that the shim
 * reports. Only a thread that holds the GIL. */
#ifndef KHOOK_PRELOAD_PYTHON_TRITON_H
#define KHOOK_PRELOAD_PYTHON_TRITON_H

#include "preload/python/cpython.h"

/* Calls the shim's `function` with `value`. Returns false when it leaves an exception that the program must see. */
bool triton_call_shim(const char *function, PyObject *value);

#endif
