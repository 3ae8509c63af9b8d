#include <math.h>
#include <unistd.h>

#include "report/analyze/prepare.h"
#include "report/base/text.h"
#include "report/commands/flags.h"
#include "report/live/rates.h"
#include "report/live/terminal.h"
#include "report/read/input.h"
#include "report/read/liveness.h"

#define TABLES "name|op|kernel"
#define ORDERS "time|calls|name"
#define PLAIN_ROWS 15
#define PLAIN_WIDTH 100
#define FIRST_TRIES 10
#define FIRST_WAIT_MICROSECONDS 400000

struct top {
    const char *folder;
    struct reading before, now;
    struct rates_options options;
    int interval_ms;
    uint64_t frames, rows;
    bool whole_run;
    struct error error;
};

static bool refresh(struct top *top)
{
    struct profile *profile = prepare_run(top->folder, &(struct input_options){.without_timeline = true}, &top->error);
    if (!profile)
        return false;
    struct reading fresh;
    rates_read(&fresh, profile);
    /* Nothing has been written since: the last stretch is still the newest. */
    if (top->now.profile && fresh.time == top->now.time) {
        rates_free(&top->now);
    } else {
        rates_free(&top->before);
        top->before = top->now;
    }
    top->now = fresh;
    return true;
}

/* Rates over a server's whole life would mostly be its start-up and its idle hours, so they wait for its next write. */
static bool refresh_first(struct top *top)
{
    bool good = refresh(top);
    for (int i = 0; good && i < FIRST_TRIES && top->now.running && top->now.steps.rows.count && !top->before.profile;
         i++) {
        usleep(FIRST_WAIT_MICROSECONDS);
        good = refresh(top);
    }
    return good;
}

static void write_frame(struct top *top, FILE *out, size_t rows)
{
    top->options.style = style_for(stdout);
    top->options.style.width = top->options.style.width ? top->options.style.width : PLAIN_WIDTH;
    top->options.rows = top->rows ? top->rows : rows;
    bool whole = top->whole_run || !top->now.running;
    rates_write(whole ? &(struct reading){0} : &top->before, &top->now, out, &top->options);
}

static bool print_frames(struct top *top)
{
    for (uint64_t frame = 1;; frame++) {
        write_frame(top, stdout, PLAIN_ROWS);
        if (fflush(stdout) != 0 || frame == top->frames || !top->now.running)
            return true;
        usleep((useconds_t)top->interval_ms * 1000);
        if (!refresh(top))
            return false;
        putchar('\n');
    }
}

static void draw(struct top *top)
{
    char *text = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&text, &size);
    if (!memory)
        return;
    write_frame(top, memory, terminal_rows());
    struct buffer footer = {0};
    text_add_fitted(&footer,
                    top->now.running ? "q quit | sort: t time, c calls, n name | v view | a all or recent"
                                     : "The job has ended. q quit | sort: t time, c calls, n name | v view",
                    top->options.style.width);
    if (fclose(memory) == 0)
        terminal_draw(text, buffer_text(&footer));
    buffer_free(&footer);
    free(text);
}

static void take_key(struct top *top, int key)
{
    if (key == 't')
        top->options.order = RATES_BY_TIME;
    if (key == 'c')
        top->options.order = RATES_BY_CALLS;
    if (key == 'n')
        top->options.order = RATES_BY_NAME;
    if (key == 'v')
        top->options.table = top->options.table == RATES_KERNELS ? RATES_NAMES : top->options.table + 1;
    if (key == 'a')
        top->whole_run = !top->whole_run;
}

static bool show_frames(struct top *top)
{
    uint64_t due = liveness_now() + (uint64_t)top->interval_ms * 1000000;
    for (uint64_t frame = 1;;) {
        draw(top);
        uint64_t now = liveness_now(), left_ms = due > now ? (due - now) / 1000000 : 0;
        int key = terminal_wait(left_ms < (uint64_t)top->interval_ms ? (int)left_ms : top->interval_ms);
        if (key == 'q' || key == 'Q' || key == TERMINAL_QUIT)
            return true;
        take_key(top, key);
        if (key != TERMINAL_TIMEOUT)
            continue;
        if (!refresh(top))
            return false;
        if (frame++ == top->frames)
            return true;
        due = liveness_now() + (uint64_t)top->interval_ms * 1000000;
    }
}

static int run(struct invocation *invocation)
{
    struct top top = {0};
    const char *by = command_flag(invocation, "by"), *order = command_flag(invocation, "sort");
    double seconds = 1;
    if (!command_real(invocation, "interval", &seconds) || !command_count(invocation, "frames", &top.frames) ||
        !command_count(invocation, "top", &top.rows))
        return STATUS_USAGE;
    top.interval_ms = (int)(fmin(fmax(seconds, 0.05), 3600) * 1000);
    top.options.table = RATES_NAMES + (by ? flags_choice(TABLES, by) : 0);
    top.options.order = order ? (enum rates_order)flags_choice(ORDERS, order) : RATES_BY_TIME;

    char *folder = input_find_run(invocation->operands.count ? invocation->operands.items[0] : NULL, &top.error);
    top.folder = folder;
    bool good = folder && refresh_first(&top);
    if (good && terminal_open()) {
        good = show_frames(&top);
        terminal_close();
    } else if (good) {
        good = print_frames(&top);
    }
    rates_free(&top.before);
    rates_free(&top.now);
    free(folder);
    if (!good)
        return command_fail(&top.error);
    return STATUS_OK;
}

static const struct flag flags[] = {
    {"by", TABLES, "the lower table; the key v changes it"},
    {"sort", ORDERS, "its order; the keys t, c and n change it"},
    {"top", "N", "at most this many rows"},
    {"interval", "SECONDS", "the time between frames (default 1)"},
    {"frames", "N", "end after this many frames"},
    {0},
};

const struct command command_top = {
    .name = "top",
    .operands = "[PATH]",
    .summary = "watch a live run: busy share, and steps, buckets and operators per second",
    .details = "The key q ends it. Off a terminal it prints one plain frame after another, until the job ends.",
    .max_operands = 1,
    .flags = flags,
    .run = run,
};
