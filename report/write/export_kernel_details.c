/* A row for each execution of a kernel, in the columns of msprof's kernel_details.csv and some more. */
#include <ctype.h>
#include <inttypes.h>

#include "report/analyze/cost.h"
#include "report/base/text.h"
#include "report/read/describe.h"
#include "report/write/export_support.h"
#include "report/write/exports.h"

static const char header[] =
    "Device_id,Model ID,Task ID,Stream ID,Name,Type,OP State,Accelerator Core,Start Time(us),Duration(us),"
    "Wait Time(us),Block Dim,Mix Block Dim,HF32 Eligible,Input Shapes,Input Data Types,Input Formats,Output Shapes,"
    "Output Data Types,Output Formats,API Name,Input Names,Input Values,Output Names,Library Call,Bucket,Range,Grid,"
    "Block,Kernel ID,Operator ID,Rank,Process ID\n";

/* A slot for each argument, and for each tensor of a list. Semicolons separate slots. */
enum { SHAPES, TYPES, FORMATS, NAMES, VALUES, SLOT_COLUMNS };

struct slots {
    struct buffer columns[SLOT_COLUMNS];
    size_t count;
};

static void add_dtype(struct buffer *text, enum value_dtype dtype)
{
    static const char *const own_names[DTYPE_COUNT] = {[DTYPE_UNKNOWN] = "DT_UNDEFINED",
                                                       [DTYPE_FLOAT32] = "FLOAT",
                                                       [DTYPE_FLOAT64] = "DOUBLE",
                                                       [DTYPE_BFLOAT16] = "DT_BF16"};
    const char *name = dtype < DTYPE_COUNT && own_names[dtype] ? own_names[dtype] : profile_dtype_name(dtype);
    while (*name)
        buffer_add_char(text, (char)toupper((unsigned char)*name++));
}

static void add_without_semicolons(struct buffer *buffer, const char *text)
{
    for (; *text; text++)
        buffer_add_char(buffer, *text == ';' ? ',' : *text);
}

static void add_slot(struct slots *slots, const char *name, const struct profile_value *value)
{
    if (profile_is_tensor_list(value)) {
        for (uint32_t i = 0; i < value->count; i++) {
            char *item = memory_format("%s[%u]", name, i);
            add_slot(slots, item, &value->items[i]);
            free(item);
        }
        return;
    }
    for (int column = 0; slots->count && column < SLOT_COLUMNS; column++)
        buffer_add_char(&slots->columns[column], ';');
    slots->count++;

    bool tensor = value->kind == VALUE_TENSOR;
    for (uint32_t i = 0; tensor && i < value->count; i++)
        buffer_format(&slots->columns[SHAPES], "%s%" PRId64, i ? "," : "", value->shape[i]);
    add_dtype(&slots->columns[TYPES], tensor ? value->dtype : DTYPE_UNKNOWN);
    buffer_add(&slots->columns[FORMATS], tensor ? "ND" : "NULL");
    add_without_semicolons(&slots->columns[NAMES], name);
    if (!tensor && value->kind != VALUE_UNKNOWN) {
        struct buffer text = {0};
        describe_value(&text, value);
        add_without_semicolons(&slots->columns[VALUES], buffer_text(&text));
        buffer_free(&text);
    }
}

static void fill_slots(struct slots *inputs, struct slots *outputs, const struct profile_operator *op)
{
    for (uint32_t i = 0; i < op->argument_count; i++)
        add_slot(inputs, op->arguments[i].name, &op->arguments[i]);
    struct arena arena = {0};
    uint32_t count = 0;
    const struct profile_value *values = cost_outputs(op, &arena, &count);
    for (uint32_t i = 0; values && i < count; i++)
        add_slot(outputs, arena_format(&arena, "output%u", i), &values[i]);
    arena_free(&arena);
}

static void write_field(FILE *out, const char *text)
{
    putc(',', out);
    text_write_csv(out, text ? text : "");
}

/* Also frees the text. */
static void write_buffer(FILE *out, struct buffer *text)
{
    write_field(out, buffer_text(text));
    buffer_free(text);
}

static void write_number(FILE *out, int64_t number, bool known)
{
    putc(',', out);
    if (known)
        fprintf(out, "%" PRId64, number);
}

