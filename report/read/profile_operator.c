/* Interns operators. The hash is the operator's ID, so it takes in nothing that differs between runs or ranks. */
#include <stdio.h>

#include "report/base/files.h"
#include "report/read/profile.h"

#define SEED_OPERATOR 100

static uint64_t hash_value(uint64_t hash, const struct profile_value *value)
{
    hash = hash_word(hash, (value->kind == VALUE_SIZE ? VALUE_INT : value->kind) | (uint64_t)value->cut << 8 |
                               (uint64_t) !!value->varies << 9 | (uint64_t)value->moves << 32);
    if (value->varies)
        return value->kind == VALUE_POINTER ? hash_word(hash, value->allocation) : hash;
    switch (value->kind) {
    case VALUE_NONE:
        return hash;
    case VALUE_STRING:
    case VALUE_UNKNOWN:
        return hash_text(hash, value->text);
    case VALUE_LIST:
        for (uint32_t i = 0; i < value->count; i++)
            hash = hash_value(hash, &value->items[i]);
        return hash_word(hash, value->count);
    case VALUE_TENSOR:
        hash = hash_word(hash, value->dtype | (uint64_t)value->place << 8 | (uint64_t)value->alignment << 16);
        hash = hash_bytes(hash, value->shape, value->count * sizeof(int64_t));
        return value->strides && value->count ? hash_bytes(hash, value->strides, value->count * sizeof(int64_t)) : hash;
    case VALUE_POINTER:
        return hash_word(hash_word(hash_word(hash, value->alignment), value->allocation), (uint64_t)value->offset);
    default:
        return hash_word(hash, (uint64_t)value->integer);
    }
}

/* Every rank makes the same collective call, each with its own rank. */
static bool is_own_rank(const struct profile_operator *op, const struct profile_value *argument)
{
    return op->source == SOURCE_NCCL && (argument->kind == VALUE_INT || argument->kind == VALUE_SIZE) &&
           argument->name && strcmp(argument->name, "rank") == 0;
}

static uint64_t hash_operator(const struct profile_operator *op)
{
    uint64_t hash = hash_word(SEED_OPERATOR, op->source | (uint64_t)op->name_only << 32 | (uint64_t)op->cut << 33);
    hash = hash_text(hash_text(hash, op->name), op->overload);
    if (op->sizes)
        hash = hash_word(hash, (uint64_t)op->sizes->shown);
    for (uint32_t i = 0; i < op->argument_count; i++)
        if (!is_own_rank(op, &op->arguments[i]))
            hash = hash_value(hash_text(hash, op->arguments[i].name), &op->arguments[i]);
    /* An edit moves a line, and a checkout moves a folder. A generated file's name tells its contents. */
    for (uint32_t i = 0; i < op->note_count; i++) {
        const struct profile_note *note = &op->notes[i];
        if (strcmp(note->name, "line") != 0)
            hash = hash_text(hash_text(hash, note->name),
                             note->value[0] == '/' ? files_base_name(note->value) : note->value);
    }
    return hash;
}

static struct profile_value *copy_values(struct profile *profile, const struct profile_value *values, uint32_t count)
{
    struct arena *arena = &profile->arena;
    struct profile_value *copies = arena_copy(arena, values, count * sizeof *values);
    for (struct profile_value *value = copies; value < copies + count; value++) {
        value->name = profile_string(profile, value->name);
        if (value->varies)
            value->varies = arena_copy(arena, value->varies, sizeof *value->varies);
        if (value->kind == VALUE_STRING || value->kind == VALUE_UNKNOWN) {
            value->text = profile_string(profile, value->text ? value->text : "");
        } else if (value->kind == VALUE_LIST) {
            value->items = copy_values(profile, value->items, value->count);
        } else if (value->kind == VALUE_TENSOR) {
            value->shape = arena_copy(arena, value->shape, value->count * sizeof(int64_t));
            if (value->strides || !value->count)
                value->strides = arena_copy(arena, value->strides, value->count * sizeof(int64_t));
        }
    }
    return copies;
}

