/* The union of intervals that arrive out of order, against a bitmap of the same. */
#include <stdlib.h>

#include "collector/disk/pages.h"
#include "collector/tally/busy.h"
#include "collector/tally/tally.h"
#include "tests/unit/seeded.h"

#define ORIGIN 1700000000000000000ULL

bool pages_start(struct pages *pages)
{
    pages->elements = calloc(pages->capacity, pages->element_size);
    pages->dirty = calloc(pages->capacity, sizeof *pages->dirty);
    return true;
}

static uint64_t sum_of_bins(const struct format_busy *busy)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < FORMAT_BUSY_BINS; i++) {
        assert_true(busy->bins[i] <= busy->bin_ns);
        sum += busy->bins[i];
    }
    return sum;
}

/* Times are in units of 100 ns. Each interval comes up to `disorder` units late. Returns the true union. */
static uint64_t add_intervals(unsigned device, uint64_t seed, uint32_t count, uint32_t disorder)
{
    char *covered = calloc((size_t)count * 16 + disorder + 64, 1);
    uint64_t total = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t start = (uint64_t)i * 16 + seeded_next(&seed) % disorder, end = start + seeded_next(&seed) % 20;
        busy_add(device, ORIGIN + start * 100, ORIGIN + end * 100);
        for (uint64_t at = start; at < end; covered[at++] = 1)
            total += covered[at] ? 0 : 100;
        if (seeded_next(&seed) % 20000 == 0)
            busy_update();
    }
    busy_update();
    free(covered);
    return total;
}

static void union_is_exact_within_the_window(void **state)
{
    static const uint32_t disorders[] = {1, 30, 5000, 100000};
    (void)state;
    for (unsigned device = 0; device < sizeof disorders / sizeof *disorders; device++) {
        uint64_t total = add_intervals(device, device, 400000, disorders[device]);
        assert_int_equal(busy_read(device)->busy_ns, total);
        assert_int_equal(busy_read(device)->late_ns, 0);
        assert_int_equal(sum_of_bins(busy_read(device)), total);
    }
}

static void what_comes_too_late_bounds_the_error(void **state)
{
    (void)state;
    uint64_t total = add_intervals(10, 7, 400000, 5000000);
    const struct format_busy *busy = busy_read(10);
    assert_true(busy->late_ns > 0);
    assert_in_range(total, busy->busy_ns, busy->busy_ns + busy->late_ns);
}

static void series_coarsens_to_hold_a_year(void **state)
{
    const uint64_t year = 365 * 86400ULL * 1000000000;
    (void)state;
    busy_add(11, ORIGIN + year, ORIGIN + year + 7);
    busy_add(11, ORIGIN, ORIGIN + 5);
    busy_add(FORMAT_NO_DEVICE, ORIGIN, ORIGIN + 9);
    busy_update();
    assert_int_equal(sum_of_bins(busy_read(11)), 12);
    assert_int_equal(busy_read(11)->bins[0], 5);
    assert_int_equal(busy_read(11)->last - busy_read(11)->first, year + 7);
}

int main(void)
{
    tally_lock();
    const struct CMUnitTest tests[] = {cmocka_unit_test(union_is_exact_within_the_window),
                                       cmocka_unit_test(what_comes_too_late_bounds_the_error),
                                       cmocka_unit_test(series_coarsens_to_hold_a_year)};
    return busy_start() ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
}
