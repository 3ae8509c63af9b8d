# The stand-in for libcufft.so.12. It has a folder of its own, so a program meets it only by asking for it.

sim: $(BUILD)/sim/cufft/libcufft.so.12

$(BUILD)/sim/cufft/libcufft.so.12: tests/sim/cufft/cufft.c tests/sim/runtime/client.c tests/sim/runtime/named_kernel.h
	@mkdir -p $(@D)
	$(BUILD_STAND_IN)
