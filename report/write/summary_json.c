#include "report/analyze/coverage.h"
#include "report/analyze/full_tables.h"
#include "report/analyze/gpu_state.h"
#include "report/base/units.h"
#include "report/read/recorded.h"
#include "report/read/started_by.h"
#include "report/write/gpu_time.h"
#include "report/write/status.h"
#include "report/write/steps_table.h"
#include "report/write/summary.h"
#include "report/write/views.h"

static void write_coverage(struct json *json, const struct profile *profile)
{
    struct coverage coverage = coverage_of(profile);
    uint64_t pending = 0, lost = 0;
    for (size_t i = 0; i < profile->processes.count; i++) {
        const struct format_state *state = &profile->processes.items[i]->state;
        pending += state->pending;
        lost += state->dropped + state->bad_times;
    }
    json_object(json, "coverage");
    json_uint(json, "executions", coverage.executions);
    json_uint(json, "timed", coverage.timed);
    json_uint(json, "unhooked", coverage.unhooked);
    json_uint(json, "folded", coverage.folded);
    uint64_t shaped_ns = coverage.operator_ns - coverage.named_only_ns;
    json_double(json, "shape_share", units_ratio((double)shaped_ns, (double)coverage.kernel_ns));
    json_double(json, "exact_shape_share",
                units_ratio((double)(shaped_ns - coverage.classed_ns), (double)coverage.kernel_ns));
    json_uint(json, "in_whole_graphs", coverage.in_whole_graphs);
    json_uint(json, "not_sampled", coverage.estimated + coverage.unknown);
    json_uint(json, "without_estimate", coverage.unknown);
    json_uint(json, "pending", pending);
    json_uint(json, "lost", lost);
    full_tables_write_json(json, "bounds", profile);
    json_end(json);
}

static void write_process(struct json *json, const struct profile *profile, const struct profile_process *process)
{
    json_object(json, NULL);
    json_string(json, "host", process->host);
    json_uint_or_null(json, "pid", (uint64_t)process->pid, process->pid >= 0);
    json_uint_or_null(json, "rank", (uint64_t)process->rank, process->rank >= 0);
    json_string(json, "title", process->title);
    json_string(json, "command", started_by_of(process));
    json_string(json, "timer", timer_name(process->timer));
    json_string(json, "detail", detail_name(process->detail));
    json_uint(json, "glimpses", gpu_time_glimpses(profile, process));
    json_uint(json, "asked_detail_ns", process->state.glimpses.asked_ns);
    json_uint_or_null(json, "asked_detail_end_ns", process->state.glimpses.asked_until,
                      process->state.glimpses.asked_ns);
    json_string(json, "ended", profile_ending_name(process->ended));
    json_uint(json, "recorded_ns", process->recorded_ns);
    json_uint_or_null(json, "last_write_ns", process->state.time, process->state.time);
    json_uint_or_null(json, "counting_since_ns", process->state.counting_since, process->state.counting_since);
    json_bool(json, "timeline_whole", !process->timeline_partial);
    json_end(json);
}

static void write_device(struct json *json, const struct profile *profile, const struct profile_device *device)
{
    char uuid[GPU_UUID_TEXT + 4] = "GPU-";
    gpu_uuid_text(device->uuid, uuid + strlen(uuid));
    json_object(json, NULL);
    json_string(json, "host", device->host);
    json_uint(json, "index", device->ordinal);
    json_string(json, "name", device->name);
    json_string(json, "uuid", gpu_uuid_is_known(device->uuid) ? uuid : NULL);
    json_uint_or_null(json, "busy_ns", device->busy.busy_ns, device->busy.known);
    json_uint_or_null(json, "span_ns", recorded_span_ns(device), device->busy.last);
    json_uint(json, "recorded_ns", device->recorded.ns);
    gpu_state_write_json(json, profile, device);
    json_end(json);
}

static int by_host_and_index(const void *left, const void *right)
{
    const struct profile_device *a = *(struct profile_device *const *)left, *b = *(struct profile_device *const *)right;
    int order = strverscmp(a->host ? a->host : "", b->host ? b->host : "");
    order = order ? order : COMPARE(a->ordinal, b->ordinal);
    return order ? order : COMPARE(a->index, b->index);
}

static void write_devices(struct json *json, const struct profile *profile)
{
    VECTOR(const struct profile_device *) used = {0};
    for (size_t i = 0; i < profile->devices.count; i++)
        if (profile->devices.items[i]->users)
            VECTOR_PUSH(used, profile->devices.items[i]);
    VECTOR_SORT(used, by_host_and_index);
    json_array(json, "devices");
    for (size_t i = 0; i < used.count; i++)
        write_device(json, profile, used.items[i]);
    json_end(json);
    free(used.items);
}

static void write_list(struct json *json, const struct profile *profile, const struct view_kind *kind, size_t top)
{
    struct groups groups;
    groups_build(&groups, profile, kind->by);
    json_array(json, kind->json.key);
    for (size_t i = 0, written = 0; i < groups.rows.count && (!top || written < top); i++) {
        const struct group *row = groups.rows.items[i];
        if (kind->json.wanted && !kind->json.wanted(row))
            continue;
        json_object(json, NULL);
        kind->json.write(json, row);
        json_end(json);
        written++;
    }
    json_end(json);
    groups_free(&groups);
}

static void write_status(struct json *json, const struct profile *profile)
{
    struct verdict verdict;
    verdict_reach(&verdict, profile);
    json_object(json, "status");
    status_write_json(json, &verdict);
    json_end(json);
    verdict_free(&verdict);
}

void summary_write_json(const struct profile *profile, const struct findings *findings, FILE *out, size_t top)
{
    struct json json = {.out = out, .indented = 2};
    json_object(&json, NULL);
    json_int(&json, "format", 1);
    write_status(&json, profile);
    write_coverage(&json, profile);
    view_write_json_warnings(&json, profile);
    json_array(&json, "processes");
    for (size_t i = 0; i < profile->processes.count; i++)
        write_process(&json, profile, profile->processes.items[i]);
    json_end(&json);
    write_devices(&json, profile);
    memory_write_json(&json, profile);
    json_double(&json, "energy_per_token_j", gpu_state_energy_per_token(profile));
    steps_table_write_json(&json, profile);
    for (size_t i = 0; views[i]; i++)
        if (views[i]->json.key)
            write_list(&json, profile, views[i], top);
    findings_write_json(&json, "findings", findings);
    json_end(&json);
}
