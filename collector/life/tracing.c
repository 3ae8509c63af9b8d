#include "collector/life/tracing.h"

#include "collector/base/clock.h"
#include "collector/base/define.h"
#include "collector/base/notice.h"
#include "collector/base/state.h"
#include "collector/launch/glimpse.h"
#include "collector/tally/queue.h"
#include "collector/tally/tally.h"
#include "collector/timer/timer.h"

#define RECORDS_WAIT (1500 * MILLISECOND)
#define AUDIT_PERIOD SECOND
#define MOST_FAILED_AUDITS 3

static bool samples, rest_is_due;
static uint64_t unwanted_since; /* 0 while a glimpse is open or near */
static uint64_t given_up;       /* records that were waited for in vain, and may still come */

static void go_on_as_light(const char *why)
{
    samples = false;
    glimpse_wait_for_tracing(false);
    define_fact("detail", detail_name(DETAIL_LIGHT));
    notice_tell("KHOOK_DETAIL=sampled is not possible, and the run goes on as light: %s", why);
}

static void attach(bool and_trace)
{
    char why[sizeof(struct format_glimpses){0}.refusal];
    if (!timer_attach(and_trace, why, sizeof why))
        go_on_as_light(why);
}

void tracing_start(void)
{
    samples = state_settings()->detail == DETAIL_SAMPLED;
    glimpse_wait_for_tracing(samples);
    if (samples)
        attach(false);
}

bool tracing_samples(void)
{
    return samples;
}

static bool is_tracing(void)
{
    return timer_traces(state_timer());
}

void tracing_begin(void)
{
    if (samples && !is_tracing())
        attach(true);
    if (samples)
        glimpse_offer_tracing();
}

bool tracing_begin_asked(char *why, size_t size)
{
    return is_tracing() || timer_attach(true, why, size);
}

struct tracing_account tracing_account(void)
{
    tally_lock();
    queue_drain_locked();
    struct tracing_account account = {tally_counts.traced,
                                      tally_counts.pending - tally_counts.pairs + tally_counts.bad_times};
    tally_unlock();
    return account;
}

static bool lost_most(struct tracing_account before, struct tracing_account now)
{
    return now.lost > before.lost && 2 * (now.lost - before.lost) > now.expected - before.expected;
}

bool tracing_has_failed_since(struct tracing_account before)
{
    return lost_most(before, tracing_account());
}

/* Some releases give wrong ids once they have been switched off and on. Records that are only late make up for it at
 * the next audit. */
static void audit(void)
{
    static struct tracing_account before;
    static uint64_t audited_at;
    static int failures;
    if (clock_steady() < audited_at + AUDIT_PERIOD)
        return;
    audited_at = clock_steady();
    struct tracing_account now = tracing_account();
    if (lost_most(before, now))
        failures++;
    else if (now.expected != before.expected || now.lost < before.lost)
        failures = 0;
    before = now;
    if (failures == MOST_FAILED_AUDITS)
        go_on_as_light("CUPTI's records do not come, or do not match their launches, after it has been switched");
}

static bool records_are_in(void)
{
    bool launching = queue_any_launching();
    timer_flush();
    while (timer_gather()) {
    }
    tally_lock();
    queue_drain_locked();
    uint64_t pending = tally_pending_records();
    tally_unlock();
    bool is_impatient = clock_steady() > unwanted_since + RECORDS_WAIT;
    if (pending < given_up || is_impatient)
        given_up = pending;
    return is_impatient || (!launching && pending == given_up);
}

/* Switching off spoils the records of work in flight. */
bool tracing_tick(bool wanted)
{
    if (samples && !timer_is_attached())
        attach(false);
    if (samples)
        audit();
    if (wanted)
        unwanted_since = 0;
    else if (!unwanted_since)
        unwanted_since = clock_steady();
    bool is_needless = is_tracing() || (timer_is_attached() && !samples);
    rest_is_due = !wanted && is_needless && !state_capturing() && records_are_in();
    return rest_is_due;
}

/* Nothing will bring the records that are missing now. */
static void write_off(void)
{
    tally_lock();
    uint64_t missing = tally_pending_records();
    tally_counts.never_coming += missing;
    tally_counts.dropped += missing;
    tally_unlock();
}

void tracing_after_write(void)
{
    bool rests = rest_is_due && (!samples || glimpse_withdraw_tracing());
    rest_is_due = false;
    if (!rests)
        return;
    timer_stop_tracing(!samples);
    if (!samples)
        write_off();
}

bool tracing_is_ending(void)
{
    return unwanted_since && timer_is_attached() && (is_tracing() || !samples);
}
