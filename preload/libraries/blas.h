/* What the adapters of cuBLAS and cuBLASLt share: the names of their enums, and how a product is written.
 * docs/reference/library-arguments.md lists the arguments. Any thread. */
#ifndef KHOOK_PRELOAD_LIBRARIES_BLAS_H
#define KHOOK_PRELOAD_LIBRARIES_BLAS_H

#include <cublas_v2.h>

#include "preload/libraries/wrapper.h"

extern const struct library_type blas_types[];
extern const struct library_constant blas_operations[], blas_compute_types[];

enum blas_order { BLAS_COLUMN_MAJOR, BLAS_ROW_MAJOR, BLAS_TILED };

struct blas_matrix {
    const void *address; /* NULL when it is not known, as in an array of pointers on the device */
    int type;            /* cudaDataType */
    int64_t leading;
    int64_t stride; /* from one matrix of a batch to the next */
    enum blas_order order;
};

/* Each product of a grouped batch has its own sizes, which lie on the device. */
enum blas_batching { BLAS_SINGLE, BLAS_POINTER_ARRAYS, BLAS_STRIDED, BLAS_GROUPED };

struct blas_batch {
    enum blas_batching kind;
    int64_t count;
};

/* Writes three values: the operand as the product sees it (`rows` by `columns`, after `operation`), its type and its
 * leading dimension. */
void blas_write_matrix(struct values *values, const struct blas_matrix *matrix, int operation, int64_t rows,
                       int64_t columns, struct blas_batch batch);

/* Reads through `scalar` only if it is `on_host`. */
void blas_write_scalar(struct values *values, bool on_host, enum value_dtype dtype, const void *scalar);

#endif
