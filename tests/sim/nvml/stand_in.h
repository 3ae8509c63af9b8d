/* What the files of the NVML stand-in share. Any thread. */
#ifndef TESTS_SIM_NVML_STAND_IN_H
#define TESTS_SIM_NVML_STAND_IN_H

#include "tests/sim/machine.h"

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#pragma GCC visibility push(default)
#include <nvml.h>
#pragma GCC visibility pop

/* Returns from the calling function unless the step succeeds. */
#define TRY(step)                          \
    do {                                   \
        nvmlReturn_t step_result = (step); \
        if (step_result != NVML_SUCCESS)   \
            return step_result;            \
    } while (0)

/* Whether NVML has been started, the device exists, and there is a place for the answer. */
nvmlReturn_t stand_in_check(nvmlDevice_t device, const void *output);

#endif
