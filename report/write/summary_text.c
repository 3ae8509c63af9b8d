#include <math.h>

#include "common/capsule.h"
#include "report/analyze/activity.h"
#include "report/analyze/capture.h"
#include "report/analyze/coverage.h"
#include "report/analyze/families.h"
#include "report/analyze/gpu_state.h"
#include "report/analyze/modules.h"
#include "report/analyze/phases.h"
#include "report/analyze/stragglers.h"
#include "report/base/amounts.h"
#include "report/base/units.h"
#include "report/read/describe.h"
#include "report/write/gpu_time.h"
#include "report/write/prose.h"
#include "report/write/status.h"
#include "report/write/steps_table.h"
#include "report/write/summary.h"
#include "report/write/views.h"

#define SCREEN_LINES 39 /* and a blank one before them */
#define SCREEN_FAMILIES 10
#define FEWEST_FAMILIES 3
#define SCREEN_WARNINGS 5
#define SCREEN_FINDINGS 3
#define ALIGNED_NAME 11

struct page {
    const struct profile *profile;
    const struct findings *findings;
    const struct summary_options *options;
    FILE *out;
    struct style style;
    struct activity activity;
    size_t families; /* how many rows they get */
    const char *next_id;
    bool next_is_public; /* an operator that a reproducer can call */
};

static void write_warnings(const struct page *page)
{
    const struct profile *profile = page->profile;
    size_t written = 0;
    for (size_t i = 0; i < profile->warnings.count; i++) {
        const char *warning = profile->warnings.items[i];
        if (page->options->first_screen &&
            (written == SCREEN_WARNINGS || map_get(&profile->notices, (uintptr_t)warning)))
            continue;
        prose_write(page->out, &page->style, PROSE_ALERT, "warning: %s", warning);
        written++;
    }
    size_t left = profile->warnings.count - written;
    if (left)
        prose_write(page->out, &page->style, PROSE_ALERT,
                    written == SCREEN_WARNINGS ? "%zu more warning%s: see summary.txt"
                                               : "%zu warning%s came while the program ran: see above, or summary.txt",
                    left, units_plural(left));
}

static void write_activity(const struct page *page)
{
    const struct activity *activity = &page->activity;
    struct coverage coverage = coverage_of(page->profile);
    struct buffer line = {0};
    bool events = false;
    for (size_t i = 0; i < page->profile->processes.count; i++)
        events |= timer_includes_gaps(page->profile->processes.items[i]->timer);
    const char *bound = activity->work_missing ? "at least " : "";
    /* The table of phases has it for steps. */
    if (!isnan(activity->busy) && !page->profile->phases)
        buffer_format(&line, "GPU busy %s%s of the run%s", events ? "at most " : bound,
                      units_share(activity->busy).text, events ? " (event times include launch gaps)" : "");
    if (activity->only_communicating > 0)
        buffer_format(&line, " (%s only communicating)", units_share(activity->only_communicating).text);
    if (!isnan(activity->last_minute))
        buffer_format(&line, ", last minute %s", units_share(activity->last_minute).text);
    if (activity->shared_unknown) {
        buffer_separate(&line, "; ");
        buffer_add(&line, "busy time is unknown where processes share a GPU and their timelines are not whole");
    }
    if (coverage.graph_ns) {
        buffer_separate(&line, "; ");
        buffer_format(&line, "%s of kernel time ran inside CUDA graphs",
                      units_part(coverage.graph_ns, coverage.kernel_ns).text);
    }
    struct buffer state = {0};
    gpu_state_describe(&state, page->profile);
    if (line.length || state.length)
        fputc('\n', page->out);
    if (line.length)
        prose_write(page->out, &page->style, PROSE_PLAIN, "%s", buffer_text(&line));
    if (state.length)
        prose_write(page->out, &page->style, PROSE_PLAIN, "%s: %s", page->activity.devices > 1 ? "each GPU" : "GPU",
                    state.data);
    buffer_free(&line);
    buffer_free(&state);
}

