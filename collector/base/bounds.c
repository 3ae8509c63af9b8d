#include "collector/base/bounds.h"

#include <stdatomic.h>

#include "collector/base/debug.h"

static _Atomic uint64_t counts[BOUND_COUNT];

void bounds_count(enum bound bound)
{
#define X(constant, name, loss, remedy) [BOUND_##constant] = (name),
    static const char *const names[] = {BOUNDS(X)};
#undef X
    if (!atomic_fetch_add_explicit(&counts[bound], 1, memory_order_relaxed))
        DEBUG("bound", "reached the bound on %s", names[bound]);
}

uint64_t bounds_read(enum bound bound)
{
    return atomic_load_explicit(&counts[bound], memory_order_relaxed);
}
