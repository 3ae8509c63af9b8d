/* Appends to the file LOCK_SPY what libkhook.so does with its locks, each fact once. A lock is its offset in the
 * library, or 0 if it lies on the heap.
 *
 *   held LOCK CALL     the lock was held across this call into the driver or CUPTI
 *   waits LOCK -       a thread of the program's took it with no deadline
 *   nests LOCK INNER   it was held while INNER was taken with no deadline */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common/hash.h"
#include "tests/sim/simgpu.h"

enum { MAX_HELD = 16, FACT_SLOTS = 4096 };

static __typeof__(pthread_mutex_lock) *next_lock, *next_trylock, *next_unlock;
static uintptr_t library_start, library_end;
static __thread const pthread_mutex_t *held[MAX_HELD];
static __thread int held_count;

static int find_library(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (!strstr(module->dlpi_name, "libkhook"))
        return 0;
    library_start = module->dlpi_addr;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        if (module->dlpi_phdr[i].p_type == PT_LOAD)
            library_end = module->dlpi_addr + module->dlpi_phdr[i].p_vaddr + module->dlpi_phdr[i].p_memsz;
    }
    return 1;
}

static void prepare(void)
{
    if (next_unlock)
        return;
    dl_iterate_phdr(find_library, NULL);
    next_lock = dlsym(RTLD_NEXT, "pthread_mutex_lock");
    next_trylock = dlsym(RTLD_NEXT, "pthread_mutex_trylock");
    next_unlock = dlsym(RTLD_NEXT, "pthread_mutex_unlock");
}

static uintptr_t offset_of(const void *address)
{
    return (uintptr_t)address - library_start < library_end - library_start ? (uintptr_t)address - library_start : 0;
}

static void note(const char *kind, const pthread_mutex_t *lock, const char *detail)
{
    static _Atomic uint64_t told[FACT_SLOTS];
    char line[200];
    int length = snprintf(line, sizeof line, "%s %zx %s\n", kind, offset_of(lock), detail);
    uint64_t hash = hash_bytes(0, line, (size_t)length);
    if (atomic_exchange(&told[hash % FACT_SLOTS], hash) == hash)
        return;
    const char *path = getenv("LOCK_SPY");
    if (!path)
        abort();
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (write(file, line, (size_t)length) != length)
        abort();
    close(file);
}

static bool on_khooks_thread(void)
{
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return strcmp(name, "khook") == 0;
}

static int taken(const pthread_mutex_t *lock, int error)
{
    if (!error && held_count < MAX_HELD)
        held[held_count++] = lock;
    return error;
}

/* A function of khook's may end by jumping here, so the lock's own place counts as well as the caller's. */
#define IS_KHOOKS(lock) (offset_of(lock) || offset_of(__builtin_return_address(0)))

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    prepare();
    if (!IS_KHOOKS(mutex))
        return next_lock(mutex);
    char inner[20];
    snprintf(inner, sizeof inner, "%zx", offset_of(mutex));
    for (int i = 0; i < held_count; i++)
        note("nests", held[i], inner);
    if (!on_khooks_thread())
        note("waits", mutex, "-");
    return taken(mutex, next_lock(mutex));
}

int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    prepare();
    if (!IS_KHOOKS(mutex))
        return next_trylock(mutex);
    return taken(mutex, next_trylock(mutex));
}

int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    prepare();
    for (int i = 0; i < held_count; i++) {
        if (held[i] == mutex)
            held[i] = held[--held_count];
    }
    return next_unlock(mutex);
}

void simgpu_observe_call(const char *name)
{
    for (int i = 0; i < held_count; i++)
        note("held", held[i], name);
}
