# The stand-in for libnvidia-ml.so.1. It has a folder of its own, so a program meets it only by asking for it.

.PHONY: sim-nvml
sim-nvml: $(BUILD)/sim/nvml/libnvidia-ml.so.1
programs: sim-nvml

$(BUILD)/sim/nvml/libnvidia-ml.so.1: $(wildcard tests/sim/nvml/*.[ch]) tests/sim/machine.h tests/sim/switches.h
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) $(CFLAGS) -fPIC -fvisibility=hidden -shared $(filter %.c,$^) -Wl,-soname,$(@F),-z,defs -o $@
