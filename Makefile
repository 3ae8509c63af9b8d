# `make` builds the library and the command. Sources are found by folder, so a new file needs no line here.
# The other targets live beside what they work on: the .mk files under scripts/ and tests/.

BUILD ?= build
CFLAGS ?= -O2 -g

# setup.mk says where NVIDIA's headers and the cached tools are. make writes it before anything else.
# Whoever names the headers has set the machine up too.
OWN_HEADERS := $(CUDA_INCLUDES)
ifneq ($(MAKECMDGOALS),clean)
include $(BUILD)/setup.mk
endif

# A sub-make that uses every core unless the user gave -j.
MAKE_PARALLEL = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef -Wvla $(WERROR)
COMMON_FLAGS = -std=gnu11 -D_GNU_SOURCE -I. -I$(BUILD) -Wa,-I. $(CUDA_INCLUDES) $(WARNINGS) $(CPPFLAGS)

# At any depth, but for the templates, which are embedded as text.
sources_in = $(sort $(shell find $(1) -name templates -prune -o -name '*.[cS]' -print))
COMMON_SOURCES := $(call sources_in,common)
LIBRARY_SOURCES := $(COMMON_SOURCES) $(call sources_in,collector preload)
LIBRARY_OBJECTS := $(LIBRARY_SOURCES:%=$(BUILD)/obj/%.o)
COMMAND_SOURCES := $(COMMON_SOURCES) $(call sources_in,report)
COMMAND_OBJECTS := $(COMMAND_SOURCES:%=$(BUILD)/obj/%.o)
COMMAND_LIBS ?= -liberty -lsqlite3 -lz -lzstd -lm -ldl -lpthread

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all clean
all: $(BUILD)/libkhook.so $(BUILD)/khook

# Plain `make` and `make install` only name the Debian packages that are missing; the other targets install them.
$(BUILD)/setup.mk: scripts/setup scripts/packages/build.apt scripts/packages/headers.txt
	@mkdir -p $(@D)
	@$(if $(OWN_HEADERS),,scripts/setup $(if $(filter-out all install uninstall,$(MAKECMDGOALS)),,--no-apt) build)
	@scripts/setup --print >$@

SETUP_TARGETS := setup-test setup-lint setup-fuzz setup-clients setup-dist setup-cross
.PHONY: $(SETUP_TARGETS)
$(SETUP_TARGETS): setup-%:
	@scripts/setup $*

$(LIBRARY_OBJECTS): OBJECT_FLAGS := -fPIC -fvisibility=hidden -ftls-model=initial-exec

$(BUILD)/obj/%.o: %
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) $(OBJECT_FLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

# Files that are embedded with .incbin are no #include, so the compiler does not list them.
EMBEDDED := $(wildcard preload/*/*.py report/*/*.py report/*/*/*.*)
$(patsubst %,$(BUILD)/obj/%.o,$(sort $(shell grep -lsw EMBED $(LIBRARY_SOURCES) $(COMMAND_SOURCES) /dev/null))): $(EMBEDDED)

$(BUILD)/libkhook.so: $(LIBRARY_OBJECTS) preload/exports.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,--version-script=preload/exports.map,-z,defs,-z,now,-z,nodelete \
	    $(LIBRARY_OBJECTS) -Wl,--as-needed -ldl -lpthread -o $@

$(BUILD)/khook: $(COMMAND_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(COMMAND_LIBS) -o $@

clean:
	rm -rf $(BUILD) dist

include $(wildcard scripts/*.mk tests/*.mk tests/*/*.mk tests/*/*/*.mk)
-include $(LIBRARY_OBJECTS:.o=.d) $(COMMAND_OBJECTS:.o=.d)
