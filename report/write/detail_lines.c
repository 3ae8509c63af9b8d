/* The labelled lines of `khook show`: arguments, times, cost and buckets. */
#include <inttypes.h>

#include "report/analyze/enclosing.h"
#include "report/analyze/families.h"
#include "report/analyze/occupancy.h"
#include "report/base/names.h"
#include "report/base/text.h"
#include "report/base/units.h"
#include "report/read/describe.h"
#include "report/write/detail_page.h"
#include "report/write/gpu_time.h"
#include "report/write/prose.h"
#include "report/write/view_fields.h"

#define SHOWN_CHAINS 3
#define UNDER_THE_VALUE "             "

void detail_put(struct detail_page *page, const char *label)
{
    char *text = memory_format("%-11s%s", label, buffer_text(&page->line));
    if (page->line.length && page->style->format == OUTPUT_TEXT)
        text_write_wrapped(page->out, text, page->style->width, UNDER_THE_VALUE);
    else if (page->line.length)
        prose_write(page->out, page->style, PROSE_PLAIN, "%s", text);
    free(text);
    buffer_cut(&page->line, 0);
}

static void put_text(struct detail_page *page, const char *label, const char *text)
{
    buffer_add(&page->line, text ? text : "");
    detail_put(page, label);
}

static void describe_layout(struct buffer *text, const struct profile_value *value)
{
    if (profile_is_tensor_list(value)) {
        for (uint32_t i = 0; i < value->count; i++) {
            buffer_add(text, i ? ", " : "[");
            describe_layout(text, &value->items[i]);
        }
        buffer_add(text, value->cut ? ", ...]" : "]");
        return;
    }
    describe_value(text, value);
    for (uint32_t i = 0; value->kind == VALUE_TENSOR && value->strides && i < value->count; i++)
        buffer_format(text, "%s%" PRId64 "%s", i ? "," : " stride [", value->strides[i],
                      i + 1 < value->count ? "" : "]");
    if (value->kind == VALUE_TENSOR && value->place != VALUE_ON_GPU)
        buffer_add(text, value->place == VALUE_ON_CPU ? " on the CPU" : " not on the GPU");
    if (value->alignment && value->alignment < VALUE_MAX_ALIGNMENT)
        buffer_format(text, " aligned to %u", value->alignment);
    if (value->kind == VALUE_RAW)
        buffer_format(text, " (%u bytes of unknown type)", value->count);
}

static void put_arguments(struct detail_page *page, const struct profile_operator *op)
{
    size_t type_count = 0;
    char **types = op->source == SOURCE_KERNEL ? names_parameters(op->name, &type_count) : NULL;
    for (uint32_t i = 0; i < op->argument_count; i++) {
        buffer_format(&page->line, "%s = ", op->arguments[i].name);
        describe_layout(&page->line, &op->arguments[i]);
        if (type_count == op->argument_count)
            buffer_format(&page->line, "  as %s", types[i]);
        detail_put(page, i ? "" : "arguments");
    }
    free(types);
    if (op->name_only || op->cut)
        put_text(page, op->argument_count ? "" : "arguments", op->name_only ? "not known" : "and more, not recorded");
    struct arena arena = {0};
    uint32_t count = 0;
    const struct profile_value *outputs = cost_outputs(op, &arena, &count);
    for (uint32_t i = 0; outputs && i < count; i++) {
        buffer_separate(&page->line, ", ");
        describe_value(&page->line, &outputs[i]);
    }
    detail_put(page, "outputs");
    arena_free(&arena);
}

/* `op` is NULL where the page is of every site's own operator. */
static void put_within(struct detail_page *page, const struct profile_operator *op)
{
    struct map seen = {0};
    for (size_t i = 0; i < page->all.sites.count && seen.count < SHOWN_CHAINS; i++) {
        const struct profile_site *site = page->all.sites.items[i];
        describe_chain(&page->line,
                       !op || site->op == op ? site->within : &(struct profile_chain){site->op, site->within});
        if (page->line.length && map_add(&seen, hash_text(0, page->line.data)))
            detail_put(page, seen.count == 1 ? "within" : "");
        buffer_cut(&page->line, 0);
    }
    map_free(&seen);
}

