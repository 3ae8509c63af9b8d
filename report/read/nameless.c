#include "report/read/nameless.h"

#include "common/ffi_names.h"
#include "report/base/buffer.h"
#include "report/base/names.h"

bool nameless_is(const struct profile_operator *op)
{
    return op->source == SOURCE_TVM_FFI && strcmp(op->name, FFI_NAMELESS) == 0;
}

static const char *after(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

/* CuTe DSL runs together the kernel's method, its Python module, its class and its arguments' types:
 * kernel_cutlass_kernel_flashinfernormkernelsrmsnormRMSNormKernel_object_at__tensorptrbf16... */
static char *name_of_cute(const char *name)
{
    static const char *const PACKAGES[] = {"flashinfer", "flash_attn", "sglang", "vllm", "quack"};
    const char *end = strstr(name, "_object_at") ?: strstr(name, "_tensor");
    if (!end)
        end = name + strlen(name);
    const char *class = name + strcspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"), *package = "cute";
    if (class >= end)
        return memory_format("%s::%.*s", package, (int)(end - name), name);
    for (size_t i = 0; i < COUNT_OF(PACKAGES); i++)
        if (memmem(name, (size_t)(class - name), PACKAGES[i], strlen(PACKAGES[i])))
            package = PACKAGES[i];
    return memory_format("%s::%.*s", package, (int)(end - class), class);
}

static char *name_after(const struct profile_kernel *kernel)
{
    if (!kernel)
        return memory_string(FFI_NAMELESS);
    const char *rest = after(kernel->name, "kernel_cutlass_") ?: after(kernel->name, "cutlass_");
    if (rest)
        return name_of_cute(rest);
    struct name_span own = names_split(kernel->name).own;
    return memory_format("tvm_ffi::%.*s", (int)own.length, own.text);
}

const struct profile_operator *nameless_named(struct profile *profile, const struct profile_operator *op,
                                              const struct profile_kernel *kernel)
{
    uint32_t count = op->argument_count < FFI_MAX_ARGUMENTS ? op->argument_count : FFI_MAX_ARGUMENTS;
    struct profile_value arguments[FFI_MAX_ARGUMENTS];
    uint64_t tensors = 0;
    for (uint32_t i = 0; i < count; i++) {
        arguments[i] = op->arguments[i];
        tensors |= (uint64_t)(arguments[i].kind == VALUE_TENSOR) << i;
    }
    char *name = name_after(kernel);
    struct ffi_names names;
    ffi_names_find(&names, name, count, tensors);
    for (size_t i = 0; i < names.count; i++)
        arguments[i].name = names.names[i];
    struct profile_operator named = *op;
    named.name = name;
    named.overload = "";
    named.arguments = arguments;
    named.argument_count = count;
    const struct profile_operator *added = profile_add_operator(profile, &named);
    free(name);
    return added;
}
