#include "report/read/input.h"

#include <errno.h>
#include <sys/stat.h>

#include "common/job.h"
#include "report/base/environment.h"
#include "report/read/import.h"
#include "report/read/imported_identity.h"
#include "report/read/recording.h"
#include "report/read/records.h"

/* TensorBoard's and the trainers' layouts have a folder for a run, a step or a host between the top and the traces. */
#define TRACE_FOLDER_DEPTH 3

static bool is_recording_name(const char *path)
{
    return files_has_suffix(path, FORMAT_SUFFIX);
}

static bool is_import_name(const char *path)
{
    static const char *const suffixes[] = {".json",      ".json.gz",    ".json.zst", ".sqlite",
                                           ".sqlite.gz", ".sqlite.zst", ".sqlite3"};
    const char *name = files_base_name(path);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (files_has_suffix(name, suffixes[i]))
            return strcmp(name, "summary.json") != 0 && strcmp(name, "shapes.json") != 0;
    return false;
}

static size_t add_files(const char *folder, bool (*wanted)(const char *path), path_list *paths)
{
    path_list entries = {0};
    struct error ignored;
    struct stat status;
    size_t before = paths->count;
    files_list(folder, &entries, &ignored);
    for (size_t i = 0; i < entries.count; i++)
        if (wanted(entries.items[i]) && stat(entries.items[i], &status) == 0 && S_ISREG(status.st_mode))
            VECTOR_PUSH(*paths, memory_string(entries.items[i]));
    files_free_list(&entries);
    return paths->count - before;
}

static void add_traces_below(const char *folder, int depth, path_list *paths)
{
    path_list entries = {0};
    struct error ignored;
    files_list(folder, &entries, &ignored);
    for (size_t i = 0; i < entries.count; i++)
        if (files_is_folder(entries.items[i]) && !add_files(entries.items[i], is_import_name, paths) && depth > 1)
            add_traces_below(entries.items[i], depth - 1, paths);
    files_free_list(&entries);
}

void input_list_recordings(const char *folder, path_list *paths)
{
    add_files(folder, is_recording_name, paths);
}

/* When its recordings were last written; 0 if it has none. */
static double last_written(const char *folder)
{
    path_list recordings = {0};
    struct stat status;
    double latest = 0;
    input_list_recordings(folder, &recordings);
    for (size_t i = 0; i < recordings.count; i++) {
        if (stat(recordings.items[i], &status) != 0)
            continue;
        double time = 1 + (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9;
        latest = time > latest ? time : latest;
    }
    files_free_list(&recordings);
    return latest;
}

/* The folder itself, the one that `latest` names, or, as copies lose links, the one written last. */
static char *run_in(const char *folder)
{
    if (last_written(folder) > 0)
        return memory_string(folder);
    char *run = memory_format("%s%s" JOB_LATEST, folder, files_has_suffix(folder, "/") ? "" : "/");
    if (last_written(run) > 0)
        return run;
    free(run);
    run = NULL;
    path_list entries = {0};
    struct error ignored;
    double latest = 0;
    files_list(folder, &entries, &ignored);
    for (size_t i = 0; i < entries.count; i++) {
        double time = last_written(entries.items[i]);
        if (time > latest) {
            latest = time;
            free(run);
            run = memory_string(entries.items[i]);
        }
    }
    files_free_list(&entries);
    return run;
}

const char *input_default(void)
{
    return environment_settings()->out;
}

static bool check_readable(const char *path, bool is_default, struct error *error)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!exists && errno == ENOENT && is_default)
        return error_set(
            error, "there is no %s here; it appears once a program under 'khook run' has used CUDA; or give a PATH",
            path);
    if (!exists)
        return error_set(error, "cannot read %s: %s; give a run's folder, a recording or a trace", path,
                         strerror(errno));
    path_list entries = {0};
    bool readable = !S_ISDIR(status.st_mode) || files_list(path, &entries, error);
    files_free_list(&entries);
    return readable;
}

/* `latest` may come to name another run meanwhile. */
static char *resolved(char *path)
{
    char *real = strcmp(files_base_name(path), JOB_LATEST) == 0 ? realpath(path, NULL) : NULL;
    if (!real)
        return path;
    free(path);
    return real;
}

char *input_find_run(const char *path, struct error *error)
{
    if (!check_readable(path ? path : input_default(), !path, error))
        return NULL;
    path = path ? path : input_default();
    char *run = files_is_folder(path) ? run_in(path) : NULL;
    if (!run && records_recognise(path))
        run = files_base_name(path) == path ? memory_string(".")
                                            : memory_format("%.*s", (int)(files_base_name(path) - path), path);
    if (!run)
        error_set(error, "%s holds no recording; give a run's folder, or the output folder that holds it", path);
    return run ? resolved(run) : NULL;
}

/* The ranks of one machine. Their sites fit in memory as they are. */
#define MOST_UNPOOLED 8

