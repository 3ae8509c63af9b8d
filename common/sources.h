/* Where operators come from: a row for each adapter. Any thread. */
#ifndef KHOOK_COMMON_SOURCES_H
#define KHOOK_COMMON_SOURCES_H

/* Constant, name in reports, prefix, and whether it is a framework. Numbers are stored, so rows are only ever added at
 * the end.
 *
 * The prefix begins the name of every function that the adapter wraps, and dlsym() looks for a wrapper only under such
 * a name. It is NULL where nothing is wrapped. Kernels have CUPTI's, whose wrappers make way for another profiler.
 *
 * A launch is credited to the innermost open operator of a framework, and other sources' calls are listed below it. */
#define SOURCES(X)                                    \
    X(KERNEL, "kernel", "cupti", false)               \
    X(TORCH, "torch", NULL, true)                     \
    X(TRITON, "triton", NULL, true)                   \
    X(CUBLAS, "cublas", "cublas", false)              \
    X(CUDNN, "cudnn", "cudnn", false)                 \
    X(NCCL, "nccl", "nccl", false)                    \
    X(TVM_FFI, "tvm_ffi", "TVMFFIFunctionCall", true) \
    X(XLA, "xla", NULL, true)                         \
    X(GGML, "ggml", "ggml_backend_cuda_init", true)   \
    X(CUTLASS, "cutlass", NULL, false)                \
    X(CUFFT, "cufft", "cufft", false)

/* The NVTX domain of XLA's ranges. */
#define SOURCE_XLA_DOMAIN "TSL"

enum format_source {
#define X(constant, name, prefix, is_framework) SOURCE_##constant,
    SOURCES(X)
#undef X
};

#endif
