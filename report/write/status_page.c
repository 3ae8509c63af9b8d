#include "report/write/status_page.h"

#include <inttypes.h>

#include "report/base/amounts.h"
#include "report/base/names.h"
#include "report/base/units.h"
#include "report/read/describe.h"
#include "report/write/stacks.h"

#define BRIEF_ROWS 3

void status_put(struct status_page *page)
{
    if (page->line.length)
        VECTOR_PUSH(*page->lines, buffer_take(&page->line));
}

void status_name_process(struct status_page *page, const struct profile_process *process)
{
    int64_t rank = late_ranks_rank_of(process);
    if (rank >= 0 && process->rank < 0)
        buffer_format(&page->line, "rank %" PRId64, rank);
    else
        describe_process(&page->line, page->verdict->profile, process);
    if (rank >= 0)
        buffer_format(&page->line, " (pid %" PRId64 ")", process->pid);
}

void status_name_work(struct status_page *page, const struct profile_site *site)
{
    if (!site) {
        buffer_add(&page->line, "work whose name is not on disk");
    } else if (site->kind == SITE_GRAPH) {
        buffer_format(&page->line, "a replay of graph %s", site->graph ? site->graph->id : "(unknown)");
    } else {
        char *name = names_short(describe_site(site));
        buffer_format(&page->line, "%s%s%s", site->kernel ? site->kernel->id : "", site->kernel ? " " : "", name);
        if (site->graph)
            buffer_format(&page->line, ", in graph %s", site->graph->id);
        free(name);
    }
}

static void name_operator(struct status_page *page, const struct profile_operator *op)
{
    buffer_format(&page->line, "%s %s ", op->id, op->name);
    describe_shapes(&page->line, op);
}

static void add_stack(struct status_page *page, const char *before, const struct profile_site *site)
{
    if (!site || (!site->python_stack && !site->native_stack))
        return;
    buffer_add(&page->line, before);
    stacks_describe(&page->line, &page->symbols, site, true);
}

static bool has_first_stack(const struct profile_site *site)
{
    const char *stacks = profile_fact(site->process, "stacks");
    return stacks && strcmp(stacks, "first") == 0;
}

void status_put_origin(struct status_page *page, const struct profile_site *site)
{
    if (!site)
        return;
    const struct profile_operator *op = profile_public_operator(site), *collective = late_ranks_collective_of(site);
    if (collective && collective != op) {
        buffer_add(&page->line, "  calling   ");
        name_operator(page, collective);
        status_put(page);
    }
    if (op) {
        buffer_add(&page->line, "  operator  ");
        name_operator(page, op);
    } else if (site->op && site->op->argument_count) {
        buffer_add(&page->line, "  given     ");
        describe_arguments(&page->line, site->op);
    }
    status_put(page);
    if (site->module)
        buffer_format(&page->line, "  module    %s", site->module->name);
    status_put(page);
    add_stack(page, "  from      ", site);
    if (page->line.length && has_first_stack(site))
        buffer_add(&page->line, " (at its first launch)");
    status_put(page);
}

static void put_launch(struct status_page *page, const struct profile_site *site, uint32_t count)
{
    status_name_work(page, site);
    if (count > 1)
        buffer_format(&page->line, " (%u times)", count);
    if (site && profile_public_operator(site)) {
        buffer_add(&page->line, ", by ");
        name_operator(page, site->op);
    }
    if (site && site->module && !page->options->brief)
        buffer_format(&page->line, ", in %s", site->module->name);
    if (site && !page->options->brief)
        add_stack(page, has_first_stack(site) ? ", first from " : ", from ", site);
    status_put(page);
}

void status_put_last_launch(struct status_page *page, const struct profile_process *process)
{
    status_put(page);
    if (!process->pulse->last || page->options->brief)
        return;
    buffer_add(&page->line, "  its last launch was ");
    put_launch(page, process->pulse->last, 1);
}

void status_put_recent(struct status_page *page, const struct profile_process *process, const char *title)
{
    const struct profile_pulse *pulse = process->pulse;
    size_t count = 0;
    while (count < PULSE_RECENT && pulse->stored.recent[count].site)
        count++;
    if (!count)
        return;
    buffer_format(&page->line, "  %s:", title);
    status_put(page);
    /* After a head, the first are the likeliest; without one, the last. */
    size_t shown = page->options->brief ? amounts_least(count, BRIEF_ROWS) : count;
    size_t first = pulse->stored.fault && pulse->stored.heads[0].site ? 0 : count - shown;
    for (size_t i = first; i < first + shown; i++) {
        buffer_add(&page->line, "    ");
        put_launch(page, pulse->recent[i], pulse->stored.recent[i].count);
    }
    if (shown < count)
        buffer_format(&page->line, "    and %zu more: 'khook status' has them", count - shown);
    else if (pulse->stored.recent_left)
        buffer_format(&page->line, "    and %s more launches", units_count(pulse->stored.recent_left).text);
    status_put(page);
}

void status_put_threads(struct status_page *page, const struct profile_process *process)
{
    const struct profile_pulse *pulse = process->pulse;
    size_t most = page->options->brief ? 1 : PULSE_CALLS;
    for (size_t i = 0; i < most && pulse->stored.calls[i].since; i++) {
        const struct pulse_call *call = &pulse->stored.calls[i];
        buffer_format(&page->line, "  thread %u %s been in %s for %s", call->thread,
                      process->ended == ENDED_RUNNING ? "has" : "had", *call->name ? call->name : "a launch",
                      units_time(amounts_less(pulse->stored.time, call->since)).text);
        bool is_copy = pulse->calls[i] && pulse->calls[i]->kind == SITE_COPY;
        add_stack(page, is_copy && has_first_stack(pulse->calls[i]) ? ", first made from " : ", from ",
                  pulse->calls[i]);
        status_put(page);
    }
    if (pulse->stored.worker_since)
        buffer_format(
            &page->line,
            "  a call that khook made into CUPTI or the driver has not returned for %s, so the GPU's progress is "
            "unknown; KHOOK_TIMER=events avoids CUPTI",
            units_time(amounts_less(pulse->stored.time, pulse->stored.worker_since)).text);
    status_put(page);
}

static void put_head(struct status_page *page, const struct pulse_head *head, const struct profile_site *site)
{
    buffer_add(&page->line, "  work      ");
    status_name_work(page, site);
    if (head->behind)
        buffer_format(&page->line, "; %s more queued behind it", units_count(head->behind).text);
    status_put(page);
    status_put_origin(page, site);
    if (site && site->kind == SITE_GRAPH)
        buffer_add(&page->line, "  graphs are timed whole here, so the node is unknown; the default settings name it");
    else if (head->moving)
        buffer_add(&page->line, "  the GPU had only just got there when khook looked, so it may be in work behind it");
    status_put(page);
}

void status_put_heads(struct status_page *page, const struct profile_process *process)
{
    const struct profile_pulse *pulse = process->pulse;
    for (size_t i = 0; i < PULSE_HEADS; i++)
        if (pulse->stored.heads[i].overdue)
            put_head(page, &pulse->stored.heads[i], pulse->heads[i]);
    status_put_recent(page, process, "or one of these before it, which no timer follows");
}
