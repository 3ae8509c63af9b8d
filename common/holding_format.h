/* Memory that a process holds: the elements of the pages FORMAT_HOLDERS and FORMAT_ACCOUNTS. */
#ifndef KHOOK_COMMON_HOLDING_FORMAT_H
#define KHOOK_COMMON_HOLDING_FORMAT_H

#include "common/numbers.h"

enum holding_kind {
    HOLDING_DEVICE,
    HOLDING_MANAGED,
    HOLDING_PINNED,  /* on the host; its device is 0 */
    HOLDING_TENSORS, /* what PyTorch's allocator has handed out, of its part of HOLDING_DEVICE */
    HOLDING_KINDS
};

#define HOLDING_DEVICES 64
#define HOLDING_BINS 128

/* One call site's allocations of one kind. One without a call stands for all that found no room. */
struct format_holder {
    uint8_t kind, device;
    uint16_t module;
    enum string_number call;
    enum signature_number signature; /* of the outermost operator */
    enum stack_number native_stack, python_stack;
    /* The rest is no part of its identity. */
    uint32_t blocks; /* that it holds now */
    uint64_t held, peak, peak_time;
    uint64_t at_peak; /* what it held when its account was at its peak */
    uint64_t allocations;
};

/* All the holders of one kind on one device. Its index is kind * HOLDING_DEVICES + device. */
struct format_account {
    uint64_t held, peak, peak_time;
    uint64_t origin, bin_ns; /* bin_ns is 0 until the first allocation */
    uint64_t bin_count;
    uint64_t bins[HOLDING_BINS]; /* the most that was held from origin + i * bin_ns on */
};

#endif
