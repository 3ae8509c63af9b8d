"""What blas_lt_calls and dnn_calls must report, with the stand-ins and with the real libraries' descriptors."""


def operators(run, source):
    return [operator for operator in run.shapes["operators"] if operator["source"] == source]


def arguments_by_name(run, source):
    found = {operator["name"]: operator["args"] for operator in operators(run, source)}
    assert len(found) == len(operators(run, source))
    return found


def assert_has(arguments, **expected):
    """A tuple stands for a tensor's dtype, shape and strides."""

    def seen(name):
        value = arguments[name]
        return (value["dtype"], value["shape"], value["stride"]) if isinstance(expected[name], tuple) else value

    assert {name: seen(name) for name in expected} == expected


def check_split_k(run):
    (matmul,) = operators(run, "cublas")
    assert (matmul["name"], matmul["calls"]) == ("cublasLtMatmul", 5)
    arguments = matmul["args"]
    assert_has(arguments, m=256, n=8, k=4096, transa="T", transb="N", lda=4096, ldb=4104, ldd=256, alpha=1, beta=0.5)
    assert_has(arguments, A=("bfloat16", [256, 4096], [4096, 1]), B=("bfloat16", [4096, 8], [1, 4104]))
    assert_has(arguments, Atype="CUDA_R_16BF", computeType="CUBLAS_COMPUTE_32F", scaleType="CUDA_R_32F", inPlace=True)
    assert_has(arguments, batchCount=1, strideA=None, bias=None, scaleA=None, algo=None, workspaceSizeInBytes=1 << 20)
    assert_has(arguments, epilogue="CUBLASLT_EPILOGUE_DEFAULT", fastAccum=False, amaxD=False)


def check_epilogues(run):
    found = {operator["args"]["epilogue"]: operator["args"] for operator in operators(run, "cublas")}
    assert set(found) == {"CUBLASLT_EPILOGUE_DEFAULT", "CUBLASLT_EPILOGUE_GELU_AUX_BIAS"}
    fused = found["CUBLASLT_EPILOGUE_GELU_AUX_BIAS"]
    assert_has(fused, biasType="CUDA_R_16F", auxLd=128, auxType=None)
    assert fused["bias"]["alignment"] == 2


def check_scaled(run):
    arguments = arguments_by_name(run, "cublas")["cublasLtMatmul"]
    assert_has(arguments, m=128, n=16, k=512, Atype="CUDA_R_8F_E4M3", Btype="CUDA_R_8F_E5M2", Dtype="CUDA_R_16BF")
    assert_has(arguments, alpha=None, beta=0.5, pointerMode="CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST")
    assert_has(arguments, scaleA="CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F", scaleC=None, scaleD=None)
    assert_has(arguments, scaleB="CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F", amaxD=True, fastAccum=True)
    assert_has(arguments, smCountTarget=100, algo=[0, 20, 0, 0, 0, 0, 0, 0, 3])


def check_batched_rows(run):
    arguments = arguments_by_name(run, "cublas")["cublasLtMatmul"]
    assert_has(arguments, m=10, n=20, k=30, batchCount=6, strideA=1000, strideB=2000, strideD=3000)
    assert_has(arguments, orderB="CUBLASLT_ORDER_ROW", B=("float32", [6, 30, 20], [2000, 24, 1]))


def check_four_bits(run):
    (product,) = operators(run, "cublas")
    assert_has(product["args"], A=("float4_e2m1fn", [128, 512], [512, 1]), Atype="CUDA_R_4F_E2M1")
    elements = 512 * (128 + 16)
    assert (product["flops"], product["bytes"]) == (2 * 128 * 16 * 512, elements / 2 + elements / 16 + 128 * 16 * 2)
    assert product["efficiency"]["precision"] == "fp4"


def check_grouped(run):
    (product,) = operators(run, "cublas")
    assert_has(product["args"], m=None, n=None, k=None, A=None, lda=None, Atype="CUDA_R_16BF", batchCount=8)
    assert (product["flops"], product["bytes"], product["efficiency"]["why_not"]) == (None, None, "depends on data")


def check_block_scaled(run):
    (product,) = operators(run, "cudnn")
    assert " ".join(product["args"]) == "operations a b c scale scale_1"
    assert_has(product["args"], a=("float4_e2m1fn", [1, 128, 512], [65536, 512, 1]))
    assert_has(product["args"], b=("float4_e2m1fn", [1, 512, 256], [131072, 256, 1]))
    elements = 512 * (128 + 256)
    assert (product["flops"], product["bytes"]) == (2 * 128 * 256 * 512, elements / 2 + elements / 16 + 128 * 256 * 2)
    assert (product["efficiency"]["precision"], product["kernels"][0]["bucket"]) == ("fp4", "gemm_linear")


def check_classic(run):
    found = arguments_by_name(run, "cudnn")
    x = ("float16", [2, 8, 16, 12], [1536, 1, 96, 8])
    w = ("float16", [6, 4, 3, 5], [60, 1, 20, 4])
    y = ("float16", [2, 6, 8, 12], [576, 1, 72, 6])
    assert_has(found["cudnnConvolutionForward"], x=x, w=w, y=y, alpha=2, beta=0.25)
    assert_has(found["cudnnConvolutionBackwardData"], dx=x, w=w, dy=y)
    assert_has(found["cudnnConvolutionBackwardFilter"], x=x, dw=w, dy=y)
    fused = found["cudnnConvolutionBiasActivationForward"]
    assert_has(
        fused, z=y, bias=("float16", [1, 6, 1, 1], [6, 1, 1, 1]), activation="CUDNN_ACTIVATION_RELU", alpha2=0.25
    )
    for arguments in found.values():
        assert_has(arguments, padding=[1, 2], stride=[2, 1], dilation=[1, 1], groups=2, algo=1)
        assert_has(arguments, mode="CUDNN_CROSS_CORRELATION", computeType="CUDNN_DATA_FLOAT")
        assert_has(arguments, mathType="CUDNN_TENSOR_OP_MATH", workSpaceSizeInBytes=4096)


def assert_convolution_with_bias(arguments, batch):
    assert " ".join(arguments) == "operations x w y padding postPadding stride dilation mode computeType b y_1"
    assert_has(arguments, operations=["convolution_forward", "add"], padding=[1, 1], stride=[2, 2], dilation=[1, 1])
    assert_has(arguments, x=("bfloat16", [batch, 16, 32, 32], [16384, 1, 512, 16]))
    assert_has(
        arguments, w=("bfloat16", [64, 16, 3, 3], [144, 1, 48, 16]), b=("bfloat16", [1, 64, 1, 1], [64, 1, 64, 64])
    )
    assert_has(arguments, y_1=("bfloat16", [batch, 64, 16, 16], [16384, 1, 1024, 64]))


def check_graph_as_plan(run):
    assert_convolution_with_bias(arguments_by_name(run, "cudnn")["cudnnBackendExecute"], 4)


CASES = {
    "split_k": ("blas_lt_calls", check_split_k),
    "epilogues": ("blas_lt_calls", check_epilogues),
    "scaled": ("blas_lt_calls", check_scaled),
    "batched_rows": ("blas_lt_calls", check_batched_rows),
    "four_bits": ("blas_lt_calls", check_four_bits),
    "block_scaled": ("dnn_calls", check_block_scaled),
    "classic": ("dnn_calls", check_classic),
    "graph_as_plan": ("dnn_calls", check_graph_as_plan),
}
