#include "collector/launch/glimpse.h"

#include <errno.h>
#include <pthread.h>

#include "collector/base/state.h"
#include "collector/base/wake.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint8_t random_group;
static uint32_t by_clock, by_step;
static bool is_asked, is_prepared, is_naming;
static bool waits_for_tracing, is_offered, opened_unnoticed;

static uint64_t steps, due_step;

/* Operators are named for longer than the glimpse is open. */
static void publish(void)
{
    uint8_t glimpse = is_asked ? GLIMPSE_ASKED : random_group;
    bool names = glimpse || is_prepared;
    if (names && !is_naming)
        state_set_nameless(false);
    state_open_glimpse = glimpse;
    if (!names && is_naming)
        state_set_nameless(true);
    is_naming = names;
}

static void set_random(uint8_t group)
{
    random_group = group;
    is_prepared = false;
    publish();
}

/* In an idle engine too, or the prefill that ends each pause would never be traced. */
static bool step_is_near(void)
{
    return steps && due_step <= steps;
}

static void begin_step(void)
{
    uint64_t one_in = state_settings()->one_in;
    bool was_wanted = random_group || step_is_near();
    if (!steps)
        due_step = glimpse_next_slot(0, one_in);
    bool opens = due_step <= steps && (!waits_for_tracing || is_offered);
    opened_unnoticed |= opens;
    by_step += opens && !is_asked;
    set_random(opens ? glimpse_group_of(due_step, one_in) : GLIMPSE_NONE);
    steps++;
    if (opens)
        due_step = glimpse_next_slot(steps, one_in);
    if (waits_for_tracing && was_wanted != (random_group || step_is_near()))
        wake_worker();
}

void glimpse_at_step(void)
{
    int saved = errno;
    pthread_mutex_lock(&lock);
    begin_step();
    pthread_mutex_unlock(&lock);
    errno = saved;
}

void glimpse_at_idle(void)
{
    int saved = errno;
    pthread_mutex_lock(&lock);
    if (steps)
        set_random(GLIMPSE_NONE);
    pthread_mutex_unlock(&lock);
    errno = saved;
}

void glimpse_wait_for_tracing(bool waits)
{
    pthread_mutex_lock(&lock);
    waits_for_tracing = waits;
    pthread_mutex_unlock(&lock);
}

void glimpse_offer_tracing(void)
{
    pthread_mutex_lock(&lock);
    is_offered = true;
    pthread_mutex_unlock(&lock);
}

bool glimpse_withdraw_tracing(void)
{
    pthread_mutex_lock(&lock);
    bool withdrawn = !opened_unnoticed && !step_is_near();
    if (withdrawn)
        is_offered = false;
    pthread_mutex_unlock(&lock);
    return withdrawn;
}

void glimpse_prepare(void)
{
    pthread_mutex_lock(&lock);
    is_prepared = !steps;
    publish();
    pthread_mutex_unlock(&lock);
}

void glimpse_set(uint8_t group)
{
    pthread_mutex_lock(&lock);
    if (!steps) {
        by_clock += group && !is_asked;
        set_random(group);
    }
    pthread_mutex_unlock(&lock);
}

void glimpse_set_asked(bool asked)
{
    pthread_mutex_lock(&lock);
    is_asked = asked;
    publish();
    pthread_mutex_unlock(&lock);
}

struct glimpse_status glimpse_status(void)
{
    pthread_mutex_lock(&lock);
    struct glimpse_status status = {by_clock, by_step, steps, random_group || is_prepared || step_is_near()};
    status.is_open_or_near |= opened_unnoticed;
    opened_unnoticed = false;
    pthread_mutex_unlock(&lock);
    return status;
}
