/* Kernel launches. */
#include "collector/launch/work_devices.h"
#include "preload/launch.h"

#define GEOMETRY                                                                                             \
    unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z, \
        unsigned shared, CUstream stream
#define GEOMETRY_ARGUMENTS grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream

HOOK_TWINS(cuLaunchKernel, _ptsz, 4000, (CUfunction function, GEOMETRY, void **parameters, void **extra),
           (function, GEOMETRY_ARGUMENTS, parameters, extra))
{
    const CUlaunchConfig *config = &(CUlaunchConfig){GEOMETRY_ARGUMENTS, NULL, 0};
    LAUNCH(config, extra, function, GEOMETRY_ARGUMENTS, parameters, extra);
}

HOOK_TWINS(cuLaunchCooperativeKernel, _ptsz, 9000, (CUfunction function, GEOMETRY, void **parameters),
           (function, GEOMETRY_ARGUMENTS, parameters))
{
    CUlaunchAttribute cooperative = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    const CUlaunchConfig *config = &(CUlaunchConfig){GEOMETRY_ARGUMENTS, &cooperative, 1};
    LAUNCH(config, NULL, function, GEOMETRY_ARGUMENTS, parameters);
}

HOOK_TWINS(cuLaunchKernelEx, _ptsz, 11060,
           (const CUlaunchConfig *config, CUfunction function, void **parameters, void **extra),
           (config, function, parameters, extra))
{
    LAUNCH(config, extra, config, function, parameters, extra);
}

HOOK(cuLaunchCooperativeKernelMultiDevice, 9000, (CUDA_LAUNCH_PARAMS * launches, unsigned count, unsigned flags),
     (launches, count, flags))
{
    struct work *works = work_devices_open(launches, count);
    if (!works)
        return WORK_PASS_BY(real(launches, count, flags));
    CUresult result = real(launches, count, flags);
    work_devices_close(works, result);
    return result;
}
