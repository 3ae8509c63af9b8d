# The hardware check. dist/ holds all that it needs but Python, PyTorch and nvcc;
# docs/internals/hardware.md describes it.

.PHONY: gpu-check dist-gpu-check

dist: dist-gpu-check

# The probe is linked against the stand-ins, which have the real libraries' names and symbol versions.
dist-gpu-check: sim | setup-dist
	@rm -rf dist/share/gpu-check
	@mkdir -p dist/share/gpu-check
	cp -R tests/gpu/*.py tests/gpu/checks tests/gpu/programs dist/share/gpu-check
	install tests/gpu/gpu-check dist/gpu-check
	$(PORTABLE_CC) $(COMMON_FLAGS) -O2 tests/gpu/probe/*.c $(BUILD)/sim/libcuda.so.1 $(BUILD)/sim/cupti/libcupti.so.13 \
	    -Wl,--allow-shlib-undefined -lpthread -o dist/share/gpu-check/probe

gpu-check: dist
	dist/gpu-check $(GPU_CHECK_FLAGS)
