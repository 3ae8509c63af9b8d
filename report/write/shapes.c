#include "report/write/shapes.h"

#include <math.h>

#include "report/analyze/cost_sizes.h"
#include "report/analyze/families.h"
#include "report/analyze/launches.h"
#include "report/analyze/occupancy.h"
#include "report/write/gpu_time.h"
#include "report/write/samples_json.h"
#include "report/write/value_json.h"
#include "report/write/view_fields.h"

static void write_outermost_first(struct json *json, const struct profile_chain *chain)
{
    if (!chain)
        return;
    write_outermost_first(json, chain->outer);
    json_string(json, NULL, chain->op->name);
}

static void write_dimensions(struct json *json, const char *key, const uint32_t dimensions[3])
{
    if (!dimensions[0]) {
        json_null(json, key);
        return;
    }
    json_array(json, key);
    for (int i = 0; i < 3; i++)
        json_uint(json, NULL, dimensions[i]);
    json_end(json);
}

static void write_launch(struct json *json, const struct launch *launch)
{
    const struct profile_site *site = launch->site;
    json_object(json, NULL);
    if (site->kind == SITE_KERNEL) {
        json_string(json, "id", site->kernel->id);
        json_string(json, "name", site->kernel->name);
        json_string(json, "bucket", site->bucket);
        write_dimensions(json, "grid", site->grid);
        write_dimensions(json, "block", site->block);
        write_dimensions(json, "cluster", site->cluster);
        json_uint_or_null(json, "registers", site->registers, site->registers != FORMAT_UNKNOWN);
        json_uint_or_null(json, "static_shared", site->static_shared, site->static_shared != FORMAT_UNKNOWN);
        json_uint_or_null(json, "dynamic_shared", site->dynamic_shared, site->grid[0]);
        struct occupancy occupancy = occupancy_of(site);
        json_double(json, "occupancy", occupancy.share);
        json_string(json, "limited_by", occupancy.limit);
        json_double(json, "waves", occupancy.waves);
    } else {
        json_string(json, "kind", profile_copy_name(site->copy));
        json_uint(json, "bytes", launch->totals.amount);
    }
    json_uint(json, "count", totals_count(&launch->totals));
    json_uint(json, "timed", totals_measured(&launch->totals));
    json_uint(json, "in_graph", launch->in_graph);
    gpu_time_write_json(json, gpu_time_of(&launch->totals));
    json_end(json);
}

static void write_launches(struct json *json, const char *key, const struct launches *launches,
                           enum format_site_kind kind)
{
    json_array(json, key);
    for (size_t i = 0; i < launches->list.count; i++)
        if (launches->list.items[i].site->kind == kind)
            write_launch(json, &launches->list.items[i]);
    json_end(json);
}

static void write_library(struct json *json, const struct launches *launches)
{
    json_array(json, "library");
    for (size_t i = 0; i < launches->library.count; i++) {
        const struct profile_operator *call = launches->library.items[i];
        json_object(json, NULL);
        json_string(json, "id", call->id);
        json_string(json, "name", call->name);
        value_json_arguments(json, "args", call);
        json_end(json);
    }
    json_end(json);
}

static void write_notes(struct json *json, const struct profile_operator *op)
{
    if (!op->note_count)
        return;
    json_object(json, "notes");
    /* A kernel's source would be repeated for each of its shapes; `khook repro` gives it. */
    for (uint32_t i = 0; i < op->note_count; i++)
        if (strcmp(op->notes[i].name, "source") != 0)
            json_string(json, op->notes[i].name, op->notes[i].value);
    json_end(json);
}

static void write_whole(struct json *json, const char *key, double amount)
{
    bool known = isfinite(amount) && amount >= 0 && amount < 0x1p63;
    json_uint_or_null(json, key, known ? (uint64_t)amount : 0, known);
}

static void write_sizes(struct json *json, const struct profile_sizes *sizes, uint64_t sum)
{
    if (!sizes)
        return;
    json_object(json, "sizes");
    json_int(json, "min", sizes->min);
    json_int(json, "max", sizes->max);
    json_int(json, "sum", (int64_t)sum);
    json_int(json, "shown", sizes->shown);
    json_end(json);
}

static void write_operator(struct json *json, const struct profile *profile, const struct group *row)
{
    const struct profile_operator *op = row->heaviest->op;
    struct cost cost = cost_of_site(row->heaviest);
    struct efficiency efficiency = view_efficiency(profile, row);
    struct launches launches;
    launches_build(&launches, row);
    json_object(json, NULL);
    json_string(json, "id", op->id);
    json_string(json, "family", op->family ? op->family->id : NULL);
    json_string(json, "source", profile_source_name(op->source));
    json_string(json, "name", op->name);
    json_string(json, "overload", op->overload);
    json_array(json, "within");
    write_outermost_first(json, row->heaviest->within);
    json_end(json);
    value_json_arguments(json, "args", op);
    value_json_outputs(json, "outputs", op);
    write_notes(json, op);
    write_library(json, &launches);
    json_uint(json, "calls", row->calls);
    gpu_time_write_json(json, gpu_time_of(&row->totals));
    write_sizes(json, op->sizes, row->totals.size_sum);
    write_whole(json, "flops", cost.flops);
    json_double(json, "total_flops",
                round(cost_of_calls(row->heaviest, row->calls, row->totals.size_sum).flops * (double)row->calls));
    write_whole(json, "bytes", cost.bytes);
    efficiency_write_json(json, "efficiency", &efficiency);
    samples_json_write(json, "samples", op);
    write_launches(json, "kernels", &launches, SITE_KERNEL);
    write_launches(json, "copies", &launches, SITE_COPY);
    json_end(json);
    launches_free(&launches);
}

void shapes_write_operators(struct json *json, const char *key, const struct profile *profile,
                            const struct groups *calls)
{
    json_array(json, key);
    for (size_t i = 0; i < calls->rows.count && !ferror(json->out); i++)
        if (view_operator(calls->rows.items[i]))
            write_operator(json, profile, calls->rows.items[i]);
    json_end(json);
}

void shapes_write(const struct profile *profile, FILE *out)
{
    struct json json = {.out = out, .indented = 3};
    struct groups calls;
    groups_build(&calls, profile, &grouping_op);
    json_object(&json, NULL);
    json_int(&json, "format", 1);
    shapes_write_operators(&json, "operators", profile, &calls);
    json_end(&json);
    groups_free(&calls);
}
