#include "report/repro/vary.h"

#include <errno.h>

#include "report/analyze/attention.h"
#include "report/repro/blas.h"
#include "report/repro/strides.h"

#define SEPARATORS ".[] "
#define LARGEST_SIZE ((int64_t)1 << 40)

typedef VECTOR(char *) words;

/* One target being set to one value. */
struct change {
    struct arena *arena;
    const char *value;
    size_t matches;
    const char *wanted; /* what the value should have been, if it was not */
};

static words split(struct arena *arena, const char *text, const char *separators)
{
    words list = {0};
    char *state;
    for (char *word = strtok_r(arena_string(arena, text), separators, &state); word;
         word = strtok_r(NULL, separators, &state))
        VECTOR_PUSH(list, word);
    VECTOR_PUSH(list, NULL);
    list.count--;
    return list;
}

static bool parse_integer(const char *text, int64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return end > text && !*end && !errno;
}

/* "*", a number from the start, or a negative one from the end. */
static bool selects(const char *step, uint32_t index, uint32_t count)
{
    int64_t number;
    return step &&
           (!strcmp(step, "*") || (parse_integer(step, &number) && (number == index || number + count == index)));
}

static void change_tensor(struct change *change, struct profile_value *tensor, char *const *path)
{
    if (!strcmp(path[0], "dtype") && !path[1]) {
        const char *name = change->value + (strncmp(change->value, "torch.", 6) ? 0 : 6);
        uint8_t dtype = DTYPE_COUNT - 1;
        while (dtype && strcmp(profile_dtype_name(dtype), name) != 0)
            dtype--;
        change->wanted = dtype ? change->wanted : "a dtype, such as float16";
        change->matches++;
        tensor->dtype = dtype;
        if (tensor->alignment && tensor->alignment < profile_dtype_bits(dtype) / 8)
            tensor->alignment = (uint8_t)(profile_dtype_bits(dtype) / 8);
    }
    for (uint32_t i = 0; !strcmp(path[0], "shape") && i < tensor->count; i++) {
        if (!selects(path[1], i, tensor->count) || path[2])
            continue;
        int64_t *shape = arena_copy(change->arena, tensor->shape, tensor->count * sizeof *shape);
        change->matches++;
        if (!parse_integer(change->value, &shape[i]) || shape[i] < 0 || shape[i] > LARGEST_SIZE ||
            (tensor->strides && !(tensor->strides = strides_for_shape(change->arena, tensor, shape))))
            change->wanted = "a size";
        tensor->shape = shape;
    }
}

static void change_scalar(struct change *change, struct profile_value *value)
{
    char *end;
    if (value->kind == VALUE_INT || value->kind == VALUE_SIZE) {
        change->wanted = parse_integer(change->value, &value->integer) ? change->wanted : "an integer";
    } else if (value->kind == VALUE_FLOAT) {
        value->real = strtod(change->value, &end);
        change->wanted = *end ? "a number" : change->wanted;
    } else if (value->kind == VALUE_BOOL) {
        value->integer = !strcasecmp(change->value, "true");
        change->wanted = value->integer || !strcasecmp(change->value, "false") ? change->wanted : "True or False";
    } else if (value->kind == VALUE_STRING) {
        value->text = change->value;
    } else {
        return;
    }
    value->varies = NULL;
    change->matches++;
}

static void change_value(struct change *change, struct profile_value *value, char *const *path)
{
    if (!*path) {
        change_scalar(change, value);
    } else if (value->kind == VALUE_TENSOR) {
        change_tensor(change, value, path);
    } else if (value->kind == VALUE_LIST && value->count) {
        struct profile_value *items = arena_copy(change->arena, value->items, value->count * sizeof *items);
        for (uint32_t i = 0; i < value->count; i++)
            if (selects(*path, i, value->count))
                change_value(change, &items[i], path + 1);
        value->items = items;
    }
}

static void change_launch(struct change *change, struct profile_operator *op, uint32_t grid[3], char *const *path)
{
    int64_t number;
    bool valid = parse_integer(change->value, &number) && number > 0 && number <= INT32_MAX;
    size_t before = change->matches;
    for (uint32_t i = 0; !strcmp(*path, "grid") && i < 3; i++) {
        if (selects(path[1], i, 3)) {
            grid[i] = (uint32_t)number;
            change->matches++;
        }
    }
    for (uint32_t i = 0; !strncmp(*path, "num_", 4) && i < op->note_count; i++) {
        if (!strcmp(op->notes[i].name, *path)) {
            struct profile_note *notes = arena_copy(change->arena, op->notes, op->note_count * sizeof *notes);
            notes[i].value = change->value;
            op->notes = notes;
            change->matches++;
        }
    }
    if (change->matches > before && !valid)
        change->wanted = "a positive integer";
}

