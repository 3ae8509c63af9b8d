# Stand-ins for a program that was built with CUDA 12: the runtime's sources with that version's headers, which
# `scripts/setup programs` installs, and cuBLAS under that version's name.

CUDA12 := $(BUILD)/sim/cuda12

.PHONY: sim-cuda12
sim-cuda12: sim $(CUDA12)/libcudart.so.12 $(CUDA12)/libcublas.so.12

$(CUDA12)/sim/generated/cudart.c: tests/sim/runtime/generate.py tests/sim/runtime/forwards.txt $(RUNTIME_SOURCES)
	@mkdir -p $(@D)
	printf '#include <%s.h>\n' cuda_runtime_api cuda_profiler_api cupti_runtime_cbid \
	    | $(CC) -isystem $(HEADERS12) $(CUDA_INCLUDES) -E -P - -o $@.i
	python3 $< $(@D) <$@.i

$(CUDA12)/libcudart.so.12: private COMMON_FLAGS := -I$(CUDA12) -isystem $(HEADERS12) $(COMMON_FLAGS)
$(CUDA12)/libcudart.so.12: $(RUNTIME_SOURCES) $(CUDA12)/sim/generated/cudart.c $(wildcard tests/sim/runtime/*.h)
	$(BUILD_STAND_IN) -Wno-unused-parameter -Wno-deprecated-declarations

$(CUDA12)/libcublas.so.12: $(addprefix tests/sim/blas/,handle.c gemm.c gemv.c) $(BUILD)/sim/generated/cublas.c \
    $(BUILD)/sim/libcublasLt.so.13 $(BLAS_COMMON)
	@mkdir -p $(@D)
	$(BUILD_STAND_IN)
