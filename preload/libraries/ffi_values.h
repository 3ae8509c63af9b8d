/* Reads the values of tvm-ffi. Any thread. */
#ifndef KHOOK_PRELOAD_LIBRARIES_FFI_VALUES_H
#define KHOOK_PRELOAD_LIBRARIES_FFI_VALUES_H

#include "collector/launch/values.h"
#include "preload/libraries/ffi_abi.h"

/* Each gives NULL for a value of another kind. The text need not end in a zero. */
const struct ffi_tensor *ffi_tensor_of(const struct ffi_value *value);
const char *ffi_text_of(const struct ffi_value *value, size_t *length);

void ffi_write(struct values *values, const struct ffi_value *value);

#endif
