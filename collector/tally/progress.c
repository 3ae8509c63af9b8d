#include "collector/tally/progress.h"

#include <stdatomic.h>

#include "collector/base/clock.h"
#include "collector/base/limits.h"
#include "collector/tally/tally.h"

#define LAUNCHES 4096 /* more than a device queues on one stream */
#define STREAMS 256

struct launch {
    uint64_t time;
    enum site_number site; /* 0 if it failed */
    bool has_timer;
};

struct stream {
    uint32_t id, device;
    uint64_t host, end; /* of its last finished work */
};

struct head {
    uint64_t host;
    uint64_t seen; /* 0 while all that is known is that it came without a time */
    const void *owner;
    enum site_number site;
    uint32_t stream, node, count;
    bool overdue;
};

static struct launch launches[LAUNCHES];
static uint64_t launch_count;
static struct stream streams[STREAMS];
static struct head heads[LIMIT_DEVICES];
static struct pulse_head former;
static uint64_t (*usual_ns)(enum site_number site);
static _Atomic uint64_t last_wait, last_context_wait, wait_count;

/* Only the end of work that was launched before a blocked call began is progress for that call. */
static uint64_t blocked_since, quiet_since;
static bool moved;

static struct look {
    bool under_way, found_blocked;
    uint64_t time, pending, wait_count;
    uint64_t longest_ns; /* of the finished work that it brought */
} look;

void progress_start(uint64_t (*usual_time)(enum site_number site))
{
    usual_ns = usual_time;
}

static uint64_t later(uint64_t one, uint64_t other)
{
    return one > other ? one : other;
}

static uint64_t kept_launches(void)
{
    return launch_count < LAUNCHES ? launch_count : LAUNCHES;
}

/* Age 0 is the newest. */
static struct launch *launch_at(uint64_t age)
{
    return &launches[(launch_count - 1 - age) % LAUNCHES];
}

static struct stream *slot_of(uint32_t stream, unsigned device)
{
    return &streams[(stream + device * 37) % STREAMS];
}

void progress_note_launch(const struct entry *entry)
{
    launches[launch_count++ % LAUNCHES] = (struct launch){entry->time, entry->site, entry->traced || entry->events};
}

void progress_note_cancel(const struct entry *entry)
{
    for (uint64_t age = 0; age < kept_launches(); age++) {
        if (launch_at(age)->time == entry->time && launch_at(age)->site == entry->site) {
            launch_at(age)->site = NO_SITE;
            return;
        }
    }
}

void progress_note_wait(uint64_t start, bool for_whole_context)
{
    if (for_whole_context)
        atomic_store_explicit(&last_context_wait, start, memory_order_relaxed);
    atomic_store_explicit(&last_wait, start, memory_order_relaxed);
    atomic_fetch_add_explicit(&wait_count, 1, memory_order_relaxed);
}

/* The head cannot have begun before the work that it may have had to follow. */
static uint64_t start_of(const struct head *head)
{
    uint64_t start = head->host;
    for (const struct stream *stream = streams; stream < streams + STREAMS; stream++)
        if (&heads[stream->device] == head && stream->host <= head->host)
            start = later(start, stream->end);
    return start;
}

static void withdraw(struct head *head)
{
    if (head->overdue) {
        former = (struct pulse_head){.since = start_of(head), .seen = clock_now(), .site = head->site};
        moved = true;
    }
    *head = (struct head){0};
}

void progress_note_time(const struct format_execution *execution, unsigned device)
{
    if (device >= LIMIT_DEVICES)
        return;
    struct head *head = &heads[device];
    bool is_behind = execution->host > head->host || (head->owner && execution->host == head->host);
    if (head->site && head->stream == execution->stream && is_behind)
        withdraw(head);
    struct stream *stream = slot_of(execution->stream, device);
    if (execution->end > stream->end)
        *stream = (struct stream){execution->stream, device, execution->host, execution->end};
    if (look.under_way)
        look.longest_ns = later(look.longest_ns, execution->end - execution->start);
    else
        moved |= !blocked_since || execution->host < blocked_since;
}

/* Work waits only for what was launched before it, and a captured node only for nodes with lower numbers. So the oldest
 * is held up by nothing that the process has launched. */
