#include "report/analyze/family_outline.h"

#include <ctype.h>

#include "report/base/files.h"
#include "report/base/words.h"

#define SEED_OUTLINE 200

/* Integers whose names say that they follow the traffic or the layout. */
static const char DETAILS[] = "*stride* *seqlen* len lens *numel* tokens reqs batch bs *offset* *seed* splits rank";

static void add_size(struct outline *outline, const char *argument, const struct profile_value *owner,
                     const int64_t *number)
{
    if (outline->count < OUTLINE_MAX_SIZES)
        outline->sizes[outline->count++] = (struct outline_size){owner, argument, number};
    else if (!owner->varies && outline_is_size(owner))
        outline->hash = hash_word(outline->hash, (uint64_t)*number);
}

static bool is_transposed(const struct profile_value *tensor)
{
    return tensor->count >= 2 && tensor->strides && tensor->strides[tensor->count - 1] > 1 &&
           tensor->strides[tensor->count - 2] == 1;
}

/* "model.layers.7.attn" is the same in every layer. */
static uint64_t hash_without_layer(uint64_t hash, const char *text)
{
    for (bool is_layer = false; *text; text++) {
        is_layer = isdigit((unsigned char)*text) ? is_layer : *text == '.';
        if (!is_layer || *text == '.')
            hash = hash_word(hash, (unsigned char)*text);
    }
    return hash;
}

/* Alignments, and strides but for their order, are left out: they differ from call to call. */
static void read_value(struct outline *outline, const char *argument, const struct profile_value *value)
{
    outline->hash = hash_word(outline->hash, value->kind == VALUE_SIZE ? VALUE_INT : value->kind);
    switch (value->kind) {
    case VALUE_BOOL:
        outline->hash = hash_word(outline->hash, (uint64_t)value->integer);
        break;
    case VALUE_STRING:
        outline->hash = hash_without_layer(outline->hash, value->text);
        break;
    case VALUE_INT:
    case VALUE_SIZE:
    case VALUE_FLOAT:
    case VALUE_RAW:
    case VALUE_POINTER:
        add_size(outline, argument, value, &value->integer);
        break;
    case VALUE_LIST:
        outline->hash = hash_word(outline->hash, value->count);
        for (uint32_t i = 0; i < value->count; i++)
            read_value(outline, argument, &value->items[i]);
        break;
    case VALUE_TENSOR:
        outline->hash =
            hash_word(outline->hash, value->dtype | (uint64_t)value->place << 8 | (uint64_t)is_transposed(value) << 16 |
                                         (uint64_t)value->count << 32);
        for (uint32_t i = 0; i < value->count; i++)
            add_size(outline, argument, value, &value->shape[i]);
        break;
    default:
        break;
    }
}

void outline_read(struct outline *outline, const struct profile_operator *op)
{
    outline->count = 0;
    outline->hash = hash_word(SEED_OUTLINE, op->source | (uint64_t)op->name_only << 32 | (uint64_t)op->cut << 33);
    outline->hash = hash_text(hash_text(outline->hash, op->name), op->overload);
    /* Inductor gives different kernels one name, in files that are named after their contents. */
    const char *file = op->source == SOURCE_TRITON ? profile_note(op, "file") : NULL;
    if (file)
        outline->hash = hash_text(outline->hash, files_base_name(file));
    for (uint32_t i = 0; i < op->argument_count; i++)
        read_value(outline, op->arguments[i].name, &op->arguments[i]);
}

bool outline_is_constexpr(const struct profile_operator *op, const char *argument)
{
    const char *list = profile_note(op, "constexprs");
    while (list && *list) {
        size_t length = strcspn(list, ",");
        if (length == strlen(argument) && !memcmp(list, argument, length))
            return true;
        list += length + (list[length] == ',');
    }
    return false;
}

/* cuBLAS's matrices are stored by columns, so the rows of a framework's activations are its n. */
static enum size_role role_in_cublas(const struct outline_size *size)
{
    if (!strcmp(size->argument, "m") || !strcmp(size->argument, "k"))
        return ROLE_WIDTH;
    if (!strcmp(size->argument, "n"))
        return ROLE_MOVES;
    return strcmp(size->argument, "batchCount") ? ROLE_DETAIL : ROLE_OPEN;
}

static enum size_role role_of_dimension(const struct outline_size *size)
{
    const struct profile_value *tensor = size->owner;
    if (tensor->dtype == DTYPE_INT32 || tensor->dtype == DTYPE_INT64)
        return ROLE_MOVES;
    size_t after = (size_t)(tensor->shape + tensor->count - 1 - size->number);
    bool is_innermost = after == 0 || (after == 1 && is_transposed(tensor));
    return tensor->count >= 2 && is_innermost ? ROLE_WIDTH : ROLE_OPEN;
}

static enum size_role role_of(const struct outline_size *size, const struct profile_operator *op)
{
    if (!outline_is_size(size->owner))
        return ROLE_DETAIL;
    if (op->source == SOURCE_CUBLAS && profile_argument(op, "n"))
        return role_in_cublas(size);
    if (outline_is_dimension(size))
        return role_of_dimension(size);
    return words_in(size->argument, DETAILS) || outline_is_constexpr(op, size->argument) ? ROLE_DETAIL : ROLE_OPEN;
}

/* The first size of the first matrix, which passes over a bias; or else of the first vector. */
static size_t find_rows(const struct outline *outline)
{
    for (uint32_t least_rank = 2; least_rank > 0; least_rank--)
        for (size_t i = 0; i < outline->count; i++)
            if (outline_is_dimension(&outline->sizes[i]) && outline->sizes[i].owner->count >= least_rank)
                return i;
    return outline->count;
}

void outline_roles(const struct outline *outline, const struct profile_operator *op, enum size_role *roles)
{
    for (size_t i = 0; i < outline->count; i++)
        roles[i] = role_of(&outline->sizes[i], op);
    size_t rows = find_rows(outline);
    if (rows < outline->count && roles[rows] == ROLE_OPEN)
        roles[rows] = ROLE_MOVES;
}
