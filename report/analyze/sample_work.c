#include "report/analyze/sample_work.h"

#include <math.h>

#include "report/analyze/sample_kinds.h"

static sample_kind *const KINDS[] = {
    [WORK_ATTENTION] = sample_kind_attention,
    [WORK_ATTENTION_BACKWARD] = sample_kind_attention,
    [WORK_ATTENTION_MERGE] = sample_kind_attention,
    [WORK_CACHE_WRITE] = sample_kind_cache_write,
    [WORK_ROUTING] = sample_kind_routing,
    [WORK_EXPERTS] = sample_kind_experts,
    [WORK_GROUPED_PRODUCT] = sample_kind_grouped_product,
    [WORK_WHOLE_EXPERTS] = sample_kind_whole_experts,
};

static const struct sample_work NO_WORK = {
    .cost = {.flops = NAN, .bytes = NAN, .bus_bytes = NAN, .precision = PRECISION_UNKNOWN}};

static bool has_deciding_tensors(const struct role_call *call, const struct profile_sample *sample)
{
    for (int role = 0; role <= ROLE_LAST_DECIDING; role++)
        if (call->in_use & ROLE_BIT(role) && !role_contents(call, role, sample))
            return false;
    return true;
}

/* Each row of a tensor must have room for what is stored of it. */
static bool tensors_fit(const struct profile_sample *sample)
{
    for (const struct sample_tensor *stored = sample->tensors; stored < sample->tensors + sample->tensor_count;
         stored++) {
        const struct profile_value *tensor = &sample->call->arguments[stored->argument];
        double rows = 1;
        for (uint32_t i = 0; i + 1 < tensor->count; i++)
            rows *= (double)tensor->shape[i];
        if ((double)stored->rows > rows || stored->columns > (tensor->count ? tensor->shape[tensor->count - 1] : 1))
            return false;
    }
    return true;
}

static double plausible(double amount)
{
    return amount >= 0 && amount < 0x1p63 ? round(amount) : NAN;
}

struct sample_work sample_work_of(const struct profile_sample *sample, const struct profile_operator *op)
{
    struct sample_work work = NO_WORK;
    struct role_call call;
    const char *fault = NULL;
    work.has_roles = role_call_read(&call, sample->call);
    if (!tensors_fit(sample))
        fault = "it holds more than its tensors do";
    else if (!work.has_roles && role_call_read(&call, op))
        fault = "its arguments are not of its operator's kind";
    else if (!work.has_roles)
        work.cost = cost_of(sample->call);
    else if (!has_deciding_tensors(&call, sample))
        fault = "a tensor that decides its work was left out";
    else
        fault = KINDS[call.layout->work](&work, &call, sample);
    if (fault) {
        sample_work_free(&work);
        work = NO_WORK;
        work.fault = fault;
    }
    work.cost.flops = plausible(work.cost.flops);
    work.cost.bytes = plausible(work.cost.bytes);
    return work;
}

void sample_work_free(struct sample_work *work)
{
    free(work->contexts.items);
    free(work->loads.items);
}
