#include "report/repro/support.h"

#include "report/read/started_by.h"
#include "report/replay/capsule.h"
#include "report/repro/blas.h"
#include "report/repro/contents.h"

static const char *const COLLECTIVES[] = {"c10d::", "_c10d_functional::", "symm_mem::", "nccl"};

static bool is_collective(const struct repro_case *call)
{
    if (profile_note(call->op, "Collective name"))
        return true;
    for (size_t i = 0; i < COUNT_OF(COLLECTIVES); i++)
        if (!strncmp(call->op->name, COLLECTIVES[i], strlen(COLLECTIVES[i])))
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
    if (value->kind == VALUE_UNKNOWN && (call->op->source == SOURCE_TRITON || strcasestr(value->text, "tensor")))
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
    if (op->source == SOURCE_TORCH && profile_note(op, "num_warps"))
        return "a trace has no source of a Triton kernel, and a recording by khook does";
    if (op->source == SOURCE_TORCH && ((schema && !strcmp(schema, "none")) || !is_operator_name(op->name)))
        return "it is no registered operator, so it cannot be called by name";
    if (op->name_only)
        return case_is_traced(call) ? "the trace has no shapes; record it with record_shapes=True"
                                    : "its arguments were not recorded";
    if (contents_lack_indices(op))
        return "the trace has no shapes for its indices";
    if (op->cut)
        return "it has more arguments than were recorded";
    for (uint32_t i = 0; i < op->argument_count; i++) {
        const char *fault = fault_of(call, &op->arguments[i]);
        if (fault)
            return arena_format(arena, "its argument %s %s", op->arguments[i].name, fault);
    }
    return NULL;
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

void support_decide(struct repro_case *call, const struct profile *profile, struct arena *arena)
{
    enum format_source source = call->op->source;
    if (is_collective(call))
        call->missing = "a collective needs its other ranks; nccl-tests measures those";
    else if (source == SOURCE_TORCH || source == SOURCE_TRITON)
        call->missing = python_missing(call, arena);
    else if (source == SOURCE_CUBLAS)
        call->missing = blas_missing(call, arena);
    else if (source == SOURCE_CUDNN)
        call->missing = "a cuDNN call's descriptors and plan are not recorded in full";
    else if (source == SOURCE_KERNEL)
        call->missing = "no public operator is above this kernel, so its code and inputs exist only in the program";
    else
        call->missing = arena_format(arena, "there is no reproducer for %s", profile_source_name(source));
    call->only_in_graphs = call->site->kernel && ran_only_in_graphs(profile, call->site->kernel);
    call->capsule = find_capsule(call->site, arena);
    if (call->missing)
        call->form = call->capsule ? FORM_CAPSULE : FORM_NONE;
    else if (source == SOURCE_TORCH)
        call->form = FORM_TORCH;
    else
        call->form = source == SOURCE_TRITON ? FORM_TRITON : FORM_BLAS;
}

void support_explain(struct buffer *text, const struct repro_case *call)
{
    const struct profile_site *site = call->site;
    buffer_add(text, call->missing);
    if (!site->kernel || is_collective(call))
        return;
    const char *command = case_is_traced(call) ? NULL : started_by_of(site->process);
    buffer_format(text, "; to save one launch for 'khook replay', run: KHOOK_CAPTURE=%s khook run -- %s",
                  site->kernel->id, command ? command : "PROGRAM");
    if (call->only_in_graphs)
        buffer_add(text,
                   "; this kernel ran only inside CUDA graphs, where its memory cannot be saved, so turn them off "
                   "for that run");
}
