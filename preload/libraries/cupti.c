/* Other users of CUPTI. It has one owner, and the program's own profiler comes first: khook lets go before the first
 * call by which one takes it. */
#include "collector/cuda/cupti_types.h"
#include "collector/timer/timer.h"
#include "preload/libraries/wrapper.h"

static const struct library RIVAL_LIBRARY = {"libcupti", 12, 13, SOURCE_KERNEL, {NULL}};
#define RIVAL_STATUS CUptiResult
#define RIVAL_VERSIONS(...) LIBRARY_VERSION("libcupti", 12, __VA_ARGS__) LIBRARY_VERSION("libcupti", 13, __VA_ARGS__)

#define TAKES_CUPTI(name, parameters, arguments)     \
    LIBRARY_WRAP(RIVAL, name, parameters, arguments) \
    {                                                \
        if (!target)                                 \
            return CUPTI_ERROR_NOT_INITIALIZED;      \
        timer_yield(#name);                          \
        return LIBRARY_REAL(name) arguments;         \
    }

// clang-format off
TAKES_CUPTI(cuptiSubscribe, (CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *user),
            (subscriber, callback, user))
TAKES_CUPTI(cuptiSubscribe_v2,
            (CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *user, CUpti_SubscriberParams *options),
            (subscriber, callback, user, options))
TAKES_CUPTI(cuptiActivityRegisterCallbacks,
            (CUpti_BuffersCallbackRequestFunc request, CUpti_BuffersCallbackCompleteFunc complete), (request, complete))
TAKES_CUPTI(cuptiActivityRegisterTimestampCallback, (CUpti_TimestampCallbackFunc clock), (clock))
TAKES_CUPTI(cuptiActivityEnable, (CUpti_ActivityKind kind), (kind))
#pragma GCC diagnostic ignored "-Wstrict-prototypes"
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
TAKES_CUPTI(cuptiFinalize, (), ())
// clang-format on
