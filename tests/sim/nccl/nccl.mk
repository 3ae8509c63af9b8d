# The stand-in for libnccl.so.2. It has a folder of its own, so a program meets it only by asking for it.

sim: $(BUILD)/sim/nccl/libnccl.so.2

# Names that are not in nccl.h 2.28: those of the device API, and those of later versions.
NCCL_OTHER_NAMES := DevCommCreate DevCommDestroy GetLsaMultimemDevicePointer GetPeerDevicePointer CommGetUniqueId \
    CommGrow CommMemStats CommResume CommSuspend PutSignal Signal WaitSignal WinGetUserPtr \
    AllGatherConfig AlltoAllConfig BroadcastConfig GatherConfig GetMultimemDeviceLeInfo GetPeerDeviceLeInfo \
    ReduceConfig ReduceScatterConfig SetEncryption

# PyTorch loads only if every name that it imports exists. Those that the stand-in lacks end the process when called.
$(BUILD)/sim/generated/nccl.c: tests/sim/nccl/nccl.mk
	@mkdir -p $(@D)
	{ echo '#include "tests/sim/runtime/client.h"'; \
	  { echo '#include <nccl.h>' | $(CC) $(CUDA_INCLUDES) -E -P - | grep -oE '\<nccl[A-Z]\w*\(' | tr -d '('; \
	    printf 'nccl%s\n' $(NCCL_OTHER_NAMES); } | sort -u \
	  | sed 's/.*/EXPORTED __attribute__((weak)) void &(void) { client_unimplemented("&"); }/'; } >$@

$(BUILD)/sim/nccl/libnccl.so.2: tests/sim/nccl/nccl.c $(BUILD)/sim/generated/nccl.c tests/sim/runtime/client.c \
    tests/sim/runtime/named_kernel.h
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) $(CFLAGS) -Wno-missing-prototypes -fPIC -fvisibility=hidden -shared \
	    $(filter %.c,$^) -Wl,-soname,$(@F),-z,defs,-z,nodelete -ldl -lpthread -o $@
