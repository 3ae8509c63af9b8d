/* LAUNCH is the body of a hook that launches one kernel. It needs `function` and `parameters` in scope. Any thread. */
#ifndef KHOOK_PRELOAD_LAUNCH_H
#define KHOOK_PRELOAD_LAUNCH_H

#include "collector/launch/work.h"
#include "preload/capsule/capsule.h"
#include "preload/capsule/choice.h"
#include "preload/hook.h"

#define DESCRIBED(config, extra, call)                                                                               \
    struct work work;                                                                                                \
    work.per_thread = hook->per_thread;                                                                              \
    bool described = work_open(&work, (config)->hStream) && work_kernel(&work, function, config, parameters, extra); \
    work_passed_by = !described;                                                                                     \
    CUresult result = call;                                                                                          \
    work_passed_by = false;                                                                                          \
    if (described)                                                                                                   \
    work_close(&work, result)

#define TIMED(capsule, call)        \
    ({                              \
        capsule_launching(capsule); \
        CUresult result_ = call;    \
        capsule_launched(capsule);  \
        result_;                    \
    })

/* The launch is spelt out twice, so that with capture off it pays for one branch. */
#define LAUNCH(config, extra, ...)                                                                                   \
    if (!state_describing() || !(config))                                                                            \
        return WORK_PASS_BY(real(__VA_ARGS__));                                                                      \
    if (__builtin_expect(atomic_load_explicit(&choice_armed, memory_order_acquire), 0)) {                            \
        CUstream plain = work_stream((config)->hStream, hook->per_thread);                                           \
        struct capsule *capsule = capsule_begin(&(struct capsule_call){function, config, parameters, extra, plain}); \
        DESCRIBED(config, extra, TIMED(capsule, real(__VA_ARGS__)));                                                 \
        capsule_end(capsule, result);                                                                                \
        return result;                                                                                               \
    }                                                                                                                \
    DESCRIBED(config, extra, real(__VA_ARGS__));                                                                     \
    return result

#endif
