#include "report/write/diff_steps_table.h"

#include <math.h>

#include "report/write/diff_table.h"

static void add_times(struct table *table, const struct diff_row *row)
{
    for (int side = 0; side < DIFF_SIDES; side++) {
        bool known = row->sides[side].ns >= 0 && row->sides[side].ns < 0x1p63;
        table_amount(table, known ? (uint64_t)llround(row->sides[side].ns) : 0, known);
        table_mark_estimate(table, row->sides[side].estimate.count);
    }
    table_text(table, diff_table_change(row->change).text);
    table_real(table, row->change);
    table_text(table, diff_verdict_name(row->verdict));
}

void diff_steps_table_fill(struct table *table, const struct step_diff *diff)
{
    table_column(table, "phase", "phase", COLUMN_TEXT);
    table_column(table, "old steps", "old_steps", COLUMN_COUNT)->optional = 2;
    table_column(table, "new steps", "new_steps", COLUMN_COUNT)->optional = 2;
    table_column(table, diff->has_sizes ? "compared" : NULL, "compared", COLUMN_SHARE)->optional = 1;
    table_column(table, "old GPU", "old_ns", COLUMN_TIME);
    table_column(table, "new GPU", "new_ns", COLUMN_TIME);
    table_column(table, "change", NULL, COLUMN_COUNT);
    table_column(table, NULL, "change", COLUMN_NUMBER);
    table_column(table, "verdict", "verdict", COLUMN_TEXT);
    table_column(table, "old wall", "old_wall_ns", COLUMN_TIME)->optional = 3;
    table_column(table, "new wall", "new_wall_ns", COLUMN_TIME)->optional = 3;
    table_column(table, "wall change", NULL, COLUMN_COUNT);
    table_column(table, NULL, "wall_change", COLUMN_NUMBER);
    table_column(table, NULL, "wall_verdict", COLUMN_TEXT);
    for (size_t i = 0; i < diff->phases.count; i++) {
        const struct phase_change *change = &diff->phases.items[i];
        table_text(table, phase_name(change->phase));
        table_amount(table, change->steps[DIFF_OLD], true);
        table_amount(table, change->steps[DIFF_NEW], true);
        table_real(table, change->compared);
        add_times(table, &change->gpu);
        add_times(table, &change->wall);
    }
}

static double effect_of(const struct diff_row *row)
{
    return fabs(row->alike_change) * row->alike_share * (double)row->sides[DIFF_NEW].total_ns;
}

static int by_effect(const void *left, const void *right)
{
    const struct diff_row *a = *(const struct diff_row *const *)left, *b = *(const struct diff_row *const *)right;
    int order = COMPARE(effect_of(b), effect_of(a));
    return order ? order : COMPARE(b->sides[DIFF_NEW].total_ns, a->sides[DIFF_NEW].total_ns);
}

void diff_steps_table_fill_families(struct table *table, const struct diff *diff, size_t top)
{
    VECTOR(const struct diff_row *) rows = {0};
    for (size_t i = 0; i < diff->rows.count; i++)
        if (isfinite(diff->rows.items[i].alike_change))
            VECTOR_PUSH(rows, &diff->rows.items[i]);
    VECTOR_SORT(rows, by_effect);
    table_column(table, "id", "id", COLUMN_TEXT);
    table_column(table, "family", "name", COLUMN_NAME)->keeps_start = true;
    table_column(table, "new share", "new_share", COLUMN_SHARE)->optional = 1;
    table_column(table, "compared", "equal_sizes_share", COLUMN_SHARE)->optional = 2;
    table_column(table, "at equal sizes", NULL, COLUMN_COUNT);
    table_column(table, NULL, "equal_sizes_change", COLUMN_NUMBER);
    table_column(table, "verdict", "verdict", COLUMN_TEXT);
    for (size_t i = 0; i < rows.count && (!top || i < top); i++) {
        const struct diff_row *row = rows.items[i];
        const struct group *family = row->sides[DIFF_NEW].group;
        table_text(table, family->id);
        view_add_family(table, family, 0);
        table_real(table, view_share(&family->totals, diff->groups[DIFF_NEW].gpu_ns));
        table_real(table, row->alike_share);
        table_text(table, diff_table_change(row->alike_change).text);
        table_real(table, row->alike_change);
        table_text(table, diff_verdict_name(row->alike_verdict));
    }
    free(rows.items);
}
