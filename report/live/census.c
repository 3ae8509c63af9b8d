#include "report/live/census.h"

#include <sys/stat.h>
#include <time.h>

#include "report/read/input.h"
#include "report/read/liveness.h"
#include "report/read/started_by.h"

#define BIRTH_SECONDS 3

static bool is_fresh(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && labs((long)(time(NULL) - status.st_mtime)) < BIRTH_SECONDS;
}

static void add_member(struct census *census, const char *path, const struct records *records)
{
    static struct job job;
    const char *text = records_fact(records, "job");
    bool has_job = text && job_parse(&job, text);
    const char *command = started_by(records->state.title, records_fact(records, "command"));
    VECTOR_PUSH(census->members, (struct member){
                                     .path = arena_string(&census->arena, path),
                                     .job = arena_string(&census->arena, text ? text : ""),
                                     .command = arena_string(&census->arena, command),
                                     .pid = (pid_t)records_fact_number(records, "pid"),
                                     .leader = has_job ? job.leader : 0,
                                     .boot_ns = records_fact_number(records, "boot_ns"),
                                     .leader_boot_ns = has_job ? job.boot_ns : 0,
                                     .start_ns = records_fact_number(records, "start_ns"),
                                     .local = liveness_is_local(records),
                                     .is_full = !records_fact(records, "detail"),
                                     .ended = liveness_of(records),
                                     .state = records->state,
                                 });
}

void census_take(struct census *census, const char *folder)
{
    *census = (struct census){0};
    path_list paths = {0};
    input_list_recordings(folder, &paths);
    for (size_t i = 0; i < paths.count; i++) {
        struct records records;
        struct error ignored;
        bool opened = records_open(&records, paths.items[i], RECORDS_STATUS, &ignored);
        if (opened && records_fact(&records, "pid"))
            add_member(census, paths.items[i], &records);
        else
            census->unborn += is_fresh(paths.items[i]);
        if (opened)
            records_close(&records);
    }
    files_free_list(&paths);
}

void census_free(struct census *census)
{
    free(census->members.items);
    arena_free(&census->arena);
    *census = (struct census){0};
}