bool progress_note_no_time(const struct format_execution *execution, unsigned device, uint32_t node)
{
    const struct stream *stream = slot_of(execution->stream, device);
    bool was_passed = stream->id == execution->stream && stream->device == device && stream->host > execution->host;
    if (device >= LIMIT_DEVICES || !execution->host || was_passed)
        return look.under_way;
    struct head *head = &heads[device];
    if (!head->site || execution->host < head->host || (execution->host == head->host && node < head->node))
        *head = (struct head){.host = execution->host,
                              .site = execution->site,
                              .stream = execution->stream,
                              .node = node,
                              .count = head->count};
    head->count++;
    return look.under_way;
}

void progress_note_running(const void *owner, unsigned device, const struct format_execution *execution)
{
    if (device >= LIMIT_DEVICES)
        return;
    struct head *head = &heads[device];
    if (head->owner == owner && (!execution || execution->host != head->host))
        withdraw(head);
    if (execution && (!head->seen || execution->host < head->host))
        *head = (struct head){
            .host = execution->host, .owner = owner, .site = execution->site, .stream = execution->stream, .count = 1};
    if (head->owner == owner)
        head->seen = clock_now();
}

/* The launch of the newest work that has ended, of those up to `limit`. */
static uint64_t last_finished(uint64_t limit)
{
    uint64_t host = 0;
    for (const struct stream *stream = streams; stream < streams + STREAMS; stream++)
        if (stream->host <= limit)
            host = later(host, stream->host);
    return host;
}

bool progress_follows_last_launch(void)
{
    return launch_count && launch_at(0)->has_timer;
}

static uint64_t usual_ns_of_unfinished(void)
{
    uint64_t after = later(last_finished(UINT64_MAX), look.time), ns = 0;
    for (uint64_t age = 0; age < kept_launches(); age++)
        if (launch_at(age)->site && launch_at(age)->time > after)
            ns += usual_ns(launch_at(age)->site);
    return ns;
}

static bool has_unexamined_work(void)
{
    return tally_pending() > look.pending;
}

static bool has_been_quiet(uint64_t now, uint64_t stuck_ns)
{
    return stuck_ns && quiet_since && !moved && now >= quiet_since + stuck_ns &&
           now >= quiet_since + stuck_ns + usual_ns_of_unfinished();
}

bool progress_look_is_due(uint64_t now, uint64_t stuck_ns)
{
    return has_unexamined_work() && now >= look.time + stuck_ns && has_been_quiet(now, stuck_ns);
}

void progress_begin_look(bool after_fault)
{
    /* Without a fault, a time that was lost long ago says nothing. */
    for (struct head *head = heads; head < heads + LIMIT_DEVICES && !after_fault; head++)
        if (!head->seen)
            *head = (struct head){0};
    look.under_way = true;
    look.wait_count = wait_count;
}

void progress_end_look(uint64_t now)
{
    for (struct head *head = heads; head < heads + LIMIT_DEVICES; head++)
        if (head->site && !head->seen)
            head->seen = now;
    look.under_way = false;
    look.found_blocked = blocked_since;
    look.time = now;
    look.pending = tally_pending();
}

/* No record will tell that work which a look has found has ended. But the program's waits for it end. */
static bool program_has_gone_on(void)
{
    bool still_blocked = blocked_since && blocked_since < look.time;
    return !look.under_way && !still_blocked && (look.found_blocked || wait_count != look.wait_count);
}

static struct pulse_head describe_head(struct head *head, const struct progress_moment *moment)
{
    struct pulse_head described = {start_of(head), head->seen, head->site, .behind = head->count - 1};
    uint64_t patience_ns = moment->stuck_ns + usual_ns(head->site);
    described.moving = !head->owner && head->seen < described.since + moment->stuck_ns / 2;
    if (described.moving)
        patience_ns += 2 * look.longest_ns * head->count;
    uint64_t known_until = head->owner ? head->seen : moment->now;
    head->overdue |= moment->stuck_ns && known_until >= later(described.since, moment->awake_since) + patience_ns;
    described.overdue = head->overdue;
    return described;
}

