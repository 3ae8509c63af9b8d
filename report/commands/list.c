#include <sys/stat.h>

#include "report/base/units.h"
#include "report/commands/command.h"
#include "report/live/census.h"
#include "report/read/recording.h"

struct run {
    const char *folder, *title;
    uint64_t start_ns, recorded_ns, bytes;
    size_t processes;
    enum profile_ending ended;
    bool recording;
};

typedef VECTOR(struct run) run_list;

static void add_run(run_list *runs, struct arena *arena, const char *folder)
{
    struct census census;
    census_take(&census, folder);
    struct run run = {.folder = arena_string(arena, folder), .processes = census.members.count};
    for (size_t i = 0; i < census.members.count; i++) {
        const struct member *member = &census.members.items[i];
        struct stat status;
        if (!i || member->start_ns < run.start_ns) {
            run.start_ns = member->start_ns;
            run.title = arena_string(arena, member->command);
        }
        run.recorded_ns = member->state.recorded_ns > run.recorded_ns ? member->state.recorded_ns : run.recorded_ns;
        run.bytes += stat(member->path, &status) == 0 ? (uint64_t)status.st_size : 0;
        run.ended = run.ended == ENDED_RUNNING || member->ended == ENDED_EXIT ? run.ended : member->ended;
        run.recording |= member->ended == ENDED_RUNNING && member->state.recording;
    }
    if (run.processes)
        VECTOR_PUSH(*runs, run);
    census_free(&census);
}

static int by_start(const void *left, const void *right)
{
    const struct run *a = left, *b = right;
    return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns) : strverscmp(a->folder, b->folder);
}

static void add_marks(struct table *table, const char *folder)
{
    char *marks = memory_format("%s/" RECORDING_MARKS, folder);
    struct buffer names = {0};
    recording_list_marks(&names, marks);
    table_text(table, buffer_text(&names));
    buffer_free(&names);
    free(marks);
}

static void build_table(struct table *table, const run_list *runs)
{
    table_column(table, "run", "run", COLUMN_TEXT);
    table_column(table, NULL, "path", COLUMN_TEXT);
    table_column(table, "started", NULL, COLUMN_TEXT)->optional = 3;
    table_column(table, NULL, "start_ns", COLUMN_COUNT);
    table_column(table, "recorded", "recorded_ns", COLUMN_TIME)->optional = 1;
    table_column(table, "processes", "processes", COLUMN_COUNT)->optional = 2;
    table_column(table, "state", "state", COLUMN_TEXT);
    table_column(table, "size", "bytes", COLUMN_BYTES)->optional = 5;
    table_column(table, "marks", "marks", COLUMN_NAME)->optional = 4;
    table_column(table, "command", "title", COLUMN_NAME);
    for (size_t i = 0; i < runs->count; i++) {
        const struct run *run = &runs->items[i];
        table_text(table, files_base_name(run->folder));
        table_text(table, run->folder);
        table_text(table, run->start_ns ? units_instant(run->start_ns).text : NULL);
        table_amount(table, run->start_ns, run->start_ns);
        table_amount(table, run->recorded_ns, true);
        table_amount(table, run->processes, true);
        table_text(table,
                   run->ended == ENDED_RUNNING && !run->recording ? "running, off" : profile_ending_name(run->ended));
        table_amount(table, run->bytes, true);
        add_marks(table, run->folder);
        table_text(table, run->title);
    }
}

static int run(struct invocation *invocation)
{
    const char *out = invocation->operands.count ? invocation->operands.items[0] : input_default();
    struct error error;
    path_list entries = {0};
    if (!files_list(out, &entries, &error)) {
        error_set(&error, "%s; give the folder that holds the runs", error.text);
        return command_fail(&error);
    }
    run_list runs = {0};
    add_run(&runs, &invocation->arena, out);
    for (size_t i = 0; i < entries.count; i++)
        if (strcmp(files_base_name(entries.items[i]), JOB_LATEST) != 0)
            add_run(&runs, &invocation->arena, entries.items[i]);
    VECTOR_SORT(runs, by_start);
    struct table table = {0};
    build_table(&table, &runs);
    FILE *file = command_output(invocation);
    struct style style = command_style(invocation);
    if (file)
        table_write(&table, file, &style);
    table_free(&table);
    files_free_list(&entries);
    free(runs.items);
    return file ? STATUS_OK : STATUS_FAILED;
}

const struct command command_list = {
    .name = "list",
    .operands = "[FOLDER]",
    .summary = "list the runs in an output folder, the newest last",
    .max_operands = 1,
    .shares = SHARES_OUTPUT | SHARES_FORMAT,
    .run = run,
};
