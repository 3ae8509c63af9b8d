/* Describes the calls that go through tvm-ffi, as those of FlashInfer, CuTe DSL and SGLang's own kernels do. One
 * function carries them all. docs/concepts/programs.md lists the arguments. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "collector/base/notice.h"
#include "common/ffi_names.h"
#include "common/roles.h"
#include "preload/libraries/ffi_origin.h"
#include "preload/libraries/ffi_values.h"
#include "preload/libraries/wrapper.h"

void TVMFFIGetVersion(struct ffi_version *version);

#define QUERIES(X) X(TVMFFIGetVersion)
enum { QUERIES(LIBRARY_QUERY_NUMBER) };

static const struct library FFI_LIBRARY = {"libtvm_ffi", 0, INT_MAX, SOURCE_TVM_FFI, {QUERIES(LIBRARY_QUERY_NAME)}};
#define FFI_STATUS int
#define FFI_VERSIONS(...) /* its symbols have none */

#define NAME_SIZE 256
#define NAMELESS_SLOTS 1024

struct call {
    const struct ffi_object *function;
    struct ffi_origin *origin; /* may be NULL */
    size_t count;
    uint64_t tensors; /* a bit for each argument that is one */
};

/* The packages that build modules, by a part of their files' paths. */
static const char *package_of(const char *library, const char **stem)
{
    static const char SGLANG[] = "sgl_kernel_jit_";
    const char *slash = strrchr(library, '/');
    *stem = slash ? slash + 1 : library;
    if (strncmp(*stem, SGLANG, strlen(SGLANG)) == 0) {
        *stem += strlen(SGLANG);
        return "sglang";
    }
    return strstr(library, "flashinfer") ? "flashinfer" : NULL;
}

/* A package builds a module for each set of types, and lists those in the file's name. Where the function's own name
 * says nothing, the module's goes before it. */
static void write_name(char name[NAME_SIZE], const struct ffi_origin *origin)
{
    const char *stem = NULL, *package = package_of(origin->library, &stem), *types = strstr(stem, "_dtype_");
    int length = (int)(types ? (size_t)(types - stem) : strcspn(stem, "."));
    if (package && roles_lists("run paged_run ragged_run plan", origin->name))
        snprintf(name, NAME_SIZE, "%s::%.*s_%s", package, length, stem, origin->name);
    else if (package || !length)
        snprintf(name, NAME_SIZE, "%s::%s", package ? package : "tvm_ffi", origin->name);
    else
        snprintf(name, NAME_SIZE, "%.*s::%s", length, stem, origin->name);
}

static uint32_t define_named(const struct call *call)
{
    char name[NAME_SIZE];
    struct ffi_names arguments;
    write_name(name, call->origin);
    ffi_names_find(&arguments, name, call->count, call->tensors);
    const char *notes[] = {"file", call->origin->library, "function", call->origin->name};
    return scope_signature(&(struct scope_signature){.source = SOURCE_TVM_FFI,
                                                     .name = name,
                                                     .arguments = arguments.names,
                                                     .argument_count = arguments.count,
                                                     .notes = notes,
                                                     .note_count = call->origin->is_exported ? 2 : 0});
}

/* The report names it after its kernel. A program may make new ones without end, so they share a few numbers. */
static uint32_t signature_of_nameless(const struct ffi_object *function)
{
    static _Atomic uint32_t signatures[NAMELESS_SLOTS];
    uint32_t slot = (uint32_t)(hash_word(0, (uintptr_t)function) % NAMELESS_SLOTS), signature = signatures[slot];
    if (signature)
        return signature;
    char number[16];
    snprintf(number, sizeof number, "%" PRIu32, slot);
    signature =
        scope_signature(&(struct scope_signature){.source = SOURCE_TVM_FFI, .name = FFI_NAMELESS, .overload = number});
    signatures[slot] = signature;
    return signature;
}

static uint32_t describe(const void *token)
{
    const struct call *call = token;
    if (!call->origin)
        return signature_of_nameless(call->function);
    uint64_t kinds = (uint32_t)hash_word(call->count, call->tensors);
    uint64_t known = atomic_load_explicit(&call->origin->signature, memory_order_relaxed);
    if (!(uint32_t)known || known >> 32 != kinds) {
        known = kinds << 32 | define_named(call);
        call->origin->signature = known;
    }
    return (uint32_t)known;
}

/* A function with neither a name nor a tensor is tvm-ffi's own business, and its kernel's raw arguments say more. */
static bool open_scope(struct call *call, const struct ffi_value *arguments, size_t count)
{
    call->origin = ffi_origin_find(call->function);
    call->count = count < FFI_MAX_ARGUMENTS ? count : FFI_MAX_ARGUMENTS;
    for (size_t i = 0; i < call->count; i++)
        call->tensors |= (uint64_t)(arguments[i].type == FFI_TENSOR_POINTER || arguments[i].type == FFI_TENSOR) << i;
    if (!call->origin && !call->tensors)
        return false;
    struct values *values = scope_open(SOURCE_TVM_FFI, call, NO_SIGNATURE, describe);
    if (!values)
        return false;
    for (size_t i = 0; i < call->count; i++)
        ffi_write(values, &arguments[i]);
    values->cut |= count > call->count;
    return true;
}

/* Its interface stays the same within a minor version. */
static bool is_readable(const struct library_target *target)
{
    static const struct library_target *_Atomic accepted, *_Atomic refused;
    if (target == accepted || target == refused)
        return target == accepted;
    struct ffi_version version = {0};
    __typeof__(TVMFFIGetVersion) *ask = (__typeof__(ask))target->queries[QUERY_TVMFFIGetVersion];
    if (ask)
        ask(&version);
    if (version.major == 0 && version.minor == 1) {
        accepted = target;
        return true;
    }
    refused = target;
    int saved_errno = errno;
    notice_tell("khook reads tvm-ffi 0.1, and this is another release: kernels that are called through it have only "
                "raw arguments");
    errno = saved_errno;
    return false;
}

LIBRARY_WRAP(FFI, TVMFFIFunctionCall,
             (struct ffi_object * function, struct ffi_value *arguments, int32_t count, struct ffi_value *result),
             (function, arguments, count, result))
{
    if (!target)
        return -1;
    if (!function || count < 0 || (count && !arguments) || !is_readable(target))
        return LIBRARY_REAL(TVMFFIFunctionCall)(function, arguments, count, result);
    struct call call = {.function = function};
    bool opened = state_naming() && state_settings()->shapes && open_scope(&call, arguments, (size_t)count);
    int status = LIBRARY_REAL(TVMFFIFunctionCall)(function, arguments, count, result);
    if (opened)
        scope_close(&call);
    if (!status && result && (result->type == FFI_FUNCTION || result->type == FFI_MODULE) && result->object)
        ffi_origin_note(function, arguments, (size_t)count, result);
    return status;
}
