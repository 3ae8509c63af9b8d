#include "report/read/imported_operator.h"

#include <ctype.h>
#include <errno.h>

#include "report/base/files.h"
#include "report/read/pull.h"

static const struct {
    const char *key, *note;
} details[DETAIL_COUNT] = {
#define X(constant, key, note) {key, note},
    IMPORTED_DETAILS(X)
#undef X
};

/* The names of C++ types, as GCC and Clang spell them. The first of a dtype is the one to write. */
static const struct {
    const char *spelling;
    enum value_dtype dtype;
} dtypes[] = {
    {"float", DTYPE_FLOAT32},
    {"double", DTYPE_FLOAT64},
    {"c10::Half", DTYPE_FLOAT16},
    {"c10::BFloat16", DTYPE_BFLOAT16},
    {"bool", DTYPE_BOOL},
    {"signed char", DTYPE_INT8},
    {"unsigned char", DTYPE_UINT8},
    {"short int", DTYPE_INT16},
    {"short", DTYPE_INT16},
    {"short unsigned int", DTYPE_UINT16},
    {"unsigned short", DTYPE_UINT16},
    {"int", DTYPE_INT32},
    {"unsigned int", DTYPE_UINT32},
    {"long int", DTYPE_INT64},
    {"long", DTYPE_INT64},
    {"long long", DTYPE_INT64},
    {"__int64", DTYPE_INT64},
    {"long unsigned int", DTYPE_UINT64},
    {"unsigned long", DTYPE_UINT64},
    {"c10::complex<c10::Half>", DTYPE_COMPLEX32},
    {"c10::complex<float>", DTYPE_COMPLEX64},
    {"c10::complex<double>", DTYPE_COMPLEX128},
    {"c10::Float8_e4m3fn", DTYPE_FLOAT8_E4M3},
    {"c10::Float8_e5m2", DTYPE_FLOAT8_E5M2},
    {"c10::Float8_e4m3fnuz", DTYPE_FLOAT8_E4M3FNUZ},
    {"c10::Float8_e5m2fnuz", DTYPE_FLOAT8_E5M2FNUZ},
    {"c10::Float8_e8m0fnu", DTYPE_FLOAT8_E8M0},
    {"c10::Float4_e2m1fn_x2", DTYPE_FLOAT4_E2M1_X2},
    {"c10::Float8_e5m3fnu", DTYPE_FLOAT8_E5M3},
    {"c10::complex<c10::BFloat16>", DTYPE_BCOMPLEX32},
    {"c10::qint8", DTYPE_QINT8},
    {"c10::quint8", DTYPE_QUINT8},
    {"c10::qint32", DTYPE_QINT32},
};

const char *imported_dtype_spelling(enum value_dtype dtype)
{
    for (size_t i = 0; i < COUNT_OF(dtypes); i++)
        if (dtypes[i].dtype == dtype)
            return dtypes[i].spelling;
    return "unknown";
}

static enum value_dtype dtype_of(const char *spelling)
{
    if (!strncmp(spelling, "struct ", 7))
        spelling += 7;
    for (size_t i = 0; i < COUNT_OF(dtypes); i++)
        if (!strcmp(dtypes[i].spelling, spelling))
            return dtypes[i].dtype;
    return DTYPE_UNKNOWN;
}

static void split_detail(const char *detail, struct pull_text members[DETAIL_COUNT])
{
    for (size_t i = 0; i < DETAIL_COUNT; i++)
        members[i] = (struct pull_text){.at = ""};
    struct pull json = pull_over(detail ? detail : "", detail ? strlen(detail) : 0);
    struct pull_text key;
    PULL_EACH_MEMBER(&json, &key) {
        struct pull_text value = pull_skip(&json);
        for (size_t i = 0; i < DETAIL_COUNT; i++)
            if (strlen(details[i].key) == key.size && !memcmp(details[i].key, key.at, key.size))
                members[i] = value;
    }
}

