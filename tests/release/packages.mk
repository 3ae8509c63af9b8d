# What test_packages.py runs on glibc 2.28, compiled as the packages are.

.PHONY: portable-programs loader-programs
portable-programs: | setup-dist $(if $(CROSS),setup-cross)
	+@$(PORTABLE_MAKE) loader-programs

loader-programs: examples $(addprefix $(BUILD)/programs/,closed_source libnext_user.so libdlsym_user.so)
