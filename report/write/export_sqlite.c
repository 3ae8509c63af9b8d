/* The whole profile as an SQLite database. It is built in memory and then written out, so it can go to a pipe. */
#include <inttypes.h>
#include <math.h>
#include <sqlite3.h>
#include <unistd.h>

#include "common/embed.h"
#include "common/version.h"
#include "report/analyze/cost.h"
#include "report/base/names.h"
#include "report/read/describe.h"
#include "report/read/recorded.h"
#include "report/write/export_support.h"
#include "report/write/exports.h"
#include "report/write/gpu_time.h"
#include "report/write/view_fields.h"

EMBED(sqlite_schema, "report/write/sqlite/schema.sql");

/* Values fill a row from the left, and the last one inserts it. */
struct writer {
    sqlite3 *database;
    sqlite3_stmt *insert;
    int column;
    int status; /* the first that was not SQLITE_OK */
    struct buffer text;
};

static void check(struct writer *writer, int status)
{
    if (writer->status == SQLITE_OK && status != SQLITE_DONE)
        writer->status = status;
}

static void start_table(struct writer *writer, const char *table, int columns)
{
    struct buffer query = {0};
    buffer_format(&query, "INSERT INTO %s VALUES (?", table);
    for (int i = 1; i < columns; i++)
        buffer_add(&query, ", ?");
    buffer_add_char(&query, ')');
    sqlite3_finalize(writer->insert);
    check(writer, sqlite3_prepare_v2(writer->database, query.data, -1, &writer->insert, NULL));
    buffer_free(&query);
}

static void next_column(struct writer *writer, int status)
{
    check(writer, status);
    if (++writer->column < sqlite3_bind_parameter_count(writer->insert))
        return;
    writer->column = 0;
    check(writer, sqlite3_step(writer->insert));
    sqlite3_reset(writer->insert);
}

static void put_null(struct writer *writer)
{
    next_column(writer, sqlite3_bind_null(writer->insert, writer->column + 1));
}

static void put_integer(struct writer *writer, uint64_t number, bool known)
{
    if (known)
        next_column(writer, sqlite3_bind_int64(writer->insert, writer->column + 1, (int64_t)number));
    else
        put_null(writer);
}

static void put_amount(struct writer *writer, double amount)
{
    put_integer(writer, isfinite(amount) ? (uint64_t)amount : 0, isfinite(amount));
}

/* Most clients fail on text that is not UTF-8. */
static void put_text(struct writer *writer, const char *text)
{
    if (!text) {
        put_null(writer);
        return;
    }
    struct buffer valid = {0};
    export_add_utf8(&valid, text);
    next_column(writer, sqlite3_bind_text(writer->insert, writer->column + 1, buffer_take(&valid), -1, free));
}

/* What was gathered in writer->text, or NULL if nothing was. */
static void put_gathered(struct writer *writer)
{
    put_text(writer, writer->text.length ? writer->text.data : NULL);
    buffer_cut(&writer->text, 0);
}

static void put_sizes(struct writer *writer, const int64_t *sizes, uint32_t count)
{
    if (sizes) {
        buffer_add_char(&writer->text, '[');
        for (uint32_t i = 0; i < count; i++)
            buffer_format(&writer->text, "%s%" PRId64, i ? "," : "", sizes[i]);
        buffer_add_char(&writer->text, ']');
    }
    put_gathered(writer);
}

static void put_geometry(struct writer *writer, const uint32_t sizes[3])
{
    put_sizes(writer, sizes[0] ? (int64_t[]){sizes[0], sizes[1], sizes[2]} : NULL, 3);
}

static void put_meta(struct writer *writer, const char *name, const char *value)
{
    if (value) {
        put_text(writer, name);
        put_text(writer, value);
    }
}

static void write_job(struct writer *writer, const struct profile *profile)
{
    struct export_coverage coverage = export_coverage(profile, NULL);
    start_table(writer, "meta", 2);
    put_meta(writer, "khook_version", KHOOK_VERSION);
    put_meta(writer, "timeline", *coverage.note ? "partial" : "whole");
    put_meta(writer, "selection", profile->selection);
    put_meta(writer, "warning", *coverage.note ? coverage.note : NULL);
    for (size_t i = 0; i < profile->warnings.count; i++)
        put_meta(writer, "warning", profile->warnings.items[i]);

    start_table(writer, "processes", 8);
    for (size_t i = 0; i < profile->processes.count; i++) {
        const struct profile_process *process = profile->processes.items[i];
        put_integer(writer, process->index, true);
        put_text(writer, process->host);
        put_integer(writer, (uint64_t)process->pid, process->pid >= 0);
        put_integer(writer, (uint64_t)process->rank, process->rank >= 0);
        put_text(writer, process->title);
        put_text(writer, timer_name(process->timer));
        put_text(writer, profile_ending_name(process->ended));
        put_text(writer, process->path);
    }
    start_table(writer, "devices", 6);
    for (size_t i = 0; i < profile->devices.count; i++) {
        const struct profile_device *device = profile->devices.items[i];
        put_integer(writer, device->index, true);
        put_text(writer, device->host);
        put_integer(writer, device->ordinal, true);
        put_text(writer, device->name);
        put_integer(writer, device->busy.busy_ns, device->busy.known);
        put_integer(writer, recorded_span_ns(device), device->busy.last);
    }
}

