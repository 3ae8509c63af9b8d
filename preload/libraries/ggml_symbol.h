/* What the mangled name of one of ggml's CUDA operators says of it. Any thread. */
#ifndef KHOOK_PRELOAD_LIBRARIES_GGML_SYMBOL_H
#define KHOOK_PRELOAD_LIBRARIES_GGML_SYMBOL_H

#include <stdbool.h>
#include <stdint.h>

#define GGML_MAX_PARAMETERS 8

enum ggml_parameter {
    GGML_OTHER,
    GGML_INPUT,  /* a pointer to a constant tensor */
    GGML_RESULT, /* a pointer to a tensor: a node of the graph, which knows its own inputs */
    GGML_FUSION, /* a pointer to the tensors that are fused into a product */
};

struct ggml_symbol {
    char name[64]; /* "rms_norm", of ggml_cuda_op_rms_norm() */
    uint8_t count, parameters[GGML_MAX_PARAMETERS];
};

/* False unless it is a function of the CUDA context and a result, with only pointers and integers for parameters. */
bool ggml_symbol_read(struct ggml_symbol *symbol, const char *mangled);

#endif
