/* Estimates and their intervals, on made-up runs whose true totals are known. */
#include <math.h>

#include "report/read/strata.h"
#include "tests/unit/seeded.h"

#define RUNS 200
#define SHAPES 2 /* that share a kernel and a grid */
#define SITES (SHAPES + 1)

struct run {
    struct stratum_site sites[SITES];
    struct totals totals[SITES];
    double true_ns[SHAPES];
    uint64_t launches;
};

static double uniform(uint64_t *seed)
{
    return (double)(seeded_next(seed) >> 11) / 0x1p53;
}

static void begin(struct run *run)
{
    *run = (struct run){0};
    for (int i = 0; i < SITES; i++)
        run->sites[i] = (struct stratum_site){{.kind = SITE_KERNEL, .what = 1}, .totals = &run->totals[i]};
    run->sites[SHAPES].site.flags = SITE_UNSAMPLED;
}

static void launch(struct run *run, int shape, uint64_t ns, uint8_t glimpse)
{
    run->true_ns[shape] += (double)ns;
    run->launches++;
    if (!glimpse) {
        run->totals[SHAPES].launched++;
        return;
    }
    totals_add_time(&run->totals[shape], ns);
    run->sites[shape].glimpsed.counts[glimpse - 1]++;
    run->sites[shape].glimpsed.ns[glimpse - 1] += ns;
}

static struct totals finish(struct run *run)
{
    struct totals all = {0};
    strata_estimate(run->sites, SITES);
    for (int i = 0; i < SITES; i++)
        totals_add(&all, &run->totals[i]);
    return all;
}

static void release(struct run *run, struct totals *all)
{
    totals_free(all);
    for (int i = 0; i < SITES; i++)
        totals_free(&run->totals[i]);
}

/* Times drift, as attention's do with the context, and swing with a period that may be that of the blocks themselves.
 * The mix of the two shapes changes from step to step. */
static void simulate(struct run *run, uint64_t seed, uint64_t glimpses)
{
    const uint64_t one_in = 50, periods[] = {2, 7, 50, 100, 400, 800};
    uint64_t first = seeded_next(&seed) % 1000000, steps = glimpses * one_in;
    uint64_t period = periods[seeded_next(&seed) % 6];
    double drift = 3 * uniform(&seed), swing = 0.6 * uniform(&seed);
    begin(run);
    for (uint64_t step = first; step < first + steps; step++) {
        uint8_t glimpse = glimpse_next_slot(step, one_in) == step ? glimpse_group_of(step, one_in) : GLIMPSE_NONE;
        double level = (1 + drift * (double)(step - first) / (double)steps) * (0.9 + 0.2 * uniform(&seed));
        level *= 1 + swing * cos(2 * M_PI * (double)(step % period) / (double)period);
        double share_of_second = uniform(&seed);
        for (int i = 0; i < 4; i++) {
            int shape = uniform(&seed) < share_of_second;
            launch(run, shape, (uint64_t)((shape ? 30000 : 10000) * level * (0.95 + 0.1 * uniform(&seed))), glimpse);
        }
    }
}

static bool holds(const struct totals *totals, double true_ns)
{
    return fabs((double)totals->sum - true_ns) <= totals_error_ns(totals);
}

static void intervals_hold_the_truth_and_are_not_idle(void **state)
{
    (void)state;
    const uint64_t lengths[] = {8, 20, 60};
    for (size_t length = 0; length < 3; length++) {
        int held = 0, held_for_shape = 0;
        double squared_misses = 0, widths = 0;
        for (uint64_t seed = 0; seed < RUNS; seed++) {
            struct run run;
            simulate(&run, seed, lengths[length]);
            struct totals all = finish(&run);
            double true_ns = run.true_ns[0] + run.true_ns[1];
            assert_int_equal(all.launched, run.launches);
            held += holds(&all, true_ns);
            held_for_shape += holds(&run.totals[1], run.true_ns[1]);
            squared_misses += pow((double)all.sum / true_ns - 1, 2);
            widths += totals_error_ns(&all) / true_ns;
            release(&run, &all);
        }
        print_message("%d glimpses: %d and %d of %d\n", (int)lengths[length], held, held_for_shape, RUNS);
        assert_in_range(held, RUNS * 9 / 10, RUNS);
        assert_in_range(held_for_shape, RUNS * 9 / 10, RUNS);
        assert_true(widths / RUNS < 4 * sqrt(squared_misses / RUNS));
    }
}

static void launch_in_groups(struct run *run, int groups)
{
    begin(run);
    for (int group = 1; group <= groups; group++)
        launch(run, 0, 1000 * (uint64_t)group, (uint8_t)group);
    for (int i = 0; i < 95; i++)
        launch(run, 0, 1, GLIMPSE_NONE);
}

/* Times of 1 to 5 us: their mean is 3 us, and their variance 2.5. */
static void five_samples_give_the_textbook_interval(void **state)
{
    (void)state;
    struct run run;
    launch_in_groups(&run, 5);
    struct totals all = finish(&run);
    assert_int_equal(all.sum, 300000);
    assert_int_equal(totals_measured_ns(&all), 15000);
    assert_int_equal(totals_measured(&all), 5);
    assert_float_equal(totals_error_ns(&all), 2.776 * 100 * 1000 * sqrt(2.5 / 5 * 0.95), 1);
    release(&run, &all);
}

static void fewer_give_no_interval_and_none_no_time(void **state)
{
    (void)state;
    for (int groups = 0; groups < 5; groups++) {
        struct run run;
        launch_in_groups(&run, groups);
        struct totals all = finish(&run);
        assert_int_equal(all.launched, 95 + groups);
        assert_int_equal(all.timed, groups ? 95 + groups : 0);
        assert_true(isnan(totals_error_ns(&all)));
        release(&run, &all);
    }
}

static void what_was_asked_for_counts_only_for_itself(void **state)
{
    (void)state;
    struct run run;
    launch_in_groups(&run, 5);
    for (int i = 0; i < 1000; i++)
        launch(&run, 1, 7, GLIMPSE_ASKED);
    struct totals all = finish(&run);
    assert_int_equal(run.totals[0].sum, 300000);
    assert_int_equal(run.totals[1].sum, 7000);
    release(&run, &all);
}

static void each_block_has_one_glimpse_anywhere_in_it(void **state)
{
    (void)state;
    int places[10] = {0};
    uint64_t slot = glimpse_next_slot(0, 10);
    for (uint64_t block = 0; block < 10000; block++, slot = glimpse_next_slot(slot + 1, 10)) {
        assert_int_equal(slot / 10, block);
        places[slot % 10]++;
    }
    for (int i = 0; i < 10; i++)
        assert_in_range(places[i], 880, 1120);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(intervals_hold_the_truth_and_are_not_idle),
                                       cmocka_unit_test(five_samples_give_the_textbook_interval),
                                       cmocka_unit_test(fewer_give_no_interval_and_none_no_time),
                                       cmocka_unit_test(what_was_asked_for_counts_only_for_itself),
                                       cmocka_unit_test(each_block_has_one_glimpse_anywhere_in_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
