#include "report/replay/replay_compare.h"

#include <math.h>
#include <string.h>

/* The usual tolerances are those of torch.testing.assert_close. */
static const struct {
    const char *name;
    size_t size;
    double relative, absolute;
} dtypes[] = {
    [COMPARE_BYTES] = {"byte", 1, 0, 0},
    [COMPARE_FLOAT16] = {"float16", 2, 1e-3, 1e-5},
    [COMPARE_BFLOAT16] = {"bfloat16", 2, 1.6e-2, 1e-5},
    [COMPARE_FLOAT32] = {"float32", 4, 1.3e-6, 1e-5},
    [COMPARE_FLOAT64] = {"float64", 8, 1e-7, 1e-7},
};

struct tolerance compare_usual_tolerance(enum compare_dtype dtype)
{
    return (struct tolerance){dtype, dtypes[dtype].relative, dtypes[dtype].absolute};
}

const char *compare_dtype_name(enum compare_dtype dtype)
{
    return dtypes[dtype].name;
}

static double from_half(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double magnitude = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31)
        magnitude = fraction ? NAN : INFINITY;
    return bits >> 15 ? -magnitude : magnitude;
}

static double value_at(const unsigned char *bytes, enum compare_dtype dtype)
{
    union {
        uint64_t bits;
        float single;
        double wide;
    } value = {0};
    memcpy(&value, bytes, dtypes[dtype].size);
    switch (dtype) {
    case COMPARE_FLOAT16:
        return from_half((uint16_t)value.bits);
    case COMPARE_BFLOAT16:
        value.bits <<= 16;
        return value.single;
    case COMPARE_FLOAT32:
        return value.single;
    case COMPARE_FLOAT64:
        return value.wide;
    default:
        return *bytes;
    }
}

static void compare_value(struct difference *difference, const struct tolerance *tolerance, double expected,
                          double found, uint64_t offset)
{
    if (expected == found || (isnan(expected) && isnan(found)))
        return;
    double error = isfinite(expected) && isfinite(found) ? fabs(found - expected) : INFINITY;
    difference->largest = fmax(difference->largest, error);
    if (isfinite(error) && error <= tolerance->absolute + tolerance->relative * fabs(expected))
        return;
    if (difference->wrong++)
        return;
    difference->first = offset;
    difference->expected = expected;
    difference->found = found;
}

void compare_block(struct difference *difference, const struct tolerance *tolerance, const unsigned char *expected,
                   const unsigned char *found, size_t size, uint64_t offset)
{
    if (memcmp(expected, found, size) == 0)
        return;
    enum compare_dtype dtype = tolerance->dtype;
    size_t at = 0, step = dtypes[dtype].size;
    for (; at + step <= size; at += step)
        compare_value(difference, tolerance, value_at(expected + at, dtype), value_at(found + at, dtype), offset + at);
    for (; at < size; at++)
        compare_value(difference, &(struct tolerance){0}, expected[at], found[at], offset + at);
}
