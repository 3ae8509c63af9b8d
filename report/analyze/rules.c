#include "report/analyze/rules.h"

#define MEMCPY BUCKET_MEMCPY_SYNC
#define ATTENTION BUCKET_ATTENTION
#define GEMM BUCKET_GEMM_LINEAR
#define CONV BUCKET_CONV
#define NORM BUCKET_NORM
#define ELEMENTWISE BUCKET_ELEMENTWISE_REDUCE
#define COMMUNICATION BUCKET_COMMUNICATION
#define OTHER BUCKET_OTHER

const char rules_misleading[] = "fbgemm* gemma flashinfer* *renormalize* transformerengine convnext lossless quantile";

const char rules_framework_helpers[] = "elementwise reducekernel";

const struct rule rules_transfers[] = {
    {MEMCPY, NULL,
     "^memcpy* ^memset* ^cudamemcpy* ^cudamemset* ^cumemcpy* ^cumemset* ^gpumemcpy ^gpumemset ^cuda+memprefetch "
     "^cu+memprefetch htod dtoh dtod ptop htoh ^localscalardense ^item$"},
    {MEMCPY, "sync",
     "^synchronize$ ^cuda+synchronize ^cu+synchronize streamsynchronize devicesynchronize eventsynchronize "
     "streamwait* eventrecord eventquery streamquery eventelapsedtime ^contextsync ^streamsync ^eventsync"},
    {0},
};

const struct rule rules_libraries[] = {
    {GEMM, NULL, "^cublas+*gemm* ^cublas+*gemv* ^cublas+matmul ^cusparse+matmul"},
    {COMMUNICATION, NULL, "^nccl*"},
    {ATTENTION, NULL, "^cudnn+sdpa ^cudnn+attn ^cudnn+attention"},
    {CONV, NULL, "^cudnn+convolution"},
    {NORM, NULL, "^cudnn+normalization ^cudnn+norm"},
    {0},
};

const struct rule rules_operators[] = {
    {GEMM, NULL, "^mm$ ^bmm$ ^addmm ^baddbmm$ ^addbmm$ ^addmv$ ^mv$ ^scaledmm ^intmm$ ^groupedmm ^scaledgroupedmm"},
    {CONV, NULL, "^cudnnconvolution ^convolution ^convdepthwise ^slowconv"},
    {ATTENTION, NULL, "^flashattention ^efficientattention ^cudnnattention ^scaleddotproduct+attention"},
    {NORM, NULL, "^nativelayernorm ^nativegroupnorm ^nativebatchnorm ^cudnnbatchnorm ^fusedrmsnorm"},
    {0},
};

const struct rule rules_generated[] = {
    {GEMM, NULL, "^cijk"},
    {CONV, NULL, "^igemmfwd ^igemmbwd ^igemmwrw"},
    {GEMM, NULL, "^tritontem+mm ^tritontem+addmm ^tritontem+bmm ^tritontem+baddbmm"},
    {ATTENTION, NULL, "^tritontem+attention ^tritontem+flex"},
    {CONV, NULL, "^tritontem+convolution"},
    {GEMM, NULL, "^tritontem"},
    {NORM, NULL, "^tritonred+*norm ^tritonper+*norm"},
    {ATTENTION, "softmax", "^tritonred+softmax ^tritonper+softmax"},
    {ELEMENTWISE, NULL, "^tritonpoi ^tritonred ^tritonper ^tritonfor ^tritonspl ^triton$ ^triton0d"},
    {0},
};

