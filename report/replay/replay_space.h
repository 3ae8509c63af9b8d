/* Device memory for a capsule's allocations: at their original addresses where the driver grants them. One thread. */
#ifndef KHOOK_REPORT_REPLAY_REPLAY_SPACE_H
#define KHOOK_REPORT_REPLAY_REPLAY_SPACE_H

#include "report/replay/capsule.h"
#include "report/replay/replay_driver.h"

struct span {
    uint64_t start, end;
};

/* Neighbouring allocations, which stay or move together. */
struct window {
    struct span original;
    uint32_t first, last; /* regions */
    bool reserved;
    uint64_t shift; /* from an original address to the replay's; it may wrap */
};

struct space {
    const struct capsule *capsule;
    CUmemAllocationProp properties;
    size_t granularity;
    VECTOR(struct window) windows;
    VECTOR(struct span) reservations, mappings;
};

/* Asks for the original addresses. Call it before the context exists, which might take them. */
void space_plan(struct space *space, const struct capsule *capsule, int device);

/* Gives each allocation zeroed memory, and puts its address in `addresses`, by region. */
bool space_map(struct space *space, bool relocate, uint64_t *addresses, struct error *error);

void space_free(struct space *space);

#endif
