/* ggml's tensors, as they have been laid out since November 2024. Any thread. */
#ifndef KHOOK_PRELOAD_LIBRARIES_GGML_TENSOR_H
#define KHOOK_PRELOAD_LIBRARIES_GGML_TENSOR_H

#include "preload/libraries/wrapper.h"

#define GGML_RANK 4
#define GGML_MAX_SOURCES 10
#define GGML_MAX_TYPES 256

struct ggml_tensor {
    uint32_t type;
    void *buffer;
    int64_t sizes[GGML_RANK];  /* the innermost first */
    size_t strides[GGML_RANK]; /* in bytes; the first is from one block of elements to the next */
    uint32_t operation;        /* 0 in a weight or an input */
    int32_t settings[16], flags;
    const struct ggml_tensor *sources[GGML_MAX_SOURCES], *viewed;
    size_t view_offset;
    void *data;
    char name[64];
    void *extra;
    char padding[8];
};

/* The library's functions that khook calls, for its struct library. */
#define GGML_QUERIES(X) \
    X(ggml_tensor_overhead) X(ggml_get_name) X(ggml_nelements) X(ggml_type_name) X(ggml_type_size) X(ggml_blck_size)

/* One copy of the library. */
struct ggml_library {
    const struct library_target *target;
    _Atomic uint64_t types[GGML_MAX_TYPES]; /* what it has said of each */
};

/* Whether the library's own functions find a tensor's fields where khook has them. */
bool ggml_layout_agrees(const struct library_target *target);

/* Whether it could be a tensor. */
bool ggml_tensor_is_sound(const struct ggml_tensor *tensor);

/* With the outermost size first, as PyTorch has it. */
void ggml_tensor_write(struct values *values, struct ggml_library *library, const struct ggml_tensor *tensor);

/* The module that it is the weight of, or 0. */
uint16_t ggml_tensor_module(const struct ggml_tensor *tensor);

#endif
