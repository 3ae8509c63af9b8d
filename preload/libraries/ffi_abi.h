/* What khook reads of the C interface of tvm-ffi 0.1, and of DLPack, whose tensors it passes. */
#ifndef KHOOK_PRELOAD_LIBRARIES_FFI_ABI_H
#define KHOOK_PRELOAD_LIBRARIES_FFI_ABI_H

#include <stddef.h>
#include <stdint.h>

struct ffi_version {
    uint32_t major, minor, patch;
};

enum ffi_type {
    FFI_NONE = 0,
    FFI_INT = 1,
    FFI_BOOL = 2,
    FFI_FLOAT = 3,
    FFI_POINTER = 4,
    FFI_DTYPE = 5,
    FFI_TENSOR_POINTER = 7,
    FFI_C_STRING = 8,
    FFI_SHORT_STRING = 11,
    /* These point at a struct ffi_object. */
    FFI_STRING = 65,
    FFI_FUNCTION = 68,
    FFI_SHAPE = 69,
    FFI_TENSOR = 70,
    FFI_ARRAY = 71,
    FFI_MODULE = 73,
};

struct ffi_dtype {
    uint8_t code, bits;
    uint16_t lanes;
};

enum ffi_device { FFI_CPU = 1, FFI_CUDA = 2, FFI_PINNED = 3, FFI_MANAGED = 13 };

struct ffi_tensor {
    void *data;
    int32_t device, device_index, rank;
    struct ffi_dtype dtype;
    const int64_t *sizes, *strides; /* without strides it is contiguous */
    uint64_t byte_offset;
};

struct ffi_object {
    uint64_t references;
    int32_t type, padding;
    void *deleter;
    union {
        struct ffi_tensor tensor;
        struct {
            const void *items; /* a string's bytes, a shape's integers, or an array's values */
            size_t count;
        };
        void *entry; /* a function's code */
    };
};

struct ffi_value {
    int32_t type;
    uint32_t short_length;
    union {
        int64_t integer;
        double real;
        struct ffi_dtype dtype;
        const char *text;
        char short_text[8];
        const struct ffi_tensor *tensor;
        const struct ffi_object *object;
    };
};

#endif