/* "" for anything but a string, a number or a bool. */
static const char *text_of(struct arena *arena, struct pull_text value)
{
    struct pull_text text;
    if (!pull_scalar_of(value, &text))
        return "";
    char *out = arena_zeroed(arena, 1, text.size + 1);
    pull_unescape(text, out);
    return out;
}

struct items {
    struct pull_text *items;
    uint32_t count;
};

/* None for anything but an array. */
static struct items items_of(struct arena *arena, struct pull_text value)
{
    struct items list = {0};
    struct pull json = pull_over(value.at, value.size), again = json;
    PULL_EACH_ITEM(&json) {
        pull_skip(&json);
        list.count++;
    }
    list.items = arena_zeroed(arena, list.count + 1, sizeof *list.items);
    struct pull_text *next = list.items;
    PULL_EACH_ITEM(&again)
        *next++ = pull_skip(&again);
    return list;
}

static struct pull_text item_at(struct items list, size_t index)
{
    return index < list.count ? list.items[index] : (struct pull_text){.at = ""};
}

/* NULL unless all are integers. */
static const int64_t *integers_of(struct arena *arena, struct items list)
{
    int64_t *numbers = arena_zeroed(arena, list.count + 1, sizeof *numbers);
    struct pull_text text;
    for (size_t i = 0; i < list.count; i++)
        if (!pull_scalar_of(list.items[i], &text) || !pull_parse_decimal(text, 0, &numbers[i]))
            return NULL;
    return numbers;
}

static struct profile_value unknown(const char *what)
{
    return (struct profile_value){.kind = VALUE_UNKNOWN, .text = what};
}

static struct profile_value tensor_of(struct arena *arena, struct items sizes, struct pull_text strides,
                                      enum value_dtype dtype)
{
    struct profile_value tensor = {.kind = VALUE_TENSOR, .dtype = dtype, .count = sizes.count};
    tensor.shape = integers_of(arena, sizes);
    struct items steps = items_of(arena, strides);
    tensor.strides = strides.size && steps.count == sizes.count ? integers_of(arena, steps) : NULL;
    return tensor.shape ? tensor : unknown("Tensor");
}

static struct profile_value tensor_list_of(struct arena *arena, struct items shapes, struct pull_text strides)
{
    struct profile_value *tensors = arena_zeroed(arena, shapes.count, sizeof *tensors);
    struct items steps = items_of(arena, strides);
    for (size_t i = 0; i < shapes.count; i++)
        tensors[i] = tensor_of(arena, items_of(arena, shapes.items[i]), item_at(steps, i), DTYPE_UNKNOWN);
    return (struct profile_value){.kind = VALUE_LIST, .count = shapes.count, .items = tensors};
}

/* As C++ prints an IValue: "True", "-1", "0.", "1.0000000000000001e-05", "inf". */
static struct profile_value scalar_of(const char *text)
{
    if (!strcmp(text, "True") || !strcmp(text, "False"))
        return (struct profile_value){.kind = VALUE_BOOL, .integer = *text == 'T'};
    if (!strcmp(text, "None"))
        return (struct profile_value){.kind = VALUE_NONE};
    char *end;
    errno = 0;
    int64_t integer = strtoll(text, &end, 10);
    if (end > text && !*end && !errno)
        return (struct profile_value){.kind = VALUE_INT, .integer = integer};
    double real = strtod(text, &end);
    if (end > text && !*end)
        return (struct profile_value){.kind = VALUE_FLOAT, .real = real};
    return (struct profile_value){.kind = VALUE_STRING, .text = text};
}

static struct profile_value concrete_of(struct arena *arena, const char *text)
{
    size_t size = strlen(text);
    if (text[0] != '[' || text[size - 1] != ']')
        return scalar_of(text);
    char *rest = arena_string(arena, text + 1);
    rest[size - 2] = 0;
    struct profile_value *items = arena_zeroed(arena, size / 2, sizeof *items);
    uint32_t count = 0;
    for (char *state, *word = strtok_r(rest, ", ", &state); word; word = strtok_r(NULL, ", ", &state))
        items[count++] = scalar_of(word);
    return (struct profile_value){.kind = VALUE_LIST, .count = count, .items = items};
}