struct gathering {
    struct profile *profile;
    const struct input_options *options;
    size_t recordings;  /* under all the paths */
    struct map seen;    /* a file that is named twice counts once */
    struct error first; /* why the first of a folder's files could not be read */
    size_t skipped;
};

/* One bad file among a folder's must not cost the others. */
static bool read_file(struct gathering *gathering, const char *path, bool in_folder, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && !map_add(&gathering->seen, hash_word(hash_word(0, status.st_dev), status.st_ino)))
        return true;
    if (is_recording_name(path) || records_recognise(path)) {
        struct input_options options = *gathering->options;
        if (options.timeline_limit && gathering->recordings > 1)
            options.timeline_limit = options.timeline_limit / gathering->recordings + 1;
        enum recording_result result = recording_read(gathering->profile, path, &options, error);
        if (result != RECORDING_UNREADABLE)
            return result == RECORDING_READ;
    } else if (gathering->options->since || gathering->options->until) {
        return error_set(error, "%s is no recording, so it has no marks for --since or --until", path);
    } else if (import_read(gathering->profile, path, error)) {
        return true;
    }
    if (!in_folder)
        return false;
    if (!gathering->skipped++)
        gathering->first = *error;
    profile_warn(gathering->profile, "left out: %s", error->text);
    return true;
}

static void warn_of_unprofiled(struct profile *profile, const char *run)
{
    char *path = memory_format("%s/" JOB_UNPROFILED, run);
    struct buffer lines = {0}, names = {0};
    struct map seen = {0};
    files_read(path, 4096, &lines);
    for (char *unread = lines.data; unread;) {
        char *name = strsep(&unread, "\n");
        if (!*name || !map_add(&seen, hash_bytes(1, name, strlen(name))))
            continue;
        buffer_separate(&names, ", ");
        buffer_add(&names, name);
    }
    if (names.length)
        profile_warn(profile,
                     "not profiled, so any GPU work of theirs is missing: %s. They were started without khook in "
                     "LD_PRELOAD, and CUDA_INJECTION64_PATH could not be set for them",
                     buffer_text(&names));
    map_free(&seen);
    buffer_free(&names);
    buffer_free(&lines);
    free(path);
}

static bool read_folder(struct gathering *gathering, const char *folder, bool alone, struct error *error)
{
    path_list files = {0};
    char *run = run_in(folder);
    /* Traces that lie in the folder itself come before a run further down. */
    bool traces = !(run && files_exists(folder, JOB_LATEST)) && last_written(folder) == 0 &&
                  add_files(folder, is_import_name, &files);
    if (run && !traces) {
        gathering->profile->path = alone ? profile_string(gathering->profile, run) : NULL;
        input_list_recordings(run = resolved(run), &files);
        warn_of_unprofiled(gathering->profile, run);
    }
    if (!files.count)
        add_traces_below(folder, TRACE_FOLDER_DEPTH, &files);
    size_t before = gathering->skipped;
    bool good = files.count ||
                error_set(error, "%s holds no recording and no trace; record with 'khook run -- PROGRAM'", folder);
    for (size_t i = 0; good && i < files.count; i++)
        good = read_file(gathering, files.items[i], true, error);
    if (good && gathering->skipped - before == files.count) {
        good = false;
        if (!before)
            error_set(error, "%s", gathering->first.text);
    }
    files_free_list(&files);
    free(run);
    return good;
}

static size_t count_recordings(const char *path)
{
    if (!files_is_folder(path))
        return records_recognise(path);
    path_list files = {0};
    char *run = run_in(path);
    size_t count = run ? add_files(run, is_recording_name, &files) : 0;
    files_free_list(&files);
    free(run);
    return count;
}

struct profile *input_read(const char *const *paths, size_t count, const struct input_options *options,
                           struct error *error)
{
    struct gathering gathering = {.profile = profile_create(), .options = options};
    struct profile *profile = gathering.profile;
    for (size_t i = 0; i < count || !i; i++)
        gathering.recordings += count_recordings(count ? paths[i] : input_default());
    profile->pooled = options->may_pool && gathering.recordings > MOST_UNPOOLED;
    bool good = true;
    for (size_t i = 0; good && (i < count || !i); i++) {
        const char *path = count ? paths[i] : input_default();
        if (!check_readable(path, !count, error))
            good = false;
        else if (files_is_folder(path))
            good = read_folder(&gathering, path, count <= 1, error);
        else
            good = read_file(&gathering, path, false, error);
    }
    map_free(&gathering.seen);
    if (good && !profile->processes.count)
        good = error_set(error, "no process had begun to record by then");
    if (!good) {
        profile_free(profile);
        return NULL;
    }
    if (options->since || options->until)
        profile->selection =
            arena_format(&profile->arena, "%s%s%s%s%s", options->since ? "--since " : "",
                         options->since ? options->since : "", options->since && options->until ? " " : "",
                         options->until ? "--until " : "", options->until ? options->until : "");
    profile_finish(profile);
    imported_warn_of_strangers(profile);
    return profile;
}
