/* One case as a Python expression. */
#include <inttypes.h>

#include "report/analyze/role_call.h"
#include "report/repro/contents.h"
#include "report/repro/literal.h"
#include "report/repro/notes.h"
#include "report/repro/python.h"

#define INDENT "            "

static const char *const TRITON_NUMBERS[] = {"num_warps", "num_stages", "num_ctas", "maxnreg"};
static const char *const TRITON_SWITCHES[] = {"enable_fp_fusion", "launch_cooperative_grid", "launch_pdl"};

static void write_tensor(struct buffer *code, const struct repro_case *call, uint32_t position,
                         const struct profile_value *tensor)
{
    struct contents contents = contents_of(call, position, tensor);
    buffer_add(code, "Tensor([");
    for (uint32_t i = 0; i < tensor->count; i++)
        buffer_format(code, "%s%" PRId64, i ? ", " : "", tensor->shape[i]);
    buffer_add(code, "], [");
    for (uint32_t i = 0; i < tensor->count; i++) {
        uint64_t contiguous = 1;
        for (uint32_t inner = i + 1; inner < tensor->count; inner++)
            contiguous *= tensor->shape[inner] ? (uint64_t)tensor->shape[inner] : 1;
        buffer_format(code, "%s%" PRId64, i ? ", " : "", tensor->strides ? tensor->strides[i] : (int64_t)contiguous);
    }
    buffer_format(code, "], \"%s\"", profile_dtype_name(contents.dtype));
    if (tensor->alignment && tensor->alignment < VALUE_MAX_ALIGNMENT)
        buffer_format(code, ", align=%u", tensor->alignment);
    if (contents.place == VALUE_ON_CPU || contents.place == VALUE_ON_META)
        buffer_format(code, ", device=\"%s\"", contents.place == VALUE_ON_CPU ? "cpu" : "meta");
    if (contents.pinned)
        buffer_add(code, ", pinned=True");
    const struct sample_tensor *data = call->inputs ? sample_tensor_of(call->inputs, position) : NULL;
    if (data) {
        buffer_add(code, ", data=");
        python_write_data(code, data, tensor->count > 1);
        buffer_add(code, ")");
        return;
    }
    if (contents.values)
        buffer_format(code, ", values=\"%s\"", contents.values);
    if (contents.limit)
        buffer_format(code, ", limit=%" PRId64, contents.limit);
    buffer_add(code, ")");
}

static void write_value(struct buffer *code, const struct repro_case *call, uint32_t position,
                        const struct profile_value *value)
{
    switch (value->kind) {
    case VALUE_NONE:
        buffer_add(code, "None");
        break;
    case VALUE_BOOL:
        buffer_add(code, value->integer ? "True" : "False");
        break;
    case VALUE_INT:
    case VALUE_SIZE:
        buffer_format(code, "%" PRId64, value->integer);
        break;
    case VALUE_FLOAT:
        literal_python_real(code, value->real);
        break;
    case VALUE_STRING:
        literal_python_string(code, value->text);
        break;
    case VALUE_TENSOR:
        write_tensor(code, call, position, value);
        break;
    case VALUE_LIST: {
        bool tall = value->count > 1 && value->items[value->count - 1].kind == VALUE_TENSOR;
        buffer_add(code, "[");
        for (uint32_t i = 0; i < value->count; i++) {
            if (tall)
                buffer_add(code, "\n" INDENT "        ");
            else if (i)
                buffer_add(code, ", ");
            write_value(code, call, position, &value->items[i]);
            buffer_add(code, tall ? "," : "");
        }
        buffer_add(code, tall ? "\n" INDENT "    ]" : "]");
        break;
    }
    case VALUE_UNKNOWN:
        buffer_add(code, strcmp(value->text, "complex number") ? "..." : "1 + 0j");
        break;
    default:
        buffer_add(code, "...");
    }
}

static void write_field(struct buffer *code, const char *name, const char *text)
{
    buffer_format(code, INDENT "%s=", name);
    literal_python_string(code, text);
    buffer_add(code, ",\n");
}

