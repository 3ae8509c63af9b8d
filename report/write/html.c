#include "report/write/html.h"

#include "common/embed.h"
#include "common/version.h"
#include "report/analyze/activity.h"
#include "report/analyze/coverage.h"
#include "report/analyze/findings.h"
#include "report/analyze/peaks.h"
#include "report/base/units.h"
#include "report/read/describe.h"
#include "report/read/recorded.h"
#include "report/read/started_by.h"
#include "report/write/gpu_time.h"
#include "report/write/html_steps.h"
#include "report/write/html_tables.h"
#include "report/write/html_triage.h"

EMBED(page_html, "report/write/page/page.html");
EMBED(page_css, "report/write/page/page.css");
EMBED(page_base_js, "report/write/page/base.js");
EMBED(page_charts_js, "report/write/page/charts.js");
EMBED(page_curve_js, "report/write/page/curve.js");
EMBED(page_steps_js, "report/write/page/steps.js");
EMBED(page_memory_js, "report/write/page/memory.js");
EMBED(page_tables_js, "report/write/page/tables.js");
EMBED(page_main_js, "report/write/page/main.js");

static void write_coverage(struct json *json, const struct profile *profile)
{
    struct coverage coverage = coverage_of(profile);
    json_uint(json, "gpuNs", coverage.gpu_ns);
    json_double(json, "busy", activity_of(profile).busy);
    json_uint(json, "executions", coverage.executions);
    json_uint(json, "timed", coverage.timed);
    json_uint(json, "estimated", coverage.estimated);
    struct buffer sampling = {0};
    gpu_time_explain(&sampling, profile);
    json_string(json, "sampling", sampling.data);
    buffer_free(&sampling);
    json_uint(json, "inWholeGraphs", coverage.in_whole_graphs);
    json_uint(json, "unhooked", coverage.unhooked);
    json_double(json, "shapeShare", units_ratio(coverage.shaped_ns, coverage.kernel_ns));
    json_double(json, "graphShare", units_ratio(coverage.graph_ns, coverage.kernel_ns));
}

/* Times count from `zero`, since the page's numbers cannot hold an instant in nanoseconds. */
static void write_device(struct json *json, const struct profile *profile, const struct profile_device *device,
                         uint64_t zero)
{
    const struct profile_busy *busy = &device->busy;
    struct buffer text = {0};
    json_object(json, NULL);
    for (size_t p = 0; device->users == 1 && profile->processes.count > 1 && p < profile->processes.count; p++) {
        const struct profile_process *process = profile->processes.items[p];
        for (size_t d = 0; d < process->devices.count; d++)
            if (process->devices.items[d]->used && process->devices.items[d]->device == device)
                describe_process(&text, profile, process);
    }
    buffer_separate(&text, ", ");
    buffer_format(&text, "GPU %u", device->ordinal);
    json_string(json, "label", buffer_text(&text));
    json_string(json, "name", device->name);
    buffer_cut(&text, 0);
    peaks_describe(&text, device);
    json_string(json, "peaks", buffer_text(&text));
    json_int(json, "first", busy->last ? (int64_t)(busy->first - zero) : 0);
    json_int(json, "last", busy->last ? (int64_t)(busy->last - zero) : 0);
    json_int(json, "origin", busy->bin_ns ? (int64_t)(busy->origin - zero) : 0);
    json_uint(json, "binNs", busy->bin_ns);
    json_array(json, "pauses");
    for (size_t i = 1; busy->last && i < device->recorded.windows.count; i++) {
        json_object(json, NULL);
        json_int(json, "from", (int64_t)(device->recorded.windows.items[i - 1].end - zero));
        json_int(json, "to", (int64_t)(device->recorded.windows.items[i].start - zero));
        json_end(json);
    }
    json_end(json);
    json_array(json, "bins");
    for (size_t i = 0; busy->known && busy->bin_ns && i < FORMAT_BUSY_BINS; i++)
        json_uint(json, NULL, busy->bins[i]);
    json_end(json);
    json_end(json);
    buffer_free(&text);
}

static void write_job(struct json *json, const struct profile *profile)
{
    json_array(json, "processes");
    for (size_t i = 0; i < profile->processes.count; i++) {
        const struct profile_process *process = profile->processes.items[i];
        json_object(json, NULL);
        json_string(json, "title", started_by_of(process));
        json_string(json, "timer", timer_name(process->timer));
        json_string(json, "ended", profile_ending_name(process->ended));
        json_end(json);
    }
    json_end(json);
    json_uint(json, "runNs", recorded_run_ns(profile));

    uint64_t zero = UINT64_MAX;
    for (size_t i = 0; i < profile->devices.count; i++)
        if (profile->devices.items[i]->busy.last && profile->devices.items[i]->busy.first < zero)
            zero = profile->devices.items[i]->busy.first;
    json_array(json, "devices");
    for (size_t i = 0; i < profile->devices.count; i++)
        if (profile->devices.items[i]->users)
            write_device(json, profile, profile->devices.items[i], zero);
    json_end(json);

    json_strings(json, "warnings", profile->warnings.items, profile->warnings.count);
}

static void write_data(const struct profile *profile, FILE *out)
{
    struct json json = {.out = out};
    json_object(&json, NULL);
    json_string(&json, "version", KHOOK_VERSION);
    json_string(&json, "selection", profile->selection);
    write_coverage(&json, profile);
    write_job(&json, profile);
    struct findings findings = {0};
    findings_build(&findings, profile);
    findings_write_json(&json, "findings", &findings);
    findings_free(&findings);
    html_steps_write(&json, profile);
    html_triage_write(&json, profile);
    html_tables_write(&json, profile);
    json_end(&json);
}

void html_write(const struct profile *profile, FILE *out)
{
    /* Each takes the place of the next "@@" in the page. NULL is the data. */
    const char *const parts[] = {page_css,      NULL,           page_base_js,   page_charts_js, page_curve_js,
                                 page_steps_js, page_memory_js, page_tables_js, page_main_js};
    const char *rest = page_html, *mark;
    for (size_t i = 0; i < COUNT_OF(parts) && (mark = strstr(rest, "@@")); i++) {
        fwrite(rest, 1, (size_t)(mark - rest), out);
        if (parts[i])
            fputs(parts[i], out);
        else
            write_data(profile, out);
        rest = mark + 2;
    }
    fputs(rest, out);
}
