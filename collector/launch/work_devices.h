/* One call that launches a kernel on each of several devices. The calling thread. Nothing here changes errno. */
#ifndef KHOOK_COLLECTOR_LAUNCH_WORK_DEVICES_H
#define KHOOK_COLLECTOR_LAUNCH_WORK_DEVICES_H

#include "collector/launch/work.h"

/* Before the driver's call. NULL when it is not to be recorded. */
struct work *work_devices_open(const CUDA_LAUNCH_PARAMS *launches, unsigned count);

/* After it. Frees `works`, which may be NULL. */
void work_devices_close(struct work *works, CUresult result);

#endif
