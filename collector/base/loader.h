/* The loader, as khook's own code needs it: the real dlsym(), and the files beside the library. Any thread, before any
 * constructor too. */
#ifndef KHOOK_COLLECTOR_BASE_LOADER_H
#define KHOOK_COLLECTOR_BASE_LOADER_H

#include <stdbool.h>
#include <stddef.h>

typedef void *(*loader_lookup)(void *handle, const char *name);

/* The dlsym() that the program would call without khook. */
loader_lookup loader_next_dlsym(void);

/* dlsym() as it is without khook. Use it for every look-up: khook's own dlsym() answers with wrappers. */
void *loader_dlsym(void *handle, const char *name);

/* Called by the constructor. */
void loader_note_path(void);

/* The library's absolute path, or NULL. */
const char *loader_own_path(void);

/* The path of a file that is installed with the library, `relative` to the library's own folder. */
bool loader_beside(const char *relative, char *path, size_t size);

#endif
