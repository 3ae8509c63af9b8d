#include "report/bench/runner.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "report/base/files.h"
#include "report/base/process.h"
#include "report/base/text.h"
#include "report/bench/child.h"
#include "report/bench/measure.h"
#include "report/replay/replay.h"
#include "report/repro/blas.h"
#include "report/repro/python.h"

/* Each case opens four ranges, and a recording keeps 4,096 names. */
#define MOST_PER_PROCESS 500
#define JOURNAL_LIMIT (16 << 20)

/* The cases of one process. */
struct batch {
    struct bench *bench;
    const char *folder;
    struct bench_result *results[MOST_PER_PROCESS];
    size_t count;
    const char *journal;
    size_t journal_read;
    struct bench_timing *running; /* begun and not ended */
    const char *fatal;
    bool began;
};

typedef VECTOR(const char *) command_words;

static bool on_gpu(const struct bench *bench)
{
    return !bench->results->on_cpu;
}

static const char *path_of(struct batch *batch, const char *name)
{
    return arena_format(&batch->bench->arena, "%s/%s", batch->folder, name);
}

static void show_progress(const struct bench *bench, const struct bench_result *result)
{
    struct buffer line = {0}, fitted = {0};
    size_t width = style_for(stderr).width;
    buffer_format(&line, "khook: [%zu/%zu] %s %s %s", (size_t)(result - bench->results) + 1, bench->count,
                  result->call->id, result->call->op->name, result->call->shapes);
    text_add_fitted(&fitted, line.data, width > 1 ? width - 1 : 160);
    fprintf(stderr, isatty(STDERR_FILENO) ? "%s\033[K\r" : "%s\n", buffer_text(&fitted));
    buffer_free(&line);
    buffer_free(&fitted);
}

static void read_line(struct batch *batch, char *line)
{
    char *rest = strchrnul(line, ' ');
    if (*rest)
        *rest++ = '\0';
    size_t number = strtoul(rest, &rest, 10), side = strtoul(rest, &rest, 10);
    if (number >= batch->count || side >= SIDES)
        return;
    struct bench_timing *timing = &batch->results[number]->sides[side];
    const char *message = *rest ? arena_string(&batch->bench->arena, rest + 1) : NULL;
    if (!strcmp(line, "fatal")) {
        batch->fatal = message;
    } else if (!strcmp(line, "begin")) {
        batch->running = timing;
        batch->began = true;
        if (side == SIDE_ORIGINAL)
            show_progress(batch->bench, batch->results[number]);
    } else if (!strcmp(line, "times")) {
        timing->calls = strtoull(rest, &rest, 10);
        timing->first_ns = strtod(rest, &rest);
        timing->host_ns = strtod(rest, NULL);
    }
    for (enum bench_status status = BENCH_OK; status <= BENCH_FAILED; status++) {
        if (!strcmp(line, results_status_name(status))) {
            timing->status = status;
            timing->message = message;
            batch->running = NULL;
        }
    }
}

static bool read_journal(void *context)
{
    struct batch *batch = context;
    struct buffer text = {0};
    size_t before = batch->journal_read;
    files_read(batch->journal, JOURNAL_LIMIT, &text);
    for (char *end; batch->journal_read < text.length && (end = strchr(text.data + batch->journal_read, '\n'));) {
        *end = '\0';
        read_line(batch, text.data + batch->journal_read);
        batch->journal_read = (size_t)(end + 1 - text.data);
    }
    buffer_free(&text);
    return batch->journal_read > before;
}

static const char *write_file(struct batch *batch, const char *name, const char *text)
{
    struct new_file file;
    struct error error;
    const char *path = path_of(batch, name);
    if (!files_create(&file, path, &error) || (fputs(text, file.out), !files_commit(&file, &error)))
        batch->fatal = arena_string(&batch->bench->arena, error.text);
    return path;
}

static void prepare_python(struct batch *batch, command_words *words)
{
    struct repro_case *cases[MOST_PER_PROCESS];
    struct buffer code = {0};
    for (size_t i = 0; i < batch->count; i++)
        cases[i] = batch->results[i]->call;
    python_write(&code, PYTHON_BENCH, cases, batch->count, batch->bench->options);
    VECTOR_PUSH(*words, python_interpreter(batch->results[0]->call, batch->bench->options));
    VECTOR_PUSH(*words, write_file(batch, "khook_bench.py", code.data));
    VECTOR_PUSH(*words, batch->journal);
    buffer_free(&code);
}

