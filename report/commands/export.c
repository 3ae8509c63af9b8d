#include "report/analyze/phases.h"
#include "report/base/files.h"
#include "report/bench/flashinfer.h"
#include "report/commands/flags.h"
#include "report/write/export_support.h"
#include "report/write/exports.h"
#include "report/write/shapes.h"

#define BENCH_FAMILIES 20

static bool export_shapes(const struct profile *profile, FILE *out, struct error *error)
{
    (void)error;
    shapes_write(profile, out);
    return true;
}

static const struct export_format {
    const char *name, *help;
    bool needs_timeline;
    bool (*write)(const struct profile *profile, FILE *out, struct error *error); /* NULL for flashinfer-bench */
} exports[] = {
    {"shapes", "JSON: each distinct operator call, with its arguments and kernels", false, export_shapes},
    {"trace", "the timeline, for Perfetto; with -o FOLDER/, a file for each rank", true, export_trace},
    {"kernel-details", "CSV: a row for each execution of a kernel, with shapes, as msprof has it", true,
     export_kernel_details},
    {"nsys-csv", "CSV: a row for each kernel, as in nsys's cuda_gpu_kern_sum", true, export_nsys_csv},
    {"folded", "folded stacks, for flame graphs", false, export_folded},
    {"sqlite", "a database of the totals and the timeline", true, export_sqlite},
    {"prometheus", "metrics for node_exporter's textfile collector", false, export_prometheus},
    {"flashinfer-bench", "with -o FOLDER: definitions and workloads of the heaviest operators", false, NULL},
};

static void list_formats(FILE *out)
{
    fputs("formats:\n", out);
    for (size_t i = 0; i < COUNT_OF(exports); i++)
        help_write_entry(out, exports[i].name, exports[i].help);
}

static int write_export(struct invocation *invocation, const struct export_format *format, struct profile *profile)
{
    struct error error;
    const char *path = command_flag(invocation, "output");
    bool written;
    if (!format->write)
        written =
            flashinfer_export(profile, command_flag(invocation, "filter") ? 0 : BENCH_FAMILIES, path, stdout, &error);
    else if (format->write == export_trace && path && (files_has_suffix(path, "/") || files_is_folder(path)))
        written = export_trace_folder(profile, path, &error);
    else if (command_output(invocation))
        written = format->write(profile, invocation->out, &error);
    else
        return STATUS_FAILED;
    if (!written)
        return command_fail(&error);
    return STATUS_OK;
}

static int refuse_format(const struct invocation *invocation, const char *word)
{
    struct buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(exports); i++) {
        buffer_separate(&names, "|");
        buffer_add(&names, exports[i].name);
    }
    const char *hint = strcasecmp(word, "html") == 0 ? ", and the page is 'khook report --format html'" : "";
    command_usage(invocation, "'%s' is not a format; the first operand is one of %s%s", word, names.data, hint);
    buffer_free(&names);
    return STATUS_USAGE;
}

static int run(struct invocation *invocation)
{
    const struct export_format *format = NULL;
    for (size_t i = 0; i < COUNT_OF(exports); i++)
        if (strcasecmp(exports[i].name, invocation->operands.items[0]) == 0)
            format = &exports[i];
    if (!format)
        return refuse_format(invocation, invocation->operands.items[0]);

    const char *path = command_flag(invocation, "output");
    if (!format->write && (!path || !*path || !strcmp(path, "-")))
        return command_usage(invocation, "%s is a folder of files; name it with -o FOLDER", format->name);

    struct profile *profile;
    int status = command_load(invocation, invocation->operands.items + 1, invocation->operands.count - 1,
                              format->needs_timeline ? 0 : LOAD_WITHOUT_TIMELINE, &profile);
    if (status != STATUS_OK)
        return status;
    if (!format->write && !command_flag(invocation, "phase"))
        phases_leave_out_startup(profile);
    status = write_export(invocation, format, profile);
    if (status == STATUS_OK) {
        struct export_coverage coverage = export_coverage(profile, NULL);
        if (format->needs_timeline && *coverage.note)
            profile_warn(profile, "%s", coverage.note);
        if (profile->has_estimates && (format->write == export_nsys_csv || format->write == export_folded))
            profile_warn(profile, "these times are estimates from glimpses; 'khook report' has their intervals");
        command_print_warnings(profile);
    }
    profile_free(profile);
    return status;
}

const struct command command_export = {
    .name = "export",
    .operands = "FORMAT [PATH...]",
    .summary = "write a profile in a format that other tools read",
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .shares = SHARES_OUTPUT | SHARES_SELECTION | SHARES_RULES | SHARES_PEAKS,
    .run = run,
    .more_help = list_formats,
};
