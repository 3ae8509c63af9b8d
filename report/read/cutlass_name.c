#include "report/read/cutlass_name.h"

#include <stdio.h>
#include <string.h>

#include "report/base/memory.h"
#include "report/base/names.h"

#define LARGEST_TILE 4096

static bool begins(struct name_span type, const char *start)
{
    return type.length >= strlen(start) && memcmp(type.text, start, strlen(start)) == 0;
}

static bool is(struct name_span type, const char *whole)
{
    return type.length == strlen(whole) && begins(type, whole);
}

/* From the first `start` on; empty if there is none. */
static struct name_span from(struct name_span type, const char *start)
{
    const char *found = memmem(type.text, type.length, start, strlen(start));
    if (!found)
        return (struct name_span){"", 0};
    return (struct name_span){found, type.length - (size_t)(found - type.text)};
}

/* Of the template that the text begins with; empty if it has no such argument. */
static struct name_span argument(struct name_span type, int index)
{
    const char *start = NULL;
    int depth = 0;
    for (const char *at = type.text; at < type.text + type.length; at++) {
        depth += (*at == '<') - (*at == '>');
        bool ends = start && (!depth || (depth == 1 && *at == ','));
        if (ends && !index--)
            return (struct name_span){start, (size_t)(at - start) - (at > start && at[-1] == ' ')};
        if (!depth && (start || *at == ','))
            break;
        if (ends || (depth && !start))
            start = at + 1 + (ends && at[1] == ' ');
    }
    return (struct name_span){"", 0};
}

/* "Relu", of "cutlass::epilogue::thread::Relu<float>". */
static struct name_span own_name(struct name_span type)
{
    const char *open = memchr(type.text, '<', type.length), *end = open ? open : type.text + type.length;
    const char *colon = memrchr(type.text, ':', (size_t)(end - type.text)), *start = colon ? colon + 1 : type.text;
    return (struct name_span){start, (size_t)(end - start)};
}

/* An operand with scales is a tuple that begins with its own type. */
static enum value_dtype dtype_of(struct name_span type)
{
    static const struct {
        const char *name;
        enum value_dtype dtype;
    } TYPES[] = {{"cutlass::half_t", DTYPE_FLOAT16},
                 {"cutlass::bfloat16_t", DTYPE_BFLOAT16},
                 {"cutlass::tfloat32_t", DTYPE_FLOAT32},
                 {"cutlass::float_e4m3_t", DTYPE_FLOAT8_E4M3},
                 {"cutlass::float_e5m2_t", DTYPE_FLOAT8_E5M2},
                 {"cutlass::float_e2m1_t", DTYPE_FLOAT4_E2M1},
                 {"cutlass::float_e2m3_t", DTYPE_FLOAT6_E2M3},
                 {"cutlass::float_e3m2_t", DTYPE_FLOAT6_E3M2},
                 {"cutlass::integer_subbyte<4, true>", DTYPE_INT4},
                 {"cutlass::integer_subbyte<4, false>", DTYPE_UINT4},
                 {"cutlass::complex<float>", DTYPE_COMPLEX64},
                 {"cutlass::complex<double>", DTYPE_COMPLEX128},
                 {"float", DTYPE_FLOAT32},
                 {"double", DTYPE_FLOAT64},
                 {"signed char", DTYPE_INT8},
                 {"unsigned char", DTYPE_UINT8},
                 {"int", DTYPE_INT32}};
    if (begins(type, "cute::tuple<"))
        type = argument(type, 0);
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        if (is(type, TYPES[i].name))
            return TYPES[i].dtype;
    return DTYPE_UNKNOWN;
}

/* "GemmShape<128, 64, 32>", or "cute::tuple<cute::C<128>, cute::C<64>, cute::C<32> >" */
static bool read_sizes(struct name_span type, int64_t sizes[3])
{
    for (int i = 0; i < 3; i++) {
        struct name_span size = argument(type, i);
        if (begins(size, "cute::C<"))
            size = argument(size, 0);
        sizes[i] = size.length ? strtoll(size.text, NULL, 10) : 0;
        if (sizes[i] < 1 || sizes[i] > LARGEST_TILE)
            return false;
    }
    return true;
}

