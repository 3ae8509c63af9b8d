#include "report/write/detail.h"

#include "report/analyze/occupancy.h"
#include "report/base/names.h"
#include "report/read/describe.h"
#include "report/write/detail_page.h"
#include "report/write/family_json.h"
#include "report/write/gpu_time.h"
#include "report/write/prose.h"
#include "report/write/shapes.h"
#include "report/write/views.h"

static void add_dimensions(struct table *table, const uint32_t sizes[3])
{
    if (sizes[0])
        table_format(table, "%u,%u,%u", sizes[0], sizes[1], sizes[2]);
    else
        table_unknown(table);
}

static void build_launches(struct table *table, const struct detail_page *page)
{
    bool clusters = false;
    for (size_t i = 0; i < page->launches.list.count; i++)
        clusters |= page->launches.list.items[i].site->cluster[0] != 0;
    table_column(table, page->found->kernel ? NULL : "id", "id", COLUMN_TEXT);
    table_column(table, page->found->kernel ? NULL : "kernel", "name", COLUMN_NAME);
    table_column(table, "grid", "grid", COLUMN_TEXT);
    table_column(table, "block", "block", COLUMN_TEXT);
    table_column(table, clusters ? "cluster" : NULL, "cluster", COLUMN_TEXT)->optional = 2;
    table_column(table, "shared", "shared_bytes", COLUMN_BYTES)->optional = 3;
    table_column(table, "regs", "registers", COLUMN_COUNT)->optional = 3;
    table_column(table, "count", "count", COLUMN_COUNT)->optional = 1;
    gpu_time_add_columns(table, page->profile, "time", 0);
    table_column(table, "p50", "p50_ns", COLUMN_TIME)->optional = 4;
    table_column(table, NULL, "occupancy", COLUMN_SHARE);
    table_column(table, NULL, "limited_by", COLUMN_TEXT);
    table_column(table, "waves", "waves", COLUMN_NUMBER)->optional = 5;
    for (size_t i = 0; i < page->launches.list.count && (!page->top || i < page->top); i++) {
        const struct launch *launch = &page->launches.list.items[i];
        const struct profile_site *site = launch->site;
        char *name = names_short(describe_site(site));
        table_text(table, site->kernel ? site->kernel->id : NULL);
        table_text(table, page->style->format == OUTPUT_JSON ? describe_site(site) : name);
        free(name);
        add_dimensions(table, site->grid);
        add_dimensions(table, site->block);
        add_dimensions(table, site->cluster);
        table_amount(table, (uint64_t)site->dynamic_shared + site->static_shared,
                     site->kernel && site->static_shared != FORMAT_UNKNOWN);
        table_amount(table, site->registers, site->kernel && site->registers != FORMAT_UNKNOWN);
        table_amount(table, totals_count(&launch->totals), true);
        gpu_time_add_cells(table, page->profile, gpu_time_of(&launch->totals));
        table_amount(table, totals_percentile(&launch->totals, 0.5), launch->totals.timed);
        struct occupancy occupancy = occupancy_of(site);
        table_real(table, occupancy.share);
        table_text(table, occupancy.limit);
        table_real(table, occupancy.waves);
    }
}

static bool has_something_to_say(const struct detail_page *page, const struct view_kind *kind,
                                 const struct profile_site *site)
{
    if (kind == &view_range)
        return site->range;
    return kind != &view_op || site->op || page->found->graph;
}

/* Leaves it empty where no site has anything to say. The shares are of this page's subject. */
static void build_view(struct view *view, const struct detail_page *page, const struct view_kind *kind)
{
    if (kind->by->of_host_calls) {
        view_build_from(view, page->profile, page->calls.items, page->calls.count, kind, page->top);
        return;
    }
    bool any = false;
    for (size_t i = 0; i < page->all.sites.count; i++)
        any |= has_something_to_say(page, kind, page->all.sites.items[i]);
    view_build_from(view, page->profile, page->all.sites.items, any ? page->all.sites.count : 0, kind, page->top);
}

static void write_view(struct detail_page *page, const struct view_kind *kind)
{
    struct view view;
    build_view(&view, page, kind);
    if (table_rows(&view.table) > 1) {
        fputc('\n', page->out);
        table_write(&view.table, page->out, page->style);
        if (page->top && table_rows(&view.table) > page->top)
            prose_write(page->out, page->style, PROSE_PLAIN, "The %zu heaviest rows; --top 0 gives all", page->top);
    }
    view_free(&view);
}

static void write_family_text(struct detail_page *page, const char *path_hint)
{
    detail_write_facts(page);
    if (!detail_write_curve(page))
        write_view(page, &view_op);
    detail_write_samples(page);
    write_view(page, &view_kernel);
    write_view(page, &view_call);
    write_view(page, &view_range);
    detail_write_stacks(page);
    if (!page->all.heaviest)
        return;
    const char *space = path_hint ? " " : "", *path = path_hint ? path_hint : "";
    fputc('\n', page->out);
    prose_write(page->out, page->style, PROSE_PLAIN, "next: khook show %s%s%s | khook bench %s%s%s",
                page->all.heaviest->op->id, space, path, page->found->family->id, space, path);
}

