/* Writes the kinds of argument that NVIDIA's libraries have in common. Any thread. */
#ifndef KHOOK_PRELOAD_LIBRARIES_ARGUMENTS_H
#define KHOOK_PRELOAD_LIBRARIES_ARGUMENTS_H

#include "collector/launch/values.h"

struct library_constant {
    int value;
    const char *name;
};

#define LIBRARY_CONSTANT(constant) \
    {                              \
        constant, #constant        \
    }

/* Tables end with a NULL name, which is also the answer for a value that they lack. */
const char *library_constant_name(const struct library_constant *table, int value);

/* Writes an enum's name, or else its number. */
void library_write_constant(struct values *values, const struct library_constant *table, int value);

/* An element type, as a library numbers it. */
struct library_type {
    int value;
    const char *name;
    enum value_dtype dtype;
};

#define LIBRARY_TYPE(constant, dtype)      \
    {                                      \
        constant, #constant, DTYPE_##dtype \
    }

/* The table's row for the value, or its last, which has a NULL name and DTYPE_UNKNOWN. */
const struct library_type *library_type(const struct library_type *table, int value);
void library_write_type(struct values *values, const struct library_type *table, int value);

/* Writes a scalar that lies in host memory; a complex one as a list of two. */
void library_write_scalar(struct values *values, enum value_dtype dtype, const void *scalar);

void library_write_sizes(struct values *values, const int *sizes, size_t count);

#endif
