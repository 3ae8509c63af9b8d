# What scripts/engine adds to the simulated GPU.

.PHONY: sim-engines
sim-engines: sim sim-nvml $(patsubst tests/sim/engines/%.c,$(BUILD)/sim/engines/lib%.so,$(wildcard tests/sim/engines/*.c))
programs: sim-engines

$(BUILD)/sim/engines/lib%.so: tests/sim/engines/%.c tests/sim/simgpu.h | sim-driver
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) $(CFLAGS) -fPIC -shared $< -L$(BUILD)/sim -Wl,--as-needed,-z,defs -lcuda -o $@

$(BUILD)/programs/sim_engines: $(BUILD)/sim/nvml/libnvidia-ml.so.1
$(BUILD)/programs/sim_engines: private PROGRAM_FLAGS := -L$(BUILD)/sim/nvml -l:libnvidia-ml.so.1
