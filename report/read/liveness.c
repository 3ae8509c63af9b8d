#include "report/read/liveness.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "report/base/files.h"

#define SILENCE_NS 10000000000
/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum { FIELD_STATE = 3, FIELD_THREADS = 20, FIELD_START = 22 };

struct place {
    char host[HOST_NAME_MAX + 1], boot_id[64];
    uint64_t pid_namespace;
};

static uint64_t number_in(const char *text)
{
    return strtoull(text + strcspn(text, "0123456789"), NULL, 10);
}

static const struct place *here(void)
{
    static struct place place;
    static bool known;
    if (known)
        return &place;
    struct buffer text = {0};
    char link[64] = "";
    files_read("/proc/sys/kernel/random/boot_id", sizeof place.boot_id - 1, &text);
    memcpy(place.boot_id, buffer_text(&text), strcspn(buffer_text(&text), "\n"));
    buffer_free(&text);
    if (readlink("/proc/self/ns/pid", link, sizeof link - 1) > 0)
        place.pid_namespace = number_in(link);
    gethostname(place.host, sizeof place.host - 1);
    known = true;
    return &place;
}

uint64_t liveness_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t liveness_place(void)
{
    return hash_text(here()->pid_namespace, *here()->boot_id ? here()->boot_id : here()->host);
}

bool liveness_is_local(const struct records *records)
{
    const char *boot_id = records_fact(records, "boot_id"), *space = records_fact(records, "pid_namespace");
    const char *host = records_fact(records, "host");
    if (space && here()->pid_namespace && number_in(space) != here()->pid_namespace)
        return false;
    if (boot_id && *here()->boot_id)
        return strncmp(boot_id, here()->boot_id, strlen(here()->boot_id)) == 0;
    return host && strcmp(host, here()->host) == 0;
}

/* The second field is the program's name in brackets, and may hold anything. */
static const char *stat_field(const char *text, int number)
{
    const char *at = strrchr(text, ')');
    for (int field = 2; at && field < number; field++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

bool liveness_exists(pid_t pid, uint64_t boot_ns)
{
    if (pid <= 0 || (kill(pid, 0) != 0 && errno == ESRCH))
        return false;
    char path[40];
    struct buffer text = {0};
    snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    bool exists = true;
    if (files_read(path, 4096, &text) && text.length) {
        char state = *stat_field(text.data, FIELD_STATE);
        uint64_t ticks = strtoull(stat_field(text.data, FIELD_START), NULL, 10);
        /* A main thread that has left before the others shows as a zombie too. */
        bool dead = (state == 'Z' || state == 'X') && strtol(stat_field(text.data, FIELD_THREADS), NULL, 10) <= 1;
        exists = !dead && (!boot_ns || ticks <= boot_ns / (1000000000 / (uint64_t)sysconf(_SC_CLK_TCK)));
    }
    buffer_free(&text);
    return exists;
}

enum profile_ending liveness_of(const struct records *records)
{
    if (records->state.ended)
        return ENDED_EXIT;
    uint64_t pid = records_fact_number(records, "pid");
    uint64_t written = records->state_record ? records->state.time : records->modified;
    uint64_t pulse_time = 0; /* the pulse begins with it, and goes on while the other writes are stuck */
    records_copy(records->pulse, &pulse_time, sizeof pulse_time);
    written = pulse_time > written ? pulse_time : written;
    bool running = pid && pid <= INT_MAX && liveness_is_local(records)
                       ? liveness_exists((pid_t)pid, records_fact_number(records, "boot_ns"))
                       : written + SILENCE_NS > liveness_now();
    return running ? ENDED_RUNNING : ENDED_KILLED;
}
