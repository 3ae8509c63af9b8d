/* Decides what the program's dlsym() answers. Any thread, before any constructor too. */
#include <dlfcn.h>

#include "collector/base/loader.h"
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
__attribute__((no_sanitize("address", "thread"))) struct decision lookup_decide(void *handle, const char *name,
                                                                                const void *caller)
{
    loader_lookup next = loader_next_dlsym();
    bool may_be_ours = name && ((name[0] == 'c' && name[1] == 'u' && name[2] != 's') ||
                                (name[0] == 'n' && name[1] == 'c' && name[2] == 'c'));
    /* Whoever asks for the next definition is a hook itself, and would call khook's a second time. */
    void *wrapper = NULL;
    if (may_be_ours && handle != RTLD_NEXT)
        wrapper = find_wrapper(handle, name, caller);
    return (struct decision){wrapper, wrapper ? NULL : next};
}
