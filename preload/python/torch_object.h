/* From a tensor in Python to the C++ object behind it. The caller holds the GIL. None of this runs Python code. */
#ifndef KHOOK_PRELOAD_PYTHON_TORCH_OBJECT_H
#define KHOOK_PRELOAD_PYTHON_TORCH_OBJECT_H

#include "preload/python/cpython.h"

void torch_object_set_tensor_type(PyObject *type);
bool torch_object_is_tensor(PyObject *type);

/* Its c10::TensorImpl, or NULL. PyTorch must have been probed. */
const char *torch_object_tensor(PyObject *object);

#endif
