#include "report/repro/inputs.h"

#include "report/analyze/samples.h"
#include "report/base/words.h"
#include "report/read/describe.h"
#include "report/repro/contents.h"
#include "report/repro/make_up.h"
#include "report/repro/support.h"

/* Where neither a sample nor an argument tells. */
#define USUAL_CONTEXT 1024

static const char *(*const MAKERS[])(struct draft *draft) = {
    [WORK_ATTENTION] = make_up_attention,       [WORK_ATTENTION_BACKWARD] = make_up_attention,
    [WORK_ATTENTION_MERGE] = make_up_attention, [WORK_CACHE_WRITE] = make_up_cache_write,
    [WORK_ROUTING] = make_up_routing,           [WORK_EXPERTS] = make_up_experts,
    [WORK_GROUPED_PRODUCT] = make_up_groups,
};

static void warn_if_not_valid(struct plan *plan, const struct repro_case *call, const struct worked_sample *sample)
{
    if (sample->work.fault)
        VECTOR_PUSH(plan->warnings, arena_format(&plan->arena,
                                                 "a sample of %s is not valid, since %s; its contents are "
                                                 "made up instead",
                                                 call->id, sample->work.fault));
}

/* A size class has the grid of one call only, and khook can work out another's only by the table. */
static bool can_run_samples(const struct repro_case *call)
{
    struct role_call roles;
    bool grid_follows = role_call_read(&roles, call->op) && roles.layout->grid != GRID_OWN;
    return case_is_python(call) && (call->form != FORM_TRITON || !call->op->sizes || grid_follows);
}

/* `number` counts from 1, and 0 asks for the median. False if there is no such sample. */
static bool choose_sample(struct plan *plan, struct repro_case *call, size_t number)
{
    sample_list samples = {0};
    if (can_run_samples(call))
        samples_add(&samples, call->op);
    const struct worked_sample *chosen = samples_median(&samples);
    if (number)
        chosen = number <= samples.count ? &samples.items[number - 1] : NULL;
    for (size_t i = 0; !number && !chosen && i < samples.count; i++)
        if (samples.items[i].work.fault)
            chosen = &samples.items[i];
    if (chosen)
        warn_if_not_valid(plan, call, chosen);
    if (chosen && !chosen->work.fault) {
        const struct profile_site *site = chosen->sample->site;
        call->sample = chosen->sample;
        if (site->kind == SITE_KERNEL && !call->op->sizes && !site->cluster[0] && site->grid[0])
            memcpy(call->grid, site->grid, sizeof call->grid);
    }
    samples_free(&samples);
    return chosen || !number;
}

bool inputs_choose_samples(struct plan *plan, const char *choice, struct error *error)
{
    char *end = NULL;
    size_t number = 0;
    if (choice && !strcmp(choice, "none"))
        return true;
    if (choice && strcmp(choice, "median") != 0) {
        number = strtoul(choice, &end, 10);
        if (*choice < '1' || *choice > '9' || *end)
            return error_set(error, "--sample takes median, none or a number from 1, not \"%s\"", choice);
    }
    for (size_t i = 0; i < plan->cases.count; i++) {
        struct repro_case *call = plan->cases.items[i];
        if (!choose_sample(plan, call, number))
            return error_set(error, "%s has no sample %s; 'khook show %s' lists those of a run with KHOOK_VALUES=on",
                             call->id, choice, call->id);
    }
    return true;
}

static bool same_size(const struct profile_value *a, const struct profile_value *b)
{
    if (a->kind == VALUE_TENSOR && b->kind == VALUE_TENSOR)
        return a->count == b->count && !memcmp(a->shape, b->shape, a->count * sizeof *a->shape);
    return (a->kind != VALUE_INT && a->kind != VALUE_SIZE) || a->integer == b->integer;
}

/* Whether --vary has left alone all that the sample's contents refer to. */
static bool sample_fits(const struct repro_case *call, const struct role_call *roles)
{
    const struct profile_operator *sampled = call->sample->call;
    for (uint32_t i = 0; call->varied && i < call->op->argument_count; i++) {
        bool matters = call->op->arguments[i].kind == VALUE_TENSOR ||
                       (roles && i == role_position(roles, ROLE_TILE_ROWS) && roles->layout->work == WORK_EXPERTS);
        if (matters && !same_size(&call->op->arguments[i], &sampled->arguments[i]))
            return false;
    }
    return true;
}

static int64_t usual_context(const struct plan *plan, const struct repro_case *call)
{
    const struct family *family = call->site->op ? call->site->op->family : NULL;
    sample_list samples = {0};
    for (size_t i = 0; family && plan->profile->sampled_processes && i < plan->profile->operators.count; i++)
        if (plan->profile->operators.items[i]->family == family && plan->profile->operators.items[i]->samples)
            samples_add(&samples, plan->profile->operators.items[i]);
    int64_t median = samples_median_context(&samples);
    samples_free(&samples);
    return median ? median : USUAL_CONTEXT;
}

