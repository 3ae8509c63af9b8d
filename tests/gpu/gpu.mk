# The hardware check. dist/ holds all that it needs but Python, PyTorch and nvcc; docs/internals/hardware.md describes it.

.PHONY: gpu-check dist-gpu-check

dist: dist-gpu-check

# The probe is linked against the stand-ins, which have the real libraries' names and symbol versions.
GPU_CHECK := dist/share/gpu-check
PROBE_SOURCES := $(filter-out %/main.c,$(wildcard tests/gpu/probe/*.c))
BUILD_PROBE = $(PORTABLE_CC) $(COMMON_FLAGS) -O2 -Wl,--allow-shlib-undefined

dist-gpu-check: sim | setup-dist
	@rm -rf $(GPU_CHECK)
	@mkdir -p $(GPU_CHECK)
	cp -R tests/gpu/*.py tests/gpu/checks tests/gpu/programs $(GPU_CHECK)
	install tests/gpu/gpu-check dist/gpu-check
	$(BUILD_PROBE) -shared -fPIC -Wl,-Bsymbolic,-soname,libprobe.so $(PROBE_SOURCES) $(BUILD)/sim/libcuda.so.1 \
	    $(BUILD)/sim/cupti/libcupti.so.13 -lpthread -o $(GPU_CHECK)/libprobe.so
	$(BUILD_PROBE) tests/gpu/probe/main.c $(GPU_CHECK)/libprobe.so $(BUILD)/sim/libcuda.so.1 '-Wl,-rpath,$$ORIGIN' \
	    -o $(GPU_CHECK)/probe

gpu-check: dist
	dist/gpu-check $(GPU_CHECK_FLAGS)
