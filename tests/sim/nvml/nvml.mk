# The stand-in for libnvidia-ml.so.1. It has a folder of its own, so a program meets it only by asking for it.
# Its header is one that only tests need, so `make sim` leaves it out.

.PHONY: sim-nvml
sim-nvml: $(BUILD)/sim/nvml/libnvidia-ml.so.1
programs: sim-nvml

$(BUILD)/sim/nvml/libnvidia-ml.so.1: tests/sim/nvml/nvml.c tests/sim/machine.h tests/sim/switches.h
	@mkdir -p $(@D)
	@$(if $(OWN_HEADERS),,scripts/setup simulator)
	$(CC) $(COMMON_FLAGS) $(CFLAGS) -fPIC -fvisibility=hidden -shared $< -Wl,-soname,$(@F),-z,defs -o $@
