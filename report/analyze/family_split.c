#include "report/analyze/family_split.h"

/* A model has few sizes, and they are round. More than this many in one place are the traffic's. */
#define MOST_MODEL_SIZES 12
#define MOST_ODD_MODEL_SIZES 3
#define ROUND 8
/* The same, where the sizes of all of a model's layers are seen together. */
#define MOST_ODD_WIDTHS 32
/* Past this many, it is not one width that moves beside fixed ones, but several that move. */
#define MOST_PEELED 32

struct members {
    struct family_member *items;
    size_t count;
};

/* Sizes that differ among the members, and by the same amounts: an inner product's two ends, or N and N + 1. */
struct column {
    size_t size; /* the first of them */
    uint64_t changes;
    enum size_role role;
    bool is_dimension;
};

struct columns {
    struct column items[OUTLINE_MAX_SIZES];
    size_t count;
};

static void divide(const struct family_split *split, struct members members, uint64_t path);

/* 0 if the size is the same in all. */
static uint64_t hash_changes(struct members members, size_t size)
{
    uint64_t hash = 0;
    for (size_t i = 1; i < members.count; i++) {
        uint64_t change = (uint64_t)members.items[i].sizes[size] - (uint64_t)members.items[0].sizes[size];
        if (change)
            hash = hash_word(hash_word(hash, i), change);
    }
    return hash;
}

static void find_columns(struct columns *columns, const struct family_split *split, struct members members)
{
    columns->count = 0;
    for (size_t size = 0; size < split->outline.count; size++) {
        uint64_t changes = split->roles[size] == ROLE_DETAIL ? 0 : hash_changes(members, size);
        if (!changes)
            continue;
        struct column *column = columns->items;
        while (column < VECTOR_END(*columns) && column->changes != changes)
            column++;
        if (column == VECTOR_END(*columns))
            columns->items[columns->count++] = (struct column){.size = size, .changes = changes};
        if (split->roles[size] > column->role)
            column->role = split->roles[size];
        column->is_dimension |= outline_is_dimension(&split->outline.sizes[size]);
    }
}

static int by_key_and_value(const void *left, const void *right)
{
    const struct family_member *a = left, *b = right;
    int order = COMPARE(a->key, b->key);
    return order ? order : COMPARE(a->value, b->value);
}

/* Sorts by the column, within cells: the members that agree in every other column that `in_key` accepts. */
static void sort_cells(struct members members, const struct columns *columns, const struct column *column,
                       bool (*in_key)(const struct column *other))
{
    for (struct family_member *member = members.items; member < VECTOR_END(members); member++) {
        member->value = member->sizes[column->size];
        member->key = 0;
        for (const struct column *other = columns->items; in_key && other < VECTOR_END(*columns); other++)
            if (other != column && in_key(other))
                member->key = hash_word(member->key, (uint64_t)member->sizes[other->size]);
    }
    qsort(members.items, members.count, sizeof *members.items, by_key_and_value);
}

static void sort_values(struct members members, const struct columns *columns, const struct column *column)
{
    sort_cells(members, columns, column, NULL);
}

static struct members cell_at(struct members members, size_t first)
{
    size_t end = first;
    while (end < members.count && members.items[end].key == members.items[first].key)
        end++;
    return (struct members){members.items + first, end - first};
}

struct spread {
    size_t distinct, odd;
    bool counts_up; /* three in a row, as a sequence's length does */
};

static struct spread spread_of(struct members sorted)
{
    struct spread spread = {0};
    size_t in_a_row = 0;
    for (size_t i = 0; i < sorted.count; i++) {
        int64_t value = sorted.items[i].value;
        if (i && value == sorted.items[i - 1].value)
            continue;
        spread.distinct++;
        spread.odd += value > ROUND && value % ROUND;
        in_a_row = i && value > ROUND && value - 1 == sorted.items[i - 1].value ? in_a_row + 1 : 1;
        spread.counts_up |= in_a_row >= 3;
    }
    return spread;
}

static bool looks_like_traffic(struct members sorted)
{
    struct spread spread = spread_of(sorted);
    return spread.distinct > MOST_MODEL_SIZES || spread.odd > MOST_ODD_MODEL_SIZES || spread.counts_up;
}

/* A width is in the family's hash anyway. Any other size gets there by the path, and only if it tells two apart. */
static void divide_by(const struct family_split *split, struct members members, const struct columns *columns,
                      const struct column *column, uint64_t path)
{
    sort_values(members, columns, column);
    for (size_t first = 0, end = 0; first < members.count; first = end) {
        int64_t value = members.items[first].value;
        while (end < members.count && members.items[end].value == value)
            end++;
        uint64_t onward = column->role == ROLE_WIDTH ? path : hash_word(path, (uint64_t)value);
        divide(split, (struct members){members.items + first, end - first}, onward);
    }
}

static bool is_width(const struct column *column)
{
    return column->role == ROLE_WIDTH;
}

/* Takes out the cells in which this width moves while the others stand, and divides those and the rest apart: so it
 * is with the two products of attention, in which the sequence's length is once an inner and once an outer size. */