bool python_is_schedule(const struct repro_case *call, uint32_t position)
{
    struct role_call roles;
    return call->inputs && role_call_read(&roles, call->op) && role_tensor(&roles, ROLE_SCHEDULE) &&
           role_position(&roles, ROLE_SCHEDULE) == position;
}

static void write_arguments(struct buffer *code, const struct repro_case *call)
{
    buffer_add(code, INDENT "arguments={\n");
    for (uint32_t i = 0; i < call->op->argument_count; i++) {
        buffer_add(code, INDENT "    ");
        literal_python_string(code, call->op->arguments[i].name);
        buffer_add(code, ": ");
        if (python_is_schedule(call, i))
            buffer_add(code, "schedule");
        else
            write_value(code, call, i, &call->op->arguments[i]);
        buffer_add(code, ",\n");
    }
    buffer_add(code, INDENT "},\n");
}

/* The folder on sys.path from which `module` was `file`: one level up for each part of its name. */
static void write_module(struct buffer *code, const char *module, const char *file)
{
    write_field(code, "module", module);
    if (!file || *file != '/')
        return;
    char *folder = memory_string(file);
    size_t levels = 1 + !strcmp(strrchr(file, '/'), "/__init__.py");
    for (const char *c = module; *c; c++)
        levels += *c == '.';
    for (char *slash; levels-- && (slash = strrchr(folder, '/'));)
        *slash = '\0';
    write_field(code, "folder", *folder ? folder : "/");
    free(folder);
}

/* PyTorch's switches are not recorded, but they show in the cuBLAS call below the operator. */
static void write_matmul_switches(struct buffer *code, const struct profile_operator *library)
{
    const struct profile_value *math = profile_argument(library, "mathMode");
    const struct profile_value *compute = profile_argument(library, "computeType");
    const struct profile_value *exact = profile_argument(library, "disallowReducedPrecisionReduction");
    const struct profile_value *a = profile_argument(library, "A");
    bool tf32 = (math && math->kind == VALUE_STRING && strstr(math->text, "TF32")) ||
                (compute && compute->kind == VALUE_STRING && strstr(compute->text, "TF32"));
    if (tf32 && a && a->kind == VALUE_TENSOR && (a->dtype == DTYPE_FLOAT32 || a->dtype == DTYPE_COMPLEX64))
        buffer_add(code, INDENT "tf32=True,\n");
    if (exact && exact->kind == VALUE_BOOL && exact->integer)
        buffer_add(code, INDENT "reduced_precision=False,\n");
}

/* A trace does not say which module registered an operator. */
static const char *usual_module(const char *name)
{
    static const struct {
        const char *space, *module;
    } MODULES[] = {
        {"_C::", "vllm._custom_ops"},
        {"_C_cache_ops::", "vllm._custom_ops"},
        {"_moe_C::", "vllm._custom_ops"},
        {"_vllm_fa2_C::", "vllm.vllm_flash_attn"},
        {"_vllm_fa3_C::", "vllm.vllm_flash_attn"},
        {"_flashmla_C::", "vllm._flashmla_C"},
        {"sgl_kernel::fwd", "sgl_kernel.flash_attn"},
        {"sgl_kernel::", "sgl_kernel"},
        {"flash_attn::", "flash_attn"},
        {"flash_attn_3::", "flash_attn_interface"},
        {"fbgemm::", "fbgemm_gpu"},
        {"torchvision::", "torchvision"},
    };
    for (size_t i = 0; i < COUNT_OF(MODULES); i++)
        if (!strncmp(name, MODULES[i].space, strlen(MODULES[i].space)))
            return MODULES[i].module;
    return NULL;
}

static void write_operator(struct buffer *code, const struct repro_case *call)
{
    const struct profile_operator *op = call->op;
    const struct profile_site *site = call->site;
    const char *module = profile_note(op, "module");
    write_field(code, "name", op->name);
    if (*op->overload)
        write_field(code, "overload", op->overload);
    write_arguments(code, call);
    if (module && strcmp(module, "__main__") != 0 && strncmp(op->name, "aten::", strlen("aten::")) != 0)
        write_module(code, module, profile_note(op, "file"));
    else if (usual_module(op->name))
        write_module(code, usual_module(op->name), NULL);
    if (site->library && site->library->op->source == SOURCE_CUBLAS)
        write_matmul_switches(code, site->library->op);
    else if (case_is_traced(call) && site->kernel && strstr(site->kernel->name, "tf32"))
        buffer_add(code, INDENT "tf32=True,\n");
}

