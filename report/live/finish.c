#include "report/live/finish.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "report/analyze/phases.h"
#include "report/analyze/prepare.h"
#include "report/base/environment.h"
#include "report/live/census.h"
#include "report/read/input.h"
#include "report/read/liveness.h"
#include "report/write/hints.h"
#include "report/write/shapes.h"
#include "report/write/status.h"
#include "report/write/summary.h"

#define LOCK_FILE ".lock"
#define POLL_MICROSECONDS 50000
#define LOCK_SECONDS 60
#define POLLS_PER_CENSUS 40
/* A process that has begun to exit reports the run itself, on a stderr that the watcher may not have. */
#define EXIT_GRACE_NS 15000000000

/* Hosts may share the folder, and each reports for itself. */
static char *own_file(const char *folder, const char *name)
{
    return memory_format("%s/.%s-%016" PRIx64, folder, name, liveness_place());
}

static bool is_reported(const char *folder)
{
    char *path = own_file(folder, "reported");
    bool reported = access(path, F_OK) == 0;
    free(path);
    return reported;
}

/* A watcher holds this file open, and it grows when the run has been reported. Unlike the marker it tells so even while
 * the folder is being deleted, when a second report would print an error and keep the folder from going. */
static int open_signal(const char *folder, int flags)
{
    char *path = own_file(folder, "watched");
    int descriptor = open(path, flags | O_CLOEXEC, 0600);
    free(path);
    return descriptor;
}

static void tell_watchers(const char *folder)
{
    int descriptor = open_signal(folder, O_WRONLY);
    if (descriptor >= 0) {
        dprintf(descriptor, "reported\n");
        close(descriptor);
    }
}

/* False only if it exists already: a folder that takes no files must not cost the summary on the screen. */
static bool create_marker(char *path)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool existed = descriptor < 0 && errno == EEXIST;
    if (descriptor >= 0)
        close(descriptor);
    free(path);
    return !existed;
}

enum saved_file { SAVED_SHAPES, SAVED_JSON, SAVED_TEXT, SAVED_FILES };

static void describe_steps(struct profile *profile, struct findings *findings)
{
    phases_leave_out_startup(profile);
    if (!profile->phases)
        return;
    findings_free(findings);
    findings_build(findings, profile);
}

/* The text describes the steps, where there are some. So this leaves those in the profile, and their findings. */
static bool save_files(const char *folder, struct profile *profile, struct findings *findings)
{
    static const char *const names[] = {"shapes.json", "summary.json", "summary.txt"};
    struct error error;
    bool saved = true;
    for (enum saved_file kind = 0; kind < SAVED_FILES; kind++) {
        struct new_file file;
        if (kind == SAVED_TEXT)
            describe_steps(profile, findings);
        char *path = memory_format("%s/%s", folder, names[kind]);
        bool created = files_create(&file, path, &error);
        free(path);
        if (created && kind == SAVED_SHAPES)
            shapes_write(profile, file.out);
        else if (created && kind == SAVED_JSON)
            summary_write_json(profile, findings, file.out, 0);
        else if (created)
            summary_write_text(profile, findings, file.out, &(struct summary_options){0});
        saved &= created && files_commit(&file, &error);
    }
    if (!saved)
        error_print("%s; 'khook report' still reads the recordings", error.text);
    return saved;
}

static void write_screen(FILE *out, const char *folder, const struct profile *profile, const struct findings *findings,
                         bool saved)
{
    char *name = hints_folder(folder), *hint = hints_paths((const char *const *)&name, 1);
    static const char usual[] = INPUT_DEFAULT "/" JOB_LATEST;
    bool is_default = strcmp(name, &usual[strlen("./")]) == 0;
    struct summary_options options = {.style = style_for(stderr),
                                      .first_screen = true,
                                      .saved_in = saved ? name : NULL,
                                      .path_hint = is_default ? NULL : hint};
    options.style.width = options.style.width > SUMMARY_WIDTH ? SUMMARY_WIDTH : options.style.width;
    fputc('\n', out);
    summary_write_text(profile, findings, out, &options);
    free(name);
    free(hint);
}

static void print_result(const char *folder, const struct profile *profile, const struct findings *findings, bool saved)
{
    if (environment_settings()->quiet) {
        struct style style = style_for(stderr);
        status_write_text(profile, stderr, &style, &(struct status_options){.brief = true, .prefix = "khook: "});
        for (size_t i = 0; i < profile->warnings.count; i++)
            if (!map_get(&profile->notices, (uintptr_t)profile->warnings.items[i]))
                error_print("warning: %s", profile->warnings.items[i]);
        return;
    }
    /* In one write, so that other ranks' output does not break into it. */
    char *text = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&text, &size);
    write_screen(memory ? memory : stderr, folder, profile, findings, saved);
    if (memory && fclose(memory) == 0)
        fwrite(text, 1, size, stderr);
    free(text);
}

