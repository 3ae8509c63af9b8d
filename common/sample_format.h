/* The file of samples beside a recording, under KHOOK_VALUES. It begins as a recording does, holds records of type
 * FORMAT_SAMPLE, and is replaced whole. Their keys count down to 1, so a cut shows. docs/reference/recording-format.md
 * explains it. */
#ifndef KHOOK_COMMON_SAMPLE_FORMAT_H
#define KHOOK_COMMON_SAMPLE_FORMAT_H

#include "common/format.h"

#define FORMAT_SAMPLES_SUFFIX ".values"
#define FORMAT_SAMPLE_TENSOR_BYTES (1 << 20)
#define FORMAT_SAMPLES_BYTES (16 << 20) /* of the file */

/* It is followed by the words of that very call's arguments, where `op` may stand for several, and then by the
 * format_contents. */
struct format_sample {
    uint64_t time; /* of the launch */
    uint64_t ns;   /* the GPU time of that very call; 0 if unknown */
    enum operator_number op;
    enum site_number site; /* of the call's first kernel, or of the graph's launch */
    uint32_t word_count, tensor_count;
};

/* Why a tensor's contents are not there. */
enum format_absence { ABSENCE_NONE, ABSENCE_TOO_LARGE, ABSENCE_SCATTERED, ABSENCE_IN_GRAPH, ABSENCE_COUNT };

/* The tensor as a table: a row is its last dimension. What the operator does not read is cut off, or else zero.
 * The elements follow, padded with zeros to a multiple of 8 bytes. */
struct format_contents {
    uint16_t argument; /* its position */
    uint8_t absence;   /* enum format_absence */
    uint8_t width;     /* of an element: 4 or 8 bytes, signed */
    uint32_t rows, columns;
    uint32_t unused;
};

static inline uint64_t format_contents_size(const struct format_contents *contents)
{
    uint64_t elements = (uint64_t)contents->rows * contents->columns;
    return sizeof *contents + (elements * contents->width + 7) / 8 * 8;
}

#endif
