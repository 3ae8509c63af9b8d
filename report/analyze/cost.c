#include "report/analyze/cost_call.h"

#include <math.h>
#include <string.h>

static const struct cost NO_COST = {.flops = NAN, .bytes = NAN, .bus_bytes = NAN, .precision = PRECISION_UNKNOWN};

static bool lists(const char *names, const char *name, size_t length)
{
    while (*names) {
        size_t listed = strcspn(names, " ");
        if (listed == length && !memcmp(names, name, length))
            return true;
        names += listed + (names[listed] == ' ');
    }
    return false;
}

static const struct cost_rule *find_rule(const char *name)
{
    static const struct cost_rule *const TABLES[] = {cost_rules_compute, cost_rules_memory};
    size_t length = strlen(name), prefix = strlen("aten::");
    if (length > prefix && !strncmp(name, "aten::", prefix)) {
        length -= prefix + (name[length - 1] == '_');
        name += prefix;
    } else if (!strstr(name, "::")) {
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(TABLES); i++) {
        for (const struct cost_rule *rule = TABLES[i]; rule->names; rule++) {
            if (lists(rule->names, name, length))
                return rule;
        }
    }
    return NULL;
}

static double whole_amount(double amount)
{
    return amount >= 0 && amount < 0x1p63 ? round(amount) : NAN;
}

static struct cost_call work_out(const struct profile_operator *op)
{
    struct cost_call call = {.op = op, .cost = NO_COST};
    const struct cost_rule *rule = op->source == SOURCE_TORCH ? find_rule(op->name) : NULL;
    if (rule && !op->name_only) {
        call.at = rule->at;
        rule->work_out(&call);
    } else if (!rule && !cost_library(&call) && !cost_programs(&call) && !cost_inductor(&call) &&
               cost_depends_on_data(op)) {
        call.cost.kind = COST_DEPENDS_ON_DATA;
    }
    call.cost.flops = whole_amount(call.cost.flops);
    call.cost.bytes = whole_amount(call.cost.bytes);
    call.cost.bus_bytes = whole_amount(call.cost.bus_bytes);
    return call;
}

struct cost cost_of(const struct profile_operator *op)
{
    return work_out(op).cost;
}

struct cost cost_of_site(const struct profile_site *site)
{
    struct cost cost = site->op ? cost_of(site->op) : NO_COST;
    if (cost.kind != COST_UNKNOWN || !site->library)
        return cost;
    /* Only NCCL knows how many ranks take part. */
    if (site->library->op->source == SOURCE_NCCL || site->library_is_all)
        return cost_of(site->library->op);
    return cost;
}

const struct profile_operator *cost_collective_of_copy(const struct profile_site *site)
{
    const struct profile_operator *op = site->library ? site->library->op : site->op;
    bool is_on_gpus = site->kind == SITE_COPY && (site->copy == COPY_DTOD || site->copy == COPY_PTOP);
    int64_t ranks = 0;
    if (!is_on_gpus || !op || op->source != SOURCE_NCCL || !value_integer(profile_argument(op, "nranks"), &ranks))
        return NULL;
    return ranks > 1 ? op : NULL;
}

const struct profile_value *cost_outputs(const struct profile_operator *op, struct arena *arena, uint32_t *count)
{
    static const struct profile_value NOTHING;
    *count = op->has_outputs ? op->output_count : 0;
    if (op->has_outputs)
        return op->outputs ? op->outputs : &NOTHING;

    struct cost_call call = work_out(op);
    if (!call.has_output || call.output.dtype == DTYPE_UNKNOWN)
        return NULL;
    struct profile_value *output = arena_zeroed(arena, 1, sizeof *output);
    output->kind = VALUE_TENSOR;
    output->dtype = call.output.dtype;
    output->count = call.output.rank;
    output->shape = arena_copy(arena, call.output.sizes, sizeof call.output.sizes);
    *count = 1;
    return output;
}
