/* The reader gives what is whole and says what is not. format1.khook was written by the library, on the simulated GPU,
 * and stays as it is for as long as format 1 is read; operators.khook is model() of tests/support/recordings.py. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/unit/exercise.h"

#define SAMPLES "tests/fuzz/seeds/recording/"

static const struct sample {
    const char *path;
    uint64_t executions;
    size_t cut_step;
} samples[] = {{SAMPLES "format1.khook", 111, 97}, {SAMPLES "operators.khook", 33, 1}};

static uint64_t next_random(void)
{
    static uint64_t counter;
    return hash_word(0x5eed, hash_word(1, ++counter));
}

static struct buffer load(const struct sample *sample)
{
    struct buffer bytes = {0};
    assert_true(files_read(sample->path, SIZE_MAX, &bytes));
    return bytes;
}

static uint64_t fingerprint(const struct profile *profile)
{
    uint64_t hash = hash_word(profile->sites.count, profile->processes.items[0]->timeline.count);
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *site = profile->sites.items[i];
        hash = hash_word(hash_word(hash_word(hash, site->totals.launched), site->totals.sum),
                         site->op ? site->op->hash : 0);
        hash = hash_text(hash_text(hash, site->kernel ? site->kernel->name : NULL),
                         site->range ? site->range->name : NULL);
    }
    return hash;
}

static uint64_t read_whole(const struct sample *sample, const struct buffer *bytes)
{
    struct error error;
    struct profile *profile = exercise_read(bytes->data, bytes->length, &error);
    assert_non_null(profile);
    assert_int_equal(profile->warnings.count, 0);
    assert_int_equal(coverage_of(profile).executions, sample->executions);
    assert_int_equal(coverage_of(profile).timed, sample->executions);
    assert_false(profile->processes.items[0]->timeline_partial);
    uint64_t whole = fingerprint(profile);
    profile_free(profile);
    return whole;
}

/* Gives the executions that were recovered. */
static uint64_t check_damaged(const struct sample *sample, const char *bytes, size_t size, uint64_t whole)
{
    struct error error = {""};
    struct profile *profile = exercise_read(bytes, size, &error);
    if (!profile) {
        assert_true(*error.text);
        return 0;
    }
    bool says_so = false;
    for (size_t i = 0; i < profile->warnings.count; i++)
        says_so |= strstr(profile->warnings.items[i], "damaged") || strstr(profile->warnings.items[i], " cut ");
    assert_true(says_so || fingerprint(profile) == whole);
    uint64_t executions = coverage_of(profile).executions;
    assert_true(executions <= sample->executions);
    profile_free(profile);
    return executions;
}

static void cut_at_any_offset(void **state)
{
    (void)state;
    for (const struct sample *sample = samples; sample < samples + COUNT_OF(samples); sample++) {
        struct buffer bytes = load(sample);
        uint64_t whole = read_whole(sample, &bytes), recovered = 0;
        for (size_t size = 0; size < bytes.length; size += sample->cut_step)
            recovered = check_damaged(sample, bytes.data, size, whole);
        assert_true(recovered > 0);
        buffer_free(&bytes);
    }
}

static void flipped_bytes(void **state)
{
    (void)state;
    for (const struct sample *sample = samples; sample < samples + COUNT_OF(samples); sample++) {
        struct buffer bytes = load(sample);
        uint64_t whole = read_whole(sample, &bytes), complete = 0;
        for (int round = 0; round < 1000; round++) {
            size_t at = next_random() % bytes.length;
            char bit = (char)(1 << next_random() % 8);
            bytes.data[at] ^= bit;
            complete += check_damaged(sample, bytes.data, bytes.length, whole) == sample->executions;
            bytes.data[at] ^= bit;
        }
        /* Damage costs the record that it is in, and not those after it. */
        assert_true(complete > 600);
        buffer_free(&bytes);
    }
}

static void nonsense_with_good_checksums(void **state)
{
    (void)state;
    FILE *out = tmpfile();
    struct buffer bytes = load(&samples[1]);
    unsigned char *copy = memory_zeroed(bytes.length, 1);
    int read = 0;
    for (int round = 0; round < 300; round++) {
        struct error error;
        memcpy(copy, bytes.data, bytes.length);
        for (int i = 0; i < 6; i++)
            copy[next_random() % bytes.length] = (unsigned char)(next_random() >> next_random() % 64);
        exercise_reseal(copy, bytes.length);
        struct profile *profile = exercise_read_ranks(copy, bytes.length, 1 + round % 2, &error);
        rewind(out);
        if (profile)
            exercise_writers(profile, out);
        read += ftell(out) > 0;
        profile_free(profile);
    }
    assert_true(read > 250);
    free(copy);
    buffer_free(&bytes);
    fclose(out);
}

static void a_limit_keeps_the_newest_executions(void **state)
{
    (void)state;
    struct error error;
    struct profile *profile = input_read(&samples[1].path, 1, &(struct input_options){.timeline_limit = 3}, &error);
    const struct profile_process *process = profile->processes.items[0];
    assert_true(process->timeline_partial);
    assert_int_equal(process->timeline.count, 3);
    assert_int_equal(process->timeline.items[0].site->kind, SITE_COPY);
    assert_int_equal(coverage_of(profile).timed, samples[1].executions);
    profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(cut_at_any_offset), cmocka_unit_test(flipped_bytes),
                                       cmocka_unit_test(nonsense_with_good_checksums),
                                       cmocka_unit_test(a_limit_keeps_the_newest_executions)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