const struct rule rules_specific[] = {
    /* A collective is the slow part of whatever it is fused with. */
    {COMMUNICATION, NULL,
     "nccl* rccl* msccl* nvshmem* c10d gloo allreduce* *allreduce* allgather* reducescatter* alltoall* all2all a2a "
     "sendrecv crossdevice multimem multigpu lamport userbuffers symmmem symmetricmemory p2p paramcomms deepep "
     "internode intranode oneshot twoshot notify+dispatch notify+combine cachednotify dispatchlayout "
     "lowlatency+dispatch lowlatency+combine lowlatency+buffer moe+dispatch moe+combine ep+dispatch ep+combine "
     "kuserbuffers* nvls *allgather* *reducescatter* *alltoall* broadcast+push broadcast+pull quickreduce customar "
     "rdma ibgda putmem getmem rocshmem haloexchange peer+exchange peer+copy peer+reduce dispatch+token combine+token "
     "dispatch+send dispatch+recv combine+send combine+recv"},

    /* Helpers that carry the name of the algorithm that they serve. */
    {CONV, NULL, "causalconv"},
    {OTHER, "kv_cache",
     "andcache reshape+cache concat+cache store+cache write+cache update+cache append+cache gather+cache copy+cache "
     "set+kv store+kv write+kv copy+kv move+kv save+kv transfer+kv kvindices kvbuffer slotmapping* blocktable* "
     "kvblock* copyblocks swapblocks cachelocs reqtotoken kvtrans kvtransfer memcpy+cache fill+kv"},
    {OTHER, "loss", "loss* crossentropy* xent* nll ctc kldiv"},
    {OTHER, "moe",
     "topk+softmax topk+sigmoid gating+softmax moe+softmax gemm+starts gemm+offsets problemsizes mm+data mm+ids "
     "input+rows"},
    {OTHER, NULL, "*mm+pointers *mm+ptrs gemm+args gemm+workspace gemm+descs"},
    {OTHER, "embedding", "embeddingbackward"},
    {ELEMENTWISE, "quantize", "repack* quantize+mmq cvt+expert* quant+expert* dequant*+gemmoutput"},
    {ELEMENTWISE, "rotary", "^ropenorm"},
    {ELEMENTWISE, "reduce", "topkreduce topksum reducetopk"},
    {ELEMENTWISE, "copy", "concat+mla"},
    {ELEMENTWISE, "optimizer",
     "adam adamw adamax nadam radam ^applygradient* applyadagrad applymomentum applyrmsprop sgd lamb rmsprop adadelta "
     "optimizer* momentum adagrad adafactor amsgrad adabelief ademamix ftrl lars lion nesterov"},
    {ELEMENTWISE, NULL,
     "multitensor* foreach lpnorm* lpmax vectornorm globalnorm gradnorm clip+norm backwardbias nrm2"},

    {ATTENTION, NULL,
     "*attention* *attn* *fmha* mha mmha xqa sdpa* fattn flashfwd flashbwd flashmla* flash+decod* fa2 fa3 "
     "batchprefill batchdecode singleprefill singledecode mergestate* prefill+kv decode+kv splitkv mqa gqa mla+decode "
     "mla+prefill mla+fwd mla+combine mla+metadata mla+paged mla+reduce fwd+stage bwdpreprocess bwdpostprocess dkdv "
     "dq dk dv dotdo att natten atten"},
    {CONV, NULL,
     "conv *conv convolve* *convolution* fprop *fprop dgrad *dgrad wgrad *wgrad winograd* implicitgemm depthwise* "
     "im2col* col2im* vol2col vol2im col2vol im2row scudnn hcudnn icudnn dcudnn 884cudnn 1688cudnn 8816cudnn "
     "16816cudnn nchwtonhwc nhwctonchw ncdhwtondhwc ndhwctoncdhw nhwcaddpadding nchwaddpadding tensortransform "
     "flipfilter nchw2nhwc nhwc2nchw foldednhwc* foldednchw* nchwtofolded* cudnnconv* reorder+filter transform+filter "
     "wino deconv* xcorr filteracts dwconv* convfwd* convbwd* convbias* convtrans* convnd im2d2col im3d2col img2col "
     "col2img chanwise channelwise+filter bwdfilter backwardfilter filtergrad filterbackprop inputbackprop "
     "backpropinput backpropfilter bwddata backwarddata"},
    {GEMM, "moe", "moe+*gemm* moe+matmul fusedmoe moe+marlin moe+wna16 moe+mm matmulogs ^moeq ^moevecq"},
    {GEMM, NULL,
     "*gemm* *gemv* *matmul* mulmat* matvec* matrixmul* mm bmm addmm addbmm baddbmm addmv mv spmm* sddmm spmv csrmm* "
     "csrmv* nvjet marlin machete splitk splitkreduc* streamk reducesplitk wvsplitk einsum tensordot ^linear$ "
     "^linearbackward ^dot dot+fusion contraction *trmm* trimul trmv symv gbmv syrk syherk syhemm ^dense$ ^myl+fc "
     "lora+shrink lora+expand loraa lorab bgmv sgmv mmq mmv mmvq mmvf mmf qmm qmv qvm gmm tgmm vecmat matrixvec* "
     "matrixproduct innerproduct outerproduct fullyconnected mla+absorb"},

    {COMMUNICATION, NULL, "gatherrs"},

    {OTHER, "sampling",
     "topk* *topk topp minp sampl* *sampling* multinomial gumbel penalt* logprob* logit logits renorm* beamsearch "
     "rejection speculative draft eagle bitmask kthvalue"},
    {OTHER, "solver",
     "*getrf* *getrs* *getri* *potrf* *potrs* *geqr* *trsm* *trsv* *trtri* *laswp* *syev* *sytrd* *gesvd* *orgqr* "
     "*ormqr* *larf* svd cholesky ^lu qr pivot* ipiv eig eigh solve jacobi"},
    {ATTENTION, "softmax", "softmax* *softmax*"},
    {NORM, NULL,
     "norm norms *norm *rmsnorm* *layernorm* *groupnorm* *batchnorm* *instancenorm* normalization normalize bn dbn gn "
     "ln lrn rms rowwisemoments gammabeta welford computefusedparams backwardfusedparams internalgradients "
     "cucompute+grad"},
    {ELEMENTWISE, "rotary", "rope *rope *rotary* rotatehalf"},
    {ELEMENTWISE, "pooling", "pool pooling *pool maxpool* avgpool* *adaptive*"},
    {ELEMENTWISE, NULL, "withindex scan+withindices reduce+tensorindex maskedfill argmax argmin moesum* moe+reduce"},

    {OTHER, "kv_cache", "kvcache* pagedkv"},
    {OTHER, "moe", "routing* router route expert* moealign* gating moe+gate moe+sort moe+permute unpermute*"},
    {OTHER, "embedding", "embedding* embs embed lookup* tbe"},
    {OTHER, "sort", "sort* *sort *sorted radix* bitonic* unique* median partition"},
    {OTHER, "random",
     "distribution* random* rand randn randint randperm curand* philox* rng threefry* bernoulli seed* xorwow*"},
    {OTHER, "fft", "*fft* r2c c2r"},
    {OTHER, "recurrent", "rnn* *rnn lstm* gru recurrent mamba* ssm ssd selectivescan deltarule deltanet gdn wkv"},
    {OTHER, "resample",
     "upsampl* upscale interpolat* resize* bilinear bicubic nearest gridsampl* roi* proposal* voxel* iou nms"},
    {OTHER, "index",
     "index* indices gather* scatter* getrows setrows take put select nonzero compact bucketize histogram* bincount "
     "jagged onehot runlength* repeatinterleave permute+lengths permute+data permute+sparse"},
    {ELEMENTWISE, "quantize", "quant* *quant *quantiz* dequant* reconstruct cvt tofp8 tofp4 amax absmax"},
    {0},
};

