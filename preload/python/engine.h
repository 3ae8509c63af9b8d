/* Takes the steps from vLLM and SGLang, through engine_shim.py. The caller holds the GIL. */
#ifndef KHOOK_PRELOAD_PYTHON_ENGINE_H
#define KHOOK_PRELOAD_PYTHON_ENGINE_H

#include "preload/python/cpython.h"

/* `name` is "vllm" or "sglang", and `engine_class` the class whose methods run its steps. Returns false when it leaves
 * an exception for the program. */
bool engine_watch(const char *name, PyObject *engine_class);

#endif
