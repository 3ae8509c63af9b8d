/* Compares a replay's memory with the captured outputs, exactly or as numbers. One thread. */
#ifndef KHOOK_REPORT_REPLAY_REPLAY_COMPARE_H
#define KHOOK_REPORT_REPLAY_REPLAY_COMPARE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COMPARE_DTYPES "float16|bfloat16|float32|float64"

/* After the first, in the order of COMPARE_DTYPES. */
enum compare_dtype { COMPARE_BYTES, COMPARE_FLOAT16, COMPARE_BFLOAT16, COMPARE_FLOAT32, COMPARE_FLOAT64 };

/* A value passes when |found - expected| <= absolute + relative * |expected|. */
struct tolerance {
    enum compare_dtype dtype;
    double relative, absolute;
};

/* In values of the dtype. Zeros are no difference. */
struct difference {
    uint64_t written;       /* bytes that the captured launch changed */
    uint64_t wrong;         /* outside the tolerance */
    uint64_t first;         /* the byte offset of the first of those */
    double expected, found; /* there */
    double largest;         /* the greatest absolute error, within the tolerance too */
};

struct tolerance compare_usual_tolerance(enum compare_dtype dtype);
const char *compare_dtype_name(enum compare_dtype dtype);

/* Adds a block that lies at `offset` in its region. Bytes after the last whole value are compared exactly. */
void compare_block(struct difference *difference, const struct tolerance *tolerance, const unsigned char *expected,
                   const unsigned char *found, size_t size, uint64_t offset);

#endif
