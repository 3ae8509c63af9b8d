/* How an operator's arguments are laid out, in memory and in a recording: a run of 64-bit words, in which each value
 * is one head word and the words that its kind adds. A list's items follow its head. Any thread. */
#ifndef KHOOK_COMMON_VALUE_H
#define KHOOK_COMMON_VALUE_H

#include <stddef.h>
#include <stdint.h>

enum value_kind {
    VALUE_NONE = 0,
    VALUE_BOOL = 1,    /* count: 0 or 1 */
    VALUE_INT = 2,     /* one word, which may become `varies` */
    VALUE_SIZE = 3,    /* one word: an integer that defines the problem, and never becomes `varies` */
    VALUE_FLOAT = 4,   /* one word, a double, which may become `varies` */
    VALUE_STRING = 5,  /* count: bytes; then the bytes, padded with zeros to whole words */
    VALUE_LIST = 6,    /* count: the items that follow */
    VALUE_TENSOR = 7,  /* count: dimensions; then the sizes, then the strides */
    VALUE_POINTER = 8, /* two words, which may become `varies`: its allocation's size (0: unknown), and the offset */
    VALUE_RAW = 9,     /* count: 1 to 8 bytes of a kernel argument; one word, which may become `varies` */
    VALUE_UNKNOWN = 10 /* a value that could not be read; laid out as a string that says what it is */
};

enum value_flag {
    VALUE_CUT = 1,        /* a list or string that had more in it */
    VALUE_NO_STRIDES = 2, /* a tensor whose stride words mean nothing */
    VALUE_LOW_HALF = 4,   /* a VALUE_RAW that is the first half of 8 bytes in a struct, and so may be padding */
    VALUE_HIGH_HALF = 8,  /* likewise, the second */
};

enum value_place { VALUE_ON_GPU = 0, VALUE_ON_CPU = 1, VALUE_ON_META = 2, VALUE_ELSEWHERE = 3 };

/* Constant, name, bits per element. Numbers are stored, so rows are only ever added at the end. Those from Q4_0 on are
 * ggml's, which keep elements in blocks: their bits include a share of the block's scales. */
#define VALUE_DTYPES(X)                      \
    X(UNKNOWN, "unknown", 0)                 \
    X(BOOL, "bool", 8)                       \
    X(UINT8, "uint8", 8)                     \
    X(INT8, "int8", 8)                       \
    X(UINT16, "uint16", 16)                  \
    X(INT16, "int16", 16)                    \
    X(UINT32, "uint32", 32)                  \
    X(INT32, "int32", 32)                    \
    X(UINT64, "uint64", 64)                  \
    X(INT64, "int64", 64)                    \
    X(FLOAT16, "float16", 16)                \
    X(BFLOAT16, "bfloat16", 16)              \
    X(FLOAT32, "float32", 32)                \
    X(FLOAT64, "float64", 64)                \
    X(COMPLEX32, "complex32", 32)            \
    X(COMPLEX64, "complex64", 64)            \
    X(COMPLEX128, "complex128", 128)         \
    X(FLOAT8_E4M3, "float8_e4m3fn", 8)       \
    X(FLOAT8_E5M2, "float8_e5m2", 8)         \
    X(FLOAT8_E4M3FNUZ, "float8_e4m3fnuz", 8) \
    X(FLOAT8_E5M2FNUZ, "float8_e5m2fnuz", 8) \
    X(FLOAT8_E8M0, "float8_e8m0fnu", 8)      \
    X(FLOAT4_E2M1_X2, "float4_e2m1fn_x2", 8) \
    X(QINT8, "qint8", 8)                     \
    X(QUINT8, "quint8", 8)                   \
    X(QINT32, "qint32", 32)                  \
    X(FLOAT4_E2M1, "float4_e2m1fn", 4)       \
    X(FLOAT6_E2M3, "float6_e2m3fn", 6)       \
    X(FLOAT6_E3M2, "float6_e3m2fn", 6)       \
    X(FLOAT8_E5M3, "float8_e5m3fnu", 8)      \
    X(INT4, "int4", 4)                       \
    X(UINT4, "uint4", 4)                     \
    X(BCOMPLEX32, "bcomplex32", 32)          \
    X(Q4_0, "q4_0", 4.5)                     \
    X(Q4_1, "q4_1", 5)                       \
    X(Q5_0, "q5_0", 5.5)                     \
    X(Q5_1, "q5_1", 6)                       \
    X(Q8_0, "q8_0", 8.5)                     \
    X(Q8_1, "q8_1", 9)                       \
    X(Q2_K, "q2_K", 2.625)                   \
    X(Q3_K, "q3_K", 3.4375)                  \
    X(Q4_K, "q4_K", 4.5)                     \
    X(Q5_K, "q5_K", 5.5)                     \
    X(Q6_K, "q6_K", 6.5625)                  \
    X(Q8_K, "q8_K", 9.125)                   \
    X(IQ2_XXS, "iq2_xxs", 2.0625)            \
    X(IQ2_XS, "iq2_xs", 2.3125)              \
    X(IQ3_XXS, "iq3_xxs", 3.0625)            \
    X(IQ1_S, "iq1_s", 1.5625)                \
    X(IQ4_NL, "iq4_nl", 4.5)                 \
    X(IQ3_S, "iq3_s", 3.4375)                \
    X(IQ2_S, "iq2_s", 2.5625)                \
    X(IQ4_XS, "iq4_xs", 4.25)                \
    X(IQ1_M, "iq1_m", 1.75)                  \
    X(TQ1_0, "tq1_0", 1.6875)                \
    X(TQ2_0, "tq2_0", 2.0625)                \
    X(MXFP4, "mxfp4", 4.25)                  \
    X(NVFP4, "nvfp4", 4.5)                   \
    X(Q1_0, "q1_0", 1.125)                   \
    X(Q2_0, "q2_0", 2.25)

enum value_dtype {
#define X(constant, name, bits) DTYPE_##constant,
    VALUE_DTYPES(X)
#undef X
        DTYPE_COUNT
};

/* Alignment beyond 16 bytes is an accident of the allocator, and would split rows that behave alike. */
#define VALUE_MAX_ALIGNMENT 16

/* The head word, as a little-endian machine sees it. */
union value_head {
    uint64_t word;
    struct {
        uint8_t kind;      /* enum value_kind */
        uint8_t flags : 4; /* enum value_flag */
        uint8_t place : 4; /* tensors: enum value_place */
        uint8_t dtype;     /* tensors: enum value_dtype */
        uint8_t alignment; /* tensors and pointers: bytes, up to VALUE_MAX_ALIGNMENT; 0 is unknown */
        uint32_t count;
    };
};

/* The words that follow this head and belong to it. A list's items are values of their own. */
static inline size_t value_extra_words(union value_head head)
{
    switch (head.kind) {
    case VALUE_INT:
    case VALUE_SIZE:
    case VALUE_FLOAT:
    case VALUE_RAW:
        return 1;
    case VALUE_POINTER:
        return 2;
    case VALUE_STRING:
    case VALUE_UNKNOWN:
        return ((size_t)head.count + 7) / 8;
    case VALUE_TENSOR:
        return 2 * (size_t)head.count;
    default:
        return 0;
    }
}

static inline int value_may_vary(union value_head head)
{
    return head.kind == VALUE_INT || head.kind == VALUE_FLOAT || head.kind == VALUE_RAW || head.kind == VALUE_POINTER;
}

#endif
