# What scripts/engine adds to the simulated GPU.

.PHONY: sim-engines
sim-engines: sim sim-nvml $(patsubst tests/sim/engines/%.c,$(BUILD)/sim/engines/lib%.so,$(wildcard tests/sim/engines/*.c))
programs: sim-engines

$(BUILD)/sim/engines/lib%.so: tests/sim/engines/%.c tests/sim/simgpu.h | sim-driver
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) $(CFLAGS) -fPIC -shared $< -L$(BUILD)/sim -Wl,--as-needed,-z,defs -lcuda -o $@

# SGLang's norms are written in CuTe DSL, whose runtime has NVIDIA's cudart linked in, and that cannot run here. Its wheel
# also has the runtime as an archive without cudart. Linked to the stand-in and preloaded, that takes its place.
$(BUILD)/sim/engines/libcute_runtime.so: | sim
	@mkdir -p $(@D)
	$(CXX) -shared -Wl,--whole-archive \
	    $(SGLANG)/lib/python3*/site-packages/nvidia_cutlass_dsl/cu13/lib/libcuda_dialect_runtime_static.a \
	    -Wl,--no-whole-archive,-z,lazy -L$(BUILD)/sim -l:libcudart.so.13 -lcuda -o $@

$(BUILD)/programs/sim_engines: $(BUILD)/sim/nvml/libnvidia-ml.so.1
$(BUILD)/programs/sim_engines: private PROGRAM_FLAGS := -L$(BUILD)/sim/nvml -l:libnvidia-ml.so.1
