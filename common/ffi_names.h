/* A call through tvm-ffi gives its arguments no names. These are the names of well-known functions' arguments. Any
 * thread. */
#ifndef KHOOK_COMMON_FFI_NAMES_H
#define KHOOK_COMMON_FFI_NAMES_H

#include <stddef.h>
#include <stdint.h>

#define FFI_MAX_ARGUMENTS 64

/* The name of a function that was made without one. Its overload tells it from others, and differs from run to run. */
#define FFI_NAMELESS "tvm_ffi::function"

struct ffi_names {
    size_t count; /* later arguments have none */
    const char *names[FFI_MAX_ARGUMENTS];
    char text[1024];
};

/* `tensors` has a bit for each argument that is one. The count is 0 for an unknown function, and for one whose tensors
 * lie in other places than in the release that the names are from. */
void ffi_names_find(struct ffi_names *found, const char *function, size_t argument_count, uint64_t tensors);

#endif
