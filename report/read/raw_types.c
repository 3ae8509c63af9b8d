#include "report/read/raw_types.h"

#include <math.h>
#include <stdio.h>

enum reading { SIGNED, UNSIGNED, TRUTH, REAL, BRAIN_REAL };

static const struct raw_type {
    const char *name;
    uint32_t size;
    enum reading reading;
} raw_types[] = {
    {"bool", 1, TRUTH},
    {"char", 1, SIGNED},
    {"signed char", 1, SIGNED},
    {"unsigned char", 1, UNSIGNED},
    {"short", 2, SIGNED},
    {"unsigned short", 2, UNSIGNED},
    {"int", 4, SIGNED},
    {"unsigned int", 4, UNSIGNED},
    {"long", 8, SIGNED},
    {"unsigned long", 8, UNSIGNED},
    {"long long", 8, SIGNED},
    {"unsigned long long", 8, UNSIGNED},
    {"float", 4, REAL},
    {"double", 8, REAL},
    {"__half", 2, REAL},
    {"_Float16", 2, REAL},
    {"c10::Half", 2, REAL},
    {"__nv_bfloat16", 2, BRAIN_REAL},
    {"c10::BFloat16", 2, BRAIN_REAL},
};

static double half_value(uint64_t bits)
{
    int exponent = (int)(bits >> 10 & 31);
    double fraction = (double)(bits & 1023);
    double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31)
        size = fraction != 0 ? NAN : INFINITY;
    return bits >> 15 & 1 ? -size : size;
}

/* The shortest decimal that is the same float, so that 0.1f reads as 0.1. */
static double single_value(uint32_t bits)
{
    float single;
    memcpy(&single, &bits, sizeof single);
    for (int digits = 6; isfinite(single) && digits <= 9; digits++) {
        char text[32];
        snprintf(text, sizeof text, "%.*g", digits, (double)single);
        if (strtof(text, NULL) == single)
            return strtod(text, NULL);
    }
    return single;
}

static double real_value(const struct raw_type *type, int64_t word)
{
    double real;
    memcpy(&real, &word, sizeof real);
    if (type->reading == BRAIN_REAL)
        return single_value((uint32_t)word << 16);
    if (type->size == 8)
        return real;
    return type->size == 4 ? single_value((uint32_t)word) : half_value((uint64_t)word);
}

static int64_t signed_value(const struct raw_type *type, int64_t word)
{
    unsigned unused = 64 - 8 * type->size;
    return (int64_t)((uint64_t)word << unused) >> unused;
}

/* The library ordered the bare words. That is the values' order, or its reverse, only while they have one sign. */
static void convert_bounds(const struct raw_type *type, struct profile_bounds *bounds)
{
    int64_t low = bounds->low.integer, high = bounds->high.integer;
    bool negative = signed_value(type, low) < 0, mixed = negative != (signed_value(type, high) < 0);
    if (type->reading == REAL || type->reading == BRAIN_REAL) {
        int64_t least = negative ? high : low, greatest = negative ? low : high;
        bounds->low.real = mixed ? -INFINITY : real_value(type, least);
        bounds->high.real = mixed ? INFINITY : real_value(type, greatest);
    } else if (type->reading == SIGNED && type->size < 8) {
        int64_t limit = (int64_t)1 << (8 * type->size - 1);
        bounds->low.integer = mixed ? -limit : signed_value(type, low);
        bounds->high.integer = mixed ? limit - 1 : signed_value(type, high);
    }
}

static bool is_pointer(const char *type)
{
    const char *star = strrchr(type, '*');
    return star && !strpbrk(star, ">)]");
}

static const struct raw_type *find_type(const char *name, uint32_t size)
{
    const char *qualifier = strstr(name, " const");
    size_t length = qualifier ? (size_t)(qualifier - name) : strlen(name);
    for (const struct raw_type *type = raw_types; type < raw_types + COUNT_OF(raw_types); type++)
        if (type->size == size && strlen(type->name) == length && memcmp(type->name, name, length) == 0)
            return type;
    return NULL;
}

void raw_types_apply(struct profile_value *value, struct profile_bounds *bounds, const char *name)
{
    if (value->kind != VALUE_RAW)
        return;
    if (value->count == 8 && is_pointer(name)) {
        /* An address would make the operator's ID differ from run to run. */
        *value = (struct profile_value){.kind = value->integer || value->varies ? VALUE_POINTER : VALUE_NONE};
        return;
    }
    const struct raw_type *type = find_type(name, value->count);
    if (!type || (type->reading == UNSIGNED && (value->integer < 0 || (value->varies && bounds->low.integer < 0))))
        return;
    if (value->varies)
        convert_bounds(type, bounds);
    value->count = 0;
    if (type->reading == REAL || type->reading == BRAIN_REAL) {
        value->kind = VALUE_FLOAT;
        value->real = real_value(type, value->integer);
    } else {
        value->kind = type->reading == TRUTH && !value->varies ? VALUE_BOOL : VALUE_INT;
        value->integer = type->reading == SIGNED ? signed_value(type, value->integer) : value->integer;
    }
}
