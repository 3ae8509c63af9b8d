#include "report/read/profile_steps.h"

struct step_totals *profile_steps_totals(struct profile_steps *steps, enum phase phase, uint32_t class)
{
    for (size_t i = 0; i < steps->totals.count; i++)
        if (steps->totals.items[i].phase == phase && steps->totals.items[i].class == class)
            return &steps->totals.items[i];
    VECTOR_PUSH(steps->totals, (struct step_totals){.phase = phase, .class = class});
    return &steps->totals.items[steps->totals.count - 1];
}

void step_tokens_widen(uint32_t *min, uint32_t *max, uint32_t other_min, uint32_t other_max)
{
    if (other_min && (!*min || other_min < *min))
        *min = other_min;
    if (other_max > *max)
        *max = other_max;
}

void step_totals_add_gpu(struct step_totals *totals, const struct step_totals *more)
{
    totals->gpu_ns += more->gpu_ns;
    totals->unknown.measured_ns += more->unknown.measured_ns;
    estimate_add(&totals->gpu_estimate, &more->gpu_estimate);
}

uint64_t step_totals_measured_ns(const struct step_totals *totals)
{
    return totals->gpu_ns - totals->gpu_estimate.ns + totals->unknown.measured_ns;
}

void step_totals_add(struct step_totals *totals, const struct step_totals *more)
{
    step_tokens_widen(&totals->min_tokens, &totals->max_tokens, more->min_tokens, more->max_tokens);
    totals->requests += more->requests;
    totals->tokens += more->tokens;
    totals->prefill_tokens += more->prefill_tokens;
    totals->decode_tokens += more->decode_tokens;
    step_totals_add_gpu(totals, more);
    totals->unknown.steps += more->unknown.steps;
    totals->unknown.tokens += more->unknown.tokens;
    totals_add(&totals->wall, &more->wall);
}

const struct profile_step *profile_steps_at(const struct profile_steps *steps, uint64_t instant)
{
    size_t low = 0, high = steps->timeline.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (steps->timeline.items[middle].host <= instant)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low || instant > steps->timeline.items[low - 1].end)
        return NULL;
    return &steps->timeline.items[low - 1];
}

void profile_steps_free(struct profile_steps *steps)
{
    for (size_t i = 0; i < steps->totals.count; i++)
        totals_free(&steps->totals.items[i].wall);
    free(steps->marks.items);
    map_free(&steps->given_names);
    free(steps->totals.items);
    free(steps->timeline.items);
    free(steps->replays.items);
    *steps = (struct profile_steps){0};
}
