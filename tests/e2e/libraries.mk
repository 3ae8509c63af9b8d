# Programs that use the stand-ins with folders of their own. A run path gives way to LD_LIBRARY_PATH, so a test can put
# the real library in a stand-in's place.

stand_in = $(BUILD)/sim/$(1) -Wl,--enable-new-dtags,-rpath,'$$ORIGIN/../sim/$(dir $(1))'

$(BUILD)/programs/dnn_calls: private PROGRAM_FLAGS = $(call stand_in,cudnn/libcudnn.so.9)
$(BUILD)/programs/nccl_calls $(BUILD)/programs/troubles: private PROGRAM_FLAGS = $(call stand_in,nccl/libnccl.so.2)

programs: $(BUILD)/programs/libblas_user12.so
$(BUILD)/programs/libblas_user12.so: private PROGRAM_FLAGS = $(call stand_in,cublas12/libcublas.so.12)
$(BUILD)/programs/libblas_user12.so: tests/e2e/programs/libblas_user.c | sim
	@mkdir -p $(@D)
	$(BUILD_PROGRAM) -shared -fPIC

# These are preloaded into scripts/simulate too, before the simulated driver is on the loader's path.
$(BUILD)/programs/libno_gpu.so $(BUILD)/programs/libnccl_copying.so: private PROGRAM_FLAGS = $(call stand_in,libcuda.so.1)

$(BUILD)/programs/libnewer_driver.so: private PROGRAM_FLAGS = $(call stand_in,libcuda.so.1) -Wl,-Bsymbolic

programs: $(BUILD)/programs/nvtx_ranges_tsan
$(BUILD)/programs/nvtx_ranges_tsan: private PROGRAM_FLAGS = -fsanitize=thread
$(BUILD)/programs/nvtx_ranges_tsan: tests/e2e/programs/nvtx_ranges.c | sim
	@mkdir -p $(@D)
	$(BUILD_PROGRAM)

LIKENESSES := $(BUILD)/programs/libggml_like.so $(BUILD)/programs/libffi_like.so
LIKENESS_FLAGS = -L$(BUILD)/programs -lggml_like -lffi_like -Wl,-rpath,'$$ORIGIN/../programs' $(call stand_in,cufft/libcufft.so.12)
$(BUILD)/programs/adapted_calls $(BUILD)/programs/graph_operators: $(LIKENESSES)
$(BUILD)/programs/adapted_calls $(BUILD)/programs/graph_operators: private PROGRAM_FLAGS = $(LIKENESS_FLAGS)
# As conda-forge links it: the loader then protects its table of imports.
$(BUILD)/programs/libggml_like.so: private PROGRAM_FLAGS = -Wl,-z,relro,-z,now
