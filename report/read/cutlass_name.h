/* What the name of one of CUTLASS's GEMM kernels says of it. One thread. */
#ifndef KHOOK_REPORT_READ_CUTLASS_NAME_H
#define KHOOK_REPORT_READ_CUTLASS_NAME_H

#include <stdbool.h>

#include "common/value.h"

/* How its parameters begin. */
enum cutlass_form {
    CUTLASS_2_PLAIN,     /* M, N, K; the tiles along each; the logarithm of the swizzle */
    CUTLASS_2_UNIVERSAL, /* the same, then the mode and the batch */
    CUTLASS_3,           /* in most kernels the mode; then M, N, K, and perhaps the batch */
};

struct cutlass_name {
    enum cutlass_form form;
    bool has_batch; /* under CUTLASS_3 */
    enum value_dtype a, b, result;
    int64_t tile[3], cluster[3];
    char epilogue[96];
};

/* False for any other kernel, and for grouped and sparse GEMMs. */
bool cutlass_name_read(struct cutlass_name *kernel, const char *demangled);

#endif
