#include "report/analyze/holders.h"

#include "report/base/amounts.h"

#define STRETCHES 8
#define SHORTEST_GROWTH_NS 500000000
#define LEAST_GROWTH_BYTES (32 << 20)

const char *holders_kind_name(enum holding_kind kind)
{
    static const char *const names[HOLDING_KINDS] = {"device", "managed", "pinned", "tensors"};
    return kind < HOLDING_KINDS ? names[kind] : "unknown";
}

const struct profile_holder *holders_at(const struct profile_process *process, uint32_t index)
{
    const struct profile_memory *memory = &process->memory;
    return index < memory->holder_count && memory->holders[index].process ? &memory->holders[index] : NULL;
}

const struct profile_account *holders_account(const struct profile_process *process, enum holding_kind kind,
                                              uint32_t ordinal)
{
    for (size_t i = 0; i < process->memory.account_count; i++)
        if (process->memory.accounts[i].kind == kind && process->memory.accounts[i].ordinal == ordinal)
            return &process->memory.accounts[i];
    return NULL;
}

const struct profile_device *holders_device(const struct profile_process *process, uint32_t ordinal)
{
    for (size_t i = 0; i < process->devices.count; i++)
        if (process->devices.items[i]->ordinal == ordinal)
            return process->devices.items[i]->device;
    return NULL;
}

uint32_t holders_first_refusal(const struct format_pulse *pulse)
{
    return (uint32_t)amounts_less(pulse->refusal_count, PULSE_REFUSALS);
}

const struct pulse_refusal *holders_open_refusal(const struct profile_process *process)
{
    const struct format_pulse *pulse = process->pulse ? &process->pulse->stored : NULL;
    if (!pulse || !pulse->refusal_count)
        return NULL;
    const struct pulse_refusal *last = &pulse->refusals[(pulse->refusal_count - 1) % PULSE_REFUSALS];
    return last->time > pulse->last_launch && last->time > pulse->last_allocation ? last : NULL;
}

static uint64_t most_between(const struct format_account *account, uint64_t from, uint64_t to)
{
    uint64_t most = 0;
    uint64_t last = amounts_less(to, account->origin) / account->bin_ns;
    for (uint64_t bin = amounts_less(from, account->origin) / account->bin_ns; bin <= last && bin < account->bin_count;
         bin++)
        most = amounts_most(most, account->bins[bin]);
    return most;
}

static const struct profile_holder *grower(const struct profile_process *process, const struct profile_account *account,
                                           uint64_t since)
{
    const struct profile_holder *most = NULL;
    for (uint32_t i = 0; i < process->memory.holder_count; i++) {
        const struct profile_holder *holder = holders_at(process, i);
        if (holder && holder->stored.kind == account->kind && holder->stored.device == account->ordinal &&
            holder->stored.peak_time >= since && (!most || holder->stored.peak > most->stored.peak))
            most = holder;
    }
    return most;
}

/* Loading a model is growth too, so it begins no sooner than the steps, where there are some. */
struct growth holders_growth(const struct profile_process *process, const struct profile_account *account)
{
    const struct profile_device *device = holders_device(process, account->ordinal);
    const char *first_step = profile_fact(process, "first_step_ns");
    if (account->kind == HOLDING_PINNED && process->devices.count)
        device = process->devices.items[0]->device;
    if (!device)
        return (struct growth){0};
    uint64_t begin = amounts_most(device->busy.first, first_step ? strtoull(first_step, NULL, 10) : 0);
    uint64_t stretch = amounts_less(device->busy.last, begin) / 2 / STRETCHES;
    uint64_t from = device->busy.last - STRETCHES * stretch;
    if (STRETCHES * stretch < SHORTEST_GROWTH_NS || from - stretch < account->stored.origin)
        return (struct growth){0};
    uint64_t first = most_between(&account->stored, from - stretch, from), level = first;
    for (uint64_t i = 0; i < STRETCHES; i++) {
        uint64_t next = most_between(&account->stored, from + i * stretch, from + (i + 1) * stretch);
        if (next <= level)
            return (struct growth){0};
        level = next;
    }
    if (level - first < LEAST_GROWTH_BYTES)
        return (struct growth){0};
    return (struct growth){level - first, STRETCHES * stretch, grower(process, account, device->busy.last - stretch)};
}
