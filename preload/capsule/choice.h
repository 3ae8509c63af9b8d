/* Which launches KHOOK_CAPTURE asks for. Any thread. */
#ifndef KHOOK_PRELOAD_CAPSULE_CHOICE_H
#define KHOOK_PRELOAD_CAPSULE_CHOICE_H

#include <stdatomic.h>

#include "collector/cuda/driver.h"

/* Whether launches are still wanted: all that the launch path looks at while capture is off. */
extern _Atomic bool choice_armed;

/* Reads the settings the first time, so call it only once CUDA has started. Code and memory are tracked while true. */
bool choice_wanted(void);

/* Only while armed. */
bool choice_matches(CUfunction function, const CUlaunchConfig *config);

/* A launch's handle is a CUfunction or a CUkernel, and each family of queries refuses the other's. */
bool choice_is_kernel(CUfunction function);

/* NULL if the driver does not tell. */
const char *choice_name(CUfunction function);

/* Whether the kernel waits for other GPUs, going by its name. */
bool choice_is_collective(const char *name);

#endif
