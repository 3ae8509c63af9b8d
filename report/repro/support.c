#include "report/repro/support.h"

#include "report/analyze/enclosing.h"
#include "report/base/words.h"
#include "report/read/started_by.h"
#include "report/replay/capsule.h"
#include "report/repro/blas.h"
#include "report/repro/contents.h"
#include "report/repro/private_state.h"

#define MOST_OFFERS 3

static const char *const COLLECTIVES[] = {"c10d::", "_c10d_functional::", "symm_mem::", "nccl"};

static const char COLLECTIVE_WORDS[] = "allreduce allgather reducescatter alltoall";

static bool is_collective(const struct repro_case *call)
{
    if (profile_note(call->op, "Collective name"))
        return true;
    for (size_t i = 0; i < COUNT_OF(COLLECTIVES); i++)
        if (!strncmp(call->op->name, COLLECTIVES[i], strlen(COLLECTIVES[i])))
            return true;
    bool is_named_by_its_work = call->op->source == SOURCE_TORCH || call->op->source == SOURCE_TVM_FFI;
    if (is_named_by_its_work && words_in(call->op->name, COLLECTIVE_WORDS))
        return true;
    return call->op->source == SOURCE_NCCL || (call->site->library && call->site->library->op->source == SOURCE_NCCL);
}

/* What keeps a value from being made, or NULL. A schema may have a default for an unknown value that is no tensor. */
static const char *fault_of(const struct repro_case *call, const struct profile_value *value)
{
    if (value->cut)
        return "was cut short";
    if (value->kind == VALUE_POINTER || value->kind == VALUE_RAW)
        return "is a raw pointer or word";
    if (value->kind == VALUE_UNKNOWN && (call->op->source != SOURCE_TORCH || strcasestr(value->text, "tensor")))
        return "could not be recorded";
    if (value->kind == VALUE_TENSOR && value->dtype == DTYPE_UNKNOWN && !case_is_traced(call))
        return "has an unknown dtype";
    for (uint32_t i = 0; value->kind == VALUE_TENSOR && i < value->count; i++)
        if (value->shape[i] < 0 || (value->strides && value->strides[i] < 0))
            return "has a negative size or stride";
    for (uint32_t i = 0; value->kind == VALUE_LIST && i < value->count; i++) {
        const char *fault = fault_of(call, &value->items[i]);
        if (fault)
            return fault;
    }
    return NULL;
}

/* "aten::mm", and not a range or a C++ class such as torch::autograd::AccumulateGrad. */
static bool is_operator_name(const char *name)
{
    const char *separator = strstr(name, "::");
    return separator && !strstr(separator + 2, "::");
}

static const char *python_missing(const struct repro_case *call, struct arena *arena)
{
    const struct profile_operator *op = call->op;
    const char *schema = profile_note(op, "schema");
    if (op->source == SOURCE_TRITON && (!profile_note(op, "source") || !profile_note(op, "function")))
        return "the source of this Triton kernel was not recorded";
    if (op->source == SOURCE_TVM_FFI && (!profile_note(op, "file") || !profile_note(op, "function")))
        return "no file exports this function, which was compiled in memory or belongs to an object of the program's";
    if (op->source == SOURCE_TORCH && profile_note(op, "num_warps"))
        return "a trace has no source of a Triton kernel, and a recording by khook does";
    if (op->source == SOURCE_TORCH && ((schema && !strcmp(schema, "none")) || !is_operator_name(op->name)))
        return "it is no registered operator, so it cannot be called by name";
    if (op->name_only && case_is_traced(call))
        return "the trace has no shapes; record it with record_shapes=True";
    if (op->name_only)
        return call->site->op == op ? "its arguments were not recorded"
                                    : "it launches only through other operators, so only its name was recorded";
    if (contents_lack_indices(op))
        return "the trace has no shapes for its indices";
    if (op->cut)
        return "it has more arguments than were recorded";
    for (uint32_t i = 0; i < op->argument_count; i++) {
        const char *fault = fault_of(call, &op->arguments[i]);
        if (fault)
            return arena_format(arena, "its argument %s %s", op->arguments[i].name, fault);
    }
    return private_state_of(op, arena);
}