static void put_context(struct detail_page *page, const struct profile_operator *op)
{
    put_within(page, op);
    for (uint32_t i = 0, shown = 0; i < op->note_count; i++) {
        if (strchr(op->notes[i].value, '\n'))
            continue;
        buffer_format(&page->line, "%s: %s", op->notes[i].name, op->notes[i].value);
        detail_put(page, shown ? "" : "notes");
        shown++;
    }
    for (size_t i = 0, shown = 0; i < page->launches.library.count; i++) {
        const struct profile_operator *call = page->launches.library.items[i];
        if (call == op)
            continue;
        buffer_format(&page->line, "%s %s(", call->id, call->name);
        describe_arguments(&page->line, call);
        buffer_add_char(&page->line, ')');
        detail_put(page, shown ? "" : "library");
        shown++;
    }
}

static void put_family_of(struct detail_page *page, const struct profile_operator *op)
{
    if (!op->family)
        return;
    buffer_add(&page->line, op->family->id);
    if (op->family->letter_count) {
        buffer_add(&page->line, "  ");
        describe_shapes_with(&page->line, op->family->model, &op->family->terms);
    }
    detail_put(page, "family");
}

static void put_enclosed(struct detail_page *page, const struct profile_operator *op)
{
    uint64_t ns = 0;
    for (size_t i = 0; i < page->profile->sites.count; i++) {
        const struct profile_site *site = page->profile->sites.items[i];
        if (profile_on_gpu(site) && site->op && site->op->name != op->name && enclosing_holds(op->name, site))
            ns += site->totals.sum;
    }
    if (ns)
        buffer_format(&page->line, "%s more in other operators, over all its shapes; --filter %s keeps them too",
                      units_time(ns).text, op->name);
    detail_put(page, "encloses");
}

static void put_time(struct detail_page *page)
{
    const struct totals *totals = &page->all.totals;
    uint64_t count = totals_count(totals);
    if (!count) {
        put_text(page, "count", "no work on the GPU");
        return;
    }
    if (!page->found->kernel)
        buffer_format(&page->line, "%s%s %s%s, ", totals->estimate && totals->estimate->shares_counts ? "~" : "",
                      units_count(page->all.calls).text, page->found->graph ? "replay" : "call",
                      units_plural(page->all.calls));
    buffer_format(&page->line, "%s execution%s", units_count(count).text, units_plural(count));
    if (page->found->graph && page->all.heaviest->kind == SITE_GRAPH && page->all.heaviest->totals.timed)
        buffer_add(&page->line, ", timed whole");
    else if (totals_measured(totals) < count)
        buffer_format(&page->line, ", %s timed", units_count(totals_measured(totals)).text);
    if (page->all.in_graph && !page->found->graph)
        buffer_format(&page->line, ", %s inside CUDA graphs", units_count(page->all.in_graph).text);
    detail_put(page, "count");
    if (!totals->timed) {
        put_text(page, "time", "unknown");
        return;
    }
    buffer_format(&page->line, "%s, %s of GPU time", gpu_time_text(gpu_time_of(totals)).text,
                  units_share(view_share(totals, page->gpu_ns)).text);
    detail_put(page, "time");
    if (page->found->op)
        buffer_format(&page->line, "p50 %s, p99 %s", units_time(group_call_time(&page->all, 0.5)).text,
                      units_time(group_call_time(&page->all, 0.99)).text);
    else if (page->found->kernel)
        buffer_format(&page->line, "min %s, p50 %s, p99 %s, max %s", units_time(totals->min).text,
                      units_time(totals_percentile(totals, 0.5)).text, units_time(totals_percentile(totals, 0.99)).text,
                      units_time(totals->max).text);
    detail_put(page, "each");
}

static void put_cost(struct detail_page *page)
{
    struct cost cost = cost_of_site(page->all.heaviest);
    struct efficiency efficiency = view_efficiency(page->profile, &page->all);
    if (cost.flops > 0 && cost.flops < 0x1p63)
        buffer_format(&page->line, "%s FLOPs", units_count((uint64_t)cost.flops).text);
    if (cost.bytes > 0 && cost.bytes < 0x1p63) {
        buffer_separate(&page->line, ", ");
        buffer_add(&page->line, units_bytes((uint64_t)cost.bytes).text);
    }
    const struct profile_operator *op = page->all.heaviest->op;
    if (op && op->sizes && page->line.length)
        buffer_format(&page->line, " at the size shown, %" PRId64, op->sizes->shown);
    detail_put(page, "per call");
    efficiency_describe(&page->line, &efficiency);
    detail_put(page, "efficiency");
}

