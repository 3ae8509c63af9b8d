/* khook bench: runs reproducers, and reports their times beside the application's. */
#include <errno.h>
#include <unistd.h>

#include "report/base/units.h"
#include "report/bench/flagperf.h"
#include "report/bench/runner.h"
#include "report/commands/reproducing.h"

#define USUAL_TIMEOUT_S 300
#define MOST_REPEATS 100000

enum form { AS_TABLES, AS_PLOT, AS_FLAGPERF };

struct outputs {
    const char *results, *plot, *flagperf; /* files, or NULL */
    enum form form;                        /* of the results */
};

static struct outputs read_outputs(const struct invocation *invocation)
{
    const char *format = command_flag(invocation, "format"), *path = command_flag(invocation, "output");
    struct outputs outputs = {path && strcmp(path, "-") != 0 ? path : NULL, command_flag(invocation, "plot"),
                              command_flag(invocation, "flagperf"), AS_TABLES};
    if (format ? !strcasecmp(format, "svg") : path && files_has_suffix(path, ".svg"))
        outputs.form = AS_PLOT;
    else if (format && !strcasecmp(format, "flagperf"))
        outputs.form = AS_FLAGPERF;
    return outputs;
}

static bool can_write(const char *path, struct error *error)
{
    struct new_file file;
    if (!path || (access(path, W_OK) == 0 && !files_is_folder(path)))
        return true;
    if (files_is_folder(path))
        return error_set(error, "cannot write %s: it is a folder", path);
    if (!files_create(&file, path, error))
        return false;
    files_discard(&file);
    return true;
}

/* Better now than after the measurements. */
static bool check_outputs(const struct outputs *outputs, struct error *error)
{
    struct buffer old = {0};
    bool good = can_write(outputs->results, error) && can_write(outputs->plot, error) &&
                can_write(outputs->flagperf, error) && flagperf_read(outputs->flagperf, &old, error) &&
                (outputs->form != AS_FLAGPERF || flagperf_read(outputs->results, &old, error));
    buffer_free(&old);
    return good;
}

/* To the file, or to stdout for NULL. The file stays even if the command fails, for the other shapes' sake. */
static bool write_form(const struct invocation *invocation, struct bench *bench, const char *path, enum form form)
{
    struct invocation writer = {.command = invocation->command, .operands = invocation->operands};
    struct buffer old = {0};
    struct error error;
    if (path)
        VECTOR_PUSH(writer.flags, (struct given_flag){"output", path});
    bool good = form != AS_FLAGPERF || flagperf_read(path, &old, &error);
    FILE *out = NULL;
    if (good)
        out = command_output(&writer);
    struct style style = style_for(out ? out : stdout);
    style.format = command_style(invocation).format;
    if (out && form == AS_FLAGPERF)
        flagperf_write(bench, buffer_text(&old), out);
    else if (out && form == AS_PLOT)
        results_write_plot(bench, out);
    else if (out)
        results_write(bench, out, &style);

    if (out && out == writer.file.out)
        good = files_commit(&writer.file, &error);
    else if (out == stdout)
        fflush(out);
    else if (out && fclose(out) != 0)
        good = error_set(&error, "cannot write %s: %s", path, strerror(errno));
    if (!good)
        command_fail(&error);
    free(writer.flags.items);
    buffer_free(&old);
    return good && out;
}

/* Prints the one line that sums up what went wrong, with the first cause unless that is on the screen already. */
static int conclude(const struct bench *bench, bool shown)
{
    size_t counts[SIDES][BENCH_NO_REPRODUCER + 1] = {0};
    const char *first[BENCH_NO_REPRODUCER + 1] = {0};
    for (size_t i = bench->count; i-- > 0;) {
        for (size_t side = 0; side < SIDES; side++) {
            const struct bench_timing *timing = &bench->results[i].sides[side];
            counts[side][timing->status]++;
            first[timing->status] = timing->message && !shown ? timing->message : "see above";
        }
    }
    size_t wrong = counts[SIDE_CANDIDATE][BENCH_WRONG];
    size_t failed = counts[SIDE_ORIGINAL][BENCH_FAILED] + counts[SIDE_CANDIDATE][BENCH_FAILED];
    bool untried = bench->options->candidate && !counts[SIDE_CANDIDATE][BENCH_OK];
    if (wrong)
        error_print("the candidate is wrong at %zu of %zu shape%s: %s", wrong, bench->count, units_plural(bench->count),
                    first[BENCH_WRONG]);
    else if (failed)
        error_print("%zu of %zu shape%s failed: %s", failed, bench->count, units_plural(bench->count),
                    first[BENCH_FAILED]);
    else if (untried)
        error_print("warning: the candidate supports none of these shapes, so nothing was compared");
    if (wrong)
        return STATUS_CHECK_FAILED;
    return failed ? STATUS_FAILED : STATUS_OK;
}

