#include "collector/base/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char own_path[PATH_MAX];

/* Sanitizers call dlsym() before their own run time works, so this calls nothing that they take over. */
__attribute__((no_sanitize("address", "thread"))) loader_lookup loader_next_dlsym(void)
{
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"};
    static volatile loader_lookup next;
    loader_lookup found = next;
    if (found)
        return found;
    for (size_t i = 0; !found && i < sizeof versions / sizeof *versions; i++)
        found = (loader_lookup)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    /* dlvsym() passes over a later preload that defines dlsym without a version. */
    loader_lookup later = NULL;
    if (found)
        later = (loader_lookup)found(RTLD_NEXT, "dlsym");
    next = later ? later : found;
    return next;
}

__attribute__((no_sanitize("address", "thread"), noinline)) void *loader_dlsym(void *handle, const char *name)
{
    void *volatile found = loader_next_dlsym()(handle, name); /* no tail call: RTLD_NEXT is to count from here */
    return found;
}

void loader_note_path(void)
{
    Dl_info self;
    /* A relative path must be resolved before the program changes directory; any other can wait. */
    if (dladdr(own_path, &self) && self.dli_fname[0] != '/' && !realpath(self.dli_fname, own_path))
        own_path[0] = '\0';
}

const char *loader_own_path(void)
{
    Dl_info self;
    if (!dladdr(own_path, &self))
        return NULL;
    if (self.dli_fname[0] == '/')
        return self.dli_fname;
    if (!own_path[0])
        loader_note_path();
    return own_path[0] ? own_path : NULL;
}

bool loader_beside(const char *relative, char *path, size_t size)
{
    char library[PATH_MAX];
    Dl_info self;
    if (own_path[0])
        memcpy(library, own_path, sizeof library);
    else if (!dladdr(own_path, &self) || !realpath(self.dli_fname, library))
        return false;
    int length = snprintf(path, size, "%.*s/%s", (int)(strrchr(library, '/') - library), library, relative);
    return length > 0 && (size_t)length < size;
}
