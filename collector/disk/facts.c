#include "collector/disk/facts.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "collector/base/clock.h"
#include "collector/base/define.h"
#include "collector/base/state.h"
#include "collector/cuda/driver.h"
#include "common/version.h"

/* Launchers nest, and the innermost comes first. */
static const struct {
    const char *rank, *local_rank, *world_size;
} launchers[] = {
    {"RANK", "LOCAL_RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_SIZE"},
    {"PMI_RANK", "MPI_LOCALRANKID", "PMI_SIZE"},
    {"SLURM_PROCID", "SLURM_LOCALID", "SLURM_NTASKS"},
};

static const char *command_line;
static size_t command_line_size;
static struct utsname machine;

void facts_note_arguments(int count, char **arguments)
{
    /* The kernel lays them end to end. A library that is opened late may find the pointers changed. */
    for (int i = 0; i < count && arguments && arguments[i] && arguments[i] == arguments[0] + command_line_size; i++) {
        command_line = arguments[0];
        command_line_size += strlen(arguments[i]) + 1;
    }
}

/* From memory and not from /proc, where a new descriptor could take a number that the program counts on. The program
 * may be writing it, which at worst gives one odd title. */
__attribute__((no_sanitize("thread"))) void facts_title(char *title, size_t size)
{
    const volatile char *text = command_line;
    /* A title longer than the arguments has run on into the environment, and ends at the first zero. */
    bool longer = text && text[command_line_size - 1];
    size_t length = 0, end = 0;
    for (; text && length < size - 1 && (longer ? text[length] != 0 : length < command_line_size); length++) {
        title[length] = (char)(text[length] ? text[length] : ' ');
        end = title[length] == ' ' ? end : length + 1;
    }
    memset(title + end, 0, size - end);
}

const char *facts_host(void)
{
    return machine.nodename;
}

static bool define_variable(const char *fact, const char *variable)
{
    const char *value = getenv(variable);
    bool is_number = value && *value && strlen(value) < 10 && !value[strspn(value, "0123456789")];
    if (is_number)
        define_fact(fact, value);
    return is_number;
}

static void define_identity(void)
{
    char text[PATH_MAX];
    struct stat namespace;
    struct timespec now;
    int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    ssize_t length = -1;
    if (file >= 0) {
        length = read(file, text, 36);
        close(file);
    }
    if (length > 0) {
        text[length] = '\0';
        define_fact("boot_id", text);
    }
    if (stat("/proc/self/ns/pid", &namespace) == 0)
        define_fact_number("pid_namespace", namespace.st_ino);
    define_fact_number("pid", (uint64_t)getpid());
    clock_gettime(CLOCK_BOOTTIME, &now);
    define_fact_number("boot_ns", (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec);
    define_fact_number("start_ns", clock_now());
    if ((length = readlink("/proc/self/exe", text, sizeof text - 1)) > 0) {
        text[length] = '\0';
        define_fact("executable", text);
    }
    if (getenv("LD_LIBRARY_PATH"))
        define_fact("library_path", getenv("LD_LIBRARY_PATH"));
    if (getcwd(text, sizeof text))
        define_fact("cwd", text);
}

static void define_settings(const struct job *job)
{
    static const char *const stacks[] = {[STACKS_FIRST] = "first", [STACKS_ALL] = "all", [STACKS_OFF] = "off"};
    const struct settings *settings = state_settings();
    char text[2 * PATH_MAX + 2];
    job_print(job, text, sizeof text);
    define_fact("job", text);
    if (*job->command)
        define_fact("command", job->command);
    define_fact("graphs", settings->graphs == GRAPHS_WHOLE ? "whole" : "nodes");
    if (settings->detail != DETAIL_FULL) {
        define_fact("detail", detail_name(settings->detail));
        define_fact_number("sample_one_in", settings->one_in);
    }
    define_fact("shapes", settings->shapes ? "on" : "off");
    define_fact("stacks", stacks[settings->stacks]);
    if (settings->values != VALUES_OFF)
        define_fact("values", settings->values == VALUES_ALL ? "all" : "on");
    snprintf(text, sizeof text, "%s/%s", job->cwd, settings->rules);
    if (*settings->rules)
        define_fact("rules", settings->rules[0] == '/' ? settings->rules : text);
}

void facts_define(const struct job *job)
{
    int version = 0;
    uname(&machine);
    define_fact("host", machine.nodename);
    for (char *slash = machine.nodename; (slash = strchr(slash, '/'));)
        *slash = '_';
    define_identity();
    define_settings(job);
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        if (define_variable("rank", launchers[i].rank)) {
            define_variable("local_rank", launchers[i].local_rank);
            define_variable("world_size", launchers[i].world_size);
            break;
        }
    }
    define_fact("khook_version", KHOOK_VERSION);
    if (!DRIVER(cuDriverGetVersion, &version))
        define_fact_number("driver_version", (uint64_t)version);
}
