#include "report/read/describe.h"

#include <inttypes.h>
#include <stdio.h>

#include "report/base/units.h"

static void describe_dtype(struct buffer *text, enum value_dtype dtype)
{
    static const char *const prefixes[][2] = {{"bfloat", "bf"}, {"float", "f"},   {"uint", "u"},
                                              {"int", "i"},     {"complex", "c"}, {"unknown", "?"}};
    const char *name = profile_dtype_name(dtype);
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(name, prefixes[i][0], strlen(prefixes[i][0])) == 0) {
            buffer_add(text, prefixes[i][1]);
            name += strlen(prefixes[i][0]);
            break;
        }
    buffer_add(text, name);
}

static const char *term_for(const int64_t *number, const struct describe_terms *terms)
{
    for (size_t i = 0; terms && i < terms->count; i++)
        if (terms->items[i].number == number)
            return terms->items[i].text;
    return NULL;
}

static void describe_shape(struct buffer *text, const struct profile_value *tensor, const struct describe_terms *terms)
{
    buffer_add_char(text, '[');
    for (uint32_t i = 0; i < tensor->count; i++) {
        const char *term = term_for(&tensor->shape[i], terms);
        buffer_add(text, i ? "," : "");
        if (term)
            buffer_add(text, term);
        else
            buffer_format(text, "%" PRId64, tensor->shape[i]);
    }
    buffer_add_char(text, ']');
}

static void describe_pointer(struct buffer *text, const struct profile_value *pointer)
{
    buffer_add(text, "ptr");
    if (pointer->varies)
        buffer_add(text, "(varies)");
    else if (pointer->allocation && pointer->offset)
        buffer_format(text, "(%s+%" PRId64 ")", units_bytes(pointer->allocation).text, pointer->offset);
    else if (pointer->allocation)
        buffer_format(text, "(%s)", units_bytes(pointer->allocation).text);
}

static void describe_varying(struct buffer *text, const struct profile_value *value)
{
    const struct profile_bounds *bounds = value->varies;
    if (value->kind == VALUE_FLOAT)
        buffer_format(text, "varies(%g..%g)", bounds->low.real, bounds->high.real);
    else if (value->kind == VALUE_RAW)
        buffer_add(text, "varies");
    else
        buffer_format(text, "varies(%" PRId64 "..%" PRId64 ")", bounds->low.integer, bounds->high.integer);
}

void describe_value_with(struct buffer *text, const struct profile_value *value, const struct describe_terms *terms)
{
    const char *term = term_for(&value->integer, terms);
    if (term) {
        buffer_add(text, term);
        return;
    }
    if (value->varies && value->kind != VALUE_POINTER) {
        describe_varying(text, value);
        return;
    }
    switch (value->kind) {
    case VALUE_NONE:
        buffer_add(text, "None");
        break;
    case VALUE_BOOL:
        buffer_add(text, value->integer ? "True" : "False");
        break;
    case VALUE_FLOAT:
        buffer_format(text, "%g", value->real);
        break;
    case VALUE_STRING:
        buffer_format(text, "\"%s%s\"", value->text, value->cut ? "..." : "");
        break;
    case VALUE_UNKNOWN:
        buffer_format(text, "<%s>", *value->text ? value->text : "unknown");
        break;
    case VALUE_LIST:
        buffer_add_char(text, '[');
        for (uint32_t i = 0; i < value->count; i++) {
            buffer_add(text, i ? "," : "");
            describe_value_with(text, &value->items[i], terms);
        }
        if (value->cut)
            buffer_add(text, value->count ? ",..." : "...");
        buffer_add_char(text, ']');
        break;
    case VALUE_TENSOR:
        describe_dtype(text, value->dtype);
        describe_shape(text, value, terms);
        break;
    case VALUE_POINTER:
        describe_pointer(text, value);
        break;
    case VALUE_RAW:
        buffer_format(text, (uint64_t)value->integer >> 24 ? "0x%" PRIx64 : "%" PRIu64, (uint64_t)value->integer);
        break;
    default:
        buffer_format(text, "%" PRId64, value->integer);
    }
}

void describe_value(struct buffer *text, const struct profile_value *value)
{
    describe_value_with(text, value, NULL);
}

static bool is_named(const struct profile_value *argument)
{
    return argument->name[0] < '0' || argument->name[0] > '9';
}

static void describe_argument(struct buffer *text, const struct profile_value *argument,
                              const struct describe_terms *terms)
{
    if (is_named(argument))
        buffer_format(text, "%s=", argument->name);
    describe_value_with(text, argument, terms);
}

void describe_arguments_with(struct buffer *text, const struct profile_operator *op, const struct describe_terms *terms)
{
    for (uint32_t i = 0; i < op->argument_count; i++) {
        buffer_add(text, i ? ", " : "");
        describe_argument(text, &op->arguments[i], terms);
    }
    if (op->cut)
        buffer_add(text, op->argument_count ? ", ..." : "...");
}