static void write_table(const struct page *page, struct table *table)
{
    if (table_rows(table) > table->has_total) {
        fputc('\n', page->out);
        table_write(table, page->out, &page->style);
    }
    table_free(table);
}

static void write_phases(const struct page *page)
{
    struct step_rows phases;
    struct table table = {0};
    struct buffer source = {0};
    steps_build(&phases, page->profile, STEPS_BY_PHASE);
    steps_table_fill(&table, &phases, STEPS_BY_PHASE, 0);
    write_table(page, &table);
    steps_describe_source(&source, page->profile);
    if (source.length)
        prose_write(page->out, &page->style, PROSE_PLAIN, "%s", source.data);
    buffer_free(&source);
    steps_free(&phases);
}

static void add_by_phase(uint64_t ns[PHASE_COUNT], const struct group *row)
{
    for (size_t i = 0; i < row->sites.count; i++)
        ns[row->sites.items[i]->phase] += row->sites.items[i]->totals.sum;
}

/* Shares of what little is known of a phase would mislead. */
static bool is_mostly_sampled(const struct profile *profile, enum phase phase)
{
    uint64_t executions = 0, unknown = 0;
    for (size_t i = 0; profile->has_estimates && i < profile->sites.count; i++) {
        const struct profile_site *site = profile->sites.items[i];
        if (site->phase != phase || !profile_on_gpu(site))
            continue;
        executions += site->totals.launched;
        unknown += site->totals.estimate ? site->totals.estimate->unknown : 0;
    }
    return (double)unknown <= ESTIMATE_MOST_UNKNOWN * (double)executions;
}

/* Leaves the GPU time of the phases that get a column: those of steps, where there are several. */
static void add_phase_columns(struct table *table, const struct profile *profile, const struct groups *buckets,
                              uint64_t phase_ns[PHASE_COUNT])
{
    static const char *const titles[PHASE_COUNT] = {
#define X(constant, name) "in " name,
        PHASES(X)
#undef X
    };
    for (size_t i = 0; i < buckets->rows.count; i++)
        add_by_phase(phase_ns, buckets->rows.items[i]);
    phase_ns[PHASE_STARTUP] = 0;
    size_t phases = 0;
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        phases += phase_ns[phase] > 0;
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        if (phases < 2 || !is_mostly_sampled(profile, phase))
            phase_ns[phase] = 0;
        if (phase_ns[phase])
            table_column(table, titles[phase], NULL, COLUMN_SHARE);
    }
}

static void write_buckets(const struct page *page)
{
    uint64_t phase_ns[PHASE_COUNT] = {0};
    size_t devices = page->activity.devices ? page->activity.devices : 1;
    struct groups buckets;
    struct table table = {0};
    groups_build(&buckets, page->profile, &grouping_bucket);
    table_column(&table, "bucket", NULL, COLUMN_NAME);
    table_column(&table, "count", NULL, COLUMN_COUNT)->optional = 1;
    table_column(&table, devices > 1 ? "time/GPU" : "time", NULL, COLUMN_TIME);
    table_column(&table, gpu_time_error_title(page->profile), NULL, COLUMN_SHARE);
    table_column(&table, "share", NULL, COLUMN_SHARE);
    add_phase_columns(&table, page->profile, &buckets, phase_ns);
    table_column(&table, "", NULL, COLUMN_BAR)->optional = 2;
    for (size_t i = 0; i < buckets.rows.count; i++) {
        const struct group *row = buckets.rows.items[i];
        table_text(&table, row->name);
        table_amount(&table, totals_count(&row->totals), true);
        struct gpu_time time = gpu_time_of(&row->totals), each = time;
        each.ns /= devices;
        gpu_time_add_shown(&table, each);
        gpu_time_add_error(&table, time);
        table_real(&table, view_share(&row->totals, buckets.gpu_ns));
        uint64_t own_ns[PHASE_COUNT] = {0};
        add_by_phase(own_ns, row);
        for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
            if (phase_ns[phase])
                table_real(&table, units_ratio((double)own_ns[phase], (double)phase_ns[phase]));
        table_real(&table, view_share(&row->totals, buckets.gpu_ns));
    }
    write_table(page, &table);
    groups_free(&buckets);
}