/* Returns the oldest, or NULL. */
static const struct head *describe_heads(struct format_pulse *pulse, const struct progress_moment *moment)
{
    const struct head *oldest = NULL;
    size_t count = 0;
    for (struct head *head = heads; head < heads + LIMIT_DEVICES; head++) {
        if (head->seen && !head->owner && !pulse->fault && program_has_gone_on())
            withdraw(head);
        if (!head->seen || count == PULSE_HEADS)
            continue;
        pulse->heads[count++] = describe_head(head, moment);
        if (head->overdue)
            pulse->alarms |= ALARM_GPU;
        if (!oldest || head->host < oldest->host)
            oldest = head;
    }
    pulse->former = former;
    return oldest;
}

struct stretch {
    uint64_t from, to;
    bool without_timer, keep_oldest;
};

static void add_recent(struct format_pulse *pulse, const struct launch *launch)
{
    struct pulse_launches *row = pulse->recent, *end = row + PULSE_RECENT;
    while (row < end && row->site && row->site != launch->site)
        row++;
    if (row == end)
        pulse->recent_left++;
    else
        *row = (struct pulse_launches){later(row->time, launch->time), launch->site, row->count + 1};
}

static void describe_recent(struct format_pulse *pulse, struct stretch stretch)
{
    uint64_t kept = kept_launches();
    for (uint64_t i = 0; i < kept; i++) {
        const struct launch *launch = launch_at(stretch.keep_oldest ? kept - 1 - i : i);
        if (launch->site && launch->time >= stretch.from && launch->time <= stretch.to &&
            !(stretch.without_timer && launch->has_timer))
            add_recent(pulse, launch);
    }
    size_t count = 0;
    while (count < PULSE_RECENT && pulse->recent[count].site)
        count++;
    for (size_t i = 0; !stretch.keep_oldest && i < count / 2; i++) {
        struct pulse_launches swapped = pulse->recent[i];
        pulse->recent[i] = pulse->recent[count - 1 - i];
        pulse->recent[count - 1 - i] = swapped;
    }
}

/* A wait that succeeds clears what it waited for, but not work that was running on another stream. A kernel that faults
 * may still be given a time, so a time clears only what came before it. */
static struct stretch stretch_before_fault(const struct format_pulse *pulse, const struct head *head)
{
    struct stretch stretch = {.from = last_wait, .to = pulse->fault_time};
    if (head && head->host >= stretch.from) {
        stretch.from = later(stretch.from, last_finished(head->host));
        stretch.keep_oldest = true;
    } else if (head) {
        stretch.from = later(head->host, last_context_wait);
    }
    return stretch;
}

static void choose_recent(struct format_pulse *pulse, const struct head *head)
{
    uint64_t until = head ? head->host : UINT64_MAX;
    if (pulse->fault)
        describe_recent(pulse, stretch_before_fault(pulse, head));
    else if (head || blocked_since)
        describe_recent(
            pulse, (struct stretch){later(last_wait, last_finished(until) + 1), until, .without_timer = head != NULL});
}

bool progress_describe(struct format_pulse *pulse, const struct progress_moment *moment)
{
    TALLY_ASSERT_LOCKED();
    blocked_since = moment->blocked_since;
    if (tally_pending() < look.pending && !look.under_way)
        look.pending = tally_pending();
    const struct head *head = describe_heads(pulse, moment);
    if (moved || !quiet_since || (!has_unexamined_work() && !blocked_since))
        quiet_since = moment->now;
    quiet_since = later(quiet_since, moment->awake_since);
    moved = false;
    choose_recent(pulse, head);
    pulse->last_launch = tally_counts.last_launch;
    bool is_quiet = moment->stuck_ns && moment->now >= pulse->last_launch + moment->stuck_ns / 2;
    if (launch_count && is_quiet && !head && !blocked_since)
        pulse->last = launch_at(0)->site;

    bool awaits_verdict = (head || look.under_way || has_unexamined_work()) && !moment->without_worker;
    return blocked_since && !awaits_verdict && moment->now >= blocked_since + moment->stuck_ns &&
           has_been_quiet(moment->now, moment->stuck_ns);
}
