#include "report/bench/result_diff.h"

#include <math.h>

#include "report/bench/result_file.h"
#include "report/write/diff_table.h"

#define NS_PER_MS 1e6
/* Timers and clock rates do not repeat more closely than this. */
#define LEAST_CHANGE 0.02

typedef VECTOR(struct result_row *) result_rows;

/* A member of either kind of file: a string, or a time in this many nanoseconds. */
static const struct member {
    const char *key;
    size_t offset;
    double unit;
} MEMBERS[] = {
    {"id", offsetof(struct result_row, id), 0},
    {"name", offsetof(struct result_row, name), 0},
    {"shapes", offsetof(struct result_row, shapes), 0},
    {"implementation", offsetof(struct result_row, implementation), 0},
    {"status", offsetof(struct result_row, status), 0},
    {"device", offsetof(struct result_row, device), 0},
    {"warm_p50_ns", offsetof(struct result_row, kernel_ns), 1},
    {"warm_p20_ns", offsetof(struct result_row, low_ns), 1},
    {"warm_p80_ns", offsetof(struct result_row, high_ns), 1},
    {"host_ns", offsetof(struct result_row, host_ns), 1},
    {"op_name", offsetof(struct result_row, name), 0},
    {"kerneltime", offsetof(struct result_row, kernel_ns), NS_PER_MS},
    {"warmup_latency", offsetof(struct result_row, host_ns), NS_PER_MS},
};

static struct result_row *read_row(struct pull *json, struct arena *arena)
{
    struct result_row *row = arena_zeroed(arena, 1, sizeof *row);
    struct pull_text key;
    row->kernel_ns = row->low_ns = row->high_ns = row->host_ns = NAN;
    PULL_EACH_MEMBER(json, &key) {
        const char *name = result_file_key(key, arena);
        const struct member *member = MEMBERS;
        double number;
        while (member < MEMBERS + COUNT_OF(MEMBERS) && strcmp(member->key, name) != 0)
            member++;
        if (member == MEMBERS + COUNT_OF(MEMBERS))
            pull_skip(json);
        else if (!member->unit)
            *(const char **)(void *)((char *)row + member->offset) = result_file_string(json, arena);
        else if (pull_double(json, &number) && number > 0 && number * member->unit < 1e18)
            *(double *)(void *)((char *)row + member->offset) = number * member->unit;
    }
    return row;
}

static bool read_rows(const char *path, result_rows *rows, struct arena *arena, struct error *error)
{
    struct buffer text = {0};
    bool good = result_file_read(path, &text, error);
    struct pull json = pull_over(buffer_text(&text), good ? text.length : 0);
    struct pull_text key;
    PULL_EACH_MEMBER(&json, &key) {
        const char *name = result_file_key(key, arena);
        if (!strcmp(name, "rows")) {
            PULL_EACH_ITEM(&json) {
                struct result_row *row = read_row(&json, arena);
                if (row->id && row->name)
                    VECTOR_PUSH(*rows, row);
            }
            continue;
        }
        /* FlagPerf's key is the name, an underscore, and then the dtype and shapes. */
        struct result_row *row = read_row(&json, arena);
        size_t length = row->name ? strlen(row->name) : 0;
        bool starts_with_name = !length || !strncmp(name, row->name, length);
        row->shapes = starts_with_name && name[length] == '_' ? name + length + 1 : name;
        if (row->name)
            VECTOR_PUSH(*rows, row);
    }
    buffer_free(&text);
    return good;
}

static uint64_t key_of(const struct result_row *row)
{
    return hash_text(hash_text(hash_text(0, row->name), row->id ? row->id : row->shapes), row->implementation);
}

static bool ran(const struct result_row *row)
{
    return row && (!row->status || !strcmp(row->status, "ok"));
}

static double time_of(const struct result_row *row, bool by_kernel)
{
    if (!ran(row))
        return NAN;
    return by_kernel ? row->kernel_ns : row->host_ns;
}

static struct result_pair compare(const struct result_row *old, const struct result_row *new)
{
    bool by_kernel = (!ran(old) || !isnan(old->kernel_ns)) && (!ran(new) || !isnan(new->kernel_ns));
    struct result_pair pair = {old, new, time_of(old, by_kernel), time_of(new, by_kernel), NAN, NULL, NULL};
    pair.change = pair.new_ns / pair.old_ns - 1;
    pair.clock = by_kernel ? "kernel" : "host";
    if (!old || !new)
        pair.verdict = old ? "gone" : "new";
    else if (isnan(pair.change) && !ran(new))
        pair.verdict = new->status;
    else if (isnan(pair.change))
        pair.verdict = ran(old) ? "not timed" : "new";
    else if (fabs(pair.change) < LEAST_CHANGE ||
             (by_kernel && old->low_ns <= new->high_ns &&new->low_ns <= old->high_ns))
        pair.verdict = "same";
    else
        pair.verdict = pair.change > 0 ? "slower" : "faster";
    return pair;
}