/* It may be of another shape; the benchmark tells when the geometry is not the application's. */
static const char *find_capsule(const struct profile_site *site, struct arena *arena)
{
    char *run = site->kernel && site->process->origin == ORIGIN_RECORDING ? realpath(site->process->path, NULL) : NULL;
    if (!run)
        return NULL;
    *strrchr(run, '/') = '\0';
    char *found = capsule_find(run, site->kernel->symbol, site->grid);
    const char *path = found ? arena_string(arena, found) : NULL;
    free(found);
    free(run);
    return path;
}

static bool ran_only_in_graphs(const struct profile *profile, const struct profile_kernel *kernel)
{
    for (size_t i = 0; i < profile->sites.count; i++)
        if (profile->sites.items[i]->kernel == kernel && !profile->sites.items[i]->graph &&
            totals_count(&profile->sites.items[i]->totals))
            return false;
    return true;
}

static const char *program_missing(const struct repro_case *call, struct arena *arena)
{
    enum format_source source = call->op->source;
    if (is_collective(call))
        return "a collective needs its other ranks; nccl-tests measures those";
    if (source == SOURCE_TORCH || source == SOURCE_TRITON || source == SOURCE_TVM_FFI)
        return python_missing(call, arena);
    if (source == SOURCE_CUBLAS)
        return blas_missing(call, arena);
    if (source == SOURCE_CUDNN)
        return "a cuDNN call's descriptors and plan are not recorded in full";
    if (source == SOURCE_KERNEL)
        return "no public operator is above this kernel, so its code and inputs exist only in the program";
    return arena_format(arena, "there is no reproducer for %s", profile_source_name(source));
}

/* The heaviest calls of other names that lie inside this one, and can run. */
static const char *offer_inner(const struct repro_case *call, struct plan *plan)
{
    struct buffer offers = {0};
    struct map names = {0};
    for (size_t i = 0; i < plan->known.count && names.count < MOST_OFFERS; i++) {
        const struct repro_case *inner = plan->known.items[i];
        if (inner->op->name != call->op->name && enclosing_holds(call->op->name, inner->site) &&
            !program_missing(inner, &plan->arena) && map_add(&names, hash_text(0, inner->op->name))) {
            buffer_separate(&offers, ", ");
            buffer_format(&offers, "%s (%.60s)", inner->id, inner->op->name);
        }
    }
    const char *text = offers.length ? arena_string(&plan->arena, offers.data) : NULL;
    buffer_free(&offers);
    map_free(&names);
    return text;
}

void support_refuse(struct repro_case *call, const char *why)
{
    call->missing = why;
    call->form = call->capsule && !call->varied ? FORM_CAPSULE : FORM_NONE;
}

void support_decide(struct repro_case *call, struct plan *plan)
{
    enum format_source source = call->op->source;
    const char *missing = program_missing(call, &plan->arena);
    call->only_in_graphs = call->site->kernel && ran_only_in_graphs(plan->profile, call->site->kernel);
    call->capsule = find_capsule(call->site, &plan->arena);
    if (missing && source == SOURCE_TORCH)
        call->offers = offer_inner(call, plan);
    if (missing)
        support_refuse(call, missing);
    else if (source == SOURCE_TORCH)
        call->form = FORM_TORCH;
    else if (source == SOURCE_TVM_FFI)
        call->form = FORM_FFI;
    else
        call->form = source == SOURCE_TRITON ? FORM_TRITON : FORM_BLAS;
}

void support_explain(struct buffer *text, const struct repro_case *call)
{
    const struct profile_site *site = call->site;
    buffer_add(text, call->missing);
    if (call->offers)
        buffer_format(text, "; these calls inside it can run alone: %s", call->offers);
    if (!site->kernel || is_collective(call) || call->offers || call->varied)
        return;
    const char *command = case_is_traced(call) ? NULL : started_by_of(site->process);
    buffer_format(text, "; to save one launch for 'khook replay', run: KHOOK_CAPTURE=%s khook run -- %s",
                  site->kernel->id, command ? command : "PROGRAM");
    if (call->only_in_graphs)
        buffer_add(text,
                   "; this kernel ran only inside CUDA graphs, where its memory cannot be saved, so turn them off "
                   "for that run");
}