/* As when PyTorch is missing. A table would only repeat the cause, and a file would replace a better one. */
static bool all_failed_alike(const struct bench *bench)
{
    const char *cause = NULL;
    for (size_t i = 0; i < bench->count; i++) {
        const struct bench_timing *timing = &bench->results[i].sides[SIDE_ORIGINAL];
        if (timing->status == BENCH_NO_REPRODUCER)
            continue;
        if (timing->status != BENCH_FAILED || !timing->message || (cause && strcmp(cause, timing->message) != 0))
            return false;
        cause = timing->message;
    }
    return true;
}

static int measure(struct invocation *invocation, struct reproducing *request)
{
    struct outputs outputs = read_outputs(invocation);
    struct error error, stop;
    if (!check_outputs(&outputs, &error))
        return command_fail(&error);
    struct bench bench;
    results_start(&bench, &request->plan, &request->options);
    bool whole = runner_run(&bench, &stop);
    enum output_format format = command_style(invocation).format;
    bool exact = format == OUTPUT_JSON || format == OUTPUT_CSV;
    if (whole && all_failed_alike(&bench) && (outputs.results || !exact)) {
        int status = conclude(&bench, false);
        results_free(&bench);
        return status;
    }
    bool written = !outputs.flagperf || write_form(invocation, &bench, outputs.flagperf, AS_FLAGPERF);
    written &= !outputs.plot || write_form(invocation, &bench, outputs.plot, AS_PLOT);
    written &= write_form(invocation, &bench, outputs.results, outputs.form);

    bool shown = !outputs.results && outputs.form == AS_TABLES && !exact;
    for (size_t i = 0; !shown && i < bench.warnings.count; i++)
        error_print("warning: %s", bench.warnings.items[i]);
    int status = STATUS_FAILED;
    if (!whole)
        status = command_fail(&stop);
    else if (written)
        status = conclude(&bench, shown && isatty(STDOUT_FILENO));
    results_free(&bench);
    return status;
}

static int run(struct invocation *invocation)
{
    struct reproducing request;
    uint64_t repeat = 0;
    double timeout_s = USUAL_TIMEOUT_S;
    if (!command_count(invocation, "repeat", &repeat) || !command_real(invocation, "timeout", &timeout_s))
        return STATUS_USAGE;
    if (repeat > MOST_REPEATS)
        return command_usage(invocation, "--repeat takes at most %d", MOST_REPEATS);
    int status = reproducing_plan(invocation, &request);
    request.options.repeat = repeat;
    request.options.timeout_s = timeout_s;
    if (status == STATUS_OK)
        status = measure(invocation, &request);
    reproducing_free(&request);
    return status;
}

static const struct flag flags[] = {
    REPRODUCING_FLAGS,
    {"repeat", "N", "the calls in each timed phase; by default 50, or fewer if they are long"},
    {"timeout", "SECONDS", "the longest that one shape may take; 300 by default, 0 for no limit"},
    {"format", "text|json|csv|md|svg|flagperf", "the form of the output; by default the extension of -o, or text"},
    {"plot", "FILE", "also write an SVG of time against size"},
    {"flagperf", "FILE", "also merge the results into this result.json"},
    {0},
};

const struct command command_bench = {
    .name = "bench",
    .operands = "ID... [PATH]",
    .summary = "run reproducers, and report latency, throughput and utilisation",
    .details = "Says whether each launched the kernels that the application did. Ends with status 3 if a candidate's "
               "result is wrong, and with 1 if a shape failed to run.",
    .max_operands = ANY_NUMBER,
    .flags = flags,
    .shares = SHARES_OUTPUT | SHARES_PEAKS,
    .run = run,
};
