#include "report/bench/flashinfer.h"

#include <ctype.h>

#include "report/analyze/attention.h"
#include "report/analyze/enclosing.h"
#include "report/analyze/families.h"
#include "report/analyze/samples.h"
#include "report/base/text.h"
#include "report/base/units.h"
#include "report/bench/flashinfer_files.h"
#include "report/repro/inputs.h"

#define LONGEST_STEM 60

/* One family on its way out. */
struct exported {
    struct plan *plan;
    VECTOR(struct bench_call) calls;
    const char *fault; /* of the first call that the format cannot hold */
    size_t left_out;
};

static const char *describe_call(struct bench_call *call, const struct repro_case *from)
{
    struct role_call roles;
    if (from->missing)
        return from->missing;
    bool has_roles = from->inputs && role_call_read(&roles, from->op);
    if (has_roles && attention_is(&roles))
        return flashinfer_describe_attention(call, from);
    if (has_roles && roles.layout->work == WORK_EXPERTS)
        return flashinfer_describe_experts(call, from);
    return flashinfer_describe_plain(call, from);
}

static bool can_share_definition(const struct bench_call *a, const struct bench_call *b)
{
    bool alike = a->count == b->count && !strcmp(a->reference.data, b->reference.data);
    for (size_t i = 0; alike && i < a->count; i++)
        alike = a->operands[i].dtype == b->operands[i].dtype && a->operands[i].rank == b->operands[i].rank;
    return alike;
}

static void add_call(struct exported *family, struct repro_case from)
{
    inputs_prepare_case(family->plan, &from);
    struct bench_call call = {.arena = &family->plan->arena, .contents = from.contents};
    buffer_add(&call.reference, "import torch\n");
    const char *fault = describe_call(&call, &from);
    if (!fault && family->calls.count && !can_share_definition(family->calls.items, &call))
        fault = "other arguments than sizes differ";
    if (!fault) {
        VECTOR_PUSH(family->calls, call);
        return;
    }
    family->fault = family->fault ? family->fault : fault;
    family->left_out++;
    buffer_free(&call.reference);
}

/* Every sample, or without any, the shapes that `khook bench` would run. */
static void add_calls(struct exported *family, const struct group *row)
{
    struct plan *plan = family->plan;
    size_t first = plan->cases.count;
    if (!plan_add_family(plan, row->family, false))
        return;
    sample_list samples = {0};
    samples_add_of_sites(&samples, row->sites.items, row->sites.count);
    for (const struct worked_sample *sample = samples.items; sample < VECTOR_END(samples); sample++) {
        struct repro_case from = *plan->cases.items[first];
        from.op = sample->op;
        from.sample = sample->sample;
        if (samples_is_usable(sample))
            add_call(family, from);
    }
    bool is_sampled = family->calls.count || family->left_out;
    for (size_t i = first; !is_sampled && i < plan->cases.count; i++)
        add_call(family, *plan->cases.items[i]);
    samples_free(&samples);
}

/* It names files, so it takes nothing from the profile but letters and digits. */
static const char *definition_name(struct arena *arena, const struct family *family)
{
    char *name = arena_format(arena, "%.*s_%s", LONGEST_STEM, enclosing_bare_name(family->model->name), family->id);
    for (char *c = name; *c; c++)
        if (!isascii(*c) || !isalnum(*c))
            *c = '_';
    return name + strspn(name, "_");
}

static const char *describe_family(struct arena *arena, const struct group *row, uint64_t gpu_ns)
{
    struct buffer shapes = {0};
    family_describe_shapes(&shapes, row);
    const char *text = arena_format(arena, "%s %s: %s calls, %s of the GPU's time", row->name, buffer_text(&shapes),
                                    units_count(row->calls).text, units_part(row->totals.sum, gpu_ns).text);
    buffer_free(&shapes);
    return text;
}

static void write_outcome(FILE *out, const struct exported *family, const char *name, size_t workloads)
{
    static const char *const DATA[] = {[CONTENTS_IRRELEVANT] = "",
                                       [CONTENTS_SAMPLED] = " with sampled index data",
                                       [CONTENTS_MADE_UP] = " with made-up index data",
                                       [CONTENTS_ZEROS] = ""};
    if (workloads)
        fprintf(out, "%s/%s, %zu workload%s%s", family->calls.items->op_type, name, workloads, units_plural(workloads),
                DATA[family->calls.items->contents]);
    if (workloads && family->left_out)
        fprintf(out, "; %zu more ", family->left_out);
    if (!workloads || family->left_out) {
        fputs("left out: ", out);
        text_write_plain(out, family->fault ? family->fault : "it has no call with arguments");
    }
    fputc('\n', out);
}

/* Adds the number of its workloads to *workloads. */
static bool export_family(struct plan *plan, const struct group *row, uint64_t gpu_ns, const char *folder, FILE *out,
                          size_t *workloads, struct error *error)
{
    struct exported family = {.plan = plan};
    add_calls(&family, row);
    struct bench_definition definition = {definition_name(&plan->arena, row->family),
                                          describe_family(&plan->arena, row, gpu_ns), family.calls.items,
                                          family.calls.count};
    const char *fault = family.calls.count ? flashinfer_settle_axes(&definition) : family.fault;
    size_t written = 0;
    bool good = fault || !family.calls.count || flashinfer_write(&definition, folder, &written, error);
    if (fault)
        family.fault = fault;
    if (good) {
        struct buffer name = {0};
        text_add_abridged(&name, row->name, LONGEST_STEM);
        fprintf(out, "%s %5s  %s: ", row->family->id, units_part(row->totals.sum, gpu_ns).text, buffer_text(&name));
        write_outcome(out, &family, definition.name, written);
        buffer_free(&name);
    }
    *workloads += written;
    for (size_t i = 0; i < family.calls.count; i++)
        buffer_free(&family.calls.items[i].reference);
    free(family.calls.items);
    return good;
}

bool flashinfer_export(struct profile *profile, size_t top, const char *folder, FILE *out, struct error *error)
{
    struct plan plan;
    struct groups families;
    size_t taken = 0, workloads = 0;
    bool good = true;
    plan_start(&plan, profile);
    groups_build(&families, profile, &grouping_family);
    for (size_t i = 0; good && i < families.rows.count && (!top || taken < top); i++) {
        if (!families.rows.items[i]->family)
            continue;
        good = export_family(&plan, families.rows.items[i], families.gpu_ns, folder, out, &workloads, error);
        taken++;
    }
    groups_free(&families);
    plan_free(&plan);
    if (good && !taken)
        return error_set(error, "this profile has no operators; record with KHOOK_SHAPES=on");
    return good && (workloads || error_set(error, "the format can hold none of these operators; nothing was written"));
}