static void change_batch(struct change *change, const struct profile_operator *op, struct batch_change *batch,
                         const char *name)
{
    struct role_call call;
    bool is_context = !strcmp(name, "context");
    if (!role_call_read(&call, op) || !(is_context ? attention_is(&call) : !strcmp(name, "batch")))
        return;
    int64_t *number = is_context ? &batch->context : &batch->size;
    change->matches++;
    if (!parse_integer(change->value, number) || *number <= 0 || *number > INT32_MAX)
        change->wanted = "a positive integer";
}

static bool report_no_match(const struct repro_case *base, const char *target, struct error *error)
{
    struct buffer names = {0};
    for (uint32_t i = 0; i < base->op->argument_count; i++) {
        buffer_separate(&names, ", ");
        buffer_add(&names, base->op->arguments[i].name);
    }
    struct role_call call;
    if (role_call_read(&call, base->op))
        buffer_add(&names, attention_is(&call) ? "; or else context or batch" : "; or else batch");
    error_set(error,
              "--vary %s matches nothing in %s %s; write NAME, NAME.shape[N], NAME.*.shape[N] or NAME.dtype with "
              "one of: %s",
              target, base->op->name, base->shapes, buffer_text(&names));
    buffer_free(&names);
    return false;
}

static struct repro_case *vary_case(struct plan *plan, const struct repro_case *base, const words *targets,
                                    const char *value, struct error *error)
{
    struct profile_operator op = base->sample ? *base->sample->call : *base->op;
    struct batch_change batch = base->change;
    struct profile_value *arguments = arena_zeroed(&plan->arena, op.argument_count + 1, sizeof *arguments);
    uint32_t grid[3] = {base->grid[0], base->grid[1], base->grid[2]};
    for (uint32_t i = 0; i < op.argument_count; i++)
        arguments[i] = op.arguments[i];
    op.arguments = arguments;
    op.has_outputs = false;
    op.output_count = 0;

    for (char *const *target = targets->items; *target; target++) {
        struct change change = {.arena = &plan->arena, .value = value};
        words path = split(&plan->arena, *target, SEPARATORS);
        for (uint32_t i = 0; path.count && i < op.argument_count; i++)
            if (!strcmp(path.items[0], arguments[i].name) || selects(path.items[0], i, op.argument_count))
                change_value(&change, &arguments[i], path.items + 1);
        if (path.count == 1 && !change.matches)
            change_batch(&change, &op, &batch, path.items[0]);
        if (path.count && !change.matches && base->form == FORM_TRITON)
            change_launch(&change, &op, grid, path.items);
        free(path.items);
        if (change.wanted)
            error_set(error, "--vary %s needs %s, not \"%s\"", *target, change.wanted, value);
        if (change.wanted || !(change.matches || report_no_match(base, *target, error)))
            return NULL;
    }
    if (base->form == FORM_BLAS)
        blas_follow_sizes(base->op, arguments, &plan->arena);
    const char *varied = arena_format(&plan->arena, "%s%s%s=%s", base->varied ? base->varied : "",
                                      base->varied ? " " : "", targets->items[0], value);
    return plan_derive(plan, base, &op, grid, batch, varied);
}

bool vary_apply(struct plan *plan, const char *request, struct error *error)
{
    char *left = arena_string(&plan->arena, request), *right = strchrnul(left, '=');
    if (*right)
        *right++ = '\0';
    words targets = split(&plan->arena, left, ","), values = split(&plan->arena, right, ", ");
    VECTOR(struct repro_case *) varied = {0};
    struct map seen = {0};
    bool good = (targets.count && values.count) ||
                error_set(error, "--vary takes ARGUMENT=VALUE,VALUE, as in 'self.shape[0]=4,8', not \"%s\"", request);
    if (good && plan->cases.count * values.count > PLAN_MOST_CASES)
        good = error_set(error, "--vary gives more than %d shapes", PLAN_MOST_CASES);
    /* A value may give back one of the cases, which then gets a new label. */
    struct repro_case *bases = arena_zeroed(&plan->arena, plan->cases.count, sizeof *bases);
    for (size_t i = 0; i < plan->cases.count; i++)
        bases[i] = *plan->cases.items[i];
    for (size_t i = 0; good && i < plan->cases.count; i++) {
        for (size_t v = 0; good && v < values.count; v++) {
            struct repro_case *call = plan->cases.items[i];
            if (!bases[i].missing)
                call = vary_case(plan, &bases[i], &targets, values.items[v], error);
            good = call;
            if (good && map_add(&seen, hash_pointer(0, call)))
                VECTOR_PUSH(varied, call);
        }
    }
    plan->cases.count = 0;
    for (size_t i = 0; i < varied.count; i++)
        VECTOR_PUSH(plan->cases, varied.items[i]);
    free(varied.items);
    free(targets.items);
    free(values.items);
    map_free(&seen);
    return good;
}