void describe_arguments(struct buffer *text, const struct profile_operator *op)
{
    describe_arguments_with(text, op, NULL);
}

/* `dtype` is that of the tensor before, or -1; a type is named only where it changes. */
static void describe_tensors(struct buffer *text, const struct profile_value *values, uint32_t count, int *dtype,
                             const struct describe_terms *terms)
{
    for (const struct profile_value *value = values; value < values + count; value++) {
        if (value->kind == VALUE_LIST)
            describe_tensors(text, value->items, value->count, dtype, terms);
        /* With terms, the place for a result only repeats what the inputs have said. */
        bool is_result = terms && *dtype >= 0 && value->name && !strcmp(value->name, "out");
        bool is_scratch = value->name && strstr(value->name, "workspace");
        if (value->kind != VALUE_TENSOR || is_result || is_scratch)
            continue;
        buffer_add(text, *dtype >= 0 ? " x " : "");
        if (value->dtype != *dtype && value->dtype != DTYPE_UNKNOWN) {
            describe_dtype(text, value->dtype);
            buffer_add_char(text, ' ');
        }
        *dtype = value->dtype;
        describe_shape(text, value, terms);
    }
}

/* What tells most about a library call that has no tensors. */
static bool describe_sizes(struct buffer *text, const struct profile_operator *op, const struct describe_terms *terms)
{
    static const char *const telling[] = {"m",         "n",         "k",        "batchCount", "count",
                                          "sendcount", "recvcount", "datatype", "Atype",      "nranks"};
    size_t before = text->length;
    for (size_t i = 0; i < COUNT_OF(telling); i++) {
        const struct profile_value *argument = profile_argument(op, telling[i]);
        if (!argument)
            continue;
        buffer_add(text, text->length > before ? " " : "");
        if (argument->kind == VALUE_STRING)
            buffer_add(text, argument->text);
        else
            describe_argument(text, argument, terms);
    }
    return text->length > before;
}

void describe_shapes_with(struct buffer *text, const struct profile_operator *op, const struct describe_terms *terms)
{
    int dtype = -1;
    if (op->argument_count)
        describe_tensors(text, op->arguments, op->argument_count, &dtype, terms);
    if (dtype < 0 && !describe_sizes(text, op, terms))
        describe_arguments_with(text, op, terms);
}

void describe_size_class(struct buffer *text, const struct profile_operator *op)
{
    if (op->sizes && op->sizes->min < op->sizes->max)
        buffer_format(text, " (sizes %" PRId64 "-%" PRId64 ")", op->sizes->min, op->sizes->max);
    else if (op->sizes)
        buffer_add(text, " (and the like)");
}

void describe_shapes(struct buffer *text, const struct profile_operator *op)
{
    describe_shapes_with(text, op, NULL);
    describe_size_class(text, op);
}

void describe_chain(struct buffer *text, const struct profile_chain *chain)
{
    if (!chain)
        return;
    describe_chain(text, chain->outer);
    buffer_format(text, "%s%s", chain->outer ? " > " : "", chain->op->name);
}

void describe_range(struct buffer *text, const struct profile_range *range)
{
    size_t depth = range->depth + 1;
    const struct profile_range **path = memory_zeroed(depth, sizeof *path);
    for (const struct profile_range *at = range; at; at = at->parent)
        path[at->depth] = at;
    for (size_t i = 0; i < depth && path[i]; i++) {
        buffer_add(text, i ? " > " : "");
        if (path[i]->domain)
            buffer_format(text, "%s:", path[i]->domain);
        buffer_add(text, path[i]->name);
    }
    free(path);
}

void describe_process(struct buffer *text, const struct profile *profile, const struct profile_process *process)
{
    if (process->rank >= 0)
        buffer_format(text, "rank %" PRId64, process->rank);
    else if (process->pid >= 0)
        buffer_format(text, "pid %" PRId64, process->pid);
    else
        buffer_format(text, "process %zu", process->index);
    /* Processes are in the order of their ranks or hosts, so the two ends tell. */
    if (process->host && (process->host != profile->processes.items[0]->host ||
                          process->host != profile->processes.items[profile->processes.count - 1]->host))
        buffer_format(text, " on %s", process->host);
}

const char *describe_site(const struct profile_site *site)
{
    static const char *const copies[] = {
        "memcpy",      "memcpy HtoD", "memcpy DtoH",         "memcpy DtoD",         "memcpy PtoP",
        "memcpy HtoH", "memset",      "page migration HtoD", "page migration DtoH", "page migration DtoD"};
    switch (site->kind) {
    case SITE_KERNEL:
        return site->kernel->name;
    case SITE_COPY:
        return copies[(size_t)site->copy < COUNT_OF(copies) ? site->copy : COPY_UNKNOWN];
    case SITE_CALL:
        return site->call ? site->call : "(unknown call)";
    case SITE_RANGE:
        return site->range ? site->range->name : "";
    default:
        return PROFILE_NOT_SPLIT;
    }
}