/* Types with a capital ("Scalar", "ScalarList", "TensorList", and in old traces "Int") are no tensors. The type is
 * empty for None, and also for strings and devices, which the trace does not tell from None. */
static struct profile_value argument_of(struct arena *arena, const struct items lists[], size_t index)
{
    struct items sizes = items_of(arena, item_at(lists[DETAIL_DIMS], index));
    struct pull_text strides = item_at(lists[DETAIL_STRIDES], index);
    const char *type = text_of(arena, item_at(lists[DETAIL_TYPES], index));
    const char *concrete = text_of(arena, item_at(lists[DETAIL_CONCRETE], index));
    if (sizes.count && *sizes.items[0].at == '[')
        return tensor_list_of(arena, sizes, strides);
    if (sizes.count || (*type && !isupper((unsigned char)*type)))
        return tensor_of(arena, sizes, strides, dtype_of(type));
    if (*concrete)
        return concrete_of(arena, concrete);
    if (*type || index >= lists[DETAIL_TYPES].count)
        return unknown(*type ? type : "not recorded");
    return (struct profile_value){.kind = VALUE_NONE};
}

static const struct profile_operator *add_operator(struct profile *profile, const char *name,
                                                   const struct pull_text members[DETAIL_COUNT])
{
    struct arena arena = {0};
    struct items lists[DETAIL_CONCRETE + 1];
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        lists[i] = items_of(&arena, members[i]);
    struct profile_value *arguments = arena_zeroed(&arena, lists[DETAIL_DIMS].count + 1, sizeof *arguments);
    for (size_t i = 0; i < lists[DETAIL_DIMS].count; i++)
        arguments[i] = argument_of(&arena, lists, i);

    struct profile_note notes[DETAIL_COUNT];
    struct profile_operator op = {.source = SOURCE_TORCH,
                                  .name = name,
                                  .overload = "",
                                  .name_only = !members[DETAIL_DIMS].size,
                                  .argument_count = lists[DETAIL_DIMS].count,
                                  .arguments = arguments,
                                  .notes = notes};
    for (size_t i = 0; i < DETAIL_COUNT; i++)
        if (details[i].note && members[i].size)
            notes[op.note_count++] = (struct profile_note){details[i].note, text_of(&arena, members[i])};

    const struct profile_operator *added = profile_add_operator(profile, &op);
    arena_free(&arena);
    return added;
}

const struct profile_operator *imported_operator(struct profile *profile, const char *name, const char *detail)
{
    struct pull_text members[DETAIL_COUNT];
    split_detail(detail, members);
    return add_operator(profile, name, members);
}

const struct profile_operator *imported_collective(struct profile *profile, const char *record, const char *name,
                                                   const char *detail)
{
    struct arena arena = {0};
    struct pull_text members[DETAIL_COUNT];
    split_detail(record, members);
    const char *recorded_name = text_of(&arena, members[DETAIL_COLLECTIVE]);
    if (*recorded_name) {
        name = recorded_name;
    } else {
        /* An operator that works in place ends in an underscore. */
        size_t length = strlen(name) - files_has_suffix(name, "_");
        name = arena_format(&arena, "%.*s", (int)length, name);
        const char *quoted = arena_format(&arena, "\"%s\"", name);
        split_detail(detail, members);
        members[DETAIL_COLLECTIVE] = (struct pull_text){.at = quoted, .size = strlen(quoted)};
    }
    const struct profile_operator *added = add_operator(profile, name, members);
    arena_free(&arena);
    return added;
}

char *imported_operator_call_stack(const char *detail)
{
    struct pull_text members[DETAIL_COUNT], text;
    split_detail(detail, members);
    if (!pull_scalar_of(members[DETAIL_CALL_STACK], &text) || !text.size)
        return NULL;
    char *list = memory_zeroed(1, text.size + 1);
    pull_unescape(text, list);
    return list;
}
