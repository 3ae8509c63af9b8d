/* Prometheus's text format, without timestamps, as node_exporter's textfile collector wants it. */
#include <inttypes.h>
#include <math.h>

#include "report/analyze/groupings.h"
#include "report/analyze/modules.h"
#include "report/analyze/steps.h"
#include "report/base/names.h"
#include "report/base/text.h"
#include "report/read/recorded.h"
#include "report/write/exports.h"
#include "report/write/gpu_time.h"

/* Each row is a series that the server keeps, so the lightest are left out. */
#define MAX_ROWS 100
#define MAX_LABEL_WIDTH 200

enum unit { WHOLE, NANOSECONDS };
enum measure { TIME, COUNT, CALLS, BYTES, ESTIMATE, ERROR };

struct metric {
    const char *name, *help;
    int measure;
};

static const struct {
    const struct grouping *by;
    const char *label;
    struct metric metrics[3];
} tables[] = {
    {&grouping_bucket,
     "bucket",
     {{"khook_bucket_seconds_total", "GPU time by bucket.", TIME},
      {"khook_bucket_executions_total", "Kernels, copies and memsets by bucket.", COUNT}}},
    {&grouping_name,
     "operator",
     {{"khook_operator_seconds_total", "GPU time of the heaviest operators, over all shapes.", TIME},
      {"khook_operator_calls_total", "Calls of the heaviest operators.", CALLS}}},
    {&grouping_kernel,
     "kernel",
     {{"khook_kernel_seconds_total", "GPU time of the heaviest kernels.", TIME},
      {"khook_kernel_executions_total", "Executions of the heaviest kernels.", COUNT}}},
    {&grouping_module,
     "module",
     {{"khook_module_seconds_total", "GPU time of the heaviest parts of the model.", TIME}}},
    {&grouping_graph,
     "graph",
     {{"khook_graph_seconds_total", "GPU time of the heaviest CUDA graphs.", TIME},
      {"khook_graph_launches_total", "Launches of the heaviest CUDA graphs.", CALLS}}},
    {&grouping_copy,
     "kind",
     {{"khook_copy_seconds_total", "GPU time of copies and memsets.", TIME},
      {"khook_copies_total", "Copies and memsets.", COUNT},
      {"khook_copy_bytes_total", "Bytes copied or set.", BYTES}}},
    {&grouping_call,
     "call",
     {{"khook_host_call_seconds_total", "Time that host threads spent in CUDA calls.", TIME},
      {"khook_host_calls_total", "CUDA calls on the host.", COUNT}}},
};

struct writer {
    FILE *out;
    struct buffer labels;
    struct map seen;
};

static void write_family(struct writer *writer, const char *name, const char *help)
{
    fprintf(writer->out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
            strstr(name, "_total") ? "counter" : "gauge");
}

static void add_label(struct writer *writer, const char *name, const char *value)
{
    if (!value)
        return;
    struct buffer plain = {0};
    text_add_fitted(&plain, value, MAX_LABEL_WIDTH);
    buffer_separate(&writer->labels, ",");
    buffer_format(&writer->labels, "%s=\"", name);
    for (const char *at = buffer_text(&plain); *at; at++) {
        if (*at == '"' || *at == '\\')
            buffer_add_char(&writer->labels, '\\');
        buffer_add_char(&writer->labels, *at);
    }
    buffer_add_char(&writer->labels, '"');
    buffer_free(&plain);
}

static void add_number_label(struct writer *writer, const char *name, int64_t number)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, number);
    add_label(writer, name, number >= 0 ? digits : NULL);
}

/* Uses up the labels. */
static void write_sample(struct writer *writer, const char *name, uint64_t value, enum unit unit)
{
    /* One repeated series would make the collector refuse the whole file. */
    uint64_t series = hash_text(hash_text(0, name), buffer_text(&writer->labels));
    int64_t repeat = 0;
    while (!map_add(&writer->seen, series + (uint64_t)repeat))
        repeat++;
    if (repeat)
        add_number_label(writer, "repeat", repeat);

    fprintf(writer->out, writer->labels.length ? "%s{%s} " : "%s%s ", name, buffer_text(&writer->labels));
    if (unit == NANOSECONDS)
        fprintf(writer->out, "%" PRIu64 ".%09" PRIu64 "\n", value / 1000000000, value % 1000000000);
    else
        fprintf(writer->out, "%" PRIu64 "\n", value);
    buffer_cut(&writer->labels, 0);
}

