#include "report/analyze/family_curve.h"

#include <inttypes.h>
#include <math.h>

#include "report/analyze/family_outline.h"
#include "report/analyze/groupings.h"
#include "report/base/names.h"
#include "report/base/units.h"

/* Changes of kernel may take this part of the rows, so that a library that changes often leaves some for the times. */
#define KERNEL_CHANGES_SHARE 0.75
/* Of the weighted squares of logarithms: below this a cut would only part times that are equal. */
#define LEAST_GAIN 1e-9

struct shape {
    const struct group *row;
    struct family_span span;
    double size, call_ns;
    uint64_t variant;
};

/* The shapes at one value of T. */
struct point {
    size_t first, end; /* among the shapes, the first being the heaviest */
    double weight, log_ns;
    bool starts_row;
};

struct builder {
    VECTOR(struct shape) shapes;
    VECTOR(struct point) points;
    size_t rows;
};

static bool is_tuned(const struct profile_operator *op, uint32_t argument)
{
    const struct family *family = op->family;
    if (op->source != SOURCE_TRITON || op->arguments[argument].varies)
        return false;
    for (size_t i = 0; i < family->terms.count; i++)
        if (family->terms.items[i].number == &family->model->arguments[argument].integer)
            return !strcmp(family->terms.items[i].text, "*") && outline_is_size(&op->arguments[argument]) &&
                   outline_is_constexpr(op, op->arguments[argument].name);
    return false;
}

static uint64_t hash_variant(const struct profile_site *site)
{
    uint64_t hash = hash_pointer(0, describe_site(site));
    for (uint32_t i = 0; i < site->op->argument_count; i++)
        if (is_tuned(site->op, i))
            hash = hash_word(hash, (uint64_t)site->op->arguments[i].integer);
    return hash;
}

/* Of all that a call launches, in any order: which of two kernels is the heavier may be chance. */
static uint64_t hash_variants(const struct group *call)
{
    struct map seen = {0};
    uint64_t sum = 0;
    for (size_t i = 0; i < call->sites.count; i++) {
        uint64_t hash = hash_variant(call->sites.items[i]);
        sum += map_add(&seen, hash) * hash;
    }
    map_free(&seen);
    return sum;
}

void family_curve_describe_variant(struct buffer *text, const struct profile_site *site)
{
    size_t before = text->length;
    for (uint32_t i = 0; i < site->op->argument_count; i++)
        if (is_tuned(site->op, i))
            buffer_format(text, "%s%s=%" PRId64, text->length > before ? " " : "", site->op->arguments[i].name,
                          site->op->arguments[i].integer);
    if (text->length > before)
        return;
    char *name = names_short(describe_site(site));
    buffer_add(text, name);
    free(name);
}

static int by_size(const void *left, const void *right)
{
    const struct shape *a = left, *b = right;
    int order = COMPARE(a->size, b->size);
    order = order ? order : COMPARE(a->span.min, b->span.min);
    order = order ? order : COMPARE(a->span.max, b->span.max);
    order = order ? order : COMPARE(b->row->totals.sum, a->row->totals.sum);
    return order ? order : COMPARE(a->row->key, b->row->key);
}

static void list_shapes(struct builder *builder, const struct groups *calls)
{
    for (size_t i = 0; i < calls->rows.count; i++) {
        const struct group *row = calls->rows.items[i];
        struct shape shape = {.row = row,
                              .span = row->heaviest->op->family_sizes[0],
                              .size = family_mean_size(row),
                              .call_ns = row->totals.timed ? (double)group_call_time(row, 0.5) : NAN,
                              .variant = hash_variants(row)};
        VECTOR_PUSH(builder->shapes, shape);
    }
    VECTOR_SORT(builder->shapes, by_size);
}

static double mean_call_ns(const struct shape *first, const struct shape *end)
{
    double ns = 0, calls = 0;
    for (const struct shape *shape = first; shape < end; shape++) {
        if (isnan(shape->call_ns))
            continue;
        ns += shape->call_ns * (double)shape->row->calls;
        calls += (double)shape->row->calls;
    }
    return units_ratio(ns, calls);
}

static void list_points(struct builder *builder)
{
    const struct shape *shapes = builder->shapes.items;
    for (size_t first = 0, end = 0; first < builder->shapes.count; first = end) {
        while (end < builder->shapes.count && shapes[end].span.min == shapes[first].span.min &&
               shapes[end].span.max == shapes[first].span.max)
            end++;
        VECTOR_PUSH(builder->points, (struct point){.first = first, .end = end, .starts_row = first == 0});
    }
    builder->rows = builder->points.count > 0;
}

static double log_size(const struct builder *builder, size_t point)
{
    return log(fmax(builder->shapes.items[builder->points.items[point].first].size, 1));
}

/* A point matters by its share of the time and by the stretch of a logarithmic axis that it stands for, in halves. */
static void weigh_points(struct builder *builder, uint64_t total_ns)
{
    size_t last = builder->points.count - 1;
    double axis = log_size(builder, last) - log_size(builder, 0);
    for (size_t i = 0; i <= last; i++) {
        struct point *point = &builder->points.items[i];
        const struct shape *first = &builder->shapes.items[point->first], *end = &builder->shapes.items[point->end];
        double stretch = (log_size(builder, i < last ? i + 1 : i) - log_size(builder, i ? i - 1 : i)) / 2;
        double call_ns = mean_call_ns(first, end);
        if (isnan(call_ns))
            continue;
        point->log_ns = log(fmax(call_ns, 1));
        point->weight = axis > 0 ? stretch / axis : 0;
        for (const struct shape *shape = first; total_ns && shape < end; shape++)
            point->weight += (double)shape->row->totals.sum / (double)total_ns;
    }
}

