/* The format can grow: by a field, by an array of pages, and by a type of definition. */
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "collector/base/define.h"
#include "collector/disk/file.h"
#include "collector/disk/pages.h"
#include "report/read/recording_reader.h"
#include "tests/unit/seeded.h"

#define ARRAYS 8

/* What is written: one recording, whose first array holds totals as the first release had them. */
static struct pages arrays[ARRAYS];
static struct records records;

static void define_one_of_each(void)
{
    size_t size = 0;
    for (enum format_type type = FORMAT_STRING; type <= DEFINE_PLACE; type++)
        assert_int_equal(define_body(type, "any body", 8), 1);
    void *definitions = define_take(&size);
    assert_int_not_equal(file_append(definitions, size), 0);
    free(definitions);
}

static void update_last_array(void)
{
    *(uint64_t *)pages_edit(&arrays[ARRAYS - 1], 0) = 1;
}

static void write_arrays(void)
{
    uint64_t digest = 0;
    for (unsigned i = 0; i < ARRAYS; i++) {
        arrays[i] = (struct pages){FORMAT_TOTALS + i, 88, 1, .update = i == ARRAYS - 1 ? update_last_array : NULL};
        assert_true(pages_start(&arrays[i]));
        if (!arrays[i].update)
            memset(pages_edit(&arrays[i], 0), 0x11, 88);
    }
    assert_true(pages_snapshot(false) && pages_write(1, &digest));
    pages_release();
}

static int write_and_open(void **state)
{
    char folder[] = "/tmp/khook-types-XXXXXX", path[64];
    struct error error;
    glob_t found;
    (void)state;
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/run", folder);
    assert_true(file_create(path));
    define_one_of_each();
    write_arrays();
    snprintf(path, sizeof path, "%s/run/*" FORMAT_SUFFIX, folder);
    assert_int_equal(glob(path, 0, NULL, &found), 0);
    assert_true(records_open(&records, found.gl_pathv[0], RECORDS_ALL, &error));
    unlink(found.gl_pathv[0]);
    globfree(&found);
    snprintf(path, sizeof path, "%s/run", folder);
    rmdir(path);
    snprintf(path, sizeof path, "%s/latest", folder);
    unlink(path);
    return rmdir(folder);
}

static void every_definition_is_read_and_a_place_is_not_written(void **state)
{
    (void)state;
#define X(constant, ...) assert_int_equal(records.definitions[FORMAT_##constant].count, 1);
    FORMAT_DEFINITIONS(X)
#undef X
    assert_true(DEFINE_PLACE > FORMAT_LAST_DEFINITION && DEFINE_PLACE < FORMAT_STATE);
}

static void any_number_of_arrays_is_written(void **state)
{
    (void)state;
    assert_int_equal(records.pages.count, ARRAYS);
}

struct later_totals {
    struct format_totals today;
    uint64_t added;
};

static void keep(void *context, uint64_t index, const void *element)
{
    (void)index;
    memcpy(context, element, sizeof(struct later_totals));
}

static void a_field_that_the_writer_lacked_reads_as_zero(void **state)
{
    (void)state;
    struct later_totals totals = {.added = 1};
    reader_each_element(&records, FORMAT_TOTALS, sizeof totals, keep, &totals);
    assert_int_equal(totals.today.launched, 0x1111111111111111);
    assert_int_equal(totals.today.unbucketed, 0x11111111);
    assert_int_equal(totals.added, 0);
}

static void no_element_is_shorter_than_it_first_was(void **state)
{
    (void)state;
#define X(constant, number, element, first_size) assert_true(sizeof(element) >= (first_size));
    FORMAT_PAGES(X)
#undef X
    assert_true(sizeof(struct format_execution) >= FORMAT_FIRST_EXECUTION_SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_definition_is_read_and_a_place_is_not_written),
                                       cmocka_unit_test(any_number_of_arrays_is_written),
                                       cmocka_unit_test(a_field_that_the_writer_lacked_reads_as_zero),
                                       cmocka_unit_test(no_element_is_shorter_than_it_first_was)};
    return cmocka_run_group_tests(tests, write_and_open, NULL);
}
