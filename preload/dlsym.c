/* Decides what the program's dlsym() answers. Any thread, before any constructor too. */
#include <dlfcn.h>

#include "collector/base/loader.h"
#include "common/sources.h"
#include "preload/hook.h"
#include "preload/libraries/libraries.h"

/* Returned in two registers, to dlsym_entry.S. */
struct decision {
    void *answer;
    loader_lookup go_on;
};

struct decision lookup_decide(void *handle, const char *name, const void *caller);

/* As the loader would for the caller: in the global scope, and then among its own dependencies. */
static void *find_for(const char *name, const void *caller)
{
    Dl_info module;
    void *found = loader_dlsym(RTLD_DEFAULT, name);
    if (found || !dladdr(caller, &module))
        return found;
    void *own = dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (own) {
        found = loader_dlsym(own, name);
        dlclose(own);
    }
    return found;
}

/* NULL when the caller is to get what it would without khook. */
static void *find_wrapper(void *handle, const char *name, const void *caller)
{
    bool is_driver = hook_exists(name);
    if (!is_driver && !libraries_wraps(name))
        return NULL;
    int saved = errno;
    void *found, *wrapper;
    if (handle == RTLD_DEFAULT)
        found = find_for(name, caller);
    else
        found = loader_dlsym(handle, name);
    if (is_driver)
        wrapper = hook_swap(name, found);
    else
        wrapper = libraries_swap(name, found);
    dlerror();
    errno = saved;
    return wrapper == found ? NULL : wrapper;
}

/* Sanitizers look up libc's functions before their own versions work, so other names must pass without calling any. */
#define BARE __attribute__((no_sanitize("address", "thread")))

BARE static bool begins_with(const char *name, const char *prefix)
{
    while (*prefix && *prefix == *name)
        prefix++, name++;
    return !*prefix;
}

BARE static bool may_be_wrapped(const char *name)
{
#define X(constant, source_name, prefix, is_framework) prefix,
    static const char *const prefixes[] = {SOURCES(X)};
#undef X
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (prefixes[i] && begins_with(name, prefixes[i]))
            return true;
    /* The driver's own. */
    return begins_with(name, "cu") && name[2] >= 'A' && name[2] <= 'Z';
}

BARE struct decision lookup_decide(void *handle, const char *name, const void *caller)
{
    loader_lookup next = loader_next_dlsym();
    /* Whoever asks for the next definition is a hook itself, and would call khook's a second time. */
    void *wrapper = NULL;
    if (name && handle != RTLD_NEXT && may_be_wrapped(name))
        wrapper = find_wrapper(handle, name, caller);
    return (struct decision){wrapper, wrapper ? NULL : next};
}
