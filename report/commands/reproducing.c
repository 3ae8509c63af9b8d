#include "report/commands/reproducing.h"

#include <math.h>
#include <unistd.h>

#include "report/analyze/lookup.h"
#include "report/repro/inputs.h"
#include "report/repro/support.h"
#include "report/repro/vary.h"

#define DIGITS "0123456789"

typedef VECTOR(const char *) word_list;

static bool is_device(const char *name)
{
    const char *ordinal = strncmp(name, "cuda:", 5) ? "" : name + 5;
    return !strcmp(name, "cpu") || !strcmp(name, "cuda") || (*ordinal && !ordinal[strspn(ordinal, DIGITS)]);
}

static int read_options(const struct invocation *invocation, struct repro_options *options)
{
    *options = (struct repro_options){.device = command_flag(invocation, "device"),
                                      .candidate = command_flag(invocation, "candidate"),
                                      .python = command_flag(invocation, "python"),
                                      .unchecked = command_flag(invocation, "no-check"),
                                      .rtol = NAN,
                                      .atol = NAN};
    for (size_t i = 0; i < invocation->flags.count; i++)
        if (!strcmp(invocation->flags.items[i].name, "import"))
            VECTOR_PUSH(options->imports, invocation->flags.items[i].value);
    if (!command_real(invocation, "rtol", &options->rtol) || !command_real(invocation, "atol", &options->atol))
        return STATUS_USAGE;
    if (options->device && !is_device(options->device))
        return command_usage(invocation, "--device takes cuda, cuda:N or cpu, not \"%s\"", options->device);
    const char *colon = options->candidate ? strrchr(options->candidate, ':') : NULL;
    if (options->candidate && (!colon || colon == options->candidate || !colon[1]))
        return command_usage(invocation, "--candidate takes MODULE:FUNCTION, as in fast:cat, not \"%s\"",
                             options->candidate);
    return STATUS_OK;
}

/* An operand is a path if it does not look like an ID. The first is an ID in any case, unless --top stands for it. */
static void sort_operands(const struct invocation *invocation, word_list *ids, word_list *paths)
{
    for (size_t i = 0; i < invocation->operands.count; i++) {
        const char *word = invocation->operands.items[i];
        bool like_id = lookup_is_like_id(word, 0);
        bool exists = access(word, F_OK) == 0;
        bool must_be_id = i == 0 && !command_flag(invocation, "top") && !command_flag(invocation, "filter");
        if (must_be_id || (like_id && !exists))
            VECTOR_PUSH(*ids, word);
        else
            VECTOR_PUSH(*paths, word);
    }
    for (size_t i = 0; i < invocation->flags.count; i++)
        if (!strcmp(invocation->flags.items[i].name, "from"))
            VECTOR_PUSH(*paths, invocation->flags.items[i].value);
}

static bool choose(const struct invocation *invocation, struct plan *plan, const word_list *ids, uint64_t top,
                   struct error *error)
{
    const char *filter = command_flag(invocation, "filter");
    bool all_shapes = command_flag(invocation, "all-shapes");
    for (size_t i = 0; i < ids->count; i++)
        if (!plan_add_id(plan, ids->items[i], all_shapes, error))
            return false;
    if (!ids->count && !plan_add_top(plan, top, filter, error))
        return false;
    if (all_shapes)
        plan_add_all_shapes(plan);
    if (filter && !plan_filter(plan, filter, error))
        return false;
    if (ids->count && top && plan->cases.count > top)
        plan->cases.count = top;
    return true;
}

static int refuse_if_none_can_run(const struct plan *plan)
{
    for (size_t i = 0; i < plan->cases.count; i++)
        if (plan->cases.items[i]->form != FORM_NONE)
            return STATUS_OK;
    const struct repro_case *call = plan->cases.items[0];
    struct buffer why = {0};
    support_explain(&why, call);
    error_print("cannot reproduce %s (%.60s): %s", call->id, call->op->name, why.data);
    buffer_free(&why);
    return STATUS_FAILED;
}

static void say_what_was_changed(const struct plan *plan)
{
    for (size_t i = 0; i < plan->cases.count; i++) {
        const struct repro_case *call = plan->cases.items[i];
        if (call->asked)
            error_print("%s (%.60s) runs through the operator that made it, %s (%.60s)", call->asked->id,
                        call->asked->name, call->id, call->op->name);
    }
    if (plan->profile->samples_lost)
        error_print("warning: %s", plan->profile->samples_lost);
    for (size_t i = 0; i < plan->warnings.count; i++)
        error_print("warning: %s", plan->warnings.items[i]);
}

static int make_plan(struct invocation *invocation, struct plan *plan, const word_list *ids, const word_list *paths)
{
    uint64_t top = 0;
    if (!command_count(invocation, "top", &top))
        return STATUS_USAGE;
    if (!ids->count && !command_flag(invocation, "top") && !command_flag(invocation, "filter"))
        return command_usage(invocation, "give an ID, --top N or --filter; 'khook report --by op' lists the IDs");

    /* Here --filter picks whole calls, so it must not take kernels out of the profile. */
    struct invocation unfiltered = {.command = invocation->command};
    for (size_t i = 0; i < invocation->flags.count; i++)
        if (strcmp(invocation->flags.items[i].name, "filter") != 0)
            VECTOR_PUSH(unfiltered.flags, invocation->flags.items[i]);
    struct profile *profile;
    int status = command_load(&unfiltered, paths->items, paths->count, LOAD_WITHOUT_TIMELINE, &profile);
    free(unfiltered.flags.items);
    if (status != STATUS_OK)
        return status;

    struct error error;
    plan_start(plan, profile);
    if (!choose(invocation, plan, ids, top, &error))
        return command_fail(&error);
    if (!inputs_choose_samples(plan, command_flag(invocation, "sample"), &error))
        return command_usage(invocation, "%s", error.text);
    for (size_t i = 0; i < invocation->flags.count; i++)
        if (!strcmp(invocation->flags.items[i].name, "vary") &&
            !vary_apply(plan, invocation->flags.items[i].value, &error))
            return command_usage(invocation, "%s", error.text);
    if (plan->cases.count == 1 && plan->cases.items[0]->form == FORM_CAPSULE &&
        (command_flag(invocation, "vary") || command_flag(invocation, "candidate")))
        return command_usage(invocation, "a capsule has fixed inputs and takes neither --vary nor --candidate; "
                                         "'khook replay' has --module, --grid and --block");
    inputs_prepare(plan);
    say_what_was_changed(plan);
    return refuse_if_none_can_run(plan);
}

int reproducing_plan(struct invocation *invocation, struct reproducing *request)
{
    word_list ids = {0}, paths = {0};
    *request = (struct reproducing){0};
    sort_operands(invocation, &ids, &paths);
    int status = read_options(invocation, &request->options);
    if (status == STATUS_OK)
        status = make_plan(invocation, &request->plan, &ids, &paths);
    free(ids.items);
    free(paths.items);
    return status;
}

void reproducing_free(struct reproducing *request)
{
    plan_free(&request->plan);
    profile_free(request->plan.profile);
    free(request->options.imports.items);
}