static bool peel(const struct family_split *split, struct members members, const struct columns *columns,
                 const struct column *column, uint64_t path)
{
    sort_cells(members, columns, column, is_width);
    size_t moving = 0;
    struct members cell = {0};
    for (size_t first = 0; first < members.count; first += cell.count) {
        cell = cell_at(members, first);
        moving += looks_like_traffic(cell);
    }
    if (!moving || moving > MOST_PEELED || cell.count == members.count)
        return false;
    size_t kept = 0;
    for (size_t first = 0; first < members.count; first += cell.count) {
        cell = cell_at(members, first);
        if (looks_like_traffic(cell)) {
            divide(split, cell, path);
        } else {
            memmove(members.items + kept, cell.items, cell.count * sizeof *cell.items);
            kept += cell.count;
        }
    }
    if (kept)
        divide(split, (struct members){members.items, kept}, path);
    return true;
}

/* False if no width tells any members apart. Those that differ then move. */
static bool divide_by_widths(const struct family_split *split, struct members members, struct columns *columns,
                             uint64_t path)
{
    struct column *end = VECTOR_END(*columns);
    size_t widths = 0;
    for (struct column *column = columns->items; column < end; column++)
        widths += is_width(column);
    for (struct column *column = columns->items; widths > 1 && column < end; column++)
        if (is_width(column) && peel(split, members, columns, column, path))
            return true;
    for (struct column *column = columns->items; column < end; column++) {
        if (!is_width(column))
            continue;
        sort_values(members, columns, column);
        bool moves = widths > 1 ? spread_of(members).odd > MOST_ODD_WIDTHS : looks_like_traffic(members);
        if (!moves) {
            divide_by(split, members, columns, column, path);
            return true;
        }
        column->role = ROLE_MOVES;
    }
    return false;
}

static bool is_moving_dimension(const struct column *column)
{
    return column->role == ROLE_MOVES && column->is_dimension;
}

static bool is_moving(const struct column *column)
{
    return column->role == ROLE_MOVES;
}

static bool has_column(const struct columns *columns, bool (*wanted)(const struct column *column))
{
    for (size_t i = 0; i < columns->count; i++)
        if (wanted(&columns->items[i]))
            return true;
    return false;
}

static bool has_dimensions(const struct outline *outline)
{
    for (size_t i = 0; i < outline->count; i++)
        if (outline_is_dimension(&outline->sizes[i]))
            return true;
    return false;
}

/* Where nothing else moves, a dimension that goes down to 1 or 2 does; and without tensors, the first integer. */
static void find_moving(const struct family_split *split, struct members members, struct columns *columns)
{
    struct column *end = VECTOR_END(*columns), *fallback = NULL;
    bool only_integers = !has_dimensions(&split->outline);
    for (struct column *column = columns->items; column < end; column++) {
        if (column->role != ROLE_OPEN)
            continue;
        sort_values(members, columns, column);
        if (looks_like_traffic(members))
            column->role = ROLE_MOVES;
        else if (!fallback && (only_integers || (column->is_dimension && members.items[0].value <= 2)))
            fallback = column;
    }
    if (fallback && !has_column(columns, is_moving))
        fallback->role = ROLE_MOVES;
}

/* Each step of the traffic passes through all of a model's sizes, whereas a size that follows the traffic has one
 * value in a step. */
static bool crosses_the_traffic(struct members members, const struct columns *columns, const struct column *column)
{
    sort_cells(members, columns, column, has_column(columns, is_moving_dimension) ? is_moving_dimension : is_moving);
    size_t cells = 0, crossed = 0;
    struct members cell;
    for (size_t first = 0; first < members.count; first += cell.count) {
        cell = cell_at(members, first);
        cells++;
        crossed += cell.items[0].value != cell.items[cell.count - 1].value;
    }
    return 2 * crossed > cells;
}

static uint64_t hash_family(const struct family_split *split, struct members members, uint64_t path)
{
    uint64_t hash = hash_word(split->outline.hash, path);
    for (size_t size = 0; size < split->outline.count; size++)
        if (split->roles[size] == ROLE_WIDTH && !hash_changes(members, size))
            hash = hash_word(hash_word(hash, size), (uint64_t)members.items[0].sizes[size]);
    return hash;
}

static void divide(const struct family_split *split, struct members members, uint64_t path)
{
    struct columns columns;
    find_columns(&columns, split, members);
    if (divide_by_widths(split, members, &columns, path))
        return;
    find_moving(split, members, &columns);
    for (const struct column *column = columns.items; column < VECTOR_END(columns); column++) {
        if (column->role == ROLE_OPEN && crosses_the_traffic(members, &columns, column)) {
            divide_by(split, members, &columns, column, path);
            return;
        }
    }
    split->found(split, members.items, members.count, hash_family(split, members, path));
}

void family_split(const struct family_split *split, struct family_member *members, size_t count)
{
    divide(split, (struct members){members, count}, 0);
}
