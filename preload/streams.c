/* Streams, events and the waits for them. */
#include "collector/launch/stream_capture.h"
#include "preload/hook.h"

// clang-format off
HOOK_CALL(cuStreamCreate, 2000, HOST_LIGHT, 0, (CUstream *stream, unsigned flags), (stream, flags))
HOOK_CALL(cuStreamCreateWithPriority, 5050, HOST_LIGHT, 0, (CUstream *stream, unsigned flags, int priority),
          (stream, flags, priority))
HOOK_CALL(cuStreamDestroy, 2000, HOST_LIGHT, 0, (CUstream stream), (stream), stream_capture_ended(stream, true))
HOOK_CALL(cuStreamDestroy_v2, 4000, HOST_LIGHT, 0, (CUstream stream), (stream), stream_capture_ended(stream, true))
HOOK_STREAM_CALL(cuStreamQuery, 2000, HOST_LIGHT, 0, (CUstream stream), (stream))
HOOK_STREAM_CALL(cuStreamWaitEvent, 3020, HOST_LIGHT, 0, (CUstream stream, CUevent event, unsigned flags),
                 (stream, event, flags))
HOOK_STREAM_CALL(cuStreamSynchronize, 2000, HOST_BLOCKING, SITE_WAITS, (CUstream stream), (stream))

HOOK_CALL(cuEventCreate, 2000, HOST_LIGHT, 0, (CUevent *event, unsigned flags), (event, flags))
HOOK_CALL(cuEventDestroy, 2000, HOST_LIGHT, 0, (CUevent event), (event))
HOOK_CALL(cuEventDestroy_v2, 4000, HOST_LIGHT, 0, (CUevent event), (event))
HOOK_STREAM_CALL(cuEventRecord, 2000, HOST_LIGHT, 0, (CUevent event, CUstream stream), (event, stream))
HOOK_STREAM_CALL(cuEventRecordWithFlags, 11010, HOST_LIGHT, 0, (CUevent event, CUstream stream, unsigned flags),
                 (event, stream, flags))
HOOK_CALL(cuEventQuery, 2000, HOST_LIGHT, 0, (CUevent event), (event))
HOOK_CALL(cuEventElapsedTime, 2000, HOST_LIGHT, 0, (float *ms, CUevent from, CUevent to), (ms, from, to))
HOOK_CALL(cuEventElapsedTime_v2, 12080, HOST_LIGHT, 0, (float *ms, CUevent from, CUevent to), (ms, from, to))
HOOK_CALL(cuEventSynchronize, 2000, HOST_BLOCKING, SITE_WAITS, (CUevent event), (event))

HOOK_CALL(cuCtxSynchronize, 2000, HOST_BLOCKING, SITE_WAITS, (), ())
HOOK_CALL(cuCtxSynchronize_v2, 13000, HOST_BLOCKING, SITE_WAITS, (CUcontext context), (context))
// clang-format on
