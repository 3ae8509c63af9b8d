/* Copies PyTorch's values into a scope. It only reads fields: a getter could run the program's own code, throw, or
 * materialise a copy-on-write tensor. Any thread, once torch_probe() has succeeded. */
#ifndef KHOOK_PRELOAD_PYTHON_TORCH_VALUES_H
#define KHOOK_PRELOAD_PYTHON_TORCH_VALUES_H

#include "collector/launch/values.h"
#include "preload/python/torch_abi.h"
#include "preload/python/torch_schema.h"

/* `tensor` is a c10::TensorImpl. */
void torch_write_tensor(struct values *values, const char *tensor);

/* Results, and the arguments of what has no schema. */
void torch_write_values(struct values *values, struct torch_span span);

/* `span` has no more values than the schema has arguments. */
void torch_write_arguments(struct values *values, struct torch_span span, const char *schema,
                           union torch_summary summary);

#endif
