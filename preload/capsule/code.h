/* Keeps the images that the program loads, since the driver gives none back. Any thread, once CUDA has started. The
 * code_note calls do nothing unless capsules are wanted. A handle is that of a module, library, function or kernel. */
#ifndef KHOOK_PRELOAD_CAPSULE_CODE_H
#define KHOOK_PRELOAD_CAPSULE_CODE_H

#include "collector/cuda/driver.h"
#include "preload/capsule/image.h"

struct code {
    void *handle;
    bool is_library;
    struct image image;
    void *copy;       /* behind image.bytes, unless those lie in the program */
    char **variables; /* names that may be its globals, each once */
    size_t variable_count;
};

void code_note_image(void *handle, bool is_library, const void *image);
void code_note_file(void *handle, bool is_library, const char *path);
void code_note_unload(const void *handle);

/* `handle` was looked up in `owner`. */
void code_note_owner(const void *handle, void *owner);
void code_note_variable(const void *handle, const char *name);

/* The code that holds a function, or NULL. It stays whole until code_release(). One thread at a time. */
const struct code *code_acquire(CUfunction function);
void code_release(void);

#endif
