/* Finds the model's own names in the name that JAX gives an operation. Any thread. */
#ifndef KHOOK_PRELOAD_LIBRARIES_JAX_SCOPE_H
#define KHOOK_PRELOAD_LIBRARIES_JAX_SCOPE_H

#include "preload/libraries/model_part.h"

/* "jit(step)/transpose(jvp(layers_3))/while/body/mlp/dot_general" gives "step" and "layers_*.mlp". */
struct jax_scope {
    char function[64], path[MODEL_PATH_SIZE];
};

void jax_scope_read(struct jax_scope *scope, const char *name, size_t length);

#endif
