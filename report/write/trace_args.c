#include "report/write/trace_args.h"

#include <inttypes.h>

#include "report/read/describe.h"
#include "report/read/imported_operator.h"
#include "report/write/export_support.h"

/* Writes what was gathered, if anything, and starts again. */
static void flush_text(struct json *json, const char *key, struct buffer *text)
{
    if (text->length)
        json_string(json, key, text->data);
    buffer_cut(text, 0);
}

static void write_sizes(struct json *json, const struct profile_value *value, bool strides)
{
    json_array(json, NULL);
    if (value->kind == VALUE_TENSOR) {
        const int64_t *sizes = strides ? value->strides : value->shape;
        for (uint32_t i = 0; sizes && i < value->count; i++)
            json_int(json, NULL, sizes[i]);
    } else if (profile_is_tensor_list(value)) {
        for (uint32_t i = 0; i < value->count; i++)
            write_sizes(json, &value->items[i], strides);
    }
    json_end(json);
}

static const char *type_of(const struct profile_value *value)
{
    switch (value->kind) {
    case VALUE_TENSOR:
        return imported_dtype_spelling(value->dtype);
    case VALUE_LIST:
        return profile_is_tensor_list(value) ? "TensorList" : "ScalarList";
    case VALUE_NONE:
        return "";
    case VALUE_STRING:
        return "String";
    default:
        return "Scalar";
    }
}

/* Readers evaluate these as Python literals; an empty one is not known. */
static void add_concrete(struct buffer *text, const struct profile_value *value)
{
    if (value->varies)
        return;
    if (value->kind == VALUE_BOOL) {
        buffer_add(text, value->integer ? "True" : "False");
    } else if (value->kind == VALUE_INT || value->kind == VALUE_SIZE || value->kind == VALUE_RAW) {
        buffer_format(text, "%" PRId64, value->integer);
    } else if (value->kind == VALUE_FLOAT) {
        size_t start = text->length;
        buffer_format(text, "%.17g", value->real);
        if (!strpbrk(text->data + start, ".en"))
            buffer_add_char(text, '.');
    } else if (value->kind == VALUE_STRING) {
        buffer_add(text, value->text);
    } else if (value->kind == VALUE_LIST && !profile_is_tensor_list(value)) {
        buffer_add_char(text, '[');
        for (uint32_t i = 0; i < value->count; i++) {
            buffer_add(text, i ? ", " : "");
            add_concrete(text, &value->items[i]);
        }
        buffer_add_char(text, ']');
    }
}

static void write_inputs(struct json *json, const struct profile_operator *op)
{
    enum { NAMES, DIMS, STRIDES, TYPES, CONCRETE };
    static const char *const keys[] = {"Input Names", "Input Dims", "Input Strides", "Input type", "Concrete Inputs"};
    struct buffer text = {0};
    for (size_t list = 0; list < COUNT_OF(keys); list++) {
        json_array(json, keys[list]);
        for (const struct profile_value *value = op->arguments; value < op->arguments + op->argument_count; value++) {
            if (list == DIMS || list == STRIDES) {
                write_sizes(json, value, list == STRIDES);
            } else if (list == CONCRETE) {
                buffer_cut(&text, 0);
                add_concrete(&text, value);
                json_string(json, NULL, buffer_text(&text));
            } else {
                json_string(json, NULL, list == NAMES ? value->name : type_of(value));
            }
        }
        json_end(json);
    }
    buffer_free(&text);
}

void trace_args_of_operator(struct json *json, const struct profile_operator *op)
{
    json_string(json, "operator id", op->id);
    if (!op->name_only)
        write_inputs(json, op);
    for (uint32_t i = 0; i < op->note_count; i++) {
        const char *value = op->notes[i].value;
        size_t digits = strspn(value, "0123456789");
        /* Readers compute with a collective's sizes. */
        if (digits && digits < 16 && !value[digits] && *value != '0' && !strstr(op->notes[i].name, "Name"))
            json_raw(json, op->notes[i].name, value);
        else
            json_string(json, op->notes[i].name, value);
    }
}

void trace_args_of_context(struct json *json, const struct profile_site *site)
{
    struct buffer text = {0};
    describe_chain(&text, site->within);
    flush_text(json, "within", &text);
    if (site->range)
        describe_range(&text, site->range);
    flush_text(json, "range", &text);
    buffer_free(&text);
}

static void write_triple(struct json *json, const char *key, const uint32_t sizes[3])
{
    if (!sizes[0])
        return;
    json_array(json, key);
    for (int i = 0; i < 3; i++)
        json_uint(json, NULL, sizes[i]);
    json_end(json);
}

void trace_args_of_work(struct json *json, const struct profile_site *site)
{
    json_string(json, "bucket", export_bucket(site));
    if (site->kind == SITE_KERNEL) {
        json_string(json, "kernel id", site->kernel->id);
        write_triple(json, "grid", site->grid);
        write_triple(json, "block", site->block);
        write_triple(json, "cluster", site->cluster);
        if (site->registers != FORMAT_UNKNOWN)
            json_uint(json, "registers per thread", site->registers);
        json_uint(json, "shared memory",
                  (uint64_t)site->dynamic_shared + (site->static_shared == FORMAT_UNKNOWN ? 0 : site->static_shared));
    }
    if (site->graph) {
        json_uint(json, "graph id", site->graph->index + 1);
        json_string(json, "graph", site->graph->id);
    }
    struct buffer text = {0};
    if (profile_public_operator(site))
        json_string(json, "operator", site->op->name);
    if (site->module)
        json_string(json, "module", site->module->name);
    if (site->op)
        describe_arguments(&text, site->op);
    flush_text(json, "arguments", &text);
    describe_chain(&text, site->library);
    flush_text(json, "library", &text);
    buffer_free(&text);
    trace_args_of_context(json, site);
}
