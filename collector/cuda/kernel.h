/* What the driver knows of a kernel's handle, asked once. Any thread. */
#ifndef KHOOK_COLLECTOR_CUDA_KERNEL_H
#define KHOOK_COLLECTOR_CUDA_KERNEL_H

#include <stdatomic.h>

#include "collector/cuda/driver.h"
#include "common/numbers.h"

/* Never freed, and shared by all handles that look alike. */
struct kernel {
    enum kernel_number number;
    enum string_number name; /* 0 if unknown */
    enum signature_number signature;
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
enum kernel_number kernel_define(enum string_number name, uint32_t registers, uint32_t static_shared);
enum string_number kernel_name(enum kernel_number number);

#endif
