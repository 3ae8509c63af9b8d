#include "report/repro/notes.h"

#include "report/analyze/role_call.h"
#include "report/base/units.h"
#include "report/repro/contents.h"

enum assumption {
    CONTENTS,
    INTEGERS,
    STRIDES,
    DTYPES,
    DEFAULTS,
    FIRST_VALUE,
    TRACED,
    GRID,
    SCALARS,
    SCALES,
    MAIN,
    MADE_UP,
    CACHE
};

static const char *const ASSUMPTIONS[] = {
    [CONTENTS] = "tensors hold random values, and none shares memory with another",
    [INTEGERS] = "integer tensors hold valid indices, or else zeros, so work that depends on them may differ",
    [STRIDES] = "tensors with no recorded strides are contiguous",
    [DTYPES] = "the dtype of the tensors in a list follows from the kernel's name",
    [DEFAULTS] = "arguments that were not recorded have their defaults, or else 1",
    [FIRST_VALUE] = "numbers that varied have their first value",
    [TRACED] = "the overload is the first that fits, and tensors are aligned, since a trace has neither",
    [GRID] = "the grid stays as recorded unless --vary sets grid[N]",
    [SCALARS] = "alpha and beta, which were on the GPU, are 1 and 0",
    [SCALES] = "scales hold arbitrary values",
    [MAIN] = "--import names what registers the operator, which the application did in its main script",
    [MADE_UP] = "lengths, pages and routing are made up; KHOOK_VALUES=on records the real ones",
    [CACHE] = "the cache holds only the pages in use, numbered anew",
};

static unsigned assumed_for_value(const struct repro_case *call, uint32_t position, const struct profile_value *value)
{
    unsigned found = value->varies ? 1u << FIRST_VALUE : 0;
    if (value->kind == VALUE_UNKNOWN)
        found |= 1u << DEFAULTS;
    for (uint32_t i = 0; value->kind == VALUE_LIST && i < value->count; i++)
        found |= assumed_for_value(call, position, &value->items[i]);
    if (value->kind != VALUE_TENSOR)
        return found;
    found |= 1u << CONTENTS;
    if (call->form == FORM_BLAS)
        return found;
    const char *values = contents_of(call, position, value).values;
    bool is_given = call->inputs && sample_tensor_of(call->inputs, position);
    bool is_planned = call->inputs && !strcmp(role_argument_name(call->op, position), "scheduler_metadata");
    if (!is_given && !is_planned && contents_is_integer(value->dtype) && !(values && !strcmp(values, "any")))
        found |= 1u << INTEGERS;
    if (!value->strides && value->count)
        found |= 1u << STRIDES;
    return found | (value->dtype == DTYPE_UNKNOWN ? 1u << DTYPES : 0);
}

static unsigned assumed_for(const struct repro_case *call)
{
    const struct profile_value *alpha = profile_argument(call->op, "alpha");
    const struct profile_value *scale = profile_argument(call->op, "scaleA");
    const char *module = profile_note(call->op, "module");
    unsigned found = case_is_traced(call) ? 1u << TRACED : 0;
    for (uint32_t i = 0; i < call->op->argument_count; i++)
        found |= assumed_for_value(call, i, &call->op->arguments[i]);
    if (call->form == FORM_TRITON && !call->calls && !call->change.size && !call->change.context)
        found |= 1u << GRID;
    if (call->form == FORM_BLAS && alpha && alpha->kind == VALUE_NONE)
        found |= 1u << SCALARS;
    if (call->form == FORM_BLAS && scale && scale->kind != VALUE_NONE)
        found |= 1u << SCALES;
    if (call->form == FORM_TORCH && module && !strcmp(module, "__main__"))
        found |= 1u << MAIN;
    if (call->contents == CONTENTS_MADE_UP)
        found |= 1u << MADE_UP;
    if (call->cache_is_cut)
        found |= 1u << CACHE;
    return found;
}

void notes_assumptions(struct buffer *text, struct repro_case *const *cases, size_t count)
{
    unsigned found = 0;
    for (size_t i = 0; i < count; i++)
        found |= cases[i]->form == FORM_NONE ? 0 : assumed_for(cases[i]);
    for (unsigned i = 0; i < COUNT_OF(ASSUMPTIONS); i++)
        if (found >> i & 1)
            buffer_format(text, "%s%s", found & ((1u << i) - 1) ? "; " : "", ASSUMPTIONS[i]);
}

void notes_describe(struct buffer *text, const struct repro_case *call)
{
    buffer_format(text, "%s %s: ", call->op->name, call->shapes);
    if (!call->calls) {
        buffer_add(text, "never ran in the application");
        return;
    }
    buffer_format(text, "%s call%s", units_count(call->calls).text, units_plural(call->calls));
    if (call->call_ns)
        buffer_format(text, " of %s", units_time(call->call_ns).text);
    if (call->site->device && call->site->device->name)
        buffer_format(text, " on %s", call->site->device->name);
}

void notes_contents(struct buffer *text, const struct repro_case *call)
{
    static const char *const WORDS[] = {[CONTENTS_SAMPLED] = "runs a sample",
                                        [CONTENTS_MADE_UP] = "runs on made-up contents",
                                        [CONTENTS_ZEROS] = "has zeros in its integer tensors, and may do other work "
                                                           "than the application's, or none"};
    if (call->contents == CONTENTS_IRRELEVANT)
        return;
    buffer_format(text, "%s %s", call->id, WORDS[call->contents]);
    if (call->contents_note)
        buffer_format(text, ": %s", call->contents_note);
}

void notes_label(struct buffer *text, const struct repro_case *call)
{
    buffer_add(text, call->shapes);
    for (const char *word = call->varied ? call->varied : ""; *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        if (!memmem(word, length, ".shape", strlen(".shape")) && !memmem(word, length, ".dtype", strlen(".dtype")))
            buffer_format(text, " %.*s", (int)length, word);
        word += length;
    }
}
