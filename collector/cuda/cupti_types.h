/* CUPTI's declarations, on top of every ABI of the driver's. */
#ifndef KHOOK_COLLECTOR_CUDA_CUPTI_TYPES_H
#define KHOOK_COLLECTOR_CUDA_CUPTI_TYPES_H

#include "collector/cuda/driver.h"

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <cupti_version.h>

#endif
