/* The table of hooks, and the two ways in which a program asks for the driver's entry points. */
#include "preload/hook.h"

#include <dlfcn.h>

#include "collector/base/debug.h"
#include "collector/base/define.h"
#include "collector/base/loader.h"
#include "collector/base/module.h"
#include "collector/life/recording.h"

/* The linker gathers an entry for each HOOK between these. */
extern struct hook *__start_khook_hooks[] __attribute__((visibility("hidden"))); // NOLINT(bugprone-reserved-identifier)
extern struct hook *__stop_khook_hooks[] __attribute__((visibility("hidden")));  // NOLINT(bugprone-reserved-identifier)

#define EACH_HOOK(entry) for (struct hook **entry = __start_khook_hooks; entry < __stop_khook_hooks; entry++)

static struct hook *find_symbol(const char *symbol)
{
    EACH_HOOK(entry)
    {
        if (strcmp((*entry)->symbol, symbol) == 0)
            return *entry;
    }
    return NULL;
}

bool hook_exists(const char *symbol)
{
    return find_symbol(symbol);
}

static bool is_own(const void *address)
{
    return module_holds(module_span_around((const void *)is_own), address);
}

/* A wrapper goes on to one function for good. A second driver in the process is left alone. */
static void *bind(struct hook *hook, void *found)
{
    void *held = NULL;
    bool bound = atomic_compare_exchange_strong(&hook->real, &held, found) || held == found;
    return bound ? hook->wrapper : found;
}

void *hook_swap(const char *symbol, void *found)
{
    struct hook *hook = find_symbol(symbol);
    /* Taking the handle also keeps the driver loaded for as long as wrappers point into it. */
    if (hook && found && driver_handle() && !is_own(found))
        return bind(hook, found);
    return found;
}

void *hook_find_next(struct hook *hook)
{
    int saved = errno;
    void *next = loader_dlsym(RTLD_NEXT, hook->symbol);
    void *handle = driver_handle();
    /* The caller and its driver may both have been opened with RTLD_LOCAL. */
    if (!next && handle)
        next = loader_dlsym(handle, hook->symbol);
    dlerror();
    errno = saved;
    hook->next = next;
    return next;
}

static _Atomic bool resolved;

void hook_resolve_all(void)
{
    int saved = errno;
    void *handle = NULL;
    if (!resolved)
        handle = driver_handle();
    if (handle) {
        EACH_HOOK(entry)
        {
            (*entry)->exported = loader_dlsym(handle, (*entry)->symbol);
            if (!(*entry)->next)
                hook_find_next(*entry);
            if (!(*entry)->exported)
                DEBUG("hook", "the driver has no %s", (*entry)->symbol);
        }
        dlerror();
        resolved = true;
        DEBUG("hook", "found the driver, and hooked the calls that it has");
    }
    errno = saved;
}

static void *exported_by_driver(const struct hook *hook)
{
    if (resolved)
        return hook->exported;
    void *handle = driver_handle();
    void *exported = handle ? loader_dlsym(handle, hook->symbol) : NULL;
    dlerror();
    return exported;
}

/* The length of the name that cuGetProcAddress() knows it by. */
static size_t base_length(const struct hook *hook)
{
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table has no empty entry
    return strcspn(hook->symbol, "_");
}

static enum string_number name_of(struct hook *hook)
{
    if (!hook->name)
        hook->name = define_body(FORMAT_STRING, hook->symbol, base_length(hook));
    return hook->name;
}

void hook_describe_wait(struct hook *hook, uint16_t flags)
{
    host_describe_wait(name_of(hook), flags);
}

void hook_timed(struct hook *hook, uint64_t start, enum host_weight weight, uint16_t flags)
{
    host_end(start, name_of(hook), weight, flags);
}

static bool has_base(const struct hook *hook, const char *name)
{
    size_t length = base_length(hook);
    return strncmp(hook->symbol, name, length) == 0 && !name[length];
}

/* The driver answers with its own exports, as does a shim before it, so the pointer itself says which ABI it is. */
static struct hook *match_export(const char *name, const void *found, bool *is_hooked)
{
    EACH_HOOK(entry)
    {
        if (!has_base(*entry, name))
            continue;
        *is_hooked = true;
        if (found == (*entry)->real || found == (*entry)->wrapper || found == (*entry)->next ||
            found == exported_by_driver(*entry))
            return *entry;
    }
    return NULL;
}

/* For a shim in the driver's place, which may answer with pointers that it does not export. */
static struct hook *match_version(const char *name, int version, cuuint64_t flags)
{
    bool per_thread = flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    struct hook *best = NULL;
    EACH_HOOK(entry)
    {
        struct hook *hook = *entry;
        if (has_base(hook, name) && hook->since <= version && (per_thread || !hook->per_thread) &&
            (!best || hook->since > best->since || (hook->since == best->since && hook->per_thread)))
            best = hook;
    }
    return best;
}

static bool is_exported(const void *address)
{
    Dl_info info;
    return dladdr(address, &info) && info.dli_saddr == address;
}

/* `known` is the answer for the version of khook's headers: only if that is the same is the ABI one that they declare.
 */
static void *swap_answer(const char *name, void *found, int version, cuuint64_t flags, const void *known)
{
    /* A shim that takes the address of its own export gets khook's, which is hooked as it is. */
    if (is_own(found))
        return found;
    int saved = errno;
    bool is_hooked = false;
    struct hook *hook = match_export(name, found, &is_hooked);
    if (!hook && is_hooked && known == found && !is_exported(found))
        hook = match_version(name, version, flags);
    void *answer = found;
    if (hook && found != hook->wrapper)
        answer = bind(hook, found);
    /* Versions before 4.0 have 32-bit sizes, and nothing can use them on a 64-bit machine. */
    if (is_hooked && version >= 4000 && !(hook && answer == hook->wrapper)) {
        DEBUG("hook", "%s for CUDA %d is not hooked: the driver gave a form that khook does not know", name, version);
        recording_unwrapped++;
    }
    errno = saved;
    return answer;
}

HOOK(cuGetProcAddress, 11030, (const char *name, void **answer, int version, cuuint64_t flags),
     (name, answer, version, flags))
{
    CUresult result = real(name, answer, version, flags);
    if (result == CUDA_SUCCESS && name && answer && *answer) {
        void *known = *answer;
        if (version > CUDA_VERSION && real(name, &known, CUDA_VERSION, flags) != CUDA_SUCCESS)
            known = NULL;
        *answer = swap_answer(name, *answer, version, flags, known);
    }
    return result;
}

HOOK(cuGetProcAddress_v2, 12000,
     (const char *name, void **answer, int version, cuuint64_t flags, CUdriverProcAddressQueryResult *status),
     (name, answer, version, flags, status))
{
    CUresult result = real(name, answer, version, flags, status);
    if (result == CUDA_SUCCESS && name && answer && *answer) {
        void *known = *answer;
        if (version > CUDA_VERSION && real(name, &known, CUDA_VERSION, flags, NULL) != CUDA_SUCCESS)
            known = NULL;
        *answer = swap_answer(name, *answer, version, flags, known);
    }
    return result;
}
