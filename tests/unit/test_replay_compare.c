/* The comparison of outputs, on values whose bits are known from IEEE 754. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "report/replay/replay_compare.h"

static struct difference compare(struct tolerance tolerance, const void *expected, const void *found, size_t size)
{
    struct difference difference = {0};
    compare_block(&difference, &tolerance, expected, found, size, 100);
    return difference;
}

static void sixteen_bit_values_are_decoded(void **state)
{
    static const struct {
        enum compare_dtype dtype;
        uint16_t bits;
        double value;
    } known[] = {{COMPARE_FLOAT16, 0x3c00, 1},        {COMPARE_FLOAT16, 0xc500, -5},
                 {COMPARE_FLOAT16, 0x7bff, 65504},    {COMPARE_FLOAT16, 0x0001, 0x1p-24},
                 {COMPARE_BFLOAT16, 0x3f80, 1},       {COMPARE_BFLOAT16, 0xc049, -3.140625},
                 {COMPARE_FLOAT16, 0xfc00, -INFINITY}};
    (void)state;
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        struct difference difference =
            compare((struct tolerance){known[i].dtype, 0, 0}, &known[i].bits, &(uint16_t){0}, 2);
        assert_int_equal(difference.wrong, 1);
        assert_true(difference.expected == known[i].value);
    }
}

static void no_tolerance_hides_a_nan_or_an_infinity(void **state)
{
    double expected[] = {NAN, 0.0, 100, 1, INFINITY, INFINITY}, found[] = {-NAN, -0.0, 109, NAN, 1, -INFINITY};
    (void)state;
    struct difference difference = compare((struct tolerance){COMPARE_FLOAT64, 0.1, 0}, expected, found, sizeof found);
    assert_int_equal(difference.wrong, 3);
    assert_int_equal(difference.first, 100 + 3 * sizeof(double));
}

static void bytes_after_the_last_value_are_compared_exactly(void **state)
{
    (void)state;
    struct difference difference = compare((struct tolerance){COMPARE_FLOAT32, 1, 1000}, "abcdef", "abcdeg", 6);
    assert_int_equal(difference.wrong, 1);
    assert_int_equal(difference.first, 105);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sixteen_bit_values_are_decoded),
        cmocka_unit_test(no_tolerance_hides_a_nan_or_an_infinity),
        cmocka_unit_test(bytes_after_the_last_value_are_compared_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
