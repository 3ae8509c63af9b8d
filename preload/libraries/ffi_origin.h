/* Where tvm-ffi's functions came from. A function does not know its name, so khook watches it being looked up in a
 * module, and that module being loaded. Any thread; finding takes no lock. These keep errno. */
#ifndef KHOOK_PRELOAD_LIBRARIES_FFI_ORIGIN_H
#define KHOOK_PRELOAD_LIBRARIES_FFI_ORIGIN_H

#include <stdbool.h>

#include "preload/libraries/ffi_abi.h"

/* Never freed. */
struct ffi_origin {
    const void *entry;   /* of a function */
    const char *library; /* the module's file, or "" */
    const char *name;    /* in the module, or "" */
    bool is_exported;    /* loading the file again gives it again */
    /* For the adapter: its number, and above that a hash of the kinds of argument that it is for. */
    _Atomic uint64_t signature;
};

/* After a call of `function` has returned a function or a module. */
void ffi_origin_note(const struct ffi_object *function, const struct ffi_value *arguments, size_t count,
                     const struct ffi_value *result);

/* NULL if it is not known. */
struct ffi_origin *ffi_origin_find(const struct ffi_object *object);

#endif
