#include "collector/tally/sample_flight.h"

#include <stdlib.h>

#include "collector/base/clock.h"
#include "collector/base/memory.h"
#include "collector/site/site.h"
#include "collector/tally/sample_pack.h"
#include "collector/tally/sample_store.h"
#include "collector/tally/tally.h"

/* A record may be lost, or the timer may be off. */
#define TIME_WAIT (5 * SECOND)
#define HOLDER (1ULL << 32)

struct sample_flight {
    struct sample_flight *next;
    struct format_sample head;
    struct sample_plan plan;
    struct sample_slot slot;
    struct sample_landing landing;
    uint32_t thread, calls;
    bool whole;

    /* Set by the launching thread. */
    _Atomic uint64_t last_launch;
    _Atomic uint32_t expected;
    _Atomic bool closed;

    /* Under the tally's lock. */
    uint32_t timed;
    uint64_t ns;

    /* khook's own thread. */
    uint64_t landed_at;
    bool packed;
    struct format_record *record;

    uint64_t words[];
};

_Atomic uint32_t sample_flight_count;

static char *_Atomic staging;
/* HOLDER for each flight whose copies lie there, plus the bytes in use. It starts anew when the last has left. */
static _Atomic uint64_t staging_use;
static struct sample_flight *_Atomic arrivals;
static struct sample_flight *flights; /* under the tally's lock; only khook's own thread takes any out */

char *sample_flight_staging(void)
{
    char *none = NULL, *made = staging ? NULL : memory_map(LIMIT_SAMPLE_STAGING_BYTES);
    /* Copying on write would take the pages from under the GPU. */
    if (made)
        madvise(made, LIMIT_SAMPLE_STAGING_BYTES, MADV_DONTFORK);
    if (made && !atomic_compare_exchange_strong(&staging, &none, made))
        munmap(made, LIMIT_SAMPLE_STAGING_BYTES);
    return staging;
}

static char *hold_staging(uint64_t size)
{
    uint64_t use = staging_use, offset;
    do {
        offset = use < HOLDER ? 0 : use % HOLDER;
        if (offset + size > LIMIT_SAMPLE_STAGING_BYTES)
            return NULL;
    } while (!atomic_compare_exchange_weak(&staging_use, &use, (use / HOLDER + 1) * HOLDER + offset + size));
    return staging + offset;
}

struct sample_flight *sample_flight_create(const struct sample_order *order, struct sample_landing *landing)
{
    uint64_t size = 0;
    for (uint32_t i = 0; i < order->plan->tensor_count; i++)
        size += planned_bytes(&order->plan->tensors[i]);
    size_t word_bytes = order->head.word_count * sizeof *order->words;
    struct sample_flight *flight = NULL;
    if (sample_flight_count < LIMIT_SAMPLE_FLIGHTS)
        flight = malloc(sizeof *flight + word_bytes);
    landing->copies = flight ? hold_staging(size + sizeof(uint64_t)) : NULL;
    if (!landing->copies) {
        free(flight);
        return NULL;
    }
    landing->flag = (uint32_t *)(landing->copies + size);
    *landing->flag = SAMPLE_NOT_LANDED;
    *flight = (struct sample_flight){.head = order->head,
                                     .plan = *order->plan,
                                     .slot = order->slot,
                                     .landing = *landing,
                                     .thread = order->thread,
                                     .calls = order->calls,
                                     .last_launch = order->head.time,
                                     .expected = order->executions};
    memcpy(flight->words, order->words, word_bytes);
    return flight;
}

void sample_flight_start(struct sample_flight *flight, bool whole)
{
    flight->whole = whole;
    sample_flight_count++;
    flight->next = arrivals;
    while (!atomic_compare_exchange_weak(&arrivals, &flight->next, flight)) {
    }
}

void sample_flight_abandon(struct sample_flight *flight, bool pending)
{
    if (!pending)
        staging_use -= HOLDER;
    free(flight);
}

void sample_flight_add_launch(struct sample_flight *flight, uint64_t time)
{
    flight->expected++;
    flight->last_launch = time;
}

void sample_flight_close(struct sample_flight *flight)
{
    flight->closed = true;
}

static void take_arrivals(void)
{
    TALLY_ASSERT_LOCKED();
    struct sample_flight *flight = atomic_load_explicit(&arrivals, memory_order_relaxed);
    if (flight)
        flight = atomic_exchange(&arrivals, NULL);
    for (struct sample_flight *next = NULL; flight; flight = next) {
        next = flight->next;
        flight->next = flights;
        flights = flight;
    }
}

void sample_flight_take_time(const struct format_execution *execution)
{
    enum operator_number op = site_info(execution->site)->op;
    take_arrivals();
    for (struct sample_flight *flight = flights; flight; flight = flight->next) {
        if (flight->head.op == op && flight->thread == execution->thread && execution->host >= flight->head.time &&
            execution->host <= flight->last_launch) {
            flight->ns += execution->end - execution->start;
            flight->timed++;
        }
    }
}

/* Returns whether any has newly landed. */
static bool note_landings(struct sample_flight *first)
{
    bool any = false;
    for (struct sample_flight *flight = first; flight; flight = flight->next) {
        if (flight->landed_at || __atomic_load_n(flight->landing.flag, __ATOMIC_ACQUIRE) == SAMPLE_NOT_LANDED)
            continue;
        flight->landed_at = clock_steady();
        any = true;
    }
    return any;
}

static void pack_landed(struct sample_flight *first)
{
    for (struct sample_flight *flight = first; flight; flight = flight->next) {
        if (!flight->landed_at || flight->packed)
            continue;
        if (flight->whole)
            flight->record = sample_pack(&flight->head, flight->words, &flight->plan, flight->landing.copies);
        flight->packed = true;
        staging_use -= HOLDER;
    }
}

static bool is_done(const struct sample_flight *flight, bool at_end)
{
    return flight->packed && flight->closed &&
           (at_end || flight->timed >= flight->expected || clock_steady() - flight->landed_at > TIME_WAIT);
}

/* Gives them oldest first, so that the newer of two for one slot stays. */
static struct sample_flight *take_done(bool at_end)
{
    struct sample_flight *done = NULL;
    tally_lock();
    for (struct sample_flight **link = &flights, *flight; (flight = *link);) {
        if (!is_done(flight, at_end)) {
            link = &flight->next;
            continue;
        }
        *link = flight->next;
        struct sample_flight **place = &done;
        while (*place && (*place)->head.time < flight->head.time)
            place = &(*place)->next;
        flight->next = *place;
        *place = flight;
    }
    tally_unlock();
    return done;
}

static void finish(struct sample_flight *flight)
{
    if (flight->record) {
        struct format_sample *sample = (struct format_sample *)(flight->record + 1);
        if (flight->timed == flight->expected)
            sample->ns = flight->ns / flight->calls;
        sample_store_keep(flight->slot, flight->record);
    }
    free(flight);
    sample_flight_count--;
}

void sample_flight_gather(enum sample_round round)
{
    if (!sample_flight_count)
        return;
    tally_lock();
    take_arrivals();
    struct sample_flight *first = flights;
    tally_unlock();
    /* Copies are read a round or a pause after their flag, since a bus may let one write pass another. */
    pack_landed(first);
    if (note_landings(first) && round != SAMPLE_ANY_ROUND) {
        clock_pause();
        pack_landed(first);
    }
    for (struct sample_flight *flight = take_done(round == SAMPLE_AT_END), *next = NULL; flight; flight = next) {
        next = flight->next;
        finish(flight);
    }
}