static void write_options(struct buffer *code, const struct profile_operator *op)
{
    struct buffer options = {0};
    for (size_t i = 0; i < COUNT_OF(TRITON_NUMBERS); i++) {
        const char *note = profile_note(op, TRITON_NUMBERS[i]);
        if (note && *note >= '0' && *note <= '9') {
            buffer_separate(&options, ", ");
            buffer_format(&options, "\"%s\": %lu", TRITON_NUMBERS[i], strtoul(note, NULL, 10));
        }
    }
    for (size_t i = 0; i < COUNT_OF(TRITON_SWITCHES); i++) {
        const char *note = profile_note(op, TRITON_SWITCHES[i]);
        /* It is noted only when off, and Triton has announced that off will become its default. */
        if (!note && !strcmp(TRITON_SWITCHES[i], "enable_fp_fusion"))
            note = "True";
        if (note) {
            buffer_separate(&options, ", ");
            buffer_format(&options, "\"%s\": %s", TRITON_SWITCHES[i], strcmp(note, "True") ? "False" : "True");
        }
    }
    buffer_format(code, INDENT "options={%s},\n", buffer_text(&options));
    buffer_free(&options);
}

/* The arguments for which `list` has an entry of their name and then `after`. */
static void write_names(struct buffer *code, const char *field, const struct profile_operator *op, const char *list,
                        const char *separator, const char *after)
{
    struct buffer names = {0};
    char *entries = memory_format("%s%s%s", separator, list ? list : "", separator);
    for (uint32_t i = 0; i < op->argument_count; i++) {
        char *entry = memory_format("%s%s%s", separator, op->arguments[i].name, after);
        if (strstr(entries, entry)) {
            buffer_separate(&names, " ");
            literal_python_string(&names, op->arguments[i].name);
            buffer_add(&names, ",");
        }
        free(entry);
    }
    if (names.length)
        buffer_format(code, INDENT "%s=(%s),\n", field, names.data);
    free(entries);
    buffer_free(&names);
}

static void write_kernel(struct buffer *code, const struct repro_case *call)
{
    const struct profile_operator *op = call->op;
    write_field(code, "name", profile_note(op, "function"));
    buffer_format(code, INDENT "grid=[%u, %u, %u],\n", call->grid[0], call->grid[1], call->grid[2]);
    write_options(code, op);
    write_arguments(code, call);
    write_names(code, "expressions", op, profile_note(op, "expressions"), ",", ",");
    write_names(code, "descriptors", op, profile_note(op, "signature"), "; ", ": tensordesc");
    buffer_add(code, INDENT "source=");
    literal_python_block(code, profile_note(op, "source"));
    buffer_add(code, ",\n");
}

static void write_exported(struct buffer *code, const struct repro_case *call)
{
    write_field(code, "file", profile_note(call->op, "file"));
    write_field(code, "name", profile_note(call->op, "function"));
    write_arguments(code, call);
}

static const char *class_of(const struct repro_case *call)
{
    if (call->form == FORM_TRITON)
        return "Kernel";
    if (call->form == FORM_FFI)
        return "Exported";
    return case_is_traced(call) ? "TracedOperator" : "Operator";
}

void python_write_case(struct buffer *code, const struct repro_case *call)
{
    struct buffer text = {0};
    notes_describe(&text, call);
    literal_comment(code, "        # ", text.data);
    buffer_cut(&text, 0);
    notes_contents(&text, call);
    literal_comment(code, "        # ", text.data);
    buffer_format(code, "        %s(\n", class_of(call));
    buffer_cut(&text, 0);
    buffer_format(&text, "%s ", call->id);
    notes_label(&text, call);
    write_field(code, "id", text.data);
    if (call->form == FORM_TRITON)
        write_kernel(code, call);
    else if (call->form == FORM_FFI)
        write_exported(code, call);
    else
        write_operator(code, call);
    buffer_add(code, "        ),\n");
    buffer_free(&text);
}
