/* Saves chosen launches as capsules, for `khook replay`. This is the only part of the library that waits for the GPU or
 * reads its memory, and it does nothing unless KHOOK_CAPTURE is set. Any thread. Nothing here changes errno. */
#ifndef KHOOK_PRELOAD_CAPSULE_CAPSULE_H
#define KHOOK_PRELOAD_CAPSULE_CAPSULE_H

#include "collector/cuda/driver.h"

struct capsule_call {
    CUfunction function;
    const CUlaunchConfig *config;
    void **parameters, **extra;
    CUstream stream; /* as the driver's plain calls know it */
};

/* Saves the inputs. NULL when this launch is not taken; the other three then do nothing. */
struct capsule *capsule_begin(const struct capsule_call *call);

/* Right before and right after the driver's call, to time it. */
void capsule_launching(struct capsule *capsule);
void capsule_launched(struct capsule *capsule);

/* Waits for the kernel, saves the outputs and frees the capsule. */
void capsule_end(struct capsule *capsule, CUresult result);

#endif
