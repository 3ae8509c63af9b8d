/* The settings' values, and the names of jobs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/settings.h"
#include "tests/unit/seeded.h"

#define REFUSED 12345
#define SECOND 1000000000ULL

static struct settings settings;

static const struct setting *find(const char *flag)
{
    const struct setting *setting = settings_table;
    while (strcmp(setting->flag, flag) != 0)
        setting++;
    return setting;
}

static void numbers_are_read_however_they_are_spelt(void **state)
{
    static const struct {
        const char *flag, *text;
        uint64_t value;
    } cases[] = {
        {"timer", " CUPTI\r\n", TIMER_WANTED_CUPTI},
        {"timer", "", TIMER_WANTED_AUTO},
        {"timer", "event", REFUSED},
        {"timer", "off", REFUSED},
        {"timer", "auto|cupti", REFUSED},
        {"stacks", "No", STACKS_OFF},
        {"stacks", "1", STACKS_FIRST},
        {"quiet", "TRUE", 1},
        {"quiet", "0", 0},
        {"quiet", "2", REFUSED},
        {"timeline", "1.5 MiB", 3 << 19},
        {"timeline", "2g", 2ULL << 30},
        {"timeline", "100", 100},
        {"timeline", "off", 0},
        {"timeline", "-1", REFUSED},
        {"timeline", "M", REFUSED},
        {"timeline", "1.2.3", REFUSED},
        {"timeline", "99999999999G", REFUSED},
        {"timeline", "5s", REFUSED},
        {"duration", "30", 30 * SECOND},
        {"duration", "5m", 300 * SECOND},
        {"duration", ".25S", SECOND / 4},
        {"duration", "500ms", SECOND / 2},
        {"duration", "1,5s", REFUSED},
        {"start", "Manual", START_MANUAL},
        {"start", "profiler", START_PROFILER},
        {"start", "now", 0},
        {"start", "2 hours", 7200 * SECOND},
        {"start", "later", REFUSED},
    };
    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char error[200] = "";
        const struct setting *setting = find(cases[i].flag);
        uint64_t *field = (void *)((char *)&settings + setting->offset);
        *field = REFUSED;
        bool accepted = settings_set(&settings, setting, cases[i].text, error, sizeof error);
        if (*field != cases[i].value || accepted != (cases[i].value != REFUSED))
            fail_msg("%s=%s", cases[i].flag, cases[i].text);
        assert_true(accepted || strstr(error, cases[i].text));
    }
}

static void name_of_a_run_stays_inside_the_output_folder(void **state)
{
    static const char *const refused[] = {"..", "a/b", "/a", ".hidden", "latest"};
    char error[200];
    (void)state;
    assert_true(settings_set(&settings, find("run"), " Night 2 ", error, sizeof error));
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        assert_false(settings_set(&settings, find("run"), refused[i], error, sizeof error));
    assert_string_equal(settings.run, "Night 2");
}

static void any_text_is_taken_or_changes_nothing(void **state)
{
    static const char letters[] = "0123456789..  |-smkGofn/\xff";
    static struct settings before;
    (void)state;
    for (uint64_t seed = 1, step = 0; step < 20000; step++) {
        char text[6000] = "", error[200] = "";
        size_t length = seeded_next(&seed) % (step % 100 ? 6 : sizeof text);
        for (size_t i = 0; i < length; i++)
            text[i] = letters[seeded_next(&seed) % (sizeof letters - 1)];
        before = settings;
        if (settings_set(&settings, &settings_table[step % settings_count], text, error, sizeof error))
            continue;
        assert_true(!memcmp(&before, &settings, sizeof before));
        assert_non_null(strstr(error, "expected"));
    }
}

static void innermost_launcher_names_the_job(void **state)
{
    static const struct {
        const char *name, *variables[4];
    } cases[] = {
        {"torchrun-a_b_..", {"TORCHELASTIC_RUN_ID=a b/..", "SLURM_JOB_ID=7", "SLURM_STEP_ID=0"}},
        {"torchrun-x1", {"TORCHELASTIC_RUN_ID=none", "TORCHELASTIC_ERROR_FILE=/tmp/t/none_x1/attempt_0/1/error.json"}},
        {"slurm-7.0", {"TORCHELASTIC_RUN_ID=none", "SLURM_JOB_ID=7", "SLURM_STEP_ID=0"}},
        {"mpi-host_1", {"PMIX_NAMESPACE=host@1", "OMPI_COMM_WORLD_RANK=0", "SLURM_JOB_ID=7", "SLURM_STEP_ID=0"}},
        {NULL, {"TORCHELASTIC_RUN_ID=none"}},
        {NULL, {"SLURM_JOB_ID=7"}},
        {NULL, {"SLURM_JOB_ID=7", "SLURM_STEP_ID=4294967290"}},
        {NULL, {"SLURM_JOB_ID=7", "SLURM_STEP_ID=0", "SLURM_PTY_PORT=9"}},
    };
    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct job job;
        struct tm date = {0};
        char ending[64];
        clearenv();
        for (size_t j = 0; j < 4 && cases[i].variables[j]; j++)
            putenv((char *)cases[i].variables[j]);
        time_t before = time(NULL);
        job_create(&job, "/usr/bin/my app", false);
        if (cases[i].name) {
            assert_string_equal(job.name, cases[i].name);
            continue;
        }
        snprintf(ending, sizeof ending, "-my_app-%d", (int)getpid());
        assert_string_equal(strptime(job.name, "%Y%m%d-%H%M%S", &date), ending);
        assert_in_range(timegm(&date), before, time(NULL));
    }
}

static void job_survives_the_environment(void **state)
{
    static const char *const damaged[] = {"",        "0:1:0:a:/", "5:1:2:a:/",     "5:1:0::/",       "5:1:0:../a:/",
                                          "5:1:0:a", "5:1",       "5:1:0,9,a:b:/", "5:1:0,1,ab:c:/", "5:1:0,-1,a:b:/"};
    struct job job = {41, 1ULL << 60, true, "name", "/a:b c", "serve a:1,2/3"}, read = {0};
    char text[sizeof job + 64], path[PATH_MAX];
    (void)state;
    job_print(&job, text, sizeof text);
    assert_true(job_parse(&read, text));
    assert_true(read.leader == 41 && read.boot_ns == job.boot_ns && read.supervised);
    assert_string_equal(read.command, job.command);
    assert_true(job_folder(&read, "././out", "", path, sizeof path));
    assert_string_equal(path, "/a:b c/out/name");
    assert_false(job_folder(&read, "/out", "", path, 100));
    for (size_t i = 0; i < sizeof damaged / sizeof *damaged; i++)
        assert_false(job_parse(&read, damaged[i]));
}

static void a_long_command_is_cut_and_stays_on_one_line(void **state)
{
    char word[1000] = "";
    const char *words[] = {"a\nb", memset(word, 'x', sizeof word - 1), "more"};
    struct job job = {0};
    (void)state;
    job_set_command(&job, 3, words);
    assert_int_equal(strlen(job.command), JOB_COMMAND_SIZE - 1);
    assert_memory_equal(job.command, "a b xx", 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(numbers_are_read_however_they_are_spelt),
                                       cmocka_unit_test(name_of_a_run_stays_inside_the_output_folder),
                                       cmocka_unit_test(any_text_is_taken_or_changes_nothing),
                                       cmocka_unit_test(innermost_launcher_names_the_job),
                                       cmocka_unit_test(job_survives_the_environment),
                                       cmocka_unit_test(a_long_command_is_cut_and_stays_on_one_line)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