static void prepare_blas(struct batch *batch, command_words *words)
{
    /* The paths reach the shell as arguments, never as its text. */
    static const char BUILD[] =
        "nvcc=$(command -v nvcc); cuda=${CUDA_HOME:-${CUDA_PATH:-${nvcc%/bin/nvcc}}}; cuda=${cuda:-/usr/local/cuda}; "
        "exec ${CC:-cc} -O2 $CFLAGS \"$1\" -o \"$2\" -I\"$cuda/include\" $LDFLAGS -L\"$cuda/lib64\" -L\"$cuda/lib\" "
        "-Wl,--enable-new-dtags,-rpath,\"$cuda/lib64:$cuda/lib\" " BLAS_LIBRARIES " -ldl";
    struct bench *bench = batch->bench;
    if (!on_gpu(bench) || bench->options->candidate) {
        batch->fatal = "a cuBLAS call is a C program, which takes neither --device cpu nor --candidate";
        return;
    }
    struct buffer code = {0}, ending = {0};
    blas_write(&code, batch->results[0]->call, "blas.c");
    write_file(batch, "blas.c", code.data);
    const char *program = path_of(batch, "blas"), *ordinal = bench->options->device;
    const char *build[] = {"sh", "-c", BUILD, "sh", write_file(batch, "bench.c", blas_bench_source()), program, NULL};
    if (!child_run(&(struct child){build, path_of(batch, "log"), .timeout_s = bench->options->timeout_s}, &ending))
        batch->fatal = arena_format(&bench->arena, "the C compiler %s; set CC or CUDA_HOME", ending.data);
    VECTOR_PUSH(*words, program);
    VECTOR_PUSH(*words, batch->journal);
    VECTOR_PUSH(*words, ordinal && strchr(ordinal, ':') ? strchr(ordinal, ':') + 1 : "0");
    VECTOR_PUSH(*words, arena_format(&bench->arena, "%" PRIu64, bench->options->repeat));
    buffer_free(&code);
    buffer_free(&ending);
}

/* `khook replay` opens the ranges, and a shell keeps the journal. Outputs that differ still give times. */
static void prepare_capsule(struct batch *batch, command_words *words)
{
    static const char REPLAY[] =
        "echo 'begin 0 0' >>\"$1\"; \"$2\" replay \"$3\" --device \"$4\" --repeat \"$5\"; "
        "case $? in 0) note= ;; 3) note=' its outputs differ from the captured ones' ;; "
        "*) exit 1 ;; esac; printf 'times 0 0 %s nan nan\\nok 0 0%s\\n' \"$5\" \"$note\" >>\"$1\"";
    struct bench *bench = batch->bench;
    const char *ordinal = bench->options->device ? strchr(bench->options->device, ':') : NULL;
    uint64_t repeat = bench->options->repeat ? bench->options->repeat : REPLAY_USUAL_REPEAT;
    if (!on_gpu(bench) || bench->options->candidate)
        batch->fatal = "a capsule takes neither --device cpu nor --candidate; 'khook replay --module' tries other code";
    const char *all[] = {
        "sh",
        "-c",
        REPLAY,
        "sh",
        batch->journal,
        arena_format(&bench->arena, "/proc/%d/exe", (int)getpid()),
        batch->results[0]->call->capsule,
        ordinal ? ordinal + 1 : "0",
        arena_format(&bench->arena, "%" PRIu64, repeat < REPLAY_MAX_REPEAT ? repeat : REPLAY_MAX_REPEAT)};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        VECTOR_PUSH(*words, all[i]);
}

/* How each form of case becomes a command that keeps the journal. Forms with one function share a process. */
static const struct form {
    void (*prepare)(struct batch *batch, command_words *words);
    size_t per_process;
} FORMS[] = {
    [FORM_TORCH] = {prepare_python, MOST_PER_PROCESS},
    [FORM_TRITON] = {prepare_python, MOST_PER_PROCESS},
    [FORM_FFI] = {prepare_python, MOST_PER_PROCESS},
    [FORM_BLAS] = {prepare_blas, 1},
    [FORM_CAPSULE] = {prepare_capsule, 1},
};

