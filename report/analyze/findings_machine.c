#include "report/analyze/findings_machine.h"

#include <math.h>

#include "report/analyze/caller.h"
#include "report/analyze/gpu_state.h"
#include "report/analyze/holders.h"
#include "report/base/units.h"
#include "report/read/describe.h"

#define NOTABLE_SHARE 0.1
#define NOTABLE_SLOWING 0.02

static const char *name_of(struct arena *arena, const struct profile *profile, const struct profile_device *device)
{
    if (profile->devices.count == 1)
        return "The GPU";
    bool several_hosts =
        device->host && profile->devices.items[0]->host != profile->devices.items[profile->devices.count - 1]->host;
    return arena_format(arena, "GPU %u%s%s", device->ordinal, several_hosts ? " on " : "",
                        several_hosts ? device->host : "");
}

/* The device in use for which the figure is highest, if that is notable; else NULL. */
static const struct profile_device *worst(const struct profile *profile, bool by_throttling, struct gpu_state *state)
{
    const struct profile_device *found = NULL;
    double highest = NOTABLE_SHARE;
    for (size_t i = 0; i < profile->devices.count; i++) {
        struct gpu_state own = gpu_state_of(profile, profile->devices.items[i]);
        double figure = by_throttling ? own.throttled : own.shared;
        if (profile->devices.items[i]->users && figure >= highest) {
            highest = figure;
            found = profile->devices.items[i];
            *state = own;
        }
    }
    return found;
}

static void search_throttling(struct findings *findings, const struct profile *profile)
{
    struct gpu_state state;
    const struct profile_device *device = worst(profile, true, &state);
    double slowing = device ? 1 - state.clock_mhz / state.max_clock_mhz : 0;
    if (!device || !(slowing >= NOTABLE_SLOWING))
        return;
    struct arena *arena = &findings->arena;
    struct buffer reasons = {0};
    gpu_state_describe_reasons(&reasons, &state);
    struct finding finding = {.kind = "throttled", .where = name_of(arena, profile, device)};
    double busy = fmin((double)device->busy.busy_ns / fmax((double)device->recorded.ns, 1), 1);
    finding.share = slowing * busy;
    finding.cost_ns = (uint64_t)(finding.share * (double)device->recorded.ns);
    finding.headline = arena_format(
        arena, "%s was throttled for %s of its busy time (%s), and ran %s below its top clock", finding.where,
        units_share(state.throttled).text, buffer_text(&reasons), units_share(slowing).text);
    finding.evidence = arena_format(
        arena, "NVML gave a mean of %.0f of %.0f MHz while it was busy, and %s W of a limit of %s W over the run.",
        state.clock_mhz, state.max_clock_mhz, units_number(state.power_w).text, units_number(state.power_limit_w).text);
    finding.remedy =
        "For heat or a hardware slowdown, check the cooling and the power supply. For power, raise the limit "
        "if it has been lowered (nvidia-smi -pl). Work that is bound by memory loses less than the clock does.";
    VECTOR_PUSH(findings->list, finding);
    buffer_free(&reasons);
}

static void search_neighbour(struct findings *findings, const struct profile *profile)
{
    struct gpu_state state;
    const struct profile_device *device = worst(profile, false, &state);
    if (!device)
        return;
    struct arena *arena = &findings->arena;
    const struct gpu_series *series = device->series;
    struct finding finding = {.kind = "neighbour", .where = name_of(arena, profile, device)};
    finding.headline = arena_format(arena, "%s had a process of another job on it for %s of the run", finding.where,
                                    units_share(state.shared).text);
    finding.evidence =
        arena_format(arena, "NVML listed up to %u more than this job has%s%s. It does not say how much they ran.",
                     series->neighbours, series->neighbour_bytes ? ", which held " : "",
                     series->neighbour_bytes ? units_bytes(series->neighbour_bytes).text : "");
    finding.remedy =
        "Processes take turns on a GPU, so the other's work lengthens this one's kernels and gaps. nvidia-smi "
        "names it. Measure on a GPU of your own.";
    VECTOR_PUSH(findings->list, finding);
}

static void search_growth(struct findings *findings, const struct profile *profile)
{
    struct growth most = {0};
    const struct profile_account *account = NULL;
    for (size_t p = 0; p < profile->processes.count; p++) {
        const struct profile_process *process = profile->processes.items[p];
        for (size_t i = 0; i < process->memory.account_count; i++) {
            struct growth growth = holders_growth(process, &process->memory.accounts[i]);
            /* Tensors tell better than the memory that they lie in who keeps them. */
            bool is_tensors = process->memory.accounts[i].kind == HOLDING_TENSORS;
            if (growth.holder && (growth.bytes > most.bytes || is_tensors)) {
                most = growth;
                account = &process->memory.accounts[i];
            }
        }
    }
    if (!account)
        return;
    struct arena *arena = &findings->arena;
    struct buffer who = {0}, where = {0};
    describe_process(&who, profile, most.holder->process);
    caller_describe(&where, most.holder->place);
    const char *call = most.holder->op ? most.holder->op : most.holder->call;
    buffer_format(&where, where.length ? " (%s)" : "%s", call ? call : "other call sites");
    struct finding finding = {.kind = "memory_growth", .where = arena_string(arena, buffer_text(&where))};
    finding.headline = arena_format(arena, "Memory grew steadily, by %s in the last %s of work, most of all at %s",
                                    units_bytes(most.bytes).text, units_time(most.ns).text, finding.where);
    finding.evidence = arena_format(
        arena, "The %s memory of %s rose in each eighth of that time, to %s. That call site held up to %s.",
        account->kind == HOLDING_TENSORS ? "tensor" : holders_kind_name(account->kind), buffer_text(&who),
        units_bytes(account->stored.peak).text, units_bytes(most.holder->stored.peak).text);
    finding.remedy =
        "Unless a cache is still filling, something keeps what is allocated there. 'khook report --by memory' "
        "lists the holders, and KHOOK_MEMORY=tensors adds PyTorch's.";
    VECTOR_PUSH(findings->list, finding);
    buffer_free(&who);
    buffer_free(&where);
}

void findings_search_machine(struct findings *findings, const struct profile *profile)
{
    search_throttling(findings, profile);
    search_neighbour(findings, profile);
    search_growth(findings, profile);
}