static void report(const char *folder, bool final)
{
    struct error error;
    struct findings findings = {0};
    struct profile *profile =
        prepare_run(folder, &(struct input_options){.may_pool = true, .timeline_limit = INPUT_RECENT_ENTRIES}, &error);
    if (profile)
        findings_build(&findings, profile);
    bool saved = profile && save_files(folder, profile, &findings);

    /* From the marker on nobody takes over, so nothing may come between it and the screen. */
    sigset_t ending, before;
    sigemptyset(&ending);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGTERM);
    sigprocmask(SIG_BLOCK, &ending, &before);
    if (final)
        create_marker(memory_format("%s/" JOB_FINISHED, folder));
    if (final && create_marker(own_file(folder, "reported"))) {
        tell_watchers(folder);
        if (profile)
            print_result(folder, profile, &findings, saved);
        else if (files_is_folder(folder))
            error_print("no summary: %s", error.text);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    findings_free(&findings);
    profile_free(profile);
}

static void report_under_lock(const char *folder, bool final)
{
    /* A closed pipe, a file size limit, or a terminal that has passed to the shell must not stop the files. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGTTOU, SIG_IGN);
    /* Where there are no locks, or the holder is stuck, the marker alone decides. */
    int lock = files_lock(folder, LOCK_FILE, LOCK_SECONDS);
    if (!is_reported(folder) && files_is_folder(folder))
        report(folder, final);
    char *leavers = own_file(folder, "leaving");
    if (final)
        unlink(leavers);
    free(leavers);
    if (lock >= 0)
        close(lock);
}

void finish_now(const char *folder)
{
    report_under_lock(folder, true);
}

void finish_save(const char *folder)
{
    report_under_lock(folder, false);
}

/* Leaders that leave at the same moment would each wait for the other. Each signs first and reads then, so the last
 * one sees them all. */
static void sign_out(const char *folder, pid_t pid, struct buffer *leavers)
{
    char *path = own_file(folder, "leaving");
    int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (descriptor >= 0) {
        dprintf(descriptor, " %d ", (int)pid);
        close(descriptor);
    }
    buffer_format(leavers, " %d ", (int)pid);
    files_read(path, SIZE_MAX, leavers);
    free(path);
}

static bool has_left(const struct buffer *leavers, pid_t pid)
{
    char word[24];
    snprintf(word, sizeof word, " %d ", (int)pid);
    return strstr(buffer_text(leavers), word);
}

bool finish_if_last(const char *folder, pid_t leaving)
{
    if (is_reported(folder) || !files_is_folder(folder))
        return true;
    struct buffer leavers = {0};
    struct census census;
    sign_out(folder, leaving, &leavers);
    census_take(&census, folder);
    bool last = true;
    for (size_t i = 0; i < census.members.count; i++) {
        const struct member *member = &census.members.items[i];
        if (!member->local)
            continue;
        last &= member->ended != ENDED_RUNNING || member->pid == leaving;
        last &= has_left(&leavers, member->leader) || !liveness_exists(member->leader, member->leader_boot_ns);
    }
    census_free(&census);
    buffer_free(&leavers);
    if (last)
        finish_now(folder);
    return last;
}

struct awaited {
    pid_t pid;
    uint64_t boot_ns;
};

/* False when none is left. A pid of 0 stands for a process that has not yet said who it is. */
static bool find_awaited(const char *folder, struct awaited *awaited)
{
    struct census census;
    census_take(&census, folder);
    *awaited = (struct awaited){0};
    for (size_t i = 0; i < census.members.count && !awaited->pid; i++) {
        const struct member *member = &census.members.items[i];
        bool exiting = member->ended == ENDED_EXIT && member->state.time + EXIT_GRACE_NS > liveness_now();
        if (!member->local)
            continue;
        if (liveness_exists(member->leader, member->leader_boot_ns))
            *awaited = (struct awaited){member->leader, member->leader_boot_ns};
        else if (member->ended == ENDED_RUNNING || (exiting && liveness_exists(member->pid, member->boot_ns)))
            *awaited = (struct awaited){member->pid, member->boot_ns};
    }
    bool any = awaited->pid || census.unborn;
    census_free(&census);
    return any;
}

void finish_watch(const char *folder)
{
    struct awaited awaited = {0};
    int told = -1;
    if (!is_reported(folder))
        told = open_signal(folder, O_RDONLY | O_CREAT);
    for (unsigned poll = 0; files_is_folder(folder) && !is_reported(folder); poll++) {
        bool still_there = poll % POLLS_PER_CENSUS && liveness_exists(awaited.pid, awaited.boot_ns);
        if (!still_there && !find_awaited(folder, &awaited)) {
            if (told < 0 || lseek(told, 0, SEEK_END) == 0)
                finish_now(folder);
            break;
        }
        usleep(POLL_MICROSECONDS);
    }
    if (told >= 0)
        close(told);
}