const struct rule rules_general[] = {
    {ATTENTION, NULL, "flash mla varlen normalizedprob sparse+decode paged+decode paged+prefill"},
    {COMMUNICATION, NULL, "barrier rank+reduce send recv"},
    {GEMM, NULL, "linear lmhead fc1 fc2 mma wgmma xmma wmma tensorop w4a16 w8a16 w4a8 w8a8"},
    {CONV, NULL, "^computeoffsets ^computeboffsets converttensor unfold"},
    {ELEMENTWISE, "activation",
     "act activation* *relu* *gelu* *silu* *swiglu* geglu glu elu selu swish hardswish mish *sigmoid* *tanh softplus "
     "softcap threshold dropout softsign logistic *shrink"},
    {ELEMENTWISE, "reduce",
     "reduce* reduction* *reduce sum mean avg average prod max min amin minmax var stdvar variance any all scan "
     "cumsum cumprod cummax cummin prefixsum logsumexp asum iamax iamin acc accum* moments cumulative"},
    {ELEMENTWISE, "copy",
     "copy* *copy *cpy cat concat* stack split slice* strided contiguous clone cont transpos* permut* swapdimension* "
     "shuffle* reformat* reshape tile repeat expand broadcast* bcast pad padding unpad* flip roll triu tril trilu "
     "pack unpack *swizzle* interleave* *cast convert* ^to$ fill* zero zeros zeroing ones full arange linspace iota "
     "setvalue settensor settovalue eye reverse crop floatto halfto tofloat tohalf tobfloat tobf16 tofp16 tofp32 "
     "nchwto* nhwcto* assign *blit rearrange* reorder* relayout unpack* diag diagonal flatten depthtospace "
     "spacetodepth constant clear tof16 2half 2float 2bf16 2fp8 toe4m3 toe5m2 todtype totensor fp8to bf16to fp16to "
     "fp32to nchw+nhwc tof32 toint8"},
    {ELEMENTWISE, NULL,
     "elementwise* *elementwise* elemwise eltwise pointwise* cwise* unary* binary* ternary optensor op+tensor "
     "eigenmeta* add sub mul div addcmul addcdiv multiply divide subtract neg abs exp log pow sqrt rsqrt square "
     "reciprocal sin cos erf conj conjugate geam floor ceil round sign lerp clamp clip where compare eq ne lt le gt "
     "ge equal greater less logical bitwise maximum minimum remainder isnan isinf isfinite scale* scal axpy* *axpy "
     "bias residual mask gpudt fusion ^wrapped ^myl nvfuser* vecadd vectoradd power sqr trunc fmod xor shift blend "
     "rescale unscale finite nan"},
    {OTHER, "moe", "moe"},
    {OTHER, "random", "uniform normal"},
    {0},
};

const struct rule rules_families[] = {
    {COMMUNICATION, NULL, "nccl* nvshmem* deepep c10d pplx* mscclpp internode intranode arfusion mnnvl* moecomm"},
    {CONV, NULL, "cudnncnn cudnnwinograd implicitgemm"},
    {GEMM, NULL, "cublaslt cublasgemv* cublasdot* weightonly"},
    {OTHER, "sampling", "mbtopk sbtopk"},
    {0},
};
