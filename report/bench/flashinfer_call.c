#include "report/bench/flashinfer_call.h"

struct operand *flashinfer_add_tensor(struct bench_call *call, const char *name, enum value_dtype dtype,
                                      const char *axes, const int64_t *sizes)
{
    struct operand *operand = &call->operands[call->count++];
    *operand = (struct operand){.name = name, .dtype = dtype};
    for (char *rest = *axes ? arena_string(call->arena, axes) : NULL; rest; operand->rank++) {
        operand->axes[operand->rank] = strsep(&rest, " ");
        operand->sizes[operand->rank] = sizes[operand->rank];
    }
    return operand;
}

void flashinfer_add_scalar(struct bench_call *call, const char *name, double value)
{
    call->operands[call->count++] =
        (struct operand){.name = name, .dtype = DTYPE_FLOAT32, .is_scalar = true, .scalar = value};
}

void flashinfer_begin_run(struct bench_call *call)
{
    buffer_add(&call->reference, "\n\n@torch.no_grad()\ndef run(");
    for (size_t i = 0; i < call->count; i++)
        if (!call->operands[i].is_output)
            buffer_format(&call->reference, "%s%s", i ? ", " : "", call->operands[i].name);
    buffer_add(&call->reference, "):\n");
}

bool flashinfer_has_dtype(enum value_dtype dtype)
{
    static const enum value_dtype HELD[] = {DTYPE_FLOAT32,     DTYPE_FLOAT16, DTYPE_BFLOAT16, DTYPE_FLOAT8_E4M3,
                                            DTYPE_FLOAT8_E5M2, DTYPE_INT64,   DTYPE_INT32,    DTYPE_INT16,
                                            DTYPE_INT8,        DTYPE_BOOL};
    for (size_t i = 0; i < COUNT_OF(HELD); i++)
        if (HELD[i] == dtype)
            return true;
    return false;
}
