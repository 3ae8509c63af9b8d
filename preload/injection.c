#include "preload/injection.h"

#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector/base/loader.h"
#include "collector/life/collector.h"
#include "common/job.h"

#define VARIABLE "CUDA_INJECTION64_PATH"
#define MOST_VARIABLES 4096 /* their pointers are copied to the stack */

static char entry[sizeof VARIABLE + PATH_MAX];
static const char *own_name; /* NULL until the constructor has run */

static const char *value_in(char *const *environment, const char *name)
{
    size_t length = strlen(name);
    for (; *environment; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return *environment + length + 1;
    return NULL;
}

static bool names_khook(const char *value)
{
    return value && strstr(value, own_name);
}

size_t injection_room(const char *program, char *const *environment)
{
    /* A program without the job's name is meant to be outside the job. */
    if (!own_name || !environment || !value_in(environment, JOB_VARIABLE))
        return 0;
    const char *tool = value_in(environment, VARIABLE);
    if (names_khook(value_in(environment, "LD_PRELOAD")) || names_khook(tool))
        return 0;
    size_t count = 0;
    while (environment[count])
        count++;
    if ((tool && *tool) || count > MOST_VARIABLES) {
        collector_note_unprofiled(program);
        return 0;
    }
    return count + 2;
}

/* The new entry comes first, and so hides an empty one. */
char *const *injection_extend(char *const *environment, char **room)
{
    char **at = room;
    *at++ = entry;
    while (*environment)
        *at++ = *environment++;
    *at = NULL;
    return room;
}

enum first_loaded { NEITHER, KHOOK_FIRST, DRIVER_FIRST };

static int find_first(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    const char *name = basename(module->dlpi_name);
    if (strcmp(name, own_name) == 0)
        return KHOOK_FIRST;
    return strncmp(name, "libcuda.so", strlen("libcuda.so")) == 0 ? DRIVER_FIRST : NEITHER;
}

__attribute__((constructor)) static void prepare(void)
{
    int saved = errno;
    const char *path = loader_own_path();
    if (path) {
        snprintf(entry, sizeof entry, VARIABLE "=%s", path);
        own_name = basename(entry);
        if (dl_iterate_phdr(find_first, NULL) == DRIVER_FIRST)
            setenv(VARIABLE, path, 0);
    }
    errno = saved;
}
