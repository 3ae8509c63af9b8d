/* Launches in the manner of before CUDA 4.0, which drivers still serve: the program first stages a block shape and
 * arguments on the function, in calls of their own. The driver does not tell them again, so khook keeps a copy. */
#include <pthread.h>
#include <stdlib.h>

#include "collector/base/bounds.h"
#include "collector/base/limits.h"
#include "preload/launch.h"

#define MAX_ARGUMENT_BYTES 4096

struct staged {
    CUfunction function;
    uint32_t name; /* tells a handle that has been given to another kernel */
    unsigned block[3], shared;
    size_t size;
    _Alignas(16) char arguments[MAX_ARGUMENT_BYTES];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct staged *recent[LIMIT_STAGED_FUNCTIONS]; /* the last used first */

/* Takes the lock, unless it returns NULL. A function that is new has zeros, which stand for unknown. */
static struct staged *lock_staged(CUfunction function)
{
    uint32_t name = kernel_find(function, driver_current_device())->name;
    pthread_mutex_lock(&lock);
    size_t at = 0;
    while (at < LIMIT_STAGED_FUNCTIONS - 1 && recent[at] && recent[at]->function != function)
        at++;
    struct staged *staged = recent[at];
    if (!staged)
        staged = calloc(1, sizeof *staged);
    if (!staged) {
        pthread_mutex_unlock(&lock);
        return NULL;
    }
    if (staged->function && staged->function != function)
        bounds_count(BOUND_STAGED_FUNCTIONS);
    if (staged->function != function || staged->name != name)
        *staged = (struct staged){.function = function, .name = name};
    memmove(recent + 1, recent, at * sizeof(void *));
    return recent[0] = staged;
}

#define STAGE(...)                                     \
    do {                                               \
        struct staged *staged = lock_staged(function); \
        if (staged) {                                  \
            __VA_ARGS__;                               \
            pthread_mutex_unlock(&lock);               \
        }                                              \
    } while (0)

static void stage_argument(CUfunction function, int offset, const void *bytes, size_t size)
{
    if (bytes && offset >= 0 && (size_t)offset + size <= MAX_ARGUMENT_BYTES)
        STAGE(memcpy(staged->arguments + offset, bytes, size));
}

// clang-format off
HOOK_NOTE(cuFuncSetBlockShape, 2000, (CUfunction function, int x, int y, int z), (function, x, y, z),
          STAGE(staged->block[0] = x, staged->block[1] = y, staged->block[2] = z))
HOOK_NOTE(cuFuncSetSharedSize, 2000, (CUfunction function, unsigned size), (function, size), STAGE(staged->shared = size))
HOOK_NOTE(cuParamSetSize, 2000, (CUfunction function, unsigned size), (function, size),
          STAGE(staged->size = size <= MAX_ARGUMENT_BYTES ? size : 0))
HOOK_NOTE(cuParamSeti, 2000, (CUfunction function, int offset, unsigned value), (function, offset, value),
          stage_argument(function, offset, &value, sizeof value))
HOOK_NOTE(cuParamSetf, 2000, (CUfunction function, int offset, float value), (function, offset, value),
          stage_argument(function, offset, &value, sizeof value))
HOOK_NOTE(cuParamSetv, 2000, (CUfunction function, int offset, void *bytes, unsigned size), (function, offset, bytes, size),
          stage_argument(function, offset, bytes, size))
// clang-format on

static void recall(CUfunction function, struct staged *copy)
{
    int saved = errno;
    memset(copy, 0, offsetof(struct staged, arguments));
    if (state_describing())
        STAGE(memcpy(copy, staged, offsetof(struct staged, arguments) + staged->size));
    errno = saved;
}

#define LAUNCH_STAGED(width, height, stream, ...)                                                                      \
    {                                                                                                                  \
        struct staged own;                                                                                             \
        recall(function, &own);                                                                                        \
        const CUlaunchConfig *config = &(CUlaunchConfig){width,        height,     1,      own.block[0], own.block[1], \
                                                         own.block[2], own.shared, stream, NULL,         0};           \
        void *buffer[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, own.arguments, CU_LAUNCH_PARAM_BUFFER_SIZE, &own.size,       \
                          CU_LAUNCH_PARAM_END};                                                                        \
        void **parameters = NULL, **extra = own.size ? buffer : NULL;                                                  \
        LAUNCH(config, extra, __VA_ARGS__);                                                                            \
    }

// clang-format off
HOOK(cuLaunch, 2000, (CUfunction function), (function)) LAUNCH_STAGED(1, 1, NULL, function)
HOOK(cuLaunchGrid, 2000, (CUfunction function, int width, int height), (function, width, height))
LAUNCH_STAGED(width, height, NULL, function, width, height)
HOOK(cuLaunchGridAsync, 2000, (CUfunction function, int width, int height, CUstream stream), (function, width, height, stream))
LAUNCH_STAGED(width, height, stream, function, width, height, stream)
    // clang-format on