static void write_geometry(FILE *out, const uint32_t sizes[3])
{
    putc(',', out);
    if (sizes[0])
        fprintf(out, "\"%u,%u,%u\"", sizes[0], sizes[1], sizes[2]);
}

static const char *api_name(const struct profile_site *site)
{
    const struct profile_operator *op = profile_public_operator(site);
    return op ? op->name : NULL;
}

static void write_before_times(FILE *out, const struct profile_site *site)
{
    write_field(out, describe_site(site));
    write_field(out, api_name(site));
    fprintf(out, ",%s,GPU", site->graph ? "static" : "dynamic");
}

static void write_after_times(FILE *out, const struct profile_site *site)
{
    write_number(out, (int64_t)((uint64_t)site->grid[0] * site->grid[1] * site->grid[2]), site->grid[0]);
    fputs(",0,NO", out);
    struct slots inputs = {0}, outputs = {0};
    if (site->op)
        fill_slots(&inputs, &outputs, site->op);
    for (int column = SHAPES; column <= FORMATS; column++)
        write_buffer(out, &inputs.columns[column]);
    for (int column = SHAPES; column <= FORMATS; column++)
        write_buffer(out, &outputs.columns[column]);
    write_field(out, api_name(site));
    write_buffer(out, &inputs.columns[NAMES]);
    write_buffer(out, &inputs.columns[VALUES]);
    write_buffer(out, &outputs.columns[NAMES]);
    buffer_free(&outputs.columns[VALUES]);

    struct buffer text = {0};
    describe_chain(&text, site->library);
    write_buffer(out, &text);
    write_field(out, export_bucket(site));
    if (site->range)
        describe_range(&text, site->range);
    write_buffer(out, &text);
    write_geometry(out, site->grid);
    write_geometry(out, site->block);
    write_field(out, site->kernel ? site->kernel->id : NULL);
    write_field(out, site->op ? site->op->id : NULL);
    write_number(out, site->process->rank, site->process->rank >= 0);
    write_number(out, site->process->pid, site->process->pid >= 0);
}

/* Most of a row is the same for all executions of a site, so it is made once: both parts, with a zero between. */
static const char *site_text(struct map *made, struct arena *arena, const struct profile_site *site)
{
    const char *known = map_get(made, site->index);
    char *text = NULL;
    size_t size = 0;
    FILE *out = NULL;
    if (!known)
        out = open_memstream(&text, &size);
    if (!out)
        return known;
    write_before_times(out, site);
    putc(0, out);
    write_after_times(out, site);
    if (fclose(out) == 0) {
        known = arena_copy(arena, text, size + 1);
        map_put(made, site->index, known);
    }
    free(text);
    return known;
}

static bool write_process(FILE *out, const struct profile *profile, const struct profile_process *process)
{
    struct map made = {0};
    struct arena arena = {0};
    uint64_t *busy_until = memory_zeroed(profile->devices.count + 1, sizeof *busy_until), task = 0;
    const char *text = "";
    for (size_t i = 0; text && i < process->timeline.count; i++) {
        const struct profile_execution *entry = &process->timeline.items[i];
        const struct profile_site *site = entry->site;
        if (!profile_on_gpu(site))
            continue;
        uint64_t *last_end = &busy_until[site->device ? site->device->index + 1 : 0];
        uint64_t wait = *last_end && entry->start > *last_end ? entry->start - *last_end : 0;
        *last_end = entry->end > *last_end ? entry->end : *last_end;
        if (site->kind == SITE_COPY || !(text = site_text(&made, &arena, site)))
            continue;
        fprintf(out, "%u,%s,%" PRIu64 ",%u%s,%s,%s,%s%s\n", site->device ? site->device->ordinal : 0,
                site->graph ? site->graph->id : "", task++, entry->stream, text, export_microseconds(entry->start).text,
                export_microseconds(entry->end - entry->start).text, export_microseconds(wait).text,
                text + strlen(text) + 1);
    }
    free(busy_until);
    arena_free(&arena);
    map_free(&made);
    return text;
}

bool export_kernel_details(const struct profile *profile, FILE *out, struct error *error)
{
    fputs(header, out);
    for (size_t i = 0; i < profile->processes.count; i++)
        if (!write_process(out, profile, profile->processes.items[i]))
            return error_set(error, "out of memory");
    return true;
}
