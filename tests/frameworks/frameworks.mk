# The tests with llama.cpp, JAX, FlashInfer and CUTLASS. They run one at a time, and outside CI.

.PHONY: test-programs framework-programs

test-programs: | setup-test
	@scripts/setup programs
	+@$(MAKE_PARALLEL) all framework-programs
	$(PYTEST) tests/frameworks

framework-programs: sim-engines $(BUILD)/programs/cutlass_gemms $(if $(wildcard $(HEADERS12)),sim-cuda12)

# FlashInfer brings CUTLASS's headers. Simulated kernels run no code, so theirs need not be optimised.
# ptxas then has pages to say, which are shown only if it fails.
$(BUILD)/programs/cutlass_gemms: tests/frameworks/programs/cutlass_gemms.cu
	@mkdir -p $(@D)
	cutlass=$$(echo $(SGLANG)/lib/python3*/site-packages/flashinfer/data/cutlass); \
	$(NVCC) -std=c++17 -w -O1 -Xptxas -O0 -gencode arch=compute_90a,code=sm_90a --no-compress -cudart shared -DNDEBUG \
	    --expt-relaxed-constexpr -I$$cutlass/include -I$$cutlass/tools/util/include -Xlinker -s $< -o $@ \
	    2>$@.log || { cat $@.log >&2; exit 1; }
