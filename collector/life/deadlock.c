#include "collector/life/deadlock.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/hash.h"

/* The start of a line of /proc/self/task/ID/syscall, as futex(2) names the arguments. */
enum { CALL, ADDRESS, OPERATION, VALUE, TIMEOUT, FIELDS };

static void read_text(int tasks, const char *task, const char *name, char *text, size_t size)
{
    char path[NAME_MAX + 16];
    snprintf(path, sizeof path, "%s/%s", task, name);
    int file = openat(tasks, path, O_RDONLY | O_CLOEXEC);
    ssize_t length = 0;
    if (file >= 0) {
        length = read(file, text, size - 1);
        close(file);
    }
    text[length > 0 ? length : 0] = '\0';
}

/* The threads of the driver and of khook poll for ever, and wake none of the program's. */
static bool is_the_programs(int tasks, const char *task)
{
    char name[32];
    read_text(tasks, task, "comm", name, sizeof name);
    bool is_helper = strncmp(name, "cuda", 4) == 0 || strncmp(name, "khook", 5) == 0;
    return !is_helper || strtol(task, NULL, 10) == getpid();
}

/* pthread_join() waits on a futex that is not private, and that holds the other thread's id. */
static bool is_thread(int tasks, unsigned long long id)
{
    char name[24];
    snprintf(name, sizeof name, "%llu", id);
    return faccessat(tasks, name, F_OK, 0) == 0;
}

/* What it waits for; or 0 if something outside the process can end the wait. */
static uint64_t endless_wait(int tasks, const char *task)
{
    char line[256], *at = line;
    unsigned long long fields[FIELDS];
    read_text(tasks, task, "syscall", line, sizeof line);
    for (int i = 0; i < FIELDS; i++)
        fields[i] = strtoull(at, &at, 0);
    unsigned long long command = fields[OPERATION] & (unsigned)FUTEX_CMD_MASK;
    if (fields[CALL] != SYS_futex || fields[TIMEOUT] || (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET))
        return 0;
    if (!(fields[OPERATION] & FUTEX_PRIVATE_FLAG) && !is_thread(tasks, fields[VALUE]))
        return 0;
    return hash_word(fields[ADDRESS], fields[VALUE]) | 1;
}

uint64_t deadlock_read(void)
{
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks)
        return 0;
    uint64_t all = 0;
    for (const struct dirent *task = readdir(tasks); task; task = readdir(tasks)) {
        if (*task->d_name == '.' || !is_the_programs(dirfd(tasks), task->d_name))
            continue;
        uint64_t wait = endless_wait(dirfd(tasks), task->d_name);
        all = wait ? hash_word(all, wait) | 1 : 0;
        if (!wait)
            break;
    }
    closedir(tasks);
    return all;
}