static void put_occupancy(struct detail_page *page)
{
    if (!page->launches.list.count)
        return;
    struct occupancy occupancy = occupancy_of(page->launches.list.items[0].site);
    if (!occupancy.limit)
        return;
    buffer_format(&page->line, "%s: %u block%s an SM, limited by %s", units_share(occupancy.share).text,
                  occupancy.blocks, units_plural(occupancy.blocks), occupancy.limit);
    if (occupancy.waves >= 1)
        buffer_format(&page->line, "; %s waves", units_number(occupancy.waves).text);
    if (occupancy.waves > 0)
        buffer_format(&page->line, "; work for %s of the SMs", units_share(occupancy.fill).text);
    if (page->launches.list.count > 1)
        buffer_add(&page->line, " (heaviest launch)");
    detail_put(page, "occupancy");
}

static void put_buckets(struct detail_page *page)
{
    struct map seen = {0};
    for (size_t i = 0; i < page->all.sites.count; i++) {
        const struct profile_site *site = page->all.sites.items[i];
        if (!site->bucket || !map_add(&seen, hash_text(0, site->bucket)))
            continue;
        buffer_add(&page->line, site->bucket);
        if (site->fine_kind)
            buffer_format(&page->line, " (%s)", site->fine_kind);
        if (site->rule)
            buffer_format(&page->line, ", by the rule: %s", site->rule);
        detail_put(page, seen.count == 1 ? "bucket" : "");
    }
    map_free(&seen);
}

static void put_graphs(struct detail_page *page)
{
    struct groups graphs;
    groups_build_from(&graphs, page->all.sites.items, page->all.sites.count, &grouping_graph);
    for (size_t i = 0; i < graphs.rows.count; i++) {
        buffer_separate(&page->line, ", ");
        buffer_add(&page->line, graphs.rows.items[i]->id);
    }
    detail_put(page, "in graphs");
    groups_free(&graphs);
}

static void put_family(struct detail_page *page, const struct family *family)
{
    const struct profile_operator *op = family->model;
    prose_write(page->out, page->style, PROSE_HEADING, "%s  %s%s%s", family->id, op->name, *op->overload ? "." : "",
                op->overload);
    put_text(page, "source", profile_source_name(op->source));
    describe_arguments_with(&page->line, op, &family->terms);
    detail_put(page, "arguments");
    detail_describe_letters(page);
    detail_put(page, "sizes");
    put_within(page, NULL);
}

static void put_family_efficiency(struct detail_page *page)
{
    struct efficiency efficiency = view_efficiency(page->profile, &page->all);
    efficiency_describe(&page->line, &efficiency);
    detail_put(page, "efficiency");
}

void detail_write_facts(struct detail_page *page)
{
    const struct lookup *found = page->found;
    const struct profile_operator *op = found->op;
    if (op) {
        prose_write(page->out, page->style, PROSE_HEADING, "%s  %s%s%s", op->id, op->name, *op->overload ? "." : "",
                    op->overload);
        put_text(page, "source",
                 op->source == SOURCE_KERNEL ? "kernel: raw arguments, with no operator above"
                                             : profile_source_name(op->source));
        put_arguments(page, op);
        put_family_of(page, op);
        put_context(page, op);
        put_enclosed(page, op);
    } else if (found->family) {
        put_family(page, found->family);
    } else if (found->kernel) {
        prose_write(page->out, page->style, PROSE_HEADING, "%s  %s", found->kernel->id, found->kernel->name);
        put_text(page, "symbol", found->kernel->symbol == found->kernel->name ? NULL : found->kernel->symbol);
    } else {
        const struct profile_graph *whole = found->graph->whole;
        uint32_t nodes = whole->pieces > 1 ? whole->whole_nodes : whole->nodes;
        prose_write(page->out, page->style, PROSE_HEADING, "%s  CUDA graph of %s node%s", found->graph->id,
                    units_count(nodes).text, units_plural(nodes));
        put_text(page, whole->pieces ? "runs" : "begins", whole->label);
    }
    put_time(page);
    if (op && page->all.heaviest)
        put_cost(page);
    if (found->family)
        put_family_efficiency(page);
    if (!found->graph) {
        put_occupancy(page);
        put_buckets(page);
    }
    if (!found->graph && !found->family)
        put_graphs(page);
}
