/* Tells one tensor's memory from another's. Any thread. */
#ifndef KHOOK_PRELOAD_PYTHON_TORCH_TENSOR_H
#define KHOOK_PRELOAD_PYTHON_TORCH_TENSOR_H

#include "common/hash.h"
#include "preload/python/torch_abi.h"

/* The same for a c10::TensorImpl and all its views that begin where it does. 0 unless it is in a GPU's memory. */
static inline uint64_t torch_tensor_key(const char *tensor)
{
    if (FIELD(void *, tensor, 0) != torch_abi.plain_tensor)
        return 0;
    const struct torch_geometry *geometry = &FIELD(struct torch_geometry, tensor, torch_abi.tensor_geometry);
    const char *storage = FIELD(char *, tensor, torch_abi.tensor_storage);
    const char *data = storage ? FIELD(char *, storage, torch_abi.storage_data) : NULL;
    if (!data || geometry->device_type != TORCH_DEVICE_CUDA)
        return 0;
    return hash_word(hash_word((uintptr_t)storage, (uintptr_t)data), (uint64_t)geometry->storage_offset) | 1;
}

#endif