static void write_row(struct writer *writer, size_t table, const struct metric *metric, const struct group *row)
{
    struct gpu_time time = gpu_time_of(&row->totals);
    bool is_time = metric->measure == TIME || metric->measure >= ESTIMATE;
    if ((is_time && !time.known) || (metric->measure == ERROR && isnan(time.error_ns)))
        return;
    const struct grouping *by = tables[table].by;
    if (by == &grouping_kernel || by == &grouping_graph)
        add_label(writer, "id", row->id);
    char *name = by == &grouping_kernel || by == &grouping_name ? names_short(row->name) : memory_string(row->name);
    bool is_operator = by == &grouping_name && profile_public_operator(row->heaviest);
    add_label(writer, tables[table].label, is_operator ? row->name : name);
    free(name);
    /* Kernels without an operator may share a short name. */
    if (by == &grouping_name && !is_operator && row->heaviest->kernel)
        add_label(writer, "id", row->heaviest->kernel->id);
    const uint64_t values[] = {[TIME] = time.measured_ns,
                               [ESTIMATE] = time.ns,
                               [ERROR] = isnan(time.error_ns) ? 0 : (uint64_t)time.error_ns,
                               [COUNT] = totals_count(&row->totals),
                               [CALLS] = row->calls,
                               [BYTES] = row->totals.amount};
    write_sample(writer, metric->name, values[metric->measure], is_time ? NANOSECONDS : WHOLE);
}

static void write_metric(struct writer *writer, size_t table, const struct metric *metric, const struct groups *groups)
{
    write_family(writer, metric->name, metric->help);
    for (size_t i = 0; i < groups->rows.count && i < MAX_ROWS; i++)
        write_row(writer, table, metric, groups->rows.items[i]);
}

/* An estimate can fall, so it is a gauge beside the counter of what was measured. */
static void write_estimates(struct writer *writer, size_t table, const char *counter, const struct groups *groups)
{
    int stem = (int)(strlen(counter) - strlen("_seconds_total"));
    char *estimate = memory_format("%.*s_estimate_seconds", stem, counter);
    char *error = memory_format("%.*s_error_seconds", stem, counter);
    write_metric(writer, table, &(struct metric){estimate, "GPU time, estimated from glimpses.", ESTIMATE}, groups);
    write_metric(writer, table, &(struct metric){error, "Half of that estimate's 95% interval.", ERROR}, groups);
    free(estimate);
    free(error);
}

static void write_table(struct writer *writer, const struct profile *profile, size_t table)
{
    struct groups groups = {0};
    groups_build(&groups, profile, tables[table].by);
    for (size_t m = 0; groups.rows.count && m < COUNT_OF(tables[table].metrics); m++) {
        const struct metric *metric = &tables[table].metrics[m];
        if (!metric->name)
            break;
        write_metric(writer, table, metric, &groups);
        if (metric->measure == TIME && profile->has_estimates && !tables[table].by->of_host_calls)
            write_estimates(writer, table, metric->name, &groups);
    }
    groups_free(&groups);
}

static void write_devices(struct writer *writer, const struct profile *profile)
{
    enum { BUSY, SPAN };
    static const struct metric metrics[] = {
        {"khook_gpu_busy_seconds_total", "Time in which a kernel, copy or memset was running.", BUSY},
        {"khook_gpu_span_seconds_total", "Time from the first GPU work to the last.", SPAN},
    };
    for (const struct metric *metric = metrics; metric < metrics + COUNT_OF(metrics); metric++) {
        write_family(writer, metric->name, metric->help);
        for (size_t i = 0; i < profile->devices.count; i++) {
            const struct profile_device *device = profile->devices.items[i];
            if (!device->users || !device->busy.known)
                continue;
            add_label(writer, "host", device->host);
            add_number_label(writer, "gpu", device->ordinal);
            add_label(writer, "model", device->name);
            write_sample(writer, metric->name,
                         metric->measure == BUSY ? device->busy.busy_ns : recorded_span_ns(device), NANOSECONDS);
        }
    }
}

