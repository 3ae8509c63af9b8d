#include "report/live/control.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/live/census.h"
#include "report/read/liveness.h"
#include "report/read/recording.h"

#define LOCK_FILE ".control-lock"
#define LOCK_SECONDS 60
#define POLL_MICROSECONDS 20000

/* Between two of its CUDA programs, a job has only its leader. */
static bool job_is_alive(const char *folder)
{
    struct census census;
    census_take(&census, folder);
    bool alive = census.unborn;
    for (size_t i = 0; i < census.members.count; i++) {
        const struct member *member = &census.members.items[i];
        alive |= member->ended == ENDED_RUNNING ||
                 (member->local && liveness_exists(member->leader, member->leader_boot_ns));
    }
    census_free(&census);
    return alive;
}

static bool write_request(const char *folder, struct control_order order, uint32_t *serial, struct error *error)
{
    static const char *const words[] = {"start", "stop", "write", "detail"};
    char *path = memory_format("%s/" JOB_CONTROL, folder);
    struct buffer old = {0};
    struct new_file file;
    files_read(path, 64, &old);
    *serial = (uint32_t)strtoul(buffer_text(&old), NULL, 10) + 1;
    const char *standing = "";
    if (strstr(buffer_text(&old), "start"))
        standing = " start";
    else if (strstr(buffer_text(&old), "stop"))
        standing = " stop";
    bool written = files_create(&file, path, error);
    if (written) {
        fprintf(file.out, "%u %s", *serial, words[order.request]);
        if (order.request == CONTROL_DETAIL)
            fprintf(file.out, " %" PRIu64, order.detail_ns);
        fprintf(file.out, "%s\n", order.request >= CONTROL_WRITE ? standing : "");
        /* The folder keeps it private, and the job's owner must be able to read what root wrote. */
        fchmod(fileno(file.out), 0644);
        written = files_commit(&file, error);
    }
    buffer_free(&old);
    free(path);
    return written;
}

static struct control_answers count_answers(const char *folder, uint32_t serial)
{
    struct census census;
    census_take(&census, folder);
    struct control_answers answers = {.silent = census.unborn, .serial = serial};
    for (size_t i = 0; i < census.members.count; i++) {
        const struct member *member = &census.members.items[i];
        answers.answered += member->state.control >= serial;
        answers.silent += member->state.control < serial && member->ended == ENDED_RUNNING;
    }
    census_free(&census);
    return answers;
}

static bool check_mark(const char *folder, const char *name, struct error *error)
{
    char *marks = memory_format("%s/" RECORDING_MARKS, folder);
    bool taken = files_exists(marks, name);
    free(marks);
    return !taken || error_set(error, "the run has a mark '%s' already; give this one another name", name);
}

/* The process keeps the write that answered the request, where it can. Else its newest write has to do. */
static bool open_moment(struct records *records, const char *recording, uint32_t request, struct error *error)
{
    char *kept = records_path_beside(recording, FORMAT_MARK_SUFFIX);
    bool found = records_open(records, kept, RECORDS_ALL, error);
    if (found && (records->state.control != request || records->pages_lost)) {
        records_close(records);
        found = false;
    }
    unlink(kept);
    free(kept);
    return found || records_open(records, recording, RECORDS_ALL, error);
}

static bool keep_totals(const char *recording, const char *folder, uint32_t request, struct error *error)
{
    struct records records;
    struct new_file file;
    /* One that cannot be read is in no report either, and one without a state has counted nothing yet. */
    if (!open_moment(&records, recording, request, error))
        return true;
    bool kept = !records.state_record;
    char *path = memory_format("%s/%s", folder, files_base_name(recording));
    if (!kept && files_create(&file, path, error)) {
        records_write_totals(&records, file.out);
        kept = files_commit(&file, error);
    }
    free(path);
    records_close(&records);
    return kept;
}

static void remove_folder(const char *folder)
{
    path_list paths = {0};
    input_list_recordings(folder, &paths);
    for (size_t i = 0; i < paths.count; i++)
        unlink(paths.items[i]);
    files_free_list(&paths);
    rmdir(folder);
}

static bool keep_mark(const char *folder, const char *name, uint32_t request, struct error *error)
{
    char *marks = memory_format("%s/" RECORDING_MARKS, folder);
    char *fresh = memory_format("%s/.new-XXXXXX", marks), *path = memory_format("%s/%s", marks, name);
    path_list recordings = {0};
    input_list_recordings(folder, &recordings);
    bool kept = ((mkdir(marks, 0700) == 0 || errno == EEXIST) && mkdtemp(fresh)) ||
                error_set(error, "cannot write in %s: %s", marks, strerror(errno));
    for (size_t i = 0; kept && i < recordings.count; i++)
        kept = keep_totals(recordings.items[i], fresh, request, error);
    if (kept && rename(fresh, path) != 0)
        kept = error_set(error, "cannot write %s: %s", path, strerror(errno));
    if (!kept)
        remove_folder(fresh);
    files_free_list(&recordings);
    free(marks);
    free(fresh);
    free(path);
    return kept;
}

bool control_ask(const char *folder, struct control_order order, double seconds, struct control_answers *answers,
                 struct error *error)
{
    const char *mark = order.mark;
    if (mark && !check_mark(folder, mark, error))
        return false;
    if (!job_is_alive(folder))
        return error_set(error, "the job in %s has ended; 'khook list' shows which runs are live", folder);
    /* Held until the answers are in and a mark is kept, or a later request could replace this one unread. */
    int lock = files_lock(folder, LOCK_FILE, LOCK_SECONDS);
    uint32_t serial = 0;
    bool asked = write_request(folder, order, &serial, error);
    for (uint64_t began = liveness_now(); asked; usleep(POLL_MICROSECONDS)) {
        *answers = count_answers(folder, serial);
        if (!answers->silent || (double)(liveness_now() - began) / 1e9 >= seconds)
            break;
    }
    bool done = asked && (!mark || keep_mark(folder, mark, serial, error));
    if (lock >= 0)
        close(lock);
    return done;
}
