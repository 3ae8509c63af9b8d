/* How a call of the driver is hooked. Each is declared once, by HOOK, which checks its type against NVIDIA's header and
 * enters it in the table that dlsym() and cuGetProcAddress() search. Any thread, before any constructor too.
 *
 * A hook has two ways in. The export goes on to the next definition, which may be another preload's. The wrapper is
 * what a look-up is answered with, and goes on to what that look-up found. */
#ifndef KHOOK_PRELOAD_HOOK_H
#define KHOOK_PRELOAD_HOOK_H

#include <errno.h>

#include "collector/cuda/driver.h"
#include "collector/launch/host.h"
#include "collector/life/pulse.h"
#include "collector/tally/progress.h"

struct hook {
    const char *symbol;
    void *wrapper;
    int since; /* the first CUDA version for which cuGetProcAddress() gives this ABI */
    bool per_thread;
    void *_Atomic real, *_Atomic next;
    void *_Atomic exported; /* by the driver, once hook_resolve_all() has run */
    _Atomic uint32_t name;  /* string: the symbol without its suffixes */
};

/* The wrapper for a pointer that dlsym() found under `symbol`, or the pointer itself. */
void *hook_swap(const char *symbol, void *found);
bool hook_exists(const char *symbol);

/* NULL when no driver is loaded. */
void *hook_find_next(struct hook *hook);

/* Called after cuInit. Any call of the loader's clears the program's dlerror(), so later hooks must need none. */
void hook_resolve_all(void);

void hook_describe_wait(struct hook *hook, uint16_t flags);

static inline CUresult hook_returns(const struct hook *hook, CUresult result)
{
    if (__builtin_expect(result != CUDA_SUCCESS, 0))
        pulse_note_error((int)result, hook->symbol);
    return result;
}

/* Ends what host_begin() began. */
void hook_timed(struct hook *hook, uint64_t start, enum host_weight weight, uint16_t flags);

#define HOOK_FIRST(first, ...) first
#define HOOK_OR_VOID(...) HOOK_FIRST(__VA_OPT__((__VA_ARGS__), )(void), )
#define HOOK_MORE(...) __VA_OPT__(, ) __VA_ARGS__

#define HOOK_ENTRIES(symbol, body, version, is_per_thread, parameters, arguments)                                    \
    CUresult symbol HOOK_OR_VOID parameters; /* conflicts with the header, if it differs */                          \
    static __typeof__(symbol) wrapper_##symbol;                                                                      \
    static struct hook table_##symbol = {#symbol, (void *)wrapper_##symbol, version, .per_thread = is_per_thread};   \
    static struct hook *entry_##symbol __attribute__((used, section("khook_hooks"))) = &table_##symbol;              \
    static CUresult wrapper_##symbol HOOK_OR_VOID parameters                                                         \
    {                                                                                                                \
        __typeof__(symbol) *found_ = (__typeof__(symbol) *)table_##symbol.real;                                      \
        return hook_returns(&table_##symbol, body(&table_##symbol, found_ HOOK_MORE arguments));                     \
    }                                                                                                                \
    __attribute__((visibility("default"))) __typeof__(symbol) hook_##symbol;                                         \
    CUresult hook_##symbol HOOK_OR_VOID parameters                                                                   \
    {                                                                                                                \
        void *next = table_##symbol.next;                                                                            \
        if (!next)                                                                                                   \
            next = hook_find_next(&table_##symbol);                                                                  \
        if (!next)                                                                                                   \
            return CUDA_ERROR_NOT_INITIALIZED;                                                                       \
        return hook_returns(&table_##symbol, body(&table_##symbol, (__typeof__(symbol) *)next HOOK_MORE arguments)); \
    }                                                                                                                \
    __asm__(".symver hook_" #symbol ", " #symbol "@KHOOK");

#define HOOK_BODY(symbol, parameters)                                       \
    static CUresult run_##symbol(__attribute__((unused)) struct hook *hook, \
                                 CUresult(*real) HOOK_OR_VOID parameters HOOK_MORE parameters)

/* Follow it with a body, which has the parameters, `real` and `hook`. */
#define HOOK(symbol, since, parameters, arguments)                          \
    HOOK_BODY(symbol, parameters);                                          \
    HOOK_ENTRIES(symbol, run_##symbol, since, false, parameters, arguments) \
    HOOK_BODY(symbol, parameters)

/* The same for a call that has a twin, `symbol` and `suffix`, in which stream 0 is the thread's own. */
#define HOOK_TWINS(symbol, suffix, since, parameters, arguments)                   \
    HOOK_BODY(symbol, parameters);                                                 \
    HOOK_ENTRIES(symbol, run_##symbol, since, false, parameters, arguments)        \
    HOOK_ENTRIES(symbol##suffix, run_##symbol, since, true, parameters, arguments) \
    HOOK_BODY(symbol, parameters)

/* Makes the call, and counts its time on the host. */
#define HOOK_TIMED_CALL(weight, flags, arguments)                               \
    ({                                                                          \
        uint64_t start_ = host_begin(hook->symbol);                             \
        bool waits_ = start_ && ((flags)&SITE_WAITS);                           \
        if (waits_)                                                             \
            hook_describe_wait(hook, flags);                                    \
        CUresult returned_ = real arguments;                                    \
        if (start_)                                                             \
            hook_timed(hook, start_, weight, flags);                            \
        if (waits_ && returned_ == CUDA_SUCCESS)                                \
            progress_note_wait(start_, strncmp(hook->symbol, "cuCtx", 5) == 0); \
        returned_;                                                              \
    })

/* The same as a body. What follows `arguments` is done if it succeeded and CUDA is being watched. */
#define HOOK_TIMED(weight, flags, arguments, ...)                     \
    {                                                                 \
        CUresult result_ = HOOK_TIMED_CALL(weight, flags, arguments); \
        HOOK_AFTER(result_, __VA_ARGS__);                             \
        return result_;                                               \
    }

#define HOOK_AFTER(result, ...)                            \
    do {                                                   \
        if ((result) == CUDA_SUCCESS && state_started()) { \
            int saved_ = errno;                            \
            __VA_ARGS__;                                   \
            errno = saved_;                                \
        }                                                  \
    } while (0)

#define HOOK_BEFORE(...) HOOK_AFTER(CUDA_SUCCESS, __VA_ARGS__)

/* Whole hooks that need no body of their own. */
#define HOOK_CALL(symbol, since, weight, flags, parameters, arguments, ...) \
    HOOK(symbol, since, parameters, arguments) HOOK_TIMED(weight, flags, arguments, __VA_ARGS__)
#define HOOK_STREAM_CALL(symbol, since, weight, flags, parameters, arguments, ...) \
    HOOK_TWINS(symbol, _ptsz, since, parameters, arguments) HOOK_TIMED(weight, flags, arguments, __VA_ARGS__)

/* The same for a call whose time is of no interest. */
#define HOOK_NOTE(symbol, since, parameters, arguments, ...) \
    HOOK(symbol, since, parameters, arguments)               \
    {                                                        \
        CUresult result_ = real arguments;                   \
        HOOK_AFTER(result_, __VA_ARGS__);                    \
        return result_;                                      \
    }

#endif
