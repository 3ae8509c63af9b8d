/* The first lines of a summary: what ran, and how much of it was seen. */
#include "report/analyze/coverage.h"
#include "report/analyze/phases.h"
#include "report/base/amounts.h"
#include "report/base/units.h"
#include "report/read/recorded.h"
#include "report/write/gpu_time.h"
#include "report/write/prose.h"
#include "report/write/summary.h"
#include "report/write/title.h"

#define SHORTEST_TITLE 20

/* Helpers that only start CUDA are no part of what a reader calls the job, unless there are no others. */
static bool is_worker(const struct profile_process *process, bool any_work)
{
    for (size_t i = 0; i < process->devices.count; i++)
        if (process->devices.items[i]->used)
            return true;
    return !any_work;
}

static bool has_work(const struct profile *profile)
{
    for (size_t i = 0; i < profile->devices.count; i++)
        if (profile->devices.items[i]->users)
            return true;
    return false;
}

static void describe_devices(struct buffer *text, const struct profile *profile)
{
    struct map seen = {0};
    for (size_t i = 0; i < profile->devices.count; i++) {
        const struct profile_device *device = profile->devices.items[i];
        if (!device->users || !map_add(&seen, (uintptr_t)device->name))
            continue;
        size_t count = 0;
        for (size_t j = i; j < profile->devices.count; j++)
            count += profile->devices.items[j]->users && profile->devices.items[j]->name == device->name;
        buffer_add(text, seen.count > 1 ? ", " : " | ");
        if (count > 1)
            buffer_format(text, "%zu x ", count);
        buffer_add(text, device->name ? device->name : "unnamed GPU");
    }
    map_free(&seen);
}

static void describe_timers(struct buffer *text, const struct profile *profile)
{
    static const char *const origins[] = {NULL, "PyTorch trace", "nsys export"};
    struct map seen = {0};
    bool any_work = has_work(profile);
    for (size_t i = 0; i < profile->processes.count; i++) {
        const struct profile_process *process = profile->processes.items[i];
        const char *timer = process->timer == TIMER_CUPTI ? "CUPTI" : timer_name(process->timer);
        const char *name = origins[process->origin] ? origins[process->origin] : timer;
        const char *opening = origins[process->origin] ? " | " : " | timer: ";
        if (is_worker(process, any_work) && map_add(&seen, (uintptr_t)name))
            buffer_format(text, "%s%s", seen.count > 1 ? ", " : opening, name);
    }
    map_free(&seen);
}

static void write_job(const struct profile *profile, FILE *out, const struct style *style)
{
    struct buffer facts = {0}, title = {0};
    size_t windows = 0;
    bool running = false, stopped = true, any_work = has_work(profile);
    const struct profile_process *first = profile->processes.items[0];
    size_t workers = 0;
    for (size_t i = 0; i < profile->processes.count; i++) {
        const struct profile_process *process = profile->processes.items[i];
        if (is_worker(process, any_work) && !workers++)
            first = process;
        if (!process->windows_partial && process->windows.count > windows)
            windows = process->windows.count;
        running |= process->ended == ENDED_RUNNING;
        stopped &= process->ended != ENDED_RUNNING || !process->state.recording;
    }
    if (workers > 1)
        buffer_format(&facts, " | %zu processes", workers);
    describe_devices(&facts, profile);
    buffer_format(&facts, " | %s", units_time(recorded_run_ns(profile)).text);
    if (phases_are_steps(profile))
        buffer_format(&facts, " of %ss", phases_step_name(profile));
    if (windows > 1)
        buffer_format(&facts, " in %zu windows", windows);
    describe_timers(&facts, profile);
    if (first->detail != DETAIL_FULL)
        buffer_format(&facts, ", %s", detail_name(first->detail));
    if (running)
        buffer_add(&facts, stopped ? " | running, recording stopped" : " | running");
    size_t width = style->width ? style->width : SUMMARY_WIDTH, taken = facts.length + strlen("khook: ");
    title_describe(&title, first, taken + SHORTEST_TITLE < width ? width - taken : SHORTEST_TITLE);
    prose_write(out, style, PROSE_HEADING, "khook: %s%s", buffer_text(&title), buffer_text(&facts));
    buffer_free(&facts);
    buffer_free(&title);
}