static void add_family(const struct page *page, struct table *table, const struct group *row, uint64_t gpu_ns)
{
    struct buffer text = {0};
    table_text(table, row->id ? row->id : "");
    view_add_family(table, row, page->style.width < SUMMARY_WIDTH ? 0 : ALIGNED_NAME);
    modules_describe_briefly(&text, row->sites.items, row->sites.count);
    table_text(table, buffer_text(&text));
    buffer_cut(&text, 0);
    table_real(table, view_share(&row->totals, gpu_ns));
    table_mark_estimate(table, totals_are_estimated(&row->totals));
    gpu_time_add_error(table, gpu_time_of(&row->totals));
    family_describe_sizes(&text, row);
    table_text(table, buffer_text(&text));
    if (family_row_moves(row))
        table_blank(table);
    else
        table_amount(table, group_call_time(row, 0.5), row->totals.timed);
    table_text(table, view_efficiency(page->profile, row).text);
    buffer_free(&text);
}

/* One time for a call means little where its size moves, so the table has either T or p50. */
static void write_families(struct page *page)
{
    struct groups families;
    struct table table = {0};
    groups_build(&families, page->profile, &grouping_family);
    size_t top = page->families = amounts_least(page->families, families.rows.count);
    bool any_moves = false;
    for (size_t i = 0; i < top; i++)
        any_moves |= family_row_moves(families.rows.items[i]);
    table_column(&table, "id", NULL, COLUMN_TEXT);
    struct table_column *name = table_column(&table, "family", NULL, COLUMN_NAME);
    name->keeps_start = true;
    name->roomy = VIEW_FAMILY_ROOM;
    table_column(&table, modules_are_known(page->profile) ? "module" : NULL, NULL, COLUMN_TEXT)->optional = 2;
    table_column(&table, "share", NULL, COLUMN_SHARE);
    table_column(&table, gpu_time_error_title(page->profile), NULL, COLUMN_SHARE);
    table_column(&table, any_moves ? "T" : NULL, NULL, COLUMN_COUNT)->optional = 3;
    table_column(&table, any_moves ? NULL : "p50", NULL, COLUMN_TIME)->optional = 3;
    table_column(&table, "efficiency", NULL, COLUMN_TEXT)->optional = 1;
    for (size_t i = 0; i < top; i++) {
        const struct group *row = families.rows.items[i];
        add_family(page, &table, row, families.gpu_ns);
        if (!page->next_id) {
            page->next_id = row->id;
            page->next_is_public = row->family && row->family->model->source != SOURCE_KERNEL;
        }
    }
    write_table(page, &table);
    groups_free(&families);
}

static void write_findings(const struct page *page)
{
    struct buffer late = {0};
    struct straggler *ranks = stragglers_find(page->profile);
    stragglers_describe(&late, page->profile, ranks);
    if (late.length || page->findings->list.count)
        fputc('\n', page->out);
    if (late.length)
        prose_write(page->out, &page->style, PROSE_ALERT, "! %s", buffer_text(&late));
    for (size_t i = 0; i < page->findings->list.count && i < SCREEN_FINDINGS; i++)
        prose_write(page->out, &page->style, PROSE_ALERT, "! %s", page->findings->list.items[i].headline);
    buffer_free(&late);
    free(ranks);
}

