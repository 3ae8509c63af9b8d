/* The map, the histogram's buckets, the definitions and the interning of operators. */
#include <stdlib.h>

#include "collector/base/define.h"
#include "collector/base/limits.h"
#include "collector/launch/values.h"
#include "collector/site/operator.h"
#include "common/map.h"
#include "tests/unit/seeded.h"

static void map_agrees_with_an_array(void **state)
{
    enum { KEYS = 700 };
    static char values[KEYS];
    void *expected[KEYS] = {0};
    struct map map = {0};
    size_t count = 0;
    (void)state;
    for (uint64_t seed = 1, step = 0; step < 200000; step++) {
        uint64_t key = seeded_next(&seed) % KEYS;
        void *value = seeded_next(&seed) % 100 < step / 10000 % 2 * 60 + 20 ? &values[step % KEYS] : NULL;
        assert_ptr_equal(map_get(&map, key << 12), expected[key]);
        if (value)
            assert_true(map_try_put(&map, key << 12, value));
        else
            assert_ptr_equal(map_remove(&map, key << 12), expected[key]);
        count += (size_t)(!!value - !!expected[key]);
        expected[key] = value;
        assert_int_equal(map.count, count);
    }
    map_free(&map);
}

static void buckets_are_ordered_and_good_to_five_percent(void **state)
{
    (void)state;
    for (uint64_t seed = 1, step = 0; step < 200000; step++) {
        uint64_t ns = seeded_next(&seed) >> (25 + step % 39), middle = format_bucket_middle(format_bucket(ns));
        assert_in_range(middle, ns - ns / 20, ns + ns / 20);
        assert_in_range(format_bucket(ns + 1), format_bucket(ns), format_bucket(ns) + 1);
    }
    for (uint32_t bucket = 0; bucket < FORMAT_BUCKETS; bucket++)
        assert_int_equal(format_bucket(format_bucket_middle(bucket)), bucket);
    assert_int_equal(format_bucket(UINT64_MAX), FORMAT_BUCKETS - 1);
}

static void definitions_keep_their_numbers_and_stop_at_their_share(void **state)
{
    uint32_t count = 0;
    size_t size = 0;
    (void)state;
    free(define_take(&size));
    for (struct format_kernel body = {1, 0, 0}; define_body(FORMAT_KERNEL, &body, sizeof body); body.name++)
        count++;
    assert_int_equal(count, LIMIT_KERNELS);
    for (struct format_kernel body = {1, 0, 0}; body.name <= count; body.name++)
        assert_int_equal(define_body(FORMAT_KERNEL, &body, sizeof body), body.name);
    struct format_record *records = define_take(&size);
    assert_int_equal(size, count * (sizeof *records + 16));
    assert_int_equal(records->head_check, format_head_check(records));
    assert_int_equal(records->body_check, format_body_check(records + 1, records->size));
    assert_int_not_equal(define_string("another type still has room"), 0);
    free(records);
}

/* f(size, first, second, real) */
static uint32_t intern(uint32_t signature, int64_t size, int64_t first, int64_t second, double real)
{
    uint64_t words[8];
    struct values values = {words, words + 8, .cut = false};
    values_size(&values, size);
    values_int(&values, first);
    values_int(&values, second);
    values_float(&values, real);
    return operator_intern(&(struct format_operator){.signature = signature}, words, 8);
}

static struct format_varies newest_bounds(void)
{
    struct format_varies varies = {0};
    for (uint32_t i = 0; operator_varies(i, &varies); i++) {
    }
    return varies;
}

static void scalar_varies_after_64_values_and_keeps_its_bounds(void **state)
{
    (void)state;
    uint32_t before = define_count(FORMAT_OPERATOR);
    for (int round = 0; round < 2; round++)
        for (int i = 0; i < 64; i++)
            assert_int_equal(intern(1, 8, i, 0, 0), before + 1 + i);
    uint32_t varying = intern(1, 8, 1000, 0, 0);
    assert_int_equal(intern(1, 8, -5, 0, 0), varying);
    assert_int_not_equal(intern(1, 8, -5, 1, 0), varying);
    struct format_varies bounds = newest_bounds();
    assert_int_equal(bounds.word, 3);
    assert_int_equal(bounds.first, 0);
    assert_int_equal(bounds.low, -5);
    assert_int_equal(bounds.high, 1000);
}

static void reals_are_bounded_as_reals(void **state)
{
    (void)state;
    for (int i = 0; i < 200; i++)
        intern(2, 8, 0, 0, 10 - i * 0.5);
    struct format_varies bounds = newest_bounds();
    assert_memory_equal(&bounds.low, &(double){-89.5}, sizeof(double));
    assert_memory_equal(&bounds.high, &(double){10}, sizeof(double));
}

static void sizes_never_vary(void **state)
{
    (void)state;
    uint32_t before = define_count(FORMAT_OPERATOR);
    for (int i = 0; i < 500; i++)
        assert_int_equal(intern(3, i, 0, 0, 0), before + 1 + i);
}

static void combinations_of_few_values_stay_bounded(void **state)
{
    (void)state;
    uint32_t before = define_count(FORMAT_OPERATOR);
    for (uint64_t seed = 1, step = 0; step < 100000; step++) {
        uint64_t draw = seeded_next(&seed);
        assert_int_not_equal(intern(4, 8, (int64_t)(draw % 60), (int64_t)(draw / 60 % 60), (double)(draw >> 59)), 0);
    }
    assert_in_range(define_count(FORMAT_OPERATOR) - before, 512, 1024);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(map_agrees_with_an_array),
                                       cmocka_unit_test(buckets_are_ordered_and_good_to_five_percent),
                                       cmocka_unit_test(definitions_keep_their_numbers_and_stop_at_their_share),
                                       cmocka_unit_test(scalar_varies_after_64_values_and_keeps_its_bounds),
                                       cmocka_unit_test(reals_are_bounded_as_reals),
                                       cmocka_unit_test(sizes_never_vary),
                                       cmocka_unit_test(combinations_of_few_values_stay_bounded)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
