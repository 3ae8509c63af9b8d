#include "report/base/amounts.h"
#include "report/read/describe.h"
#include "report/write/stacks.h"
#include "report/write/status.h"

static void write_who(struct json *json, const struct profile_process *process)
{
    int64_t rank = late_ranks_rank_of(process);
    json_uint_or_null(json, "rank", (uint64_t)rank, rank >= 0);
    json_uint_or_null(json, "pid", (uint64_t)process->pid, process->pid >= 0);
}

static void write_stack(struct json *json, struct symbols *symbols, const struct profile_site *site)
{
    struct buffer text = {0};
    if (site && (site->python_stack || site->native_stack))
        stacks_describe(&text, symbols, site, false);
    json_string(json, "stack", text.data);
    buffer_free(&text);
}

static void write_suspect(struct json *json, struct symbols *symbols, const struct suspect *suspect)
{
    const struct profile_site *site = suspect->site ? suspect->site : &(struct profile_site){0};
    const struct profile_operator *op = profile_public_operator(site), *collective = late_ranks_collective_of(site);
    struct buffer shapes = {0};
    if (site->op)
        describe_shapes(&shapes, site->op);
    json_object(json, NULL);
    write_who(json, suspect->process);
    json_string(json, "kernel", site->kind == SITE_KERNEL || site->kind == SITE_COPY ? describe_site(site) : NULL);
    json_string(json, "operator", op ? op->name : NULL);
    json_string(json, "graph", site->graph ? site->graph->id : NULL);
    json_uint(json, "for_ns", suspect->for_ns);
    json_string(json, "kernel_id", site->kernel ? site->kernel->id : NULL);
    json_string(json, "operator_id", op ? op->id : NULL);
    json_string(json, "shapes", shapes.length ? shapes.data : NULL);
    json_string(json, "collective", collective ? collective->name : NULL);
    json_string(json, "module", site->module ? site->module->name : NULL);
    write_stack(json, symbols, site);
    json_end(json);
    buffer_free(&shapes);
}

static void write_threads(struct json *json, struct symbols *symbols, const struct profile_process *process)
{
    const struct profile_pulse *pulse = process->pulse;
    for (size_t i = 0; pulse && process->ended != ENDED_EXIT && i < PULSE_CALLS && pulse->stored.calls[i].since; i++) {
        const struct pulse_call *call = &pulse->stored.calls[i];
        json_object(json, NULL);
        write_who(json, process);
        json_uint(json, "thread", call->thread);
        json_string(json, "call", *call->name ? call->name : "launch");
        json_uint(json, "for_ns", amounts_less(pulse->stored.time, call->since));
        write_stack(json, symbols, pulse->calls[i]);
        json_end(json);
    }
}

void status_write_json(struct json *json, const struct verdict *verdict)
{
    static const char *const causes[] = {
        [TROUBLE_CALL] = "call",         [TROUBLE_GPU] = "gpu",       [TROUBLE_SILENT] = "silent",
        [TROUBLE_DEADLOCK] = "deadlock", [TROUBLE_MEMORY] = "memory", [TROUBLE_FAULT] = "fault"};
    const struct profile *profile = verdict->profile;
    struct symbols symbols = {0};
    json_string(json, "state", verdict_state_name(verdict->state));
    json_string(json, "cause", causes[verdict->trouble]);
    json_string(json, "error", verdict_error_name(verdict));
    json_array(json, "suspects");
    for (size_t i = 0; i < verdict->suspects.count; i++)
        write_suspect(json, &symbols, &verdict->suspects.items[i]);
    json_end(json);
    json_array(json, "late_ranks");
    for (size_t i = 0; i < profile->processes.count; i++)
        if (verdict->late[i].why && late_ranks_rank_of(profile->processes.items[i]) >= 0)
            json_int(json, NULL, late_ranks_rank_of(profile->processes.items[i]));
    json_end(json);
    json_array(json, "threads");
    for (size_t i = 0; i < profile->processes.count; i++)
        write_threads(json, &symbols, profile->processes.items[i]);
    json_end(json);
    symbols_free(&symbols);
}