struct cut {
    size_t point; /* the first after it */
    double gain;
};

static int by_gain(const void *left, const void *right)
{
    const struct cut *a = left, *b = right;
    int order = COMPARE(b->gain, a->gain);
    return order ? order : COMPARE(a->point, b->point);
}

static uint64_t variant_at(const struct builder *builder, size_t point)
{
    return builder->shapes.items[builder->points.items[point].first].variant;
}

/* A change counts for as much as the lighter of the two stretches that it parts. */
static void cut_at_kernels(struct builder *builder, size_t most)
{
    VECTOR(struct cut) cuts = {0};
    double before = 0;
    for (size_t first = 0, end = 0; first < builder->points.count; first = end) {
        double weight = 0;
        for (; end < builder->points.count && variant_at(builder, end) == variant_at(builder, first); end++)
            weight += builder->points.items[end].weight;
        if (first)
            VECTOR_PUSH(cuts, (struct cut){first, fmin(before, weight)});
        before = weight;
    }
    VECTOR_SORT(cuts, by_gain);
    size_t room = cuts.count < most ? most : (size_t)((double)most * KERNEL_CHANGES_SHARE);
    for (size_t i = 0; i < cuts.count && builder->rows < room; i++) {
        builder->points.items[cuts.items[i].point].starts_row = true;
        builder->rows++;
    }
    free(cuts.items);
}

/* The cut that best lets one time stand for each side, by least squares. A step wins over a slope. */
static struct cut best_cut(const struct point *points, size_t first, size_t end)
{
    double weight = 0, sum = 0, left_weight = 0, left_sum = 0;
    for (size_t i = first; i < end; i++) {
        weight += points[i].weight;
        sum += points[i].weight * points[i].log_ns;
    }
    struct cut best = {0};
    for (size_t i = first + 1; i < end; i++) {
        left_weight += points[i - 1].weight;
        left_sum += points[i - 1].weight * points[i - 1].log_ns;
        double right_weight = weight - left_weight;
        if (left_weight < LEAST_GAIN || right_weight < LEAST_GAIN)
            continue;
        double step = (sum - left_sum) / right_weight - left_sum / left_weight;
        double gain = step * step * left_weight * right_weight / weight;
        if (gain > best.gain)
            best = (struct cut){i, gain};
    }
    return best;
}

static size_t end_of_row(const struct builder *builder, size_t first)
{
    size_t end = first + 1;
    while (end < builder->points.count && !builder->points.items[end].starts_row)
        end++;
    return end;
}

static void cut_at_times(struct builder *builder, size_t most)
{
    for (; builder->rows < most; builder->rows++) {
        struct cut best = {0};
        for (size_t first = 0, end; first < builder->points.count; first = end) {
            end = end_of_row(builder, first);
            struct cut own = best_cut(builder->points.items, first, end);
            best = own.gain > best.gain ? own : best;
        }
        if (best.gain < LEAST_GAIN)
            return;
        builder->points.items[best.point].starts_row = true;
    }
}

static void add_row(struct family_curve *curve, const struct shape *first, const struct shape *end)
{
    struct curve_row row = {.span = first->span,
                            .call_ns = mean_call_ns(first, end),
                            .shapes = (size_t)(end - first),
                            .sites = VECTOR_END(curve->sites)};
    struct map variants = {0};
    const struct group *heaviest = first->row;
    for (const struct shape *shape = first; shape < end; shape++) {
        const struct group *call = shape->row;
        family_span_widen(&row.span, shape->span);
        row.size += shape->size * (double)call->calls;
        row.calls += call->calls;
        row.total_ns += call->totals.sum;
        row.timed |= call->totals.timed > 0;
        heaviest = call->totals.sum > heaviest->totals.sum ? call : heaviest;
        for (size_t i = 0; i < call->sites.count; i++) {
            curve->sites.items[curve->sites.count++] = call->sites.items[i];
            row.variants += map_add(&variants, hash_variant(call->sites.items[i]));
        }
        row.site_count += call->sites.count;
    }
    row.size = units_ratio(row.size, (double)row.calls);
    row.heaviest = heaviest->heaviest;
    VECTOR_PUSH(curve->rows, row);
    map_free(&variants);
}

void family_curve_build(struct family_curve *curve, const struct profile_site *const *sites, size_t count, size_t most)
{
    *curve = (struct family_curve){0};
    if (!count || !family_of(sites[0])->letter_count)
        return;
    struct groups calls;
    struct builder builder = {0};
    groups_build_from(&calls, sites, count, &grouping_op);
    list_shapes(&builder, &calls);
    list_points(&builder);
    curve->sizes = builder.points.count;
    if (most && curve->sizes > most) {
        weigh_points(&builder, calls.gpu_ns);
        cut_at_kernels(&builder, most);
        cut_at_times(&builder, most);
    } else {
        for (size_t i = 0; i < builder.points.count; i++)
            builder.points.items[i].starts_row = true;
    }
    /* Room for all at once, since the rows point into it. */
    curve->sites.items = memory_zeroed(count, sizeof *curve->sites.items);
    for (size_t first = 0, end; first < builder.points.count; first = end) {
        end = end_of_row(&builder, first);
        add_row(curve, builder.shapes.items + builder.points.items[first].first,
                builder.shapes.items + builder.points.items[end - 1].end);
    }
    free(builder.shapes.items);
    free(builder.points.items);
    groups_free(&calls);
}

void family_curve_free(struct family_curve *curve)
{
    free(curve->rows.items);
    free(curve->sites.items);
}
