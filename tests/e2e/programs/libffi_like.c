/* As much of libtvm_ffi.so as its adapter meets. FFI_MINOR gives it another version. */
#include <stdlib.h>

#include "tests/e2e/programs/likenesses.h"

void TVMFFIGetVersion(uint32_t *version);

void TVMFFIGetVersion(uint32_t *version)
{
    const char *minor = getenv("FFI_MINOR");
    version[0] = 0;
    version[1] = minor ? (uint32_t)strtoul(minor, NULL, 10) : 1;
    version[2] = 11;
}

int TVMFFIFunctionCall(struct object *function, struct any *arguments, int32_t count, struct any *result)
{
    (void)arguments, (void)count;
    if (!function)
        return -1;
    for (int i = 0; i < 2 && function->kernels[i]; i++)
        function->launch(function->kernels[i]);
    *result = function->result;
    return 0;
}
