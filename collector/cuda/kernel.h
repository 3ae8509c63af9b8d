/* What the driver knows of a kernel's handle, asked once. Any thread. */
#ifndef KHOOK_COLLECTOR_CUDA_KERNEL_H
#define KHOOK_COLLECTOR_CUDA_KERNEL_H

#include <stdatomic.h>

#include "collector/cuda/driver.h"

/* Never freed, and shared by all handles that look alike. */
struct kernel {
    uint32_t number; /* FORMAT_KERNEL */
    uint32_t name;   /* string; 0 if unknown */
    uint32_t signature;
    bool has_parameters; /* whether the driver told their sizes */
    uint16_t parameter_count;
    struct {
        uint16_t offset, size;
    } parameters[];
};

/* `function` may be a CUfunction or a CUkernel. Never NULL. */
const struct kernel *kernel_find(CUfunction function, uint8_t device);

/* For drivers older than 12.3, which cannot name a handle: the name under which the program looked it up, and the
 * function that a kernel's handle stands for. */
void kernel_note_name(const void *handle, const char *name);
void kernel_note_alias(const void *handle, const void *original);

/* Called when code is unloaded, after which any handle may mean another kernel. */
void kernel_forget_handles(void);
uint32_t kernel_handle_epoch(void);

/* A FORMAT_KERNEL number, and the way back from it to the name. */
uint32_t kernel_define(uint32_t name, uint32_t registers, uint32_t static_shared);
uint32_t kernel_name(uint32_t number);

#endif
