/* Runs the Python files that are embedded in the library. The caller holds the GIL. */
#ifndef KHOOK_PRELOAD_PYTHON_SHIM_H
#define KHOOK_PRELOAD_PYTHON_SHIM_H

#include "preload/python/cpython.h"

/* Runs a file in `globals`, where it finds its own code as `host_code`, host_notice(), and the functions of `host`,
 * which ends with {0} or is NULL. It is in no module, so the program cannot find it in sys.modules. False leaves an
 * exception set. */
bool shim_run(PyObject *globals, const char *text, struct python_method *host);

/* For the functions of a host. */
PyObject *shim_none(void);
long long shim_integer(PyObject *object);

#endif
