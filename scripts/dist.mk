# Installing and packaging; docs/guide/install.md describes the results.

PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.*define KHOOK_VERSION "\(.*\)"/\1/p' common/version.h)

# `make tarball wheel MACHINE=aarch64` cross-builds on x86-64.
MACHINE := $(shell uname -m)
CROSS := $(if $(filter $(shell uname -m),$(MACHINE)),,$(MACHINE)-linux-gnu-)
TARBALL := $(BUILD)/khook-$(VERSION)-linux-$(MACHINE).tar.gz

.PHONY: install uninstall stage dist dist-files tarball wheel

# The manual page and the shell completions, written by a program that is linked with the command's tables.
# A cross-build cannot run its own, and is given the native build's files in NATIVE_SHARE.

SHARE := $(or $(NATIVE_SHARE),$(BUILD)/share)
SHARE_FILES := $(addprefix $(SHARE)/khook.,1 bash fish zsh)
MANUAL_OBJECTS := $(patsubst %,$(BUILD)/obj/%.o,$(wildcard scripts/manual/*.c))

all: $(SHARE_FILES)

$(BUILD)/manual: $(MANUAL_OBJECTS) $(filter-out %/report/main.c.o,$(COMMAND_OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(COMMAND_LIBS) -o $@

$(BUILD)/share/%: $(BUILD)/manual
	@mkdir -p $(@D)
	$< $* >$@

-include $(MANUAL_OBJECTS:.o=.d)

# Each installed file, below PREFIX, and what it is a copy of.
INSTALLED := bin/khook:$(BUILD)/khook lib/libkhook.so:$(BUILD)/libkhook.so share/doc/khook/NOTICES.md:NOTICES.md \
    share/man/man1/khook.1:$(SHARE)/khook.1 share/bash-completion/completions/khook:$(SHARE)/khook.bash \
    share/fish/vendor_completions.d/khook.fish:$(SHARE)/khook.fish share/zsh/site-functions/_khook:$(SHARE)/khook.zsh
installed_path = "$(DESTDIR)$(PREFIX)/$(firstword $(subst :, ,$(1)))"
installed_source = $(lastword $(subst :, ,$(1)))

# The loader finds a bare LD_PRELOAD=libkhook.so through its cache, which only root can refresh.
REFRESH_LOADER = if [ -z "$(DESTDIR)" ] && [ "$$(id -u)" = 0 ]; then PATH="$$PATH:/sbin" ldconfig; fi

install: $(foreach file,$(INSTALLED),$(call installed_source,$(file)))
	@$(foreach file,$(INSTALLED),install -D -m $(if $(filter share/%,$(file)),644,755) \
	    $(call installed_source,$(file)) $(call installed_path,$(file)) &&) true
	@$(REFRESH_LOADER)
	@$(if $(DESTDIR),,echo "Installed $(PREFIX)/bin/khook and $(PREFIX)/lib/libkhook.so.")
	@$(if $(DESTDIR),,[ "$$(command -v khook)" -ef "$(PREFIX)/bin/khook" ] || echo "Put $(PREFIX)/bin first on PATH to use it.")

uninstall:
	rm -f $(foreach file,$(INSTALLED),$(call installed_path,$(file)))
	@$(REFRESH_LOADER)

# The packages are compiled by the usual compiler against glibc 2.28's headers and libraries, with the command's other
# libraries linked in. These expand late, once setup-dist has run. Without the old glibc they give a native build.
SYSROOT = $(realpath $(PORTABLE)-$(MACHINE)/$(MACHINE)-conda-linux-gnu/sysroot)
PORTABLE_CC = $(if $(CROSS),$(CROSS)gcc,$(CC)) $(if $(SYSROOT),--sysroot=$(SYSROOT) -isystem $(SYSROOT)/usr/include \
    -B$(SYSROOT)/usr/lib64 -L$(SYSROOT)/usr/lib64 -L$(SYSROOT)/lib64) -idirafter /usr/include
static_library = $(if $(CROSS),$(ARM_LIBRARIES)/lib$(1).a,$(shell $(CC) -print-file-name=lib$(1).a))
PORTABLE_LIBS = $(foreach name,iberty sqlite3 z zstd,$(call static_library,$(name))) -lm -ldl -lpthread
LIBUNWIND = $(realpath $(PORTABLE)-$(MACHINE)/lib/libunwind.so.8)
PORTABLE_MAKE = $(MAKE_PARALLEL) BUILD=$(BUILD)/$(MACHINE) CC="$(PORTABLE_CC)" COMMAND_LIBS="$(PORTABLE_LIBS)"
STAGE := $(BUILD)/$(MACHINE)/stage

stage: $(if $(CROSS),$(SHARE_FILES)) | setup-dist $(if $(CROSS),setup-cross)
	@rm -rf $(STAGE)
	+@$(PORTABLE_MAKE) DESTDIR=$(STAGE) PREFIX= $(if $(CROSS),NATIVE_SHARE=$(SHARE)) install
	$(CROSS)strip --strip-debug $(STAGE)/bin/khook $(STAGE)/lib/libkhook.so
	$(if $(LIBUNWIND),install -D $(LIBUNWIND) $(STAGE)/lib/khook/libunwind.so.8)

dist: dist-files
dist-files: stage
	@mkdir -p dist
	cp -R --remove-destination $(STAGE)/. dist

tarball: stage
	tar -czf $(TARBALL) --owner=0 --group=0 --transform 's,^stage,khook-$(VERSION),' -C $(dir $(STAGE)) stage
	@echo "wrote $(TARBALL)"

wheel: stage
	@rm -f $(BUILD)/khook-*_$(MACHINE).whl
	WHEEL_STAGE=$(abspath $(STAGE)) WHEEL_PLATFORM=$(if $(SYSROOT),manylinux_2_28,linux)_$(MACHINE) \
	    $(TOOLS)/pip wheel -q --no-deps --wheel-dir $(BUILD) .
	@echo wrote $(BUILD)/khook-*_$(MACHINE).whl
