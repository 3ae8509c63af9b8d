/* Finds the real function behind each wrapper, and the wrapper for each real function. */
#include "preload/libraries/libraries.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector/base/debug.h"
#include "collector/base/loader.h"
#include "preload/libraries/wrapper.h"

/* The linker gathers an entry for each LIBRARY_WRAP between these. */
extern struct library_function *__start_khook_wrapped[] __attribute__((weak, visibility("hidden")));
extern struct library_function *__stop_khook_wrapped[] __attribute__((weak, visibility("hidden")));

__thread const struct library_call *library_outermost;

static const struct module_span EVERY_CALLER = {0, UINTPTR_MAX};

/* It calls nothing in libc: a sanitizer's start-up reaches it through dlsym(), before its own strcmp() works. */
static struct library_function *find_function(const char *name)
{
    for (struct library_function **entry = __start_khook_wrapped; entry < __stop_khook_wrapped; entry++) {
        size_t same = 0;
        while (name[same] && name[same] == (*entry)->name[same])
            same++;
        if (name[same] == (*entry)->name[same])
            return *entry;
    }
    return NULL;
}

bool libraries_wraps(const char *name)
{
    return find_function(name) != NULL;
}

static const char *path_around(const void *address)
{
    Dl_info info;
    if (!address || !dladdr(address, &info))
        return NULL;
    return info.dli_fname;
}

/* What follows the library's stem in the name of the file that holds `address`; NULL if it is some other file. */
static const char *after_stem(const struct library *library, const void *address)
{
    const char *path = path_around(address);
    if (!path)
        return NULL;
    const char *slash = strrchr(path, '/');
    const char *file = slash ? slash + 1 : path;
    size_t length = strlen(library->stem);
    return strncmp(file, library->stem, length) == 0 ? file + length : NULL;
}

static void *look_up(void *handle, const char *name, const char *version)
{
    void *found = version ? dlvsym(handle, name, version) : loader_dlsym(handle, name);
    return module_holds(module_span_around((const void *)look_up), found) ? NULL : found;
}

/* Searches a module that is already loaded, and those that it depends on. */
static void *look_up_from(const char *path, const char *name, const char *version)
{
    if (!path || !*path)
        return NULL;
    void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle)
        return NULL;
    void *found = look_up(handle, name, version);
    dlclose(handle);
    return found;
}

struct nth_module {
    size_t skip;
    char path[PATH_MAX];
};

static int copy_nth_path(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct nth_module *wanted = context;
    if (wanted->skip--)
        return 0;
    snprintf(wanted->path, sizeof wanted->path, "%s", module->dlpi_name);
    return 1;
}

/* For a caller that a tail call has hidden. dlopen() under dl_iterate_phdr() can deadlock, hence one path at a time. */
static void *look_up_anywhere(const char *name, const char *version)
{
    void *found = NULL;
    struct nth_module module;
    for (size_t i = 0; !found; i++) {
        module.skip = i;
        if (!dl_iterate_phdr(copy_nth_path, &module))
            break;
        found = look_up_from(module.path, name, version);
    }
    return found;
}

static struct library_target *new_target(const struct library *library, void *real, const char *version)
{
    struct library_target *target = calloc(1, sizeof *target);
    if (!target)
        return NULL;
    target->real = real;
    target->callers = EVERY_CALLER;
    /* The handle is never closed, so that the target stays valid if the program closes its own. */
    const char *path = path_around(real);
    void *handle = NULL;
    if (path)
        handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    for (size_t i = 0; i < LIBRARY_MAX_QUERIES && library->queries[i]; i++) {
        if (handle)
            target->queries[i] = look_up(handle, library->queries[i], NULL);
        if (!target->queries[i] && !after_stem(library, real)) /* `real` is another tool's wrapper */
            target->queries[i] = look_up(RTLD_NEXT, library->queries[i], version);
    }
    return target;
}

/* In the loader's order: the global scope, and then the caller's own dependencies. */
static struct library_target *find_target(const struct library_function *function, const char *version,
                                          const void *caller)
{
    void *next = look_up(RTLD_NEXT, function->name, NULL);
    bool another_tool = next && !after_stem(function->library, next);
    void *real = version && !another_tool ? look_up(RTLD_NEXT, function->name, version) : next;
    if (real)
        return new_target(function->library, real, version);

    real = look_up_from(path_around(caller), function->name, version);
    if (!real)
        real = look_up_anywhere(function->name, version);
    if (!real && version) /* the loader also accepts a library that has no versions */
        real = look_up_anywhere(function->name, NULL);
    struct library_target *target = NULL;
    if (real)
        target = new_target(function->library, real, version);
    if (target) {
        target->callers = module_span_around(caller);
        if (!target->callers.end)
            target->callers = (struct module_span){(uintptr_t)caller, (uintptr_t)caller + 1};
    }
    return target;
}

const struct library_target *library_resolve(const struct library_function *function, const char *version,
                                             library_targets *known, const void *caller)
{
    for (const struct library_target *target = *known; target; target = target->next) {
        if (module_holds(target->callers, caller))
            return target;
    }
    int saved_errno = errno;
    struct library_target *target = find_target(function, version, caller);
    if (target)
        DEBUG("library", "%s goes on to %s", function->name, path_around(target->real));
    else
        DEBUG("library", "%s was called, but no loaded library has it", function->name);
    dlerror();
    errno = saved_errno;
    if (target) {
        target->next = *known;
        while (!atomic_compare_exchange_weak(known, &target->next, target))
            continue;
    }
    return target;
}

static bool should_wrap(const struct library *library, const void *real)
{
    const char *rest = after_stem(library, real);
    if (rest && *rest == '_') /* libcudnn looks up its own parts, such as libcudnn_graph */
        return false;
    const char *major = rest ? strstr(rest, ".so.") : NULL;
    if (!major)
        return true;
    long number = strtol(major + strlen(".so."), NULL, 10);
    return number >= library->oldest_major && number <= library->newest_major;
}

void *libraries_swap(const char *name, void *real)
{
    struct library_function *function = find_function(name);
    if (!function || !real || module_holds(module_span_around((const void *)libraries_swap), real) ||
        !should_wrap(function->library, real))
        return real;

    for (size_t copy = 0; copy < LIBRARY_FOUND_COPIES; copy++) {
        const struct library_target *held = function->found[copy];
        if (!held) {
            struct library_target *target = new_target(function->library, real, NULL);
            if (!target)
                break;
            if (atomic_compare_exchange_strong(&function->found[copy], &held, target))
                held = target;
            else
                free(target);
        }
        if (held->real == real)
            return function->found_wrappers[copy];
    }
    return real;
}

struct values *library_open_as(struct library_call *call, uint32_t signature)
{
    library_outermost = call;
    if (!signature)
        return NULL;
    return scope_open(call->function->library->source, call, signature, NULL);
}

struct values *library_open(struct library_call *call, const char *const *arguments, size_t count)
{
    struct library_function *function = call->function;
    if (!function->signature) {
        /* Programs write cublasSgemm_64, and the header makes it cublasSgemm_v2_64. */
        char name[64];
        const char *abi = strstr(function->name, "_v2");
        snprintf(name, sizeof name, "%.*s%s", abi ? (int)(abi - function->name) : (int)sizeof name - 1, function->name,
                 abi ? abi + strlen("_v2") : "");
        function->signature = scope_signature(&(struct scope_signature){
            .source = function->library->source, .name = name, .arguments = arguments, .argument_count = count});
    }
    return library_open_as(call, function->signature);
}
