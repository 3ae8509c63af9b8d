#include "collector/life/recording.h"

#include <stdlib.h>

#include "collector/base/clock.h"
#include "collector/base/debug.h"
#include "collector/base/define.h"
#include "collector/base/state.h"
#include "collector/disk/facts.h"
#include "collector/disk/file.h"
#include "collector/disk/pages.h"
#include "collector/life/glimpses.h"
#include "collector/life/pulse.h"
#include "collector/life/window.h"
#include "collector/tally/generation.h"
#include "collector/tally/late.h"
#include "collector/tally/queue.h"
#include "collector/tally/steps.h"
#include "collector/tally/tally.h"
#include "collector/tally/timeline.h"
#include "collector/timer/timer.h"

#define TIMELINE_BATCH 4096

_Atomic uint64_t recording_unwrapped;

static struct {
    struct format_record head;
    struct format_state body;
} state;
static uint64_t state_offset;
static uint32_t epoch = 1; /* of the last whole write */
static uint64_t timeline_written;

/* Definitions that a failed write left over. They come before any newer ones. */
static void *unwritten;
static size_t unwritten_size;

static bool write_definitions(void)
{
    if (unwritten && !file_append(unwritten, unwritten_size))
        return false;
    free(unwritten);
    unwritten = define_take(&unwritten_size);
    if (unwritten && !file_append(unwritten, unwritten_size))
        return false;
    free(unwritten);
    unwritten = NULL;
    return true;
}

static void describe_process(struct format_state *body)
{
    body->file_size = file_size();
    body->timer = timer_of_times();
    body->counting_since = timer_lost_at();
    body->recording = state_recording();
    window_describe(body);
    glimpses_describe(&body->glimpses);
    body->control = window_answered();
    body->unwrapped = recording_unwrapped;
    facts_title(body->title, sizeof body->title);
}

bool recording_create(const char *folder)
{
    /* The facts and the pulse come first, so that a reader can get those without going further than the state. */
    if (!file_create(folder) || !write_definitions() || !pulse_create())
        return false;
    state.body.time = clock_now();
    describe_process(&state.body);
    file_seal(&state.head, FORMAT_STATE, 0, epoch, sizeof state.body);
    state_offset = file_append_pair(&state.head, sizeof state);
    return state_offset;
}

void recording_write_timeline(void)
{
    if (define_has_piled_up() && file_ready())
        write_definitions();
    late_write();
    tally_lock();
    uint64_t total = timeline_total();
    tally_unlock();
    if (total - timeline_written >= TIMELINE_BATCH && file_ready() && write_definitions()) {
        timeline_write(total, false);
        timeline_written = total;
    }
}

/* Everything launched before `body->time` is in it. */
static bool snapshot(struct format_state *body, bool is_mark, bool ended)
{
    body->time = clock_now();
    tally_lock();
    queue_drain_locked();
    if (ended)
        steps_finish();
    generation_count_launches();
    body->pending = tally_pending();
    body->dropped = tally_counts.dropped;
    body->bad_times = tally_counts.bad_times;
    body->timeline_total = timeline_total();
    bool taken = pages_snapshot(is_mark);
    if (is_mark)
        late_mark(body->time);
    tally_unlock();
    return taken;
}

/* Later writes may come before the command has copied this one. Without this file it copies one of those. */
static void keep_for_mark(void)
{
    file_remove_beside(FORMAT_MARK_SUFFIX);
    if (!pages_append_beside(FORMAT_MARK_SUFFIX) || !file_append_beside(FORMAT_MARK_SUFFIX, &state, sizeof state))
        file_remove_beside(FORMAT_MARK_SUFFIX);
}

static void write_all(bool ended)
{
    struct format_state *body = &state.body;
    /* While the disk is full, a snapshot would only cost memory. */
    if (!file_ready() || (unwritten && !write_definitions()))
        return;
    bool is_mark = window_take_mark();
    /* The definitions are taken after the snapshot, so they hold every site that it names. */
    if (!snapshot(body, is_mark, ended) || !write_definitions() || !pages_write(epoch + 1, &body->pages_digest))
        return;
    late_write();
    timeline_write(body->timeline_total, true);
    timeline_written = body->timeline_total;
    describe_process(body);
    body->ended = ended;
    file_seal(&state.head, FORMAT_STATE, 0, epoch + 1, sizeof *body);
    if (is_mark)
        keep_for_mark();
    if (file_write(state_offset + (epoch + 1) % 2 * sizeof state, &state, sizeof state)) {
        epoch++;
        pages_commit();
    }
}

void recording_write(bool ended)
{
    write_all(ended);
    pages_release();
    debug_write(file_path());
    if (file_is_gone())
        window_close();
}
