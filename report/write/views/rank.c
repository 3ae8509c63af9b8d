/* --by rank: each process, and how long it waited for the others. */
#include <math.h>

#include "report/analyze/stragglers.h"
#include "report/base/units.h"
#include "report/read/describe.h"
#include "report/write/gpu_time.h"
#include "report/write/views.h"

static double busy_share(const struct profile_process *process)
{
    double busy = 0, span = 0;
    for (size_t i = 0; i < process->devices.count; i++) {
        const struct profile_busy *own = &process->devices.items[i]->busy;
        busy += own->known ? (double)own->busy_ns : 0;
        span += own->known ? (double)process->devices.items[i]->recorded.ns : 0;
    }
    return units_ratio(busy, fmax(span, busy));
}

static void add_rank_columns(struct table *table, const struct profile *profile)
{
    table_column(table, "process", "process", COLUMN_NAME);
    table_column(table, NULL, "rank", COLUMN_TEXT);
    table_column(table, NULL, "host", COLUMN_TEXT);
    table_column(table, "pid", "pid", COLUMN_TEXT)->optional = 6;
    table_column(table, "title", "title", COLUMN_NAME)->optional = 5;
    table_column(table, "ended", "ended", COLUMN_TEXT)->optional = 4;
    table_column(table, "busy", "busy_share", COLUMN_SHARE)->optional = 2;
    table_column(table, "count", "count", COLUMN_COUNT)->optional = 3;
    gpu_time_add_columns(table, profile, "time", 0);
    table_column(table, "communication", "communication_ns", COLUMN_TIME)->optional = 1;
    table_column(table, "waiting", "waiting_ns", COLUMN_TIME);
    table_column(table, "", "late", COLUMN_TEXT);
}

static void add_rank(struct table *table, const struct profile *profile, const struct profile_process *process,
                     const struct totals *totals, const struct straggler *rank)
{
    view_add_process(table, profile, process);
    if (process) {
        table_amount(table, (uint64_t)process->rank, process->rank >= 0);
        table_text(table, process->host);
        table_amount(table, (uint64_t)process->pid, process->pid >= 0);
        table_text(table, process->title);
        table_text(table, profile_ending_name(process->ended));
        table_real(table, busy_share(process));
    }
    for (int i = 0; !process && i < 6; i++)
        table_blank(table);
    table_amount(table, totals_count(totals), true);
    gpu_time_add_cells(table, profile, gpu_time_or_zero(totals));
    table_amount(table, rank->communication_ns, totals->timed || !totals->launched);
    table_mark_estimate(table, totals_are_estimated(totals) && rank->communication_ns);
    table_amount(table, rank->waiting_ns, rank->compared);
    table_mark_estimate(table, totals_are_estimated(totals));
    if (rank->late)
        table_text(table, "late");
    table_end_row(table);
}

static void build(struct view *view, const struct profile *profile, size_t top)
{
    struct groups groups;
    const site_list *sites = profile_rank_sites(profile);
    groups_build_from(&groups, (const struct profile_site *const *)sites->items, sites->count, &grouping_rank);
    struct totals *own = memory_zeroed(profile->processes.count, sizeof *own), total = {0};
    /* The table is in the order of the ranks, and `top` keeps the heaviest. */
    bool *heavy = memory_zeroed(profile->processes.count, sizeof *heavy);
    for (size_t i = 0; i < groups.rows.count; i++) {
        own[groups.rows.items[i]->heaviest->process->index] = groups.rows.items[i]->totals;
        heavy[groups.rows.items[i]->heaviest->process->index] = i < top;
    }
    struct straggler *ranks = stragglers_find(profile), all = {0};
    add_rank_columns(&view->table, profile);
    for (size_t i = 0; i < profile->processes.count; i++) {
        if (!top || top >= profile->processes.count || heavy[i])
            add_rank(&view->table, profile, profile->processes.items[i], &own[i], &ranks[i]);
        totals_add(&total, &own[i]);
        all.communication_ns += ranks[i].communication_ns;
        all.waiting_ns += ranks[i].waiting_ns;
        all.compared |= ranks[i].compared;
    }
    add_rank(&view->table, profile, NULL, &total, &all);
    view_note_cut(view, profile->processes.count, top);
    struct buffer late = {0};
    stragglers_describe(&late, profile, ranks);
    if (late.length)
        view_note(view, "%s", buffer_text(&late));
    if (all.compared)
        view_note(view, "Waiting is an estimate: the time in each collective beyond that of its quickest rank");
    buffer_free(&late);
    totals_free(&total);
    free(ranks);
    free(heavy);
    free(own);
    groups_free(&groups);
}

static bool has_several(const struct profile *profile)
{
    return profile->processes.count > 1;
}

static void write_page(struct html_writer *writer, const struct group *row)
{
    describe_process(&writer->text, writer->profile, row->heaviest->process);
    html_rows_flush(writer, "shapes");
    html_rows_callers(writer, row);
}

const struct view_kind view_rank = {
    .name = "rank",
    .by = &grouping_rank,
    .build = build,
    .summary = {25, has_several},
    .page = {"processes", "Processes", "process name time share count", write_page},
};
