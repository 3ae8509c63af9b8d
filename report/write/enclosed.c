#include "report/write/enclosed.h"

#include "report/analyze/enclosing.h"
#include "report/base/units.h"
#include "report/write/detail_page.h"
#include "report/write/gpu_time.h"
#include "report/write/prose.h"
#include "report/write/shapes.h"
#include "report/write/views.h"

/* The shares in a table are of the enclosing operator's time. */
static void build_view(struct view *view, const struct detail_page *page, const struct view_kind *kind)
{
    view_build_from(view, page->profile, page->all.sites.items, page->all.sites.count, kind, page->top);
}

static void write_table(const struct detail_page *page, const struct view_kind *kind)
{
    struct view view;
    build_view(&view, page, kind);
    fputc('\n', page->out);
    table_write(&view.table, page->out, page->style);
    if (page->top && table_rows(&view.table) > page->top)
        prose_write(page->out, page->style, PROSE_PLAIN, "The %zu heaviest rows; --top 0 gives all", page->top);
    view_free(&view);
}

static void write_text(struct detail_page *page, const char *name, const struct groups *calls, const char *path_hint)
{
    const struct totals *totals = &page->all.totals;
    uint64_t count = totals_count(totals);
    prose_write(page->out, page->style, PROSE_HEADING, "%s  and all the work inside it", name);
    buffer_format(&page->line, "%s execution%s", units_count(count).text, units_plural(count));
    if (totals_measured(totals) < count)
        buffer_format(&page->line, ", %s timed", units_count(totals_measured(totals)).text);
    if (page->all.in_graph)
        buffer_format(&page->line, ", %s inside CUDA graphs", units_count(page->all.in_graph).text);
    detail_put(page, "count");
    if (totals->timed)
        buffer_format(&page->line, "%s, %s of GPU time", gpu_time_text(gpu_time_of(totals)).text,
                      units_share(view_share(totals, page->gpu_ns)).text);
    else
        buffer_add(&page->line, "unknown");
    detail_put(page, "time");
    write_table(page, &view_name);
    write_table(page, &view_kernel);
    detail_write_stacks(page);
    if (calls->rows.count && calls->rows.items[0]->id) {
        fputc('\n', page->out);
        prose_write(page->out, page->style, PROSE_PLAIN, "next: khook show %s%s%s", calls->rows.items[0]->id,
                    path_hint ? " " : "", path_hint ? path_hint : "");
    }
}

static void write_json_table(struct json *json, const struct detail_page *page, const struct view_kind *kind,
                             const char *key)
{
    struct view view;
    build_view(&view, page, kind);
    json_object(json, key);
    table_write_json(&view.table, json, "rows");
    json_end(json);
    view_free(&view);
}

static void write_json(const struct detail_page *page, const char *name, const struct groups *calls)
{
    struct json json = {.out = page->out, .indented = 3};
    json_object(&json, NULL);
    json_int(&json, "format", 1);
    json_string(&json, "id", NULL);
    json_string(&json, "name", name);
    json_uint(&json, "count", totals_count(&page->all.totals));
    gpu_time_write_json(&json, gpu_time_of(&page->all.totals));
    view_write_json_warnings(&json, page->profile);
    shapes_write_operators(&json, "operators", page->profile, calls);
    write_json_table(&json, page, &view_kernel, "kernels");
    write_json_table(&json, page, &view_stack, "stacks");
    json_end(&json);
}

static void gather(struct detail_page *page, const char *name)
{
    for (size_t i = 0; i < page->profile->sites.count; i++) {
        const struct profile_site *site = page->profile->sites.items[i];
        if (!profile_on_gpu(site))
            continue;
        page->gpu_ns += site->totals.sum;
        /* As in the tables, a graph's time is its nodes' or nobody's, whichever operator launched it. */
        if (site->kind == SITE_GRAPH || !enclosing_holds(name, site))
            continue;
        VECTOR_PUSH(page->all.sites, site);
        totals_add(&page->all.totals, &site->totals);
        page->all.in_graph += site->graph ? totals_count(&site->totals) : 0;
    }
}

void enclosed_write(const struct profile *profile, const char *name, FILE *out, const struct style *style, size_t top,
                    const char *path_hint)
{
    struct detail_page page = {.profile = profile, .out = out, .style = style, .top = top};
    gather(&page, name);
    struct groups calls;
    groups_build_from(&calls, page.all.sites.items, page.all.sites.count, &grouping_op);
    if (style->format == OUTPUT_JSON)
        write_json(&page, name, &calls);
    else
        write_text(&page, name, &calls, path_hint);
    groups_free(&calls);
    totals_free(&page.all.totals);
    free(page.all.sites.items);
    buffer_free(&page.line);
}
