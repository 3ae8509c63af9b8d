#include "common/job.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* Ranks that a launcher starts are each a first process, so only the launcher can give them one name. Launchers nest,
 * and the innermost decides. */
static bool launcher_name(char *name, size_t size)
{
    const char *id = variable("TORCHELASTIC_RUN_ID");
    if (id && strcmp(id, "none") != 0)
        return snprintf(name, size, "torchrun-%s", id) > 0;
    const char *job = variable("SLURM_JOB_ID"), *step = variable("SLURM_STEP_ID");
    if (id && !(job && step)) {
        /* torchrun's default id is the word "none". Its scratch folder is random, and the same for a node's ranks. */
        const char *file = variable("TORCHELASTIC_ERROR_FILE");
        const char *folder = file ? strstr(file, "/none_") : NULL;
        if (folder)
            return snprintf(name, size, "torchrun-%.*s", (int)strcspn(folder + 6, "/"), folder + 6) > 0;
    }
    id = variable("PMIX_NAMESPACE");
    if (id && variable("OMPI_COMM_WORLD_RANK"))
        return snprintf(name, size, "mpi-%s", id) > 0;
    /* An interactive shell is a step too, with a number from the top of the range, and runs one job after another. */
    if (job && step && strlen(step) < 10 && !variable("SLURM_PTY_PORT"))
        return snprintf(name, size, "slurm-%s.%s", job, step) > 0;
    return false;
}

/* UTC by arithmetic: gmtime_r() reads the time zone and sets the program's tzname. */
static void dated_name(char *name, size_t size, const char *program)
{
    long now = (long)time(NULL), seconds = now % 86400;
    long days = now / 86400 + 719468, era = days / 146097, of_era = days % 146097;
    long year = (of_era - of_era / 1460 + of_era / 36524 - of_era / 146096) / 365;
    long of_year = of_era - (365 * year + year / 4 - year / 100), from_march = (5 * of_year + 2) / 153;
    long month = from_march < 10 ? from_march + 3 : from_march - 9;
    const char *slash = strrchr(program, '/');
    snprintf(name, size, "%04d%02d%02d-%02d%02d%02d-%.40s-%d", (int)(year + era * 400 + (month <= 2)), (int)month,
             (int)(of_year - (153 * from_march + 2) / 5 + 1), (int)(seconds / 3600), (int)(seconds / 60 % 60),
             (int)(seconds % 60), slash ? slash + 1 : program, (int)getpid());
}

void job_create(struct job *job, const char *program, bool supervised)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    job->leader = getpid();
    job->boot_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    job->supervised = supervised;
    job->command[0] = '\0';
    if (!launcher_name(job->name, sizeof job->name))
        dated_name(job->name, sizeof job->name, program);
    for (char *c = job->name; *c; c++)
        if (!((*c >= '0' && *c <= '9') || ((*c | 32) >= 'a' && (*c | 32) <= 'z') || *c == '.' || *c == '-'))
            *c = '_';
    if (!getcwd(job->cwd, sizeof job->cwd))
        strcpy(job->cwd, ".");
}

static bool names_a_secret(const char *option, size_t length)
{
    static const char *const endings[] = {"key", "token", "secret", "password"};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        size_t size = strlen(endings[i]);
        if (length >= size && strncasecmp(option + length - size, endings[i], size) == 0)
            return true;
    }
    return false;
}

void job_set_command(struct job *job, size_t count, const char *const *words)
{
    size_t length = 0;
    bool after_secret_option = false;
    for (size_t i = 0; i < count && words[i] && length < sizeof job->command; i++) {
        const char *word = words[i];
        size_t name_length = strcspn(word, "="), shown = strlen(word);
        bool has_value = word[name_length] == '=', is_secret = names_a_secret(word, name_length);
        if (word[0] == '-')
            after_secret_option = is_secret && !has_value;
        else if (after_secret_option)
            shown = 0;
        if (shown && is_secret && has_value)
            shown = name_length + 1;
        length += (size_t)snprintf(job->command + length, sizeof job->command - length, "%s%.*s%s", i ? " " : "",
                                   (int)shown, word, word[shown] ? "***" : "");
    }
    /* A line break in a variable upsets tools that pass the environment on. */
    for (char *c = job->command; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = ' ';
}

/* ",LENGTH,COMMAND", which may be absent. Gives what follows it, or NULL. */
static const char *parse_command(struct job *job, const char *text)
{
    job->command[0] = '\0';
    if (*text != ',')
        return text;
    char *end = NULL;
    size_t length = strtoul(text + 1, &end, 10);
    if (*end != ',' || length >= sizeof job->command || strlen(end + 1) < length)
        return NULL;
    snprintf(job->command, sizeof job->command, "%.*s", (int)length, end + 1);
    return end + 1 + length;
}

bool job_parse(struct job *job, const char *text)
{
    char *end = NULL;
    job->leader = (pid_t)strtol(text, &end, 10);
    if (*end != ':' || job->leader <= 0)
        return false;
    job->boot_ns = strtoull(end + 1, &end, 10);
    if (end[0] != ':' || (end[1] != '0' && end[1] != '1'))
        return false;
    job->supervised = end[1] == '1';
    const char *after_command = parse_command(job, end + 2);
    if (!after_command || *after_command != ':')
        return false;
    const char *name = after_command + 1;
    size_t length = strcspn(name, ":/");
    if (name[length] != ':' || !length || length >= sizeof job->name || strlen(name + length) > sizeof job->cwd)
        return false;
    snprintf(job->name, sizeof job->name, "%.*s", (int)length, name);
    snprintf(job->cwd, sizeof job->cwd, "%s", name + length + 1);
    return true;
}

void job_print(const struct job *job, char *text, size_t size)
{
    snprintf(text, size, "%d:%" PRIu64 ":%d,%zu,%s:%s:%s", (int)job->leader, job->boot_ns, job->supervised,
             strlen(job->command), job->command, job->name, job->cwd);
}

bool job_folder(const struct job *job, const char *out, const char *name, char *path, size_t size)
{
    while (out[0] == '.' && out[1] == '/')
        out += 1 + strspn(out + 1, "/");
    bool absolute = out[0] == '/';
    int base =
        snprintf(path, size, "%s%s%s/%s", absolute ? "" : job->cwd, absolute ? "" : "/", out, *name ? name : job->name);
    /* Leave room for a number and for the longest name of a file in the folder. */
    if (base < 0 || (size_t)base + 16 + NAME_MAX >= size)
        return false;
    for (unsigned number = 1;; number++) {
        int length = base;
        if (number > 1)
            length += snprintf(path + base, size - (size_t)base, "-%u", number);
        snprintf(path + length, size - (size_t)length, "/" JOB_FINISHED);
        bool finished = access(path, F_OK) == 0;
        path[length] = '\0';
        if (!finished)
            return true;
    }
}
