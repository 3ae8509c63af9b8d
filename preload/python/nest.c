#include "preload/python/nest.h"

#include <stdatomic.h>

#define MAX_RANGES 12
#define STRAYS 64

struct range {
    const void *token;    /* NULL once it has ended */
    const void *shown_by; /* the token whose opening showed it to the collector */
    uint32_t signature;
};

static __thread struct {
    struct range ranges[MAX_RANGES];
    uint32_t count;
    uint32_t shown; /* these first ones are open in the collector, under their own addresses, so they must not move */
    uint32_t operators;
    uint32_t strays_read;
} nest;

/* The latest ranges that ended on a thread which did not begin them, for their own threads to find. */
static const void *_Atomic strays[STRAYS];
static _Atomic uint32_t strays_written;

static void drop_ended(void)
{
    uint32_t kept = nest.shown;
    for (uint32_t i = nest.shown; i < nest.count; i++)
        if (nest.ranges[i].token)
            nest.ranges[kept++] = nest.ranges[i];
    nest.count = kept;
}

/* Returns the last range's room for arguments. */
static struct values *show(const void *token)
{
    struct values *values = NULL;
    for (; nest.shown < nest.count; nest.shown++) {
        struct range *range = &nest.ranges[nest.shown];
        range->shown_by = token;
        values = NULL;
        if (range->signature)
            values = scope_open(SOURCE_TORCH, range, range->signature, NULL);
    }
    return values;
}

static void hide(const void *token)
{
    uint32_t first = 0;
    while (first < nest.shown && nest.ranges[first].shown_by != token)
        first++;
    if (first == nest.shown)
        return;
    while (nest.shown > first)
        scope_close(&nest.ranges[--nest.shown]);
    drop_ended();
}

static bool end_own_range(const void *token)
{
    for (uint32_t i = nest.count; i-- > 0;) {
        if (nest.ranges[i].token == token) {
            nest.ranges[i].token = NULL;
            hide(token);
            drop_ended();
            return true;
        }
    }
    return false;
}

/* Called before anything opens, so a stray is never taken for a newer range at the same address. */
static void end_strays(void)
{
    uint32_t written = atomic_load_explicit(&strays_written, memory_order_acquire);
    if (written - nest.strays_read > STRAYS)
        nest.strays_read = written - STRAYS;
    for (; nest.strays_read != written; nest.strays_read++) {
        const void *token = atomic_load_explicit(&strays[nest.strays_read % STRAYS], memory_order_relaxed);
        if (token)
            end_own_range(token);
    }
}

struct values *nest_open(enum format_source source, const void *token, uint32_t signature, scope_describe describe)
{
    if (nest.shown < nest.count) {
        end_strays();
        show(token);
    }
    nest.operators++;
    return scope_open(source, token, signature, describe);
}

void nest_close(const void *token)
{
    scope_close(token);
    nest.operators--;
    hide(token);
}

uint32_t nest_operators(void)
{
    return nest.operators;
}

struct values *nest_begin_range(const void *token, uint32_t signature, bool has_arguments)
{
    end_strays();
    end_own_range(token); /* one at this address has ended, though its stray was missed */
    if (nest.count == MAX_RANGES)
        return NULL;
    nest.ranges[nest.count++] = (struct range){.token = token, .signature = signature};
    if (!has_arguments || !signature || nest.operators)
        return NULL;
    return show(token);
}

void nest_end_range(const void *token)
{
    if (end_own_range(token))
        return;
    /* The slot is filled before it is counted. Two threads may fill the same one, and then one of them tries again. */
    uint32_t slot = atomic_load(&strays_written);
    do
        atomic_store(&strays[slot % STRAYS], token);
    while (!atomic_compare_exchange_weak(&strays_written, &slot, slot + 1));
}