static void widen(struct profile_bounds *bounds, const struct profile_bounds *more, bool real)
{
    if (real ? more->low.real < bounds->low.real : more->low.integer < bounds->low.integer)
        bounds->low = more->low;
    if (real ? more->high.real > bounds->high.real : more->high.integer > bounds->high.integer)
        bounds->high = more->high;
}

/* `kept` lies in the profile's arena, and differs from `more` at most in bounds and in a rank. */
static void merge_value(struct profile *profile, const struct profile_value *kept, const struct profile_value *more)
{
    if (kept->kind == VALUE_LIST && more->kind == VALUE_LIST) {
        for (uint32_t i = 0; i < kept->count && i < more->count; i++)
            merge_value(profile, &kept->items[i], &more->items[i]);
        return;
    }
    bool integer = kept->kind == VALUE_INT || kept->kind == VALUE_SIZE;
    if (integer && !kept->varies && (kept->integer != more->integer || more->varies)) {
        struct profile_bounds only = {{kept->integer}, {kept->integer}};
        ((struct profile_value *)kept)->varies = arena_copy(&profile->arena, &only, sizeof only);
    }
    struct profile_bounds only = {{more->integer}, {more->integer}};
    if (kept->varies)
        widen((struct profile_bounds *)kept->varies, more->varies ? more->varies : &only, kept->kind == VALUE_FLOAT);
}

static void merge_sizes(struct profile_sizes *kept, const struct profile_sizes *more)
{
    kept->min = more->min < kept->min ? more->min : kept->min;
    kept->max = more->max > kept->max ? more->max : kept->max;
    kept->proportional &= more->proportional;
}

static struct profile_operator *copy_operator(struct profile *profile, const struct profile_operator *op)
{
    struct profile_operator *copy = arena_copy(&profile->arena, op, sizeof *op);
    copy->name = profile_string(profile, op->name ? op->name : "");
    copy->overload = profile_string(profile, op->overload ? op->overload : "");
    struct profile_value *arguments = copy_values(profile, op->arguments, op->argument_count);
    for (uint32_t i = 0; i < op->argument_count; i++) {
        char position[16];
        if (arguments[i].name && *arguments[i].name)
            continue;
        snprintf(position, sizeof position, "%u", i);
        arguments[i].name = profile_string(profile, position);
    }
    copy->arguments = arguments;
    struct profile_note *notes = arena_zeroed(&profile->arena, op->note_count, sizeof *notes);
    for (uint32_t i = 0; i < op->note_count; i++)
        notes[i] = (struct profile_note){profile_string(profile, op->notes[i].name),
                                         profile_string(profile, op->notes[i].value)};
    copy->notes = notes;
    copy->samples = NULL;
    copy->family = NULL;
    copy->family_sizes = NULL;
    if (op->sizes)
        copy->sizes = arena_copy(&profile->arena, op->sizes, sizeof *op->sizes);
    copy->has_outputs = false;
    copy->outputs = NULL;
    copy->output_count = 0;
    return copy;
}

const struct profile_operator *profile_add_operator(struct profile *profile, const struct profile_operator *op)
{
    uint64_t hash = hash_operator(op);
    struct profile_operator *kept = map_get(&profile->interned, hash);
    if (kept) {
        for (uint32_t i = 0; i < kept->argument_count && i < op->argument_count; i++)
            merge_value(profile, &kept->arguments[i], &op->arguments[i]);
        if (kept->sizes && op->sizes)
            merge_sizes((struct profile_sizes *)kept->sizes, op->sizes);
    } else {
        kept = copy_operator(profile, op);
        kept->index = profile->operators.count;
        kept->hash = hash;
        VECTOR_PUSH(profile->operators, kept);
        map_put(&profile->interned, hash, kept);
    }
    if (op->has_outputs && !kept->has_outputs) {
        kept->has_outputs = true;
        kept->outputs = copy_values(profile, op->outputs, op->output_count);
        kept->output_count = op->output_count;
    }
    return kept;
}