static void pair_up(struct result_diff *diff, const result_rows *olds, const result_rows *news)
{
    struct map by_key = {0}, paired = {0};
    double log_sum = 0;
    for (size_t i = 0; i < news->count; i++)
        map_put(&by_key, key_of(news->items[i]), news->items[i]);
    for (size_t i = 0; i < olds->count; i++) {
        const struct result_row *old = olds->items[i], *new = map_get(&by_key, key_of(old));
        struct result_pair pair = compare(old, new);
        map_add(&paired, key_of(old));
        VECTOR_PUSH(diff->pairs, pair);
        if (isnan(pair.change))
            continue;
        diff->compared++;
        log_sum += log1p(pair.change);
        if (!diff->warning && old->device && new->device &&strcmp(old->device, new->device) != 0)
            diff->warning = arena_format(&diff->arena, "the devices differ: %s and %s", old->device, new->device);
    }
    for (size_t i = 0; i < news->count; i++)
        if (map_add(&paired, key_of(news->items[i])))
            VECTOR_PUSH(diff->pairs, compare(NULL, news->items[i]));
    diff->mean_change = expm1(units_ratio(log_sum, (double)diff->compared));
    map_free(&by_key);
    map_free(&paired);
}

bool result_diff_read(struct result_diff *diff, const char *old_path, const char *new_path, struct error *error)
{
    result_rows olds = {0}, news = {0};
    *diff = (struct result_diff){0};
    bool good = read_rows(old_path, &olds, &diff->arena, error) && read_rows(new_path, &news, &diff->arena, error);
    if (good)
        pair_up(diff, &olds, &news);
    if (good && !diff->compared && !result_diff_failure(diff, INFINITY))
        good = error_set(error, "%s and %s have no timed shape in common; both must be of one format and one sweep",
                         old_path, new_path);
    free(olds.items);
    free(news.items);
    return good;
}

void result_diff_free(struct result_diff *diff)
{
    free(diff->pairs.items);
    arena_free(&diff->arena);
}

const struct result_pair *result_diff_failure(const struct result_diff *diff, double limit)
{
    for (size_t i = 0; i < diff->pairs.count && !isnan(limit); i++) {
        const struct result_pair *pair = &diff->pairs.items[i];
        if (pair->change > limit + 1e-9 || (ran(pair->old) && pair->new && !ran(pair->new)))
            return pair;
    }
    return NULL;
}

static void build_table(struct table *table, const struct result_diff *diff, size_t top, bool exact)
{
    table_column(table, "id", "id", COLUMN_TEXT)->optional = 2;
    table_column(table, "operator", "name", COLUMN_NAME);
    table_column(table, "arguments", "shapes", COLUMN_NAME);
    table_column(table, "of", "implementation", COLUMN_TEXT);
    table_column(table, "clock", "clock", COLUMN_TEXT)->optional = 1;
    table_column(table, "old", "old_ns", COLUMN_TIME);
    table_column(table, "new", "new_ns", COLUMN_TIME);
    table_column(table, "change", "change", COLUMN_NUMBER);
    table_column(table, "verdict", "verdict", COLUMN_TEXT);
    for (size_t i = 0; i < diff->pairs.count && (!top || i < top); i++) {
        const struct result_pair *pair = &diff->pairs.items[i];
        const struct result_row *row = pair->old ? pair->old : pair->new;
        const char *const texts[] = {row->id, row->name, row->shapes, row->implementation, pair->clock};
        for (size_t column = 0; column < COUNT_OF(texts); column++)
            table_text(table, texts[column]);
        table_amount(table, isnan(pair->old_ns) ? 0 : (uint64_t)llround(pair->old_ns), !isnan(pair->old_ns));
        table_amount(table, isnan(pair->new_ns) ? 0 : (uint64_t)llround(pair->new_ns), !isnan(pair->new_ns));
        if (exact || isnan(pair->change))
            table_real(table, pair->change);
        else
            table_text(table, diff_table_change(pair->change).text);
        table_text(table, pair->verdict);
    }
}

void result_diff_write(const struct result_diff *diff, size_t top, double limit, FILE *out, const struct style *style)
{
    struct table table = {0};
    bool exact = style->format == OUTPUT_JSON || style->format == OUTPUT_CSV;
    build_table(&table, diff, top, exact);
    if (style->format == OUTPUT_JSON) {
        struct json json = {.out = out, .indented = 2};
        json_object(&json, NULL);
        json_int(&json, "format", 1);
        json_double(&json, "change", diff->mean_change);
        json_bool(&json, "failed", result_diff_failure(diff, limit));
        json_array(&json, "warnings");
        if (diff->warning)
            json_string(&json, NULL, diff->warning);
        json_end(&json);
        table_write_json(&table, &json, "rows");
        json_end(&json);
    } else {
        if (!exact && diff->compared)
            fprintf(out, "time of a call: %s, the geometric mean of %zu row%s\n\n",
                    diff_table_change(diff->mean_change).text, diff->compared, units_plural(diff->compared));
        table_write(&table, out, style);
        if (diff->warning)
            error_print("warning: %s", diff->warning);
    }
    table_free(&table);
}
