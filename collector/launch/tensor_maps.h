/* The tensor maps that the driver has encoded most recently. A map's bytes are not documented, so one is recognised
 * among a kernel's parameters only by being equal to what the driver returned. Any thread. */
#ifndef KHOOK_COLLECTOR_LAUNCH_TENSOR_MAPS_H
#define KHOOK_COLLECTOR_LAUNCH_TENSOR_MAPS_H

#include <stdatomic.h>

#include "collector/cuda/driver.h"
#include "collector/launch/values.h"

#define TENSOR_MAP_SIZE sizeof(CUtensorMap)
#define TENSOR_MAP_ALIGNMENT 64

/* Whether the program has made any. */
extern _Atomic bool tensor_maps_exist;

/* The arguments are those of cuTensorMapEncodeTiled(), which has succeeded. */
void tensor_maps_note(const CUtensorMap *map, CUtensorMapDataType type, uint32_t rank, const cuuint64_t *sizes,
                      const cuuint64_t *strides);
void tensor_maps_note_moved(const CUtensorMap *map, const CUtensorMap *before);

/* Writes the tensor, if these TENSOR_MAP_SIZE bytes are a map. */
bool tensor_maps_write(struct values *values, const void *bytes);

#endif