static void write_operators(struct writer *writer, const struct profile *profile)
{
    struct groups calls;
    struct map heaviest = {0};
    groups_build(&calls, profile, &grouping_op);
    for (size_t i = 0; i < calls.rows.count; i++)
        map_put(&heaviest, (uintptr_t)view_operator(calls.rows.items[i]), calls.rows.items[i]->heaviest);
    groups_free(&calls);

    start_table(writer, "operators", 7);
    for (size_t i = 0; i < profile->operators.count; i++) {
        const struct profile_operator *op = profile->operators.items[i];
        const struct profile_site *site = map_get(&heaviest, (uintptr_t)op);
        struct cost cost = site ? cost_of_site(site) : cost_of(op);
        put_text(writer, op->id);
        put_text(writer, profile_source_name(op->source));
        put_text(writer, op->name);
        put_text(writer, op->overload);
        describe_arguments(&writer->text, op);
        put_gathered(writer);
        put_amount(writer, cost.flops);
        put_amount(writer, cost.bytes);
    }
    map_free(&heaviest);
}

static void write_arguments(struct writer *writer, const struct profile *profile)
{
    start_table(writer, "arguments", 7);
    for (size_t i = 0; i < profile->operators.count; i++) {
        const struct profile_operator *op = profile->operators.items[i];
        for (uint32_t position = 0; position < op->argument_count; position++) {
            const struct profile_value *value = &op->arguments[position];
            bool tensor = value->kind == VALUE_TENSOR;
            put_text(writer, op->id);
            put_integer(writer, position, true);
            put_text(writer, value->name);
            describe_value(&writer->text, value);
            put_text(writer, buffer_text(&writer->text));
            buffer_cut(&writer->text, 0);
            put_text(writer, tensor && value->dtype != DTYPE_UNKNOWN ? profile_dtype_name(value->dtype) : NULL);
            put_sizes(writer, tensor ? value->shape : NULL, value->count);
            put_sizes(writer, tensor ? value->strides : NULL, value->count);
        }
    }
}

static void write_definitions(struct writer *writer, const struct profile *profile)
{
    start_table(writer, "kernels", 4);
    for (size_t i = 0; i < profile->kernels.count; i++) {
        const struct profile_kernel *kernel = profile->kernels.items[i];
        char *short_name = names_short(kernel->name);
        put_text(writer, kernel->id);
        put_text(writer, kernel->name);
        put_text(writer, short_name);
        put_text(writer, kernel->symbol);
        free(short_name);
    }
    start_table(writer, "ranges", 4);
    for (size_t i = 0; i < profile->ranges.count; i++) {
        const struct profile_range *range = profile->ranges.items[i];
        put_integer(writer, range->index, true);
        put_integer(writer, range->parent ? range->parent->index : 0, range->parent);
        put_text(writer, range->name);
        describe_range(&writer->text, range);
        put_text(writer, buffer_text(&writer->text));
        buffer_cut(&writer->text, 0);
    }
    start_table(writer, "graphs", 3);
    for (size_t i = 0; i < profile->graphs.count; i++) {
        const struct profile_graph *graph = profile->graphs.items[i];
        put_text(writer, graph->id);
        put_text(writer, graph->label);
        put_integer(writer, graph->nodes, graph->nodes);
    }
    start_table(writer, "frames", 5);
    for (size_t i = 0; i < profile->stacks.count; i++) {
        const struct profile_stack *stack = profile->stacks.items[i];
        for (size_t depth = 0; depth < stack->count; depth++) {
            put_integer(writer, stack->index, true);
            put_integer(writer, depth, true);
            put_text(writer, stack->frames[depth].file);
            put_text(writer, stack->frames[depth].function);
            put_integer(writer, stack->frames[depth].position, true);
        }
    }
}

