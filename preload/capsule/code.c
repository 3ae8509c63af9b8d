#include "preload/capsule/code.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/map.h"
#include "preload/capsule/calls.h"
#include "preload/capsule/choice.h"

/* A function lies in a kernel or a module, and either of those in a library. */
#define MAX_OWNERS 3

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* The driver uses handles again, so a handle that enters one of these maps leaves the other. */
static struct map codes, owners;

/* The code that a capsule is being made of, and the view of it that the capsule reads without the lock. */
static struct {
    struct code *code;
    bool unloaded;
    struct code view;
} lent;

static void discard(struct code *code)
{
    if (!code)
        return;
    if (code == lent.code) {
        lent.unloaded = true;
        return;
    }
    for (size_t i = 0; i < code->variable_count; i++)
        free(code->variables[i]);
    free(code->variables);
    free(code->copy);
    free(code);
}

static void keep(void *handle, bool is_library, struct image image, void *copy)
{
    struct code *code = NULL;
    if (image.bytes)
        code = malloc(sizeof *code);
    if (code)
        *code = (struct code){.handle = handle, .is_library = is_library, .image = image, .copy = copy};
    else
        free(copy);
    pthread_mutex_lock(&lock);
    map_remove(&owners, (uintptr_t)handle);
    discard(map_remove(&codes, (uintptr_t)handle));
    if (code && !map_try_put(&codes, (uintptr_t)handle, code))
        discard(code);
    pthread_mutex_unlock(&lock);
}

void code_note_image(void *handle, bool is_library, const void *loaded)
{
    if (!choice_wanted())
        return;
    struct image image = image_measure(loaded);
    char *copy = NULL;
    Dl_info module;
    /* What nvcc compiled into a program stays there until it is unloaded. Other buffers may be freed at once. */
    if (!image.wrapped || !dladdr(image.bytes, &module)) {
        copy = malloc(image.size + 1);
        if (copy)
            memcpy(copy, image.bytes, image.size);
        image.bytes = copy;
    }
    keep(handle, is_library, image, copy);
}

void code_note_file(void *handle, bool is_library, const char *path)
{
    if (!choice_wanted())
        return;
    struct stat status;
    struct image image = {0};
    FILE *file = NULL;
    char *copy = NULL;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        file = fopen(path, "rbe");
    if (file) {
        size_t size = (size_t)status.st_size;
        copy = calloc(1, size + 1);
        if (copy && fread(copy, 1, size, file) == size)
            image = (struct image){.bytes = copy, .size = size, .kind = capsule_image_kind(copy)};
        fclose(file);
    }
    keep(handle, is_library, image, copy);
}

void code_note_unload(const void *handle)
{
    if (!choice_wanted())
        return;
    pthread_mutex_lock(&lock);
    discard(map_remove(&codes, (uintptr_t)handle));
    pthread_mutex_unlock(&lock);
}

void code_note_owner(const void *handle, void *owner)
{
    if (!choice_wanted() || handle == owner)
        return;
    pthread_mutex_lock(&lock);
    discard(map_remove(&codes, (uintptr_t)handle));
    map_try_put(&owners, (uintptr_t)handle, owner);
    pthread_mutex_unlock(&lock);
}

static struct code *find(const void *handle)
{
    struct code *code = NULL;
    for (int level = 0; handle && !code && level <= MAX_OWNERS; level++) {
        code = map_get(&codes, (uintptr_t)handle);
        handle = map_get(&owners, (uintptr_t)handle);
    }
    return code;
}

static void add_variable(void *context, const char *name, size_t length)
{
    struct code *code = context;
    for (size_t i = 0; i < code->variable_count; i++)
        if (strncmp(code->variables[i], name, length) == 0 && !code->variables[i][length])
            return;
    if (!length)
        return;
    char **longer = reallocarray(code->variables, code->variable_count + 1, sizeof *longer);
    if (!longer)
        return;
    code->variables = longer;
    longer[code->variable_count] = strndup(name, length);
    code->variable_count += longer[code->variable_count] != NULL;
}

void code_note_variable(const void *handle, const char *name)
{
    if (!choice_wanted())
        return;
    pthread_mutex_lock(&lock);
    struct code *code = find(handle);
    if (code)
        add_variable(code, name, strlen(name));
    pthread_mutex_unlock(&lock);
}

/* Knows the handles that were enumerated, too, but not which library a module belongs to. */
static void *ask_owner(CUfunction function)
{
    CUlibrary library = NULL;
    CUmodule module = NULL;
    if (choice_is_kernel(function)) {
        CUresult status = CAPSULE_CALL(cuKernelGetLibrary, &library, (CUkernel)function);
        return status ? NULL : library;
    }
    CUresult status = CAPSULE_CALL(cuFuncGetModule, &module, function);
    return status ? NULL : module;
}

/* The view has its own list of names, since other threads may add to the code's. */
static bool lend(struct code *code)
{
    image_each_variable(&code->image, add_variable, code);
    char **variables = calloc(code->variable_count + 1, sizeof *variables);
    if (!variables)
        return false;
    for (size_t i = 0; i < code->variable_count; i++)
        variables[i] = code->variables[i];
    lent.code = code;
    lent.view = *code;
    lent.view.variables = variables;
    return true;
}

const struct code *code_acquire(CUfunction function)
{
    void *owner = ask_owner(function);
    pthread_mutex_lock(&lock);
    struct code *code = find(owner);
    if (!code)
        code = find(function);
    bool is_lent = code && lend(code);
    pthread_mutex_unlock(&lock);
    return is_lent ? &lent.view : NULL;
}

void code_release(void)
{
    pthread_mutex_lock(&lock);
    struct code *unloaded = lent.unloaded ? lent.code : NULL;
    free(lent.view.variables);
    memset(&lent, 0, sizeof lent);
    discard(unloaded);
    pthread_mutex_unlock(&lock);
}
