/* When a sample whose copies have landed reaches the store. */
#include <stdlib.h>

#include "collector/tally/sample_flight.h"
#include "collector/tally/sample_store.h"
#include "tests/unit/seeded.h"

static unsigned kept;

void sample_store_keep(struct sample_slot slot, struct format_record *record)
{
    (void)slot;
    free(record);
    kept++;
}

/* Returns its flag. */
static uint32_t *start_flight(uint32_t executions)
{
    static const struct sample_plan plan;
    static const uint64_t no_words[1];
    struct sample_order order = {.words = no_words, .plan = &plan, .executions = executions, .calls = 1};
    struct sample_landing landing;
    assert_non_null(sample_flight_staging());
    struct sample_flight *flight = sample_flight_create(&order, &landing);
    assert_non_null(flight);
    sample_flight_start(flight, true);
    sample_flight_close(flight);
    kept = 0;
    return landing.flag;
}

static unsigned kept_after(enum sample_round round)
{
    sample_flight_gather(round);
    return kept;
}

static void copies_are_read_a_round_after_their_flag(void **state)
{
    (void)state;
    *start_flight(0) = 0;
    assert_int_equal(kept_after(SAMPLE_ANY_ROUND), 0);
    assert_int_equal(kept_after(SAMPLE_ANY_ROUND), 1);
}

static void a_write_has_what_landed_just_before_it(void **state)
{
    (void)state;
    uint32_t *flag = start_flight(0);
    assert_int_equal(kept_after(SAMPLE_BEFORE_WRITE), 0);
    *flag = 0;
    assert_int_equal(kept_after(SAMPLE_BEFORE_WRITE), 1);
}

static void the_end_does_not_wait_for_a_time(void **state)
{
    (void)state;
    *start_flight(1) = 0;
    assert_int_equal(kept_after(SAMPLE_AT_END), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_are_read_a_round_after_their_flag),
        cmocka_unit_test(a_write_has_what_landed_just_before_it),
        cmocka_unit_test(the_end_does_not_wait_for_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
