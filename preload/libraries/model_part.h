/* Modules, for the adapters that learn them from names. Any thread. */
#ifndef KHOOK_PRELOAD_LIBRARIES_MODEL_PART_H
#define KHOOK_PRELOAD_LIBRARIES_MODEL_PART_H

#include <stddef.h>
#include <stdint.h>

#define MODEL_PATH_SIZE 192

/* Adds one name to a path that has dots between its names, with '*' for a layer's number. One that finds no room is
 * left out. */
void model_path_add(char path[MODEL_PATH_SIZE], const char *name, size_t length);

/* The FORMAT_MODULE, or 0 for an empty path, under KHOOK_MODULES=off, and when there is no room. */
uint16_t model_part(const char *model, const char *path);

/* The one that stands for both. Either may be 0. */
uint16_t model_parts_joined(uint16_t first, uint16_t second);

#endif
