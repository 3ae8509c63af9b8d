/* Occupancy and waves, against figures worked out by hand. */
// clang-format off
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>
// clang-format on
#include <math.h>

#include "report/analyze/occupancy.h"

static struct occupancy on(uint32_t capability, uint32_t grid, uint32_t threads, uint32_t registers, uint32_t shared)
{
    static struct profile_device device = {.multiprocessors = 132};
    device.major = capability / 10;
    device.minor = capability % 10;
    return occupancy_of(&(struct profile_site){.kind = SITE_KERNEL,
                                               .device = &device,
                                               .grid = {grid, 1, 1},
                                               .block = {threads, 1, 1},
                                               .registers = registers,
                                               .dynamic_shared = shared});
}

static void each_resource_can_be_the_limit(void **state)
{
    static const struct {
        uint32_t capability, threads, registers, shared, blocks;
        const char *limit;
        double share;
    } cases[] = {
        {90, 256, 32, 0, 8, "threads", 1},
        {90, 32, 16, 0, 32, "blocks", 0.5},
        {90, 256, 33, 0, 6, "registers", 0.75},
        {90, 384, 168, 0, 1, "registers", 0.1875},
        {90, 96, 104, 0, 5, "registers", 15 / 64.0}, /* 6 if the four register files were one */
        {90, 128, 32, 115712, 2, "shared memory", 0.125},
        {90, 128, 32, 115713, 1, "shared memory", 0.0625},
        {86, 1024, 32, 0, 1, "threads", 2 / 3.0},
        {75, 33, 32, 0, 16, "threads", 1},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct occupancy found = on(cases[i].capability, 1, cases[i].threads, cases[i].registers, cases[i].shared);
        assert_int_equal(found.blocks, cases[i].blocks);
        assert_string_equal(found.limit, cases[i].limit);
        assert_true(fabs(found.share - cases[i].share) < 1e-9);
    }
}

static void one_block_too_many_halves_the_fill(void **state)
{
    (void)state;
    assert_true(on(90, 132, 384, 168, 0).fill == 1);
    assert_true(on(90, 133, 384, 168, 0).fill == 133 / 264.0);
    assert_true(on(90, 132 * 16, 256, 32, 0).waves == 2);
}

static void what_is_not_known_stays_unknown(void **state)
{
    (void)state;
    assert_null(on(90, 1, 256, FORMAT_UNKNOWN, 0).limit);
    assert_null(on(990, 1, 256, 32, 0).limit);
    assert_null(on(90, 0, 256, 32, 0).limit);
    assert_true(isnan(on(90, 1, 256, 32, 1 << 20).share));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_resource_can_be_the_limit),
                                       cmocka_unit_test(one_block_too_many_halves_the_fill),
                                       cmocka_unit_test(what_is_not_known_stays_unknown)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