static void take_sample_time(struct repro_case *call)
{
    if (call->calls && call->sample->ns)
        call->call_ns = call->sample->ns;
}

static void describe_work(struct plan *plan, struct repro_case *call, const struct sample_work *work)
{
    struct buffer text = {0};
    samples_describe_work(&text, work);
    for (size_t i = 0; call->sample && call->contents == CONTENTS_SAMPLED && i < call->sample->tensor_count; i++)
        if (call->sample->tensors[i].absence)
            buffer_format(&text, "%s%s is made up", text.length ? "; " : "",
                          call->op->arguments[call->sample->tensors[i].argument].name);
    call->contents_note = text.length ? arena_string(&plan->arena, text.data) : NULL;
    buffer_free(&text);
}

static void describe_shapes_anew(struct plan *plan, struct repro_case *call, const struct draft *draft)
{
    /* The cache is cut only to save memory, so it keeps its size in the name. */
    struct draft named;
    struct buffer text = {0};
    draft_start(&named, draft->op, NULL, &plan->arena);
    for (enum role role = ROLE_KEYS; draft->cache_rows && role <= ROLE_VALUES; role++)
        draft_resize(&named, role, 0, draft->cache_rows);
    describe_shapes(&text, named.op);
    call->shapes = arena_string(&plan->arena, buffer_text(&text));
    buffer_free(&text);
}

static const char *prepare_by_roles(struct plan *plan, struct repro_case *call, const struct profile_sample *sample)
{
    struct draft *draft = arena_zeroed(&plan->arena, 1, sizeof *draft);
    draft_start(draft, sample && !call->varied ? sample->call : call->op, sample, &plan->arena);
    if (draft->call.layout->work >= COUNT_OF(MAKERS) || draft->call.layout->lists_pages)
        return "khook cannot make up its pages or its routing";
    memcpy(draft->grid, call->grid, sizeof draft->grid);
    draft->change = call->change;
    draft->in_graph = sample ? sample_in_graph(sample) : call->site->graph != NULL;
    draft->needs_grid = sample && call->site->op && call->site->op->sizes;
    draft->usual_context = usual_context(plan, call);
    const char *fault = MAKERS[draft->call.layout->work](draft);
    if (fault)
        return fault;
    struct sample_work work = sample_work_of(&draft->sample, call->op);
    if (work.fault)
        return arena_format(&plan->arena, "no valid contents fit its tensors' sizes (%s)", work.fault);
    if (call->change.size || call->change.context || call->op->sizes)
        describe_shapes_anew(plan, call, draft);
    memcpy(call->grid, draft->grid, sizeof call->grid);
    call->op = draft->op;
    call->inputs = &draft->sample;
    call->contents = draft->sampled ? CONTENTS_SAMPLED : CONTENTS_MADE_UP;
    call->cache_is_cut = draft->cache_rows;
    call->cost = work.cost;
    describe_work(plan, call, &work);
    sample_work_free(&work);
    return NULL;
}

/* PyTorch's own operators and Inductor's kernels do the same work whatever their indices, unless they are ragged. */
static bool zeros_may_matter(const struct repro_case *call)
{
    const struct profile_operator *op = call->op;
    if (call->cost.kind != COST_DEPENDS_ON_DATA &&
        (call->cost.kind != COST_UNKNOWN || words_in(op->name, "^aten ^triton")))
        return false;
    for (uint32_t i = 0; i < op->argument_count; i++) {
        const struct profile_value *tensor = &op->arguments[i];
        bool is_index = tensor->kind == VALUE_TENSOR && (tensor->dtype == DTYPE_INT32 || tensor->dtype == DTYPE_INT64);
        if (is_index && !contents_of(call, i, tensor).values)
            return true;
    }
    return false;
}

void inputs_prepare_case(struct plan *plan, struct repro_case *call)
{
    struct role_call roles;
    bool has_roles = role_call_read(&roles, call->op);
    call->cost = cost_of(call->op);
    if (!case_is_python(call))
        return;
    if (call->sample && !sample_fits(call, has_roles ? &roles : NULL))
        call->sample = NULL;
    if (has_roles) {
        const char *fault = prepare_by_roles(plan, call, call->sample);
        if (fault)
            support_refuse(call, fault);
    } else if (call->sample) {
        call->op = call->varied ? call->op : call->sample->call;
        call->inputs = call->sample;
        call->contents = CONTENTS_SAMPLED;
        call->cost = cost_of(call->op);
    } else if (zeros_may_matter(call)) {
        call->contents = CONTENTS_ZEROS;
    }
    if (call->sample && call->contents == CONTENTS_SAMPLED)
        take_sample_time(call);
}

void inputs_prepare(struct plan *plan)
{
    for (size_t i = 0; i < plan->cases.count; i++)
        inputs_prepare_case(plan, plan->cases.items[i]);
}