static bool lacks_kernel_times(const struct bench_result *result)
{
    for (size_t side = 0; side < SIDES; side++)
        if (result->sides[side].status == BENCH_OK && isnan(result->sides[side].flushed.p50))
            return true;
    return false;
}

static bool has_failure(const struct bench_result *result)
{
    return result->sides[SIDE_ORIGINAL].status == BENCH_FAILED || result->sides[SIDE_CANDIDATE].status == BENCH_FAILED;
}

/* After a process ended early. Each such end fails at least one case, so the whole comes to an end. */
static void settle_crash(struct batch *batch, const char *ending)
{
    if (batch->running) {
        results_clear(batch->running);
        batch->running->status = BENCH_FAILED;
        batch->running->message = ending;
    }
    size_t failures = 0;
    for (size_t i = 0; i < batch->count; i++)
        failures += has_failure(batch->results[i]);
    for (size_t i = 0; i < batch->count; i++) {
        struct bench_result *result = batch->results[i];
        if (!failures && result->sides[SIDE_ORIGINAL].status == BENCH_NOT_RUN) {
            result->sides[SIDE_ORIGINAL].status = BENCH_FAILED;
            result->sides[SIDE_ORIGINAL].message = ending;
        } else if (failures && on_gpu(batch->bench) && lacks_kernel_times(result)) {
            /* The process took its last records with it. */
            result->fidelity = FIDELITY_UNKNOWN;
            result->difference = NULL;
            for (size_t side = 0; side < SIDES && !has_failure(result); side++)
                results_clear(&result->sides[side]);
        }
    }
}

static const char *describe_ending(struct batch *batch, const char *program, const char *ending)
{
    struct arena *arena = &batch->bench->arena;
    if (batch->fatal || batch->began)
        return batch->fatal ? batch->fatal : arena_format(arena, "the process %s", ending);
    bool is_python = case_is_python(batch->results[0]->call);
    return arena_format(arena, "%s %s%s", program, ending,
                        is_python ? "; --python names an interpreter with PyTorch" : "");
}

static void run_batch(struct batch *batch, const struct form *form)
{
    struct bench *bench = batch->bench;
    struct buffer ending = {0};
    command_words words = {0};
    const char *recording = on_gpu(bench) ? path_of(batch, "out") : NULL;
    batch->journal = path_of(batch, "journal");
    form->prepare(batch, &words);
    VECTOR_PUSH(words, NULL);
    struct child child = {words.items, path_of(batch, "log"), recording, bench->options->timeout_s, read_journal,
                          batch};
    bool clean = !batch->fatal && child_run(&child, &ending);
    if (recording && batch->began)
        measure_read(bench, batch->results, batch->count, recording);

    bool finished = clean && !batch->running && batch->results[batch->count - 1]->sides[SIDE_ORIGINAL].status;
    if (!finished && !process_interruption())
        settle_crash(batch, describe_ending(batch, words.items[0], buffer_text(&ending)));
    process_remove(path_of(batch, "out"));
    process_remove(batch->journal);
    buffer_free(&ending);
    free(words.items);
}

/* NULL when no case is left. */
static const struct form *fill_batch(struct batch *batch)
{
    const struct form *form = NULL;
    for (size_t i = 0; i < batch->bench->count && (!form || batch->count < form->per_process); i++) {
        struct bench_result *result = &batch->bench->results[i];
        const struct form *own = &FORMS[result->call->form];
        if (result->sides[SIDE_ORIGINAL].status == BENCH_NOT_RUN && (!form || form->prepare == own->prepare)) {
            form = own;
            batch->results[batch->count++] = result;
        }
    }
    return form;
}

bool runner_run(struct bench *bench, struct error *error)
{
    char *folder = child_open_folder(error);
    if (!folder)
        return false;
    while (!process_interruption()) {
        struct batch batch = {.bench = bench, .folder = folder};
        const struct form *form = fill_batch(&batch);
        if (!form)
            break;
        if (isatty(STDERR_FILENO))
            fprintf(stderr, "khook: %s\033[K\r", form->prepare == prepare_python ? "importing PyTorch" : "starting");
        run_batch(&batch, form);
    }
    if (isatty(STDERR_FILENO))
        fputs("\033[K", stderr);
    process_close_folder(folder);
    free(folder);
    results_add_warnings(bench);
    return !process_interruption() || error_set(error, "interrupted; the results are those measured until then");
}
