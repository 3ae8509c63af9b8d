#include "report/write/html_rows.h"

#include "report/read/describe.h"
#include "report/write/export_support.h"
#include "report/write/gpu_time.h"
#include "report/write/view_fields.h"

/* These keep the page small enough to send. It says what was left out. */
#define MAX_PARTS 12
#define MAX_STACKS 3

void html_rows_flush(struct html_writer *writer, const char *key)
{
    json_string(writer->json, key, buffer_text(&writer->text));
    buffer_cut(&writer->text, 0);
}

/* A kernel's long name is written once, however many rows have it. */
static void write_name(struct html_writer *writer, const struct group *row)
{
    const struct profile_kernel *kernel = row->heaviest ? row->heaviest->kernel : NULL;
    if (kernel && kernel->name == row->name) {
        writer->kernel_used[kernel->index] = true;
        json_uint(writer->json, "kernel", kernel->index);
    } else {
        json_string(writer->json, "name", row->name);
    }
    json_string(writer->json, "id", row->id);
}

void html_rows_name_and_totals(struct html_writer *writer, const struct group *row)
{
    write_name(writer, row);
    json_uint(writer->json, "calls", row->calls);
    json_uint(writer->json, "count", totals_count(&row->totals));
    json_uint_or_null(writer->json, "ns", row->totals.sum, row->totals.timed);
    struct gpu_time time = gpu_time_of(&row->totals);
    if (time.is_estimate) {
        json_bool(writer->json, "estimated", true);
        json_double(writer->json, "errorNs", time.error_ns);
    }
}

void html_rows_shapes(struct html_writer *writer, const struct profile_operator *op)
{
    if (op)
        describe_shapes(&writer->text, op);
    html_rows_flush(writer, "shapes");
}

void html_rows_efficiency(struct html_writer *writer, struct efficiency efficiency)
{
    struct json *json = writer->json;
    json_object(json, "efficiency");
    json_string(json, "text", efficiency.text);
    efficiency_describe(&writer->text, &efficiency);
    html_rows_flush(writer, "sentence");
    json_double(json, "share", efficiency.share);
    json_double(json, "tflops", efficiency.tflops);
    json_double(json, "intensity", efficiency.intensity);
    json_double(json, "peakTflops", efficiency.peak_tflops);
    json_double(json, "peakGbps", efficiency.peak_gbps);
    json_string(json, "precision", peaks_precision_name(efficiency.precision));
    json_end(json);
}

void html_rows_bucket(struct html_writer *writer, const struct group *row)
{
    json_string(writer->json, "bucket", export_bucket(row->heaviest));
}

void html_rows_percentiles(struct html_writer *writer, const struct group *row)
{
    const struct totals *totals = &row->totals;
    json_uint_or_null(writer->json, "p50", totals_percentile(totals, 0.5), totals->timed);
    json_uint_or_null(writer->json, "p99", totals_percentile(totals, 0.99), totals->timed);
    json_uint_or_null(writer->json, "max", totals->max, totals->timed);
}

static void write_parts(struct html_writer *writer, const struct group *row, const char *key, const struct grouping *by)
{
    struct groups parts;
    groups_build_from(&parts, row->sites.items, row->sites.count, by);
    json_object(writer->json, key);
    json_uint(writer->json, "all", parts.rows.count);
    json_array(writer->json, "rows");
    for (size_t i = 0; i < parts.rows.count && i < MAX_PARTS; i++) {
        const struct group *part = parts.rows.items[i];
        json_object(writer->json, NULL);
        const uint32_t *grid = part->heaviest->grid, *block = part->heaviest->block;
        if (by != &grouping_kernel)
            html_rows_shapes(writer, part->heaviest->op);
        else if (grid[0]) {
            buffer_format(&writer->text, "grid %u,%u,%u  block %u,%u,%u", grid[0], grid[1], grid[2], block[0], block[1],
                          block[2]);
            html_rows_flush(writer, "shapes");
        }
        html_rows_name_and_totals(writer, part);
        json_end(writer->json);
    }
    json_end(writer->json);
    json_end(writer->json);
    groups_free(&parts);
}

void html_rows_kernels(struct html_writer *writer, const struct group *row)
{
    write_parts(writer, row, "launches", &grouping_kernel);
}

void html_rows_callers(struct html_writer *writer, const struct group *row)
{
    write_parts(writer, row, "callers", &grouping_op);
}

/* The heaviest, with Python's frames where there are any. */
void html_rows_stacks(struct html_writer *writer, const struct group *row)
{
    struct groups stacks;
    groups_build_from(&stacks, row->sites.items, row->sites.count, &grouping_stack);
    struct map seen = {0};
    json_array(writer->json, "stacks");
    for (size_t i = 0; i < stacks.rows.count && seen.count < MAX_STACKS; i++) {
        const struct profile_site *site = stacks.rows.items[i]->heaviest;
        const struct profile_stack *stack = groups_stack_of(site);
        if (!stack || !map_add(&seen, stack->index))
            continue;
        writer->stack_uses[stack->index] = site->python_stack ? STACK_PYTHON : STACK_NATIVE;
        json_uint(writer->json, NULL, stack->index);
    }
    json_end(writer->json);
    map_free(&seen);
    groups_free(&stacks);
}