static void write_next_steps(const struct page *page)
{
    const char *path = page->options->path_hint, *id = page->next_id;
    struct buffer line = {0};
    if (page->options->saved_in)
        buffer_format(&line, "saved in %s", page->options->saved_in);
    if (id) {
        buffer_separate(&line, "    ");
        buffer_format(&line, "next: khook show %s%s%s", id, path ? " " : "", path ? path : "");
    }
    if (id && page->next_is_public && !path)
        buffer_format(&line, " | khook repro %s", id);
    if (line.length) {
        fputc('\n', page->out);
        prose_write(page->out, &page->style, PROSE_PLAIN, "%s", buffer_text(&line));
    }
    const char *capsule = capture_saved(page->profile);
    const char *run = page->options->saved_in ? page->options->saved_in : page->profile->path;
    if (capsule && run)
        prose_write(page->out, &page->style, PROSE_PLAIN, "captured: khook replay %s/" CAPSULE_FOLDER "/%s", run,
                    capsule);
    buffer_free(&line);
}

static void write_view(const struct page *page, const struct view_kind *kind)
{
    if (!kind->summary.rows || (kind->summary.wanted && !kind->summary.wanted(page->profile)))
        return;
    struct view view;
    view_build(&view, page->profile, kind, page->options->top ? page->options->top : kind->summary.rows);
    if (table_rows(&view.table) > 1) {
        fputc('\n', page->out);
        view_write(&view, page->profile, page->out, &page->style);
    }
    view_free(&view);
}

static void write_details(const struct page *page)
{
    for (size_t i = 0; views[i]; i++)
        write_view(page, views[i]);
    for (size_t i = 0; i < page->findings->list.count; i++) {
        const struct finding *finding = &page->findings->list.items[i];
        fputc('\n', page->out);
        prose_write(page->out, &page->style, PROSE_HEADING, "%s", finding->headline);
        prose_write(page->out, &page->style, PROSE_PLAIN, "  evidence: %s", finding->evidence);
        prose_write(page->out, &page->style, PROSE_PLAIN, "  remedy: %s", finding->remedy);
        if (finding->id)
            prose_write(page->out, &page->style, PROSE_PLAIN, "  see: khook show %s", finding->id);
    }
    struct buffer peaks = {0};
    view_describe_peaks(&peaks, page->profile);
    if (peaks.length) {
        fputc('\n', page->out);
        prose_write(page->out, &page->style, PROSE_PLAIN, "%s", buffer_text(&peaks));
    }
    buffer_free(&peaks);
}

static void write_page(struct page *page, FILE *out)
{
    const struct summary_options *options = page->options;
    struct status_options status = {.brief = true, .prefix = "khook: ", .path_hint = options->path_hint};
    page->out = out;
    bool has_status = status_write_text(page->profile, out, &page->style, &status);
    if (has_status)
        fputc('\n', out);
    summary_write_heading(page->profile, out, &page->style);
    write_warnings(page);
    write_activity(page);
    write_phases(page);
    write_buckets(page);
    /* After a hang or a fault the screen has no room for these, and its reader no use. */
    if (!has_status || !options->first_screen) {
        write_families(page);
        write_findings(page);
    }
    if (!options->first_screen)
        write_details(page);
    write_next_steps(page);
}

/* The lightest families give way to warnings and findings. */
static void fit_to_screen(struct page *page)
{
    char *text = NULL;
    size_t length = 0, lines = 0;
    FILE *trial = open_memstream(&text, &length);
    if (!trial)
        return;
    write_page(page, trial);
    fclose(trial);
    for (size_t i = 0; i < length; i++)
        lines += text[i] == '\n';
    free(text);
    page->families = amounts_most(amounts_less(page->families, amounts_less(lines, SCREEN_LINES)), FEWEST_FAMILIES);
}

void summary_write_text(const struct profile *profile, const struct findings *findings, FILE *out,
                        const struct summary_options *options)
{
    struct page page = {.profile = profile,
                        .findings = findings,
                        .options = options,
                        .style = options->style,
                        .activity = activity_of(profile),
                        .families = options->top ? options->top : SCREEN_FAMILIES};
    if (!page.style.width)
        page.style.width = SUMMARY_WIDTH;
    if (options->first_screen)
        fit_to_screen(&page);
    write_page(&page, out);
}