static void write_processes(struct writer *writer, const struct profile *profile)
{
    enum { RUNNING, LAST_WRITE, GPU_TIME, EXECUTIONS, TIMED, MEASURES };
    static const struct metric metrics[] = {
        {"khook_process_running", "1 while the process is alive.", RUNNING},
        {"khook_process_last_write_timestamp_seconds", "When the process last wrote its recording.", LAST_WRITE},
        {"khook_process_gpu_seconds_total", "Summed time of the process's GPU work.", GPU_TIME},
        {"khook_process_executions_total", "Kernels, copies and memsets.", EXECUTIONS},
        {"khook_process_timed_executions_total", "Executions whose time is known.", TIMED},
    };
    uint64_t(*values)[MEASURES] = memory_zeroed(profile->processes.count, sizeof *values);
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *site = profile->sites.items[i];
        uint64_t *own = values[site->process->index];
        own[GPU_TIME] += profile_on_gpu(site) ? totals_measured_ns(&site->totals) : 0;
        if (site->kind == SITE_KERNEL || site->kind == SITE_COPY) {
            own[EXECUTIONS] += site->totals.launched;
            own[TIMED] += totals_measured(&site->totals);
        }
    }
    for (const struct metric *metric = metrics; metric < metrics + COUNT_OF(metrics); metric++) {
        write_family(writer, metric->name, metric->help);
        for (size_t i = 0; i < profile->processes.count; i++) {
            const struct profile_process *process = profile->processes.items[i];
            values[i][RUNNING] = process->ended == ENDED_RUNNING;
            values[i][LAST_WRITE] = process->state.time;
            if (values[i][EXECUTIONS] < values[i][TIMED])
                values[i][EXECUTIONS] = values[i][TIMED];
            if ((metric->measure == LAST_WRITE && !process->state.time) ||
                (metric->measure == GPU_TIME && process->timer == TIMER_NONE))
                continue;
            add_label(writer, "host", process->host);
            add_number_label(writer, "pid", process->pid);
            add_number_label(writer, "rank", process->rank);
            write_sample(writer, metric->name, values[i][metric->measure],
                         strstr(metric->name, "_seconds") ? NANOSECONDS : WHOLE);
        }
    }
    free(values);
}

static void write_steps(struct writer *writer, const struct profile *profile)
{
    enum { STEPS, WALL, GPU_TIME, REQUESTS, PREFILL, DECODE, MEDIAN, SLOW, GPU_ESTIMATE, MEASURES };
    static const struct metric metrics[] = {
        {"khook_steps_total", "Steps of the main loop.", STEPS},
        {"khook_step_seconds_total", "Time from the start of each step to its end.", WALL},
        {"khook_step_gpu_seconds_total", "GPU time of the work launched in steps, over all ranks.", GPU_TIME},
        {"khook_step_requests_total", "Requests, counted in each step that ran them.", REQUESTS},
        {"khook_step_prefill_tokens_total", "Prompt tokens that the engine scheduled.", PREFILL},
        {"khook_step_decode_tokens_total", "Tokens that the engine scheduled for decoding.", DECODE},
        {"khook_step_p50_seconds", "The median length of a step.", MEDIAN},
        {"khook_step_p99_seconds", "The 99th percentile of a step's length.", SLOW},
        {"khook_step_gpu_estimate_seconds", "GPU time of the steps' work, estimated from glimpses.", GPU_ESTIMATE},
    };
    struct step_rows steps;
    steps_build(&steps, profile, STEPS_BY_PHASE);
    size_t metric_count = profile->has_estimates ? MEASURES : GPU_ESTIMATE;
    for (const struct metric *metric = metrics; steps.rows.count && metric < metrics + metric_count; metric++) {
        write_family(writer, metric->name, metric->help);
        for (const struct step_row *row = steps.rows.items; row < VECTOR_END(steps.rows); row++) {
            const struct step_totals *totals = &row->totals;
            const uint64_t values[MEASURES] = {totals->wall.launched,
                                               totals->wall.sum,
                                               step_totals_measured_ns(totals),
                                               totals->requests,
                                               totals->prefill_tokens,
                                               totals->decode_tokens,
                                               totals_percentile(&totals->wall, 0.5),
                                               totals_percentile(&totals->wall, 0.99),
                                               totals->unknown.steps ? 0 : totals->gpu_ns};
            bool counts_tokens = metric->measure == PREFILL || metric->measure == DECODE;
            if (counts_tokens ? !totals->tokens : !values[metric->measure])
                continue;
            add_label(writer, "phase", phase_name(totals->phase));
            add_label(writer, "source", step_source_name(row->source));
            write_sample(writer, metric->name, values[metric->measure],
                         strstr(metric->name, "_seconds") ? NANOSECONDS : WHOLE);
        }
    }
    steps_free(&steps);
}

bool export_prometheus(const struct profile *profile, FILE *out, struct error *error)
{
    (void)error;
    struct writer writer = {.out = out};
    write_devices(&writer, profile);
    write_processes(&writer, profile);
    write_steps(&writer, profile);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (tables[i].by != &grouping_module || modules_are_known(profile))
            write_table(&writer, profile, i);
    write_family(&writer, "khook_warnings", "Warnings that khook report would print.");
    write_sample(&writer, "khook_warnings", profile->warnings.count, WHOLE);
    buffer_free(&writer.labels);
    map_free(&writer.seen);
    return true;
}
