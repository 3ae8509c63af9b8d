#include "report/analyze/verdict.h"

#include "report/analyze/holders.h"
#include "report/base/amounts.h"
#include "report/read/liveness.h"

/* A pulse may be so late on a busy machine. */
#define PULSE_GRACE_NS 3000000000

const char *verdict_state_name(enum run_state state)
{
    static const char *const names[] = {"running", "stuck", "faulted", "ended"};
    return names[state];
}

struct sticky_error verdict_error(uint32_t number)
{
#define X(known, name, meaning, by_code) \
    if (number == (known))               \
        return (struct sticky_error){"CUDA_ERROR_" #name, meaning, by_code};
    STICKY_ERRORS(X)
#undef X
    return (struct sticky_error){"CUDA_ERROR_UNKNOWN", "the context failed", false};
}

const char *verdict_error_name(const struct verdict *verdict)
{
    if (verdict->trouble == TROUBLE_MEMORY)
        return "CUDA_ERROR_OUT_OF_MEMORY";
    return verdict->trouble == TROUBLE_FAULT ? verdict_error(verdict->process->pulse->stored.fault).name : NULL;
}

/* Programs catch the error and go on. While recording is stopped, their launches would not be seen. */
static bool gave_up_on_memory(const struct profile_process *process)
{
    const struct format_pulse *pulse = &process->pulse->stored;
    const struct pulse_refusal *refusal = holders_open_refusal(process);
    if (!refusal || pulse->exited_well)
        return false;
    if (process->ended == ENDED_EXIT)
        return true;
    if (!process->state.recording)
        return false;
    return process->ended == ENDED_KILLED ||
           (pulse->stuck_ns && amounts_less(pulse->time, refusal->time) >= pulse->stuck_ns);
}

static enum trouble trouble_of(const struct profile_process *process)
{
    if (!process->pulse)
        return TROUBLE_NONE;
    const struct format_pulse *pulse = &process->pulse->stored;
    if (pulse->fault)
        return TROUBLE_FAULT;
    if (gave_up_on_memory(process))
        return TROUBLE_MEMORY;
    if (pulse->alarms & ALARM_GPU)
        return TROUBLE_GPU;
    if (pulse->alarms & ALARM_CALL)
        return TROUBLE_CALL;
    if (pulse->alarms & ALARM_DEADLOCK)
        return TROUBLE_DEADLOCK;
    uint64_t silence_ns = amounts_less(liveness_now(), amounts_most(pulse->time, process->state.time));
    bool is_silent = pulse->stuck_ns && silence_ns > pulse->stuck_ns + PULSE_GRACE_NS;
    return process->ended == ENDED_RUNNING && is_silent ? TROUBLE_SILENT : TROUBLE_NONE;
}

static uint64_t began(const struct profile_process *process, enum trouble trouble)
{
    const struct format_pulse *pulse = &process->pulse->stored;
    if (trouble == TROUBLE_FAULT)
        return pulse->fault_time;
    if (trouble == TROUBLE_MEMORY)
        return holders_open_refusal(process)->time;
    if (trouble == TROUBLE_CALL)
        return pulse->calls[0].since;
    for (size_t i = 0; trouble == TROUBLE_GPU && i < PULSE_HEADS; i++)
        if (pulse->heads[i].overdue)
            return pulse->heads[i].since;
    return pulse->last_launch;
}

/* Where a graph's nodes have no times from one on, that node stands for the graph's launch. */
static const struct profile_site *narrowed(const struct profile_pulse *pulse, const struct profile_site *launch)
{
    for (size_t i = 0; launch && launch->kind == SITE_GRAPH && i < PULSE_HEADS; i++)
        if (pulse->heads[i] && pulse->heads[i]->graph == launch->graph)
            return pulse->heads[i];
    return launch;
}

static void add_recent(struct verdict *verdict, const struct profile_process *process, uint64_t until)
{
    const struct profile_pulse *pulse = process->pulse;
    for (size_t i = 0; i < PULSE_RECENT && pulse->stored.recent[i].site; i++)
        VECTOR_PUSH(verdict->suspects, (struct suspect){process, narrowed(pulse, pulse->recent[i]),
                                                        amounts_less(until, pulse->stored.recent[i].time)});
}

static void add_suspects(struct verdict *verdict, const struct profile_process *process, enum trouble trouble)
{
    const struct format_pulse *pulse = &process->pulse->stored;
    if (trouble == TROUBLE_FAULT)
        add_recent(verdict, process, pulse->fault_time);
    if (trouble == TROUBLE_GPU || trouble == TROUBLE_CALL)
        add_recent(verdict, process, pulse->time);
    for (size_t i = 0; trouble == TROUBLE_GPU && i < PULSE_HEADS; i++)
        if (pulse->heads[i].overdue)
            VECTOR_PUSH(verdict->suspects, (struct suspect){process, process->pulse->heads[i],
                                                            amounts_less(pulse->time, pulse->heads[i].since)});
}

void verdict_reach(struct verdict *verdict, const struct profile *profile)
{
    *verdict = (struct verdict){.profile = profile, .state = RUN_ENDED};
    verdict->troubles = memory_zeroed(profile->processes.count, sizeof *verdict->troubles);
    verdict->late = late_ranks_find(profile, &verdict->unseen_ranks);
    for (size_t i = 0; i < profile->processes.count; i++) {
        const struct profile_process *process = profile->processes.items[i];
        enum trouble trouble = verdict->troubles[i] = trouble_of(process);
        if (process->ended == ENDED_RUNNING)
            verdict->state = RUN_RUNNING;
        if (!trouble)
            continue;
        add_suspects(verdict, process, trouble);
        if (trouble > verdict->trouble ||
            (trouble == verdict->trouble && began(process, trouble) < began(verdict->process, trouble))) {
            verdict->trouble = trouble;
            verdict->process = process;
        }
    }
    if (verdict->trouble)
        verdict->state = verdict->trouble >= TROUBLE_MEMORY ? RUN_FAULTED : RUN_STUCK;
}

void verdict_free(struct verdict *verdict)
{
    free(verdict->troubles);
    free(verdict->late);
    free(verdict->suspects.items);
    *verdict = (struct verdict){0};
}