static void write_site(struct writer *writer, const struct profile_site *site)
{
    static const char *const kinds[] = {
        [SITE_KERNEL] = "kernel", [SITE_COPY] = "copy",   [SITE_GRAPH] = "graph",
        [SITE_CALL] = "call",     [SITE_RANGE] = "range",
    };
    put_integer(writer, site->index, true);
    put_integer(writer, site->process->index, true);
    put_integer(writer, site->device ? site->device->index : 0, site->device);
    put_text(writer, site->kind && site->kind < COUNT_OF(kinds) ? kinds[site->kind] : "unknown");
    put_text(writer, site->kernel ? NULL : describe_site(site));
    put_text(writer, site->kernel ? site->kernel->id : NULL);
    put_text(writer, site->op ? site->op->id : NULL);
    describe_chain(&writer->text, site->within);
    put_gathered(writer);
    describe_chain(&writer->text, site->library);
    put_gathered(writer);
    put_integer(writer, site->range ? site->range->index : 0, site->range);
    put_text(writer, site->graph ? site->graph->id : NULL);
    put_integer(writer, site->python_stack ? site->python_stack->index : 0, site->python_stack);
    put_integer(writer, site->native_stack ? site->native_stack->index : 0, site->native_stack);
    put_text(writer, profile_on_gpu(site) ? export_bucket(site) : NULL);
    put_geometry(writer, site->grid);
    put_geometry(writer, site->block);

    const struct totals *totals = &site->totals;
    put_integer(writer, totals->launched, true);
    put_integer(writer, totals_measured(totals), true);
    put_integer(writer, totals_measured_ns(totals), totals->timed);
    put_integer(writer, totals->min, totals->timed);
    put_integer(writer, totals_percentile(totals, 0.5), totals->timed);
    put_integer(writer, totals_percentile(totals, 0.99), totals->timed);
    put_integer(writer, totals->max, totals->timed);
    put_integer(writer, totals->amount, site->kind == SITE_COPY);
    put_integer(writer, totals->sum, totals->timed);
    put_amount(writer, ceil(gpu_time_of(totals).error_ns));
}

static void write_timeline(struct writer *writer, const struct profile_process *process)
{
    for (size_t i = 0; i < process->timeline.count; i++) {
        const struct profile_execution *entry = &process->timeline.items[i];
        put_integer(writer, entry->site->index, true);
        put_integer(writer, entry->start, true);
        put_integer(writer, entry->end - entry->start, true);
        put_integer(writer, entry->host, entry->host);
        put_integer(writer, entry->thread, entry->thread);
        put_integer(writer, entry->stream, profile_on_gpu(entry->site));
        put_integer(writer, entry->correlation, entry->correlation);
        put_integer(writer, entry->bytes, entry->site->kind == SITE_COPY);
    }
}

static void write_tables(struct writer *writer, const struct profile *profile)
{
    check(writer, sqlite3_exec(writer->database, sqlite_schema, NULL, NULL, NULL));
    check(writer, sqlite3_exec(writer->database, "BEGIN", NULL, NULL, NULL));
    write_job(writer, profile);
    write_operators(writer, profile);
    write_arguments(writer, profile);
    write_definitions(writer, profile);
    start_table(writer, "sites", 26);
    for (size_t i = 0; i < profile->sites.count; i++)
        write_site(writer, profile->sites.items[i]);
    start_table(writer, "timeline", 8);
    for (size_t i = 0; i < profile->processes.count; i++)
        write_timeline(writer, profile->processes.items[i]);
    check(writer, sqlite3_exec(writer->database, "COMMIT", NULL, NULL, NULL));
}

bool export_sqlite(const struct profile *profile, FILE *out, struct error *error)
{
    if (isatty(fileno(out)))
        return error_set(error, "a database cannot go to a terminal: name a file with -o");
    struct writer writer = {0};
    check(&writer, sqlite3_open(":memory:", &writer.database));
    if (writer.status == SQLITE_OK)
        write_tables(&writer, profile);
    sqlite3_finalize(writer.insert);
    sqlite3_int64 size = 0;
    void *bytes = NULL;
    if (writer.status == SQLITE_OK)
        bytes = sqlite3_serialize(writer.database, "main", &size, 0);
    check(&writer, bytes ? SQLITE_OK : SQLITE_NOMEM);
    if (bytes)
        fwrite(bytes, 1, (size_t)size, out);
    sqlite3_free(bytes);
    sqlite3_close(writer.database);
    buffer_free(&writer.text);
    return writer.status == SQLITE_OK ||
           error_set(error, "cannot build the database: %s", sqlite3_errstr(writer.status));
}