/* An activation is the first argument of the operation that applies it. */
static void name_epilogue(struct cutlass_name *kernel, struct name_span operation)
{
    struct name_span own = own_name(operation), first = argument(operation, 0);
    struct name_span activation =
        begins(first, "cutlass::epilogue::thread::") ? own_name(first) : (struct name_span){"", 0};
    snprintf(kernel->epilogue, sizeof kernel->epilogue, "%.*s%s%.*s", (int)own.length, own.text,
             activation.length ? " " : "", (int)activation.length, activation.text);
}

static void read_thread_epilogue(struct cutlass_name *kernel, struct name_span type)
{
    struct name_span operation = from(type, "cutlass::epilogue::thread::");
    bool has_activation = begins(argument(operation, 0), "cutlass::epilogue::thread::");
    name_epilogue(kernel, operation);
    kernel->result = dtype_of(argument(operation, has_activation));
}

/* The main loop has an iterator over each operand in global memory, among others. */
static void read_operands(struct cutlass_name *kernel, struct name_span loop)
{
    int found = 0;
    for (int i = 0; found < 2 && argument(loop, i).length; i++) {
        if (!begins(argument(loop, i), "cutlass::transform::threadblock::Predicated"))
            continue;
        enum value_dtype *operand = found++ ? &kernel->b : &kernel->a;
        *operand = dtype_of(argument(argument(loop, i), 1));
    }
}

static bool read_version_2(struct cutlass_name *kernel, struct name_span type)
{
    kernel->form = begins(type, "cutlass::gemm::kernel::Gemm<") ? CUTLASS_2_PLAIN : CUTLASS_2_UNIVERSAL;
    if (begins(type, "cutlass::gemm::kernel::DefaultGemmUniversal<")) {
        kernel->a = dtype_of(argument(type, 0));
        kernel->b = dtype_of(argument(type, 4));
    } else if (kernel->form == CUTLASS_2_PLAIN || begins(type, "cutlass::gemm::kernel::GemmUniversal<")) {
        read_operands(kernel, argument(type, 0));
    } else {
        return false;
    }
    read_thread_epilogue(kernel, type);
    return read_sizes(from(type, "GemmShape<"), kernel->tile);
}

static bool read_version_3(struct cutlass_name *kernel, struct name_span type)
{
    struct name_span problem = argument(type, 0), loop = argument(type, 1), epilogue = argument(type, 2);
    struct name_span policy = argument(loop, 0), fusion = argument(epilogue, 7);
    kernel->form = CUTLASS_3;
    kernel->has_batch = is(problem, "cute::tuple<int, int, int, int>");
    if ((!kernel->has_batch && !is(problem, "cute::tuple<int, int, int>")) || from(policy, "Sparse").length)
        return false;
    kernel->a = dtype_of(argument(loop, 2));
    kernel->b = dtype_of(argument(loop, 4));
    if (is(own_name(epilogue), "CollectiveEpilogue")) {
        kernel->result = dtype_of(argument(epilogue, 5));
        name_epilogue(kernel, is(own_name(fusion), "FusionCallbacks") ? argument(fusion, 1) : fusion);
    } else {
        read_thread_epilogue(kernel, epilogue);
    }
    if (!read_sizes(from(policy, "cute::tuple<"), kernel->cluster))
        kernel->cluster[0] = kernel->cluster[1] = kernel->cluster[2] = 1;
    return read_sizes(argument(loop, 1), kernel->tile);
}

bool cutlass_name_read(struct cutlass_name *kernel, const char *demangled)
{
    struct name_span whole = {demangled, strlen(demangled)}, type = argument(whole, 0);
    *kernel = (struct cutlass_name){0};
    if (begins(whole, "void cutlass::device_kernel<cutlass::gemm::kernel::GemmUniversal<"))
        return read_version_3(kernel, type);
    return (begins(whole, "void cutlass::Kernel<") || begins(whole, "void cutlass::Kernel2<")) &&
           read_version_2(kernel, type);
}
