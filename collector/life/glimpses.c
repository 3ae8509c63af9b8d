#include "collector/life/glimpses.h"

#include <stdio.h>

#include "collector/base/clock.h"
#include "collector/base/debug.h"
#include "collector/base/state.h"
#include "collector/launch/glimpse.h"
#include "collector/life/tracing.h"
#include "collector/life/window.h"
#include "collector/timer/timer.h"

#define SLOT (10 * MILLISECOND)
#define NAMING_LEAD MILLISECOND /* for the operators that are under way to end */
#define ENDING_TICK (4 * MILLISECOND)

static struct format_glimpses described;

static struct {
    enum { WAITING, PREPARED, OPEN } stage;
    uint64_t slot;
    uint64_t until; /* when the stage ends, by the steady clock */
} random_glimpse;

static struct {
    enum { UNASKED, WANTED, RECORDING, ENDING } stage;
    struct detail_request request;
    uint64_t counted_until, until; /* by the steady clock */
    struct tracing_account before;
} asked;

void glimpses_start(void)
{
    if (state_is_full())
        return;
    tracing_start();
}

/* Slots are those of the wall clock, which the ranks of a job share. */
static void plan_next(void)
{
    uint64_t now = clock_now();
    random_glimpse.slot = glimpse_next_slot(now / SLOT + 1, state_settings()->one_in);
    uint64_t wait_ns = random_glimpse.slot * SLOT - now;
    random_glimpse.stage = WAITING;
    random_glimpse.until = clock_steady() + (wait_ns > NAMING_LEAD ? wait_ns - NAMING_LEAD : 0);
}

static void follow_clock(void)
{
    if (clock_steady() < random_glimpse.until)
        return;
    /* CUPTI is not switched beside a capture, which a call of its own to the driver could spoil. */
    bool can_open = random_glimpse.slot && state_recording() && !(tracing_samples() && state_capturing());
    if (random_glimpse.stage == WAITING && can_open) {
        tracing_begin();
        glimpse_prepare();
        random_glimpse.stage = PREPARED;
        random_glimpse.until = clock_steady() + NAMING_LEAD;
    } else if (random_glimpse.stage == PREPARED) {
        glimpse_set(glimpse_group_of(random_glimpse.slot, state_settings()->one_in));
        random_glimpse.stage = OPEN;
        random_glimpse.until = clock_steady() + SLOT;
    } else {
        glimpse_set(GLIMPSE_NONE);
        plan_next();
    }
}

static void answer(const char *refusal)
{
    DEBUG("detail", "request %u has ended%s%s", asked.request.serial, *refusal ? ": " : "", refusal);
    snprintf(described.refusal, sizeof described.refusal, "%s", refusal);
    described.request = asked.request.serial;
    asked.stage = UNASKED;
}

static void begin_asked(void)
{
    char why[sizeof described.refusal] = "recording is stopped; 'khook start' switches it on";
    asked.before = tracing_account();
    if (!state_recording() || !tracing_begin_asked(why, sizeof why)) {
        glimpse_set_asked(false);
        answer(why);
        return;
    }
    glimpse_set_asked(true);
    asked.stage = RECORDING;
    asked.counted_until = clock_steady();
    asked.until = asked.counted_until + asked.request.ns;
}

static void go_on_with_asked(void)
{
    uint64_t now = clock_steady();
    described.asked_ns += now - asked.counted_until;
    described.asked_until = clock_now();
    asked.counted_until = now;
    if (now < asked.until && timer_is_attached() && state_recording())
        return;
    glimpse_set_asked(false);
    asked.stage = ENDING;
}

/* Returns whether a request has just ended. */
static bool follow_request(void)
{
    uint32_t answered = described.request;
    if (asked.stage == RECORDING)
        go_on_with_asked();
    if (window_take_detail(&asked.request))
        asked.stage = WANTED;
    if (asked.stage == WANTED && !state_capturing())
        begin_asked();
    return described.request != answered;
}

/* Random glimpses may keep CUPTI on, so the request does not wait for it to rest. */
static bool end_asked(void)
{
    bool is_late = clock_steady() > asked.counted_until + 2 * SECOND;
    if (asked.stage != ENDING || (timer_traces(state_timer()) && !is_late))
        return false;
    bool failed = tracing_has_failed_since(asked.before);
    answer(failed ? "CUPTI's records did not come, or did not match their launches" : "");
    return true;
}

bool glimpses_tick(void)
{
    if (state_is_full())
        return false;
    bool is_news = follow_request();
    struct glimpse_status status = glimpse_status();
    described.by_clock = status.by_clock;
    described.by_step = status.by_step;
    if (!status.follows_steps) {
        follow_clock();
        status.is_open_or_near = random_glimpse.stage != WAITING;
    } else if (status.is_open_or_near && !state_capturing()) {
        tracing_begin();
    }
    bool wants_tracing = asked.stage == RECORDING || (status.is_open_or_near && tracing_samples());
    is_news |= end_asked();
    if (status.follows_steps)
        random_glimpse.until = UINT64_MAX;
    return tracing_tick(wants_tracing) || is_news;
}

void glimpses_after_write(void)
{
    if (!state_is_full())
        tracing_after_write();
}

uint64_t glimpses_sleep_ns(uint64_t ns)
{
    if (state_is_full())
        return ns;
    if (tracing_is_ending())
        ns = ENDING_TICK;
    uint64_t now = clock_steady();
    if (random_glimpse.until <= now)
        return 0;
    return random_glimpse.until - now < ns ? random_glimpse.until - now : ns;
}

void glimpses_describe(struct format_glimpses *glimpses)
{
    *glimpses = described;
}