static void write_text(struct detail_page *page, const char *path_hint)
{
    detail_write_facts(page);
    struct table launches = {0};
    build_launches(&launches, page);
    if (table_rows(&launches) && !page->found->graph) {
        fputc('\n', page->out);
        table_write(&launches, page->out, page->style);
    }
    table_free(&launches);
    if (page->found->op)
        detail_write_samples(page);
    else
        write_view(page, &view_op);
    write_view(page, &view_call);
    write_view(page, &view_range);
    if (!page->found->graph)
        detail_write_stacks(page);
    const struct profile_site *heaviest = page->all.heaviest;
    if (heaviest && heaviest->kernel && !page->found->graph && !profile_public_operator(heaviest) &&
        heaviest->process->origin == ORIGIN_RECORDING) {
        fputc('\n', page->out);
        prose_write(page->out, page->style, PROSE_PLAIN,
                    "next, to save a launch for replay: khook run --capture %s -- PROGRAM", heaviest->kernel->id);
    } else if (page->found->op) {
        fputc('\n', page->out);
        prose_write(page->out, page->style, PROSE_PLAIN, "next: khook repro %s%s%s", page->found->op->id,
                    path_hint ? " " : "", path_hint ? path_hint : "");
    }
}

static void write_json_view(struct json *json, const struct detail_page *page, const struct view_kind *kind,
                            const char *key)
{
    struct view view;
    build_view(&view, page, kind);
    json_object(json, key);
    table_write_json(&view.table, json, "rows");
    json_end(json);
    view_free(&view);
}

static void write_identity(struct json *json, const char *id, const char *name)
{
    json_string(json, "id", id);
    json_string(json, "name", name);
}

static void write_json(const struct detail_page *page)
{
    const struct lookup *found = page->found;
    const struct profile_site *heaviest = found->graph ? NULL : page->all.heaviest;
    struct json json = {.out = page->out, .indented = 3};
    json_object(&json, NULL);
    json_int(&json, "format", 1);
    if (found->op)
        write_identity(&json, found->op->id, found->op->name);
    if (found->kernel)
        write_identity(&json, found->kernel->id, found->kernel->name);
    if (found->graph)
        write_identity(&json, found->graph->id, found->graph->label);
    if (found->family) {
        write_identity(&json, found->family->id, found->family->model->name);
        family_json_members(&json, &page->all);
        detail_write_curve_json(page, &json);
    }
    json_string(&json, "symbol", found->kernel ? found->kernel->symbol : NULL);
    json_string(&json, "bucket", heaviest ? heaviest->bucket : NULL);
    json_string(&json, "rule", heaviest ? heaviest->rule : NULL);
    json_uint(&json, "count", totals_count(&page->all.totals));
    gpu_time_write_json(&json, gpu_time_of(&page->all.totals));
    view_write_json_warnings(&json, page->profile);
    struct groups calls;
    groups_build_from(&calls, page->all.sites.items, page->all.sites.count, &grouping_op);
    shapes_write_operators(&json, "operators", page->profile, &calls);
    groups_free(&calls);
    struct table launches = {0};
    build_launches(&launches, page);
    table_write_json(&launches, &json, "launches");
    table_free(&launches);
    write_json_view(&json, page, &view_call, "calls");
    write_json_view(&json, page, &view_range, "ranges");
    write_json_view(&json, page, &view_stack, "stacks");
    json_end(&json);
}

static const struct grouping *grouping_of(const struct lookup *found)
{
    if (found->family)
        return &grouping_family;
    if (found->op)
        return &grouping_op;
    return found->kernel ? &grouping_kernel : &grouping_graph;
}

static void gather(struct detail_page *page)
{
    const struct lookup *found = page->found;
    VECTOR(const struct profile_site *) sites = {0};
    for (size_t i = 0; i < page->profile->sites.count; i++) {
        const struct profile_site *site = page->profile->sites.items[i];
        page->gpu_ns += profile_on_gpu(site) ? site->totals.sum : 0;
        if (profile_on_gpu(site) && lookup_matches(found, site))
            VECTOR_PUSH(sites, site);
        else if (site->kind == SITE_CALL && (found->op || found->family) && lookup_matches(found, site))
            VECTOR_PUSH(page->calls, site);
    }
    /* A library call may lie under several operators, which are then several rows. */
    struct groups rows;
    groups_build_from(&rows, sites.items, sites.count, grouping_of(found));
    for (size_t r = 0; r < rows.rows.count; r++) {
        const struct group *row = rows.rows.items[r];
        totals_add(&page->all.totals, &row->totals);
        page->all.calls += row->calls;
        page->all.in_graph += row->in_graph;
        page->all.shapes += row->shapes;
        for (size_t i = 0; i < row->sites.count; i++)
            VECTOR_PUSH(page->all.sites, row->sites.items[i]);
    }
    page->all.heaviest = rows.rows.count ? rows.rows.items[0]->heaviest : NULL;
    page->all.family = found->family;
    launches_build(&page->launches, &page->all);
    groups_free(&rows);
    free(sites.items);
}

void detail_write(const struct profile *profile, const struct lookup *found, FILE *out, const struct style *style,
                  size_t top, const char *path_hint)
{
    struct detail_page page = {.profile = profile, .found = found, .out = out, .style = style, .top = top};
    gather(&page);
    /* Of a family with one shape, that shape's page says more. */
    struct lookup only = {0};
    if (style->format != OUTPUT_JSON && found->family && page.all.heaviest && page.all.shapes == 1) {
        only.op = page.all.heaviest->op;
        page.found = &only;
    }
    if (style->format == OUTPUT_JSON)
        write_json(&page);
    else if (page.found->family)
        write_family_text(&page, path_hint);
    else
        write_text(&page, path_hint);
    launches_free(&page.launches);
    totals_free(&page.all.totals);
    free(page.all.sites.items);
    free(page.calls.items);
    buffer_free(&page.line);
}
