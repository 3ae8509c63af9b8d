#include "preload/libraries/ffi_origin.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/hash.h"
#include "common/map.h"
#include "preload/libraries/ffi_values.h"

#define SLOTS 16384
#define WAYS 8
#define MAX_ORIGINS 8192

static struct slot {
    const struct ffi_object *_Atomic object;
    struct ffi_origin *_Atomic origin;
} slots[SLOTS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map origins;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void release_lock(void)
{
    pthread_mutex_unlock(&lock);
}

/* Modules are loaded before CUDA starts, so a child may go on to use them. */
static void guard_forks(void)
{
    pthread_atfork(take_lock, release_lock, release_lock);
}

static struct slot *set_of(const struct ffi_object *object)
{
    return &slots[hash_word(0, (uintptr_t)object) % (SLOTS / WAYS) * WAYS];
}

static struct slot *find_slot(const struct ffi_object *object)
{
    struct slot *set = set_of(object);
    for (struct slot *slot = set; slot < set + WAYS; slot++) {
        if (slot->object == object)
            return slot;
    }
    return NULL;
}

/* An address is used again once its object is gone. Nearly every new function is noted in its turn, and those that are
 * not have other code. */
struct ffi_origin *ffi_origin_find(const struct ffi_object *object)
{
    struct slot *slot = object ? find_slot(object) : NULL;
    struct ffi_origin *origin = slot ? slot->origin : NULL;
    if (!origin || slot->object != object)
        return NULL;
    const void *entry = object->type == FFI_FUNCTION ? object->entry : NULL;
    return origin->entry == entry ? origin : NULL;
}

struct text {
    const char *bytes;
    size_t length;
};

static struct text text_of(const struct ffi_value *value)
{
    struct text text = {0};
    text.bytes = ffi_text_of(value, &text.length);
    return text.length < PATH_MAX ? text : (struct text){0};
}

static struct text whole(const char *text)
{
    return (struct text){text, strlen(text)};
}

/* Under the lock. */
static struct ffi_origin *intern(const void *entry, struct text library, struct text name, bool is_exported)
{
    uint64_t key =
        hash_bytes(hash_bytes((uintptr_t)entry + is_exported, library.bytes, library.length), name.bytes, name.length);
    struct ffi_origin *origin = map_get(&origins, key);
    if (origin || origins.count >= MAX_ORIGINS)
        return origin;
    origin = calloc(1, sizeof *origin + library.length + name.length + 2);
    if (!origin)
        return NULL;
    char *texts = (char *)(origin + 1);
    origin->entry = entry;
    origin->library = memcpy(texts, library.bytes, library.length);
    origin->name = memcpy(texts + library.length + 1, name.bytes, name.length);
    origin->is_exported = is_exported;
    if (map_try_put(&origins, key, origin))
        return origin;
    free(origin);
    return NULL;
}

/* A module is loaded from a file, or else is an object that a function of such a module has made. */
static struct ffi_origin *origin_of_module(const struct ffi_object *maker, const struct ffi_value *arguments,
                                           size_t count)
{
    const struct ffi_origin *made_by = ffi_origin_find(maker);
    if (made_by)
        return intern(NULL, whole(made_by->library), whole(""), false);
    struct text path = count == 1 ? text_of(arguments) : (struct text){0};
    return path.bytes ? intern(NULL, path, whole(""), true) : NULL;
}

/* ffi.ModuleGetFunction(module, name, query_imports) */
static struct ffi_origin *origin_of_function(const struct ffi_object *made, const struct ffi_value *arguments,
                                             size_t count)
{
    struct text name = count == 3 && arguments[0].type == FFI_MODULE ? text_of(&arguments[1]) : (struct text){0};
    if (!name.bytes)
        return NULL;
    const struct ffi_origin *module = ffi_origin_find(arguments[0].object);
    return intern(made->entry, whole(module ? module->library : ""), name, module && module->is_exported);
}

/* Under the lock. */
static void remember(const struct ffi_object *object, struct ffi_origin *origin)
{
    static unsigned turn;
    struct slot *set = set_of(object), *slot = find_slot(object);
    for (int way = 0; !slot && way < WAYS; way++) {
        if (!set[way].origin)
            slot = &set[way];
    }
    if (!slot)
        slot = &set[turn++ % WAYS];
    slot->origin = NULL;
    slot->object = object;
    slot->origin = origin;
}

void ffi_origin_note(const struct ffi_object *function, const struct ffi_value *arguments, size_t count,
                     const struct ffi_value *result)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, guard_forks);
    take_lock();
    struct ffi_origin *origin = NULL;
    if (result->type == FFI_MODULE)
        origin = origin_of_module(function, arguments, count);
    else
        origin = origin_of_function(result->object, arguments, count);
    if (origin || find_slot(result->object))
        remember(result->object, origin);
    release_lock();
    errno = saved_errno;
}
