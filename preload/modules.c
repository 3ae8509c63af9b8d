/* The loading and unloading of code. */
#include "collector/cuda/kernel.h"
#include "preload/capsule/code.h"
#include "preload/hook.h"

#define OPTIONS \
    CUjit_option *jit, void **jit_values, unsigned jit_count, CUlibraryOption *options, void **values, unsigned count
#define OPTION_ARGUMENTS jit, jit_values, jit_count, options, values, count

// clang-format off
HOOK_CALL(cuModuleLoad, 2000, HOST_SLOW, 0, (CUmodule *module, const char *path), (module, path),
          code_note_file(*module, false, path))
HOOK_CALL(cuModuleLoadData, 2000, HOST_SLOW, 0, (CUmodule *module, const void *image), (module, image),
          code_note_image(*module, false, image))
HOOK_CALL(cuModuleLoadDataEx, 2010, HOST_SLOW, 0,
          (CUmodule *module, const void *image, unsigned count, CUjit_option *options, void **values),
          (module, image, count, options, values), code_note_image(*module, false, image))
HOOK_CALL(cuModuleLoadFatBinary, 2000, HOST_SLOW, 0, (CUmodule *module, const void *image), (module, image),
          code_note_image(*module, false, image))
HOOK_CALL(cuLibraryLoadData, 12000, HOST_SLOW, 0, (CUlibrary *library, const void *image, OPTIONS),
          (library, image, OPTION_ARGUMENTS), code_note_image(*library, true, image))
HOOK_CALL(cuLibraryLoadFromFile, 12000, HOST_SLOW, 0, (CUlibrary *library, const char *path, OPTIONS),
          (library, path, OPTION_ARGUMENTS), code_note_file(*library, true, path))

HOOK_CALL(cuModuleGetFunction, 2000, HOST_LIGHT, 0, (CUfunction *function, CUmodule module, const char *name),
          (function, module, name), kernel_note_name(*function, name), code_note_owner(*function, module))
HOOK_CALL(cuLibraryGetKernel, 12000, HOST_LIGHT, 0, (CUkernel *kernel, CUlibrary library, const char *name),
          (kernel, library, name), kernel_note_name(*kernel, name), code_note_owner(*kernel, library))
HOOK_CALL(cuKernelGetFunction, 12000, HOST_LIGHT, 0, (CUfunction *function, CUkernel kernel), (function, kernel),
          kernel_note_alias(*function, kernel), code_note_owner(*function, kernel))

HOOK_NOTE(cuLibraryGetModule, 12000, (CUmodule *module, CUlibrary library), (module, library),
          code_note_owner(*module, library))
HOOK_NOTE(cuModuleGetGlobal_v2, 3020, (CUdeviceptr *address, size_t *size, CUmodule module, const char *name),
          (address, size, module, name), code_note_variable(module, name))
HOOK_NOTE(cuLibraryGetGlobal, 12000, (CUdeviceptr *address, size_t *size, CUlibrary library, const char *name),
          (address, size, library, name), code_note_variable(library, name))
HOOK_NOTE(cuLibraryGetManaged, 12000, (CUdeviceptr *address, size_t *size, CUlibrary library, const char *name),
          (address, size, library, name), code_note_variable(library, name))
// clang-format on

/* Before as well as after: another thread may be given one of the handles again before this call returns. */
HOOK(cuModuleUnload, 2000, (CUmodule module), (module))
{
    kernel_forget_handles();
    HOOK_BEFORE(code_note_unload(module));
    HOOK_TIMED(HOST_SLOW, 0, (module), kernel_forget_handles())
}

HOOK(cuLibraryUnload, 12000, (CUlibrary library), (library))
{
    kernel_forget_handles();
    HOOK_BEFORE(code_note_unload(library));
    HOOK_TIMED(HOST_SLOW, 0, (library), kernel_forget_handles())
}
