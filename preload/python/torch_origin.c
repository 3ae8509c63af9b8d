#include "preload/python/torch_origin.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>

#include "collector/base/loader.h"
#include "common/hash.h"
#include "preload/python/frames.h"
#include "preload/python/peek.h"
#include "preload/python/torch_schema.h"

#define MAX_ORIGINS 16384

struct entry {
    const struct entry *older;
    uint64_t name_hash;
    struct torch_origin origin;
    char text[];
};

/* The dispatcher holds its own lock while it calls a listener, so there is one writer at a time. */
static const struct entry *_Atomic newest;
static size_t entry_count;

static enum { CHECKING, LISTENING, DEAF } mode;
static struct peek peek;
static bool names_are_readable;

static uint64_t hash_name(const char *name)
{
    return hash_bytes(0, name, strlen(name));
}

static void remember(const char *name)
{
    char file[FRAMES_MAX_TEXT];
    if (entry_count >= MAX_ORIGINS)
        return;
    const char *module = frames_running_module(file);
    if (!module)
        return;
    struct entry *entry = malloc(sizeof *entry + strlen(module) + strlen(file) + 2);
    if (!entry)
        return;
    char *file_copy = stpcpy(entry->text, module) + 1;
    memcpy(file_copy, file, strlen(file) + 1);
    entry->older = newest;
    entry->name_hash = hash_name(name);
    entry->origin = (struct torch_origin){entry->text, file_copy};
    entry_count++;
    newest = entry;
}

/* A c10::OperatorHandle points to an entry that begins with the operator's name. A new listener is first told of the
 * operators that exist, which proves that. */
static void on_registered(void *listener, const void *handle)
{
    (void)listener;
    int saved = errno;
    if (mode == CHECKING && !names_are_readable) {
        const char *name = peek_pointer(&peek, peek_pointer(&peek, handle, 0), 0);
        char start[sizeof "aten::" - 1];
        names_are_readable = peek_bytes(&peek, name, start, sizeof start) && memcmp(start, "aten::", sizeof start) == 0;
    } else if (mode == LISTENING) {
        remember(FIELD(char *, FIELD(char *, handle, 0), 0));
    }
    errno = saved;
}

static void on_removed(void *listener, const void *handle)
{
    (void)listener;
    (void)handle;
    torch_forget_summaries();
}

/* A c10::OpRegistrationListener: two destructors, which have nothing to free, onOperatorRegistered and
 * onOperatorDeregistered. */
static void (*const methods[])(void *, const void *) = {on_removed, on_removed, on_registered, on_removed};
static const void *const listener = methods;

/* It holds a std::function that would remove the listener. That is never called. */
struct registration {
    void *words[8];
};

void torch_origin_listen(void *library)
{
    void *(*dispatcher)(void) = loader_dlsym(library, "_ZN3c1010Dispatcher13realSingletonEv");
    /* The std::unique_ptr is passed by address. */
    struct registration (*add)(void *, const void **) =
        loader_dlsym(library, "_ZN3c1010Dispatcher23addRegistrationListenerESt10unique_ptrINS_"
                              "22OpRegistrationListenerESt14default_deleteIS2_EE");
    void *table = loader_dlsym(library, "_ZTVN3c1022OpRegistrationListenerE");
    dlerror();
    Dl_info info;
    const ElfW(Sym) *symbol = NULL;
    if (!dispatcher || !add || !table || !dladdr1(table, &info, (void **)&symbol, RTLD_DL_SYMENT) || !symbol ||
        symbol->st_size != 2 * sizeof(void *) + sizeof methods || !peek_open(&peek))
        return;
    const void *owner = &listener;
    add(dispatcher(), &owner);
    mode = names_are_readable ? LISTENING : DEAF;
    if (mode == LISTENING)
        torch_keep_summaries();
    peek_close(&peek);
}

const struct torch_origin *torch_origin_find(const char *name)
{
    uint64_t name_hash = hash_name(name);
    for (const struct entry *entry = newest; entry; entry = entry->older)
        if (entry->name_hash == name_hash)
            return &entry->origin;
    return NULL;
}
