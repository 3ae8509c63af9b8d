/* Each module that uses NVTX asks getenv() for the path of a tool. khook answers that one question itself instead of
 * setting the variable: the environment stays as it was, a child that drops LD_PRELOAD does not load khook after all, a
 * tool that is named there keeps NVTX, and a library whose constructor runs before khook's is seen too. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collector/base/loader.h"
#include "collector/base/notice.h"

static const char VARIABLE[] = "NVTX_INJECTION64_PATH";

/* Allocators and sanitizers call getenv() while they start, so until NVTX asks, nothing below calls into libc. */

static char *(*_Atomic next_getenv)(const char *name);

__attribute__((constructor)) static void find_next_getenv(void)
{
    next_getenv = (char *(*)(const char *))loader_dlsym(RTLD_NEXT, "getenv");
}

/* What follows `prefix` in `text`, or NULL. */
static const char *after_prefix(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++) {
        if (*text != *prefix)
            return NULL;
    }
    return text;
}

static char *search_environment(const char *name)
{
    for (char **entry = environ; *name && entry && *entry; entry++) {
        const char *rest = after_prefix(*entry, name);
        if (rest && *rest == '=')
            return (char *)rest + 1;
    }
    return NULL;
}

static char *choose_tool(char *named)
{
    Dl_info self;
    if (!dladdr((void *)choose_tool, &self))
        return named;
    if (!named || !*named)
        return (char *)self.dli_fname;
    if (strcmp(basename(named), basename(self.dli_fname)) != 0)
        notice_tell("NVTX ranges are not recorded: %s gives them to %s", VARIABLE, named);
    return named;
}

__attribute__((visibility("default"))) char *getenv(const char *name)
{
    char *(*next)(const char *) = next_getenv;
    char *value = next ? next(name) : search_environment(name);
    const char *rest = after_prefix(name, VARIABLE);
    if (rest && !*rest)
        return choose_tool(value);
    return value;
}
