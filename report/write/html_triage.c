#include "report/write/html_triage.h"

#include "report/analyze/gpu_state.h"
#include "report/analyze/holders.h"
#include "report/base/amounts.h"
#include "report/read/describe.h"
#include "report/write/status.h"
#include "report/write/views.h"

#define MOST_LINES 16
#define MOST_HOLDERS 50

static void write_status(struct json *json, const struct profile *profile)
{
    struct verdict verdict;
    line_list lines = {0};
    verdict_reach(&verdict, profile);
    status_describe(&lines, &verdict, &(struct status_options){.brief = !verdict_is_alarm(&verdict)});
    json_strings(json, "status", (const char *const *)lines.items, lines.count);
    for (size_t i = 0; i < lines.count; i++)
        free(lines.items[i]);
    free(lines.items);
    verdict_free(&verdict);
}

static void write_line(struct json *json, const struct profile *profile, const struct profile_process *process,
                       const struct profile_account *account, uint64_t zero)
{
    struct buffer label = {0};
    if (profile->processes.count > 1)
        describe_process(&label, profile, process);
    buffer_separate(&label, ", ");
    if (account->kind != HOLDING_PINNED)
        buffer_format(&label, "GPU %u, ", account->ordinal);
    buffer_add(&label, holders_kind_name(account->kind));
    json_object(json, NULL);
    json_string(json, "label", buffer_text(&label));
    json_uint(json, "origin", account->stored.origin - zero);
    json_uint(json, "binNs", account->stored.bin_ns);
    json_array(json, "bins");
    for (uint64_t i = 0; i < account->stored.bin_count; i++)
        json_uint(json, NULL, account->stored.bins[i]);
    json_end(json);
    json_end(json);
    buffer_free(&label);
}

static void write_memory(struct json *json, const struct profile *profile)
{
    uint64_t zero = UINT64_MAX;
    for (size_t p = 0; p < profile->processes.count; p++)
        for (size_t i = 0; i < profile->processes.items[p]->memory.account_count; i++)
            zero = amounts_least(zero, profile->processes.items[p]->memory.accounts[i].stored.origin);
    json_object(json, "memory");
    json_array(json, "lines");
    for (size_t p = 0, written = 0; p < profile->processes.count; p++) {
        const struct profile_process *process = profile->processes.items[p];
        for (size_t i = 0; i < process->memory.account_count && written < MOST_LINES; i++, written++)
            write_line(json, profile, process, &process->memory.accounts[i], zero);
    }
    json_end(json);
    struct view view;
    view_build(&view, profile, &view_memory, MOST_HOLDERS);
    table_write_json(&view.table, json, "rows");
    json_strings(json, "notes", (const char *const *)view.notes.items, view.notes.count);
    view_free(&view);
    json_end(json);
}

void html_triage_write(struct json *json, const struct profile *profile)
{
    struct buffer state = {0};
    gpu_state_describe(&state, profile);
    json_string(json, "gpuState", buffer_text(&state));
    buffer_free(&state);
    write_status(json, profile);
    write_memory(json, profile);
}