static void write_startup(const struct profile *profile, FILE *out, const struct style *style)
{
    uint64_t ns = 0;
    for (size_t i = 0; i < profile->processes.count; i++)
        ns = amounts_most(ns, profile->processes.items[i]->steps.startup_ns);
    /* Glimpses miss most of what start-up does once. */
    if (profile->has_estimates) {
        prose_write(out, style, PROSE_PLAIN, "start-up (%s) is left out: --phase all", units_time(ns).text);
        return;
    }
    prose_write(out, style, PROSE_PLAIN, "start-up (%s%s%s of GPU time) is left out: --phase all",
                ns ? units_time(ns).text : "", ns ? ", " : "", units_share(profile->startup_share).text);
}

static void write_coverage(const struct profile *profile, FILE *out, const struct style *style)
{
    struct coverage coverage = coverage_of(profile);
    struct buffer line = {0};
    buffer_format(&line, "%s execution%s", units_short_count(coverage.executions).text,
                  units_plural(coverage.executions));
    if (coverage.executions)
        buffer_format(&line, ", %s timed", units_part(coverage.timed, coverage.executions).text);
    if (coverage.estimated)
        buffer_format(&line, ", %s estimated", units_part(coverage.estimated, coverage.executions).text);
    if (coverage.in_whole_graphs)
        buffer_format(&line, " and %s in graphs timed whole",
                      units_part(coverage.in_whole_graphs, coverage.executions).text);
    if (coverage.kernel_ns && !coverage.operator_ns)
        buffer_add(&line, ", no operators seen above the kernels");
    if (coverage.operator_ns > coverage.shaped_ns)
        buffer_format(&line, ", operators for %s of kernel time, shapes for %s",
                      units_part(coverage.operator_ns, coverage.kernel_ns).text,
                      units_part(coverage.shaped_ns, coverage.kernel_ns).text);
    else if (coverage.operator_ns)
        buffer_format(&line, ", shapes for %s of kernel time", units_part(coverage.shaped_ns, coverage.kernel_ns).text);
    if (coverage.classed_ns)
        buffer_format(&line, " (%s in size classes)", units_part(coverage.classed_ns, coverage.kernel_ns).text);
    bool imported = profile->processes.items[0]->origin != ORIGIN_RECORDING;
    if (!imported && coverage.unhooked)
        buffer_format(&line, "; %s seen only by CUPTI", units_part(coverage.unhooked, coverage.executions).text);
    prose_write(out, style, PROSE_PLAIN, "%s", buffer_text(&line));
    if (imported && coverage.unhooked_kernels)
        prose_write(out, style, PROSE_PLAIN, "%s of kernels have no launch call in the trace",
                    units_part(coverage.unhooked_kernels, coverage.kernels).text);
    if (!coverage.executions && !profile->selection)
        prose_write(out, style, PROSE_PLAIN,
                    "No CUDA work was seen: the program started CUDA, but launched nothing while recording was on. It "
                    "may have run on the CPU, failed first, or left the work to a process without LD_PRELOAD.");
    if (profile->phases && !profile->selection && (profile->startup_share > 0 || profile->has_estimates))
        write_startup(profile, out, style);
    if (profile->selection)
        prose_write(out, style, PROSE_PLAIN, "only %s", profile->selection);
    buffer_free(&line);
}

void summary_write_heading(const struct profile *profile, FILE *out, const struct style *style)
{
    write_job(profile, out, style);
    write_coverage(profile, out, style);
    struct buffer lines = {0};
    gpu_time_explain(&lines, profile);
    for (char *rest = lines.data, *line; rest && (line = strsep(&rest, "\n"));)
        if (*line)
            prose_write(out, style, PROSE_PLAIN, "%s", line);
    buffer_free(&lines);
}
