#include "report/analyze/cost_sizes.h"

#include <math.h>

/* Beyond this, three times a size might not fit. */
#define LARGEST_SIZE (INT64_MAX / 4)

static int64_t scale_word(int64_t word, uint32_t moves, uint32_t bit, int64_t factor)
{
    bool scales = bit < 32 && (moves >> bit & 1) && word < LARGEST_SIZE && word > -LARGEST_SIZE;
    return scales ? word * factor : word;
}

static const int64_t *scale_words(const struct profile_value *tensor, const int64_t *words, uint32_t first_bit,
                                  int64_t factor, struct arena *arena)
{
    int64_t *scaled = arena_zeroed(arena, tensor->count, sizeof *scaled);
    for (uint32_t i = 0; i < tensor->count; i++)
        scaled[i] = scale_word(words[i], tensor->moves, first_bit + i, factor);
    return scaled;
}

static const struct profile_value *scale_values(const struct profile_value *values, uint32_t count, int64_t factor,
                                                struct arena *arena)
{
    struct profile_value *scaled = arena_copy(arena, values, count * sizeof *values);
    for (struct profile_value *value = scaled; value < scaled + count; value++) {
        if (value->kind == VALUE_LIST) {
            value->items = scale_values(value->items, value->count, factor, arena);
        } else if (value->kind == VALUE_TENSOR) {
            value->shape = scale_words(value, value->shape, 0, factor, arena);
            if (value->strides)
                value->strides = scale_words(value, value->strides, value->count, factor, arena);
        } else if (value->kind == VALUE_INT || value->kind == VALUE_SIZE) {
            value->integer = scale_word(value->integer, value->moves, 0, factor);
        }
    }
    return scaled;
}

/* Without the outputs that were seen, which are those of one size only. */
static struct cost cost_at(const struct profile_operator *op, int64_t factor)
{
    struct arena arena = {0};
    struct profile_operator scaled = *op;
    scaled.arguments = scale_values(op->arguments, op->argument_count, factor, &arena);
    scaled.has_outputs = false;
    scaled.outputs = NULL;
    scaled.output_count = 0;
    struct cost cost = cost_of(&scaled);
    arena_free(&arena);
    return cost;
}

/* From the amounts at once, twice and three times the size shown. `factor` is the mean size over the one shown. */
static double mean_amount(double once, double twice, double thrice, double factor)
{
    return twice - once == thrice - twice ? once + (twice - once) * (factor - 1) : NAN;
}

struct cost cost_of_calls(const struct profile_site *site, uint64_t calls, uint64_t size_sum)
{
    struct cost cost = cost_of_site(site);
    const struct profile_sizes *sizes = site->op ? site->op->sizes : NULL;
    if (!sizes || cost.kind == COST_UNKNOWN || cost.kind == COST_DEPENDS_ON_DATA)
        return cost;
    double factor = NAN;
    if (sizes->proportional && sizes->shown > 0 && calls)
        factor = (double)size_sum / (double)calls / (double)sizes->shown;
    if (cost.kind == COST_COLLECTIVE) {
        /* Its cost may be that of the library's call below it. A message is in proportion to its tensor. */
        cost.bytes *= factor;
        cost.bus_bytes *= factor;
    } else {
        struct cost once = cost_at(site->op, 1), twice = cost_at(site->op, 2), thrice = cost_at(site->op, 3);
        cost.flops = mean_amount(once.flops, twice.flops, thrice.flops, factor);
        cost.bytes = mean_amount(once.bytes, twice.bytes, thrice.bytes, factor);
    }
    if (isnan(cost.flops) && (isnan(cost.bytes) || (cost.kind != COST_MEMORY && cost.kind != COST_COLLECTIVE)))
        cost.kind = COST_UNKNOWN;
    return cost;
}
