# The tests of the packages and of the hardware check. They are slow, and few changes bear on them.

RELEASE_SOURCES = Makefile pyproject.toml NOTICES.md .ci/run preload/exports.map scripts/setup scripts/simulate \
    scripts/wheel_hook.py scripts/unpack_headers.py $(wildcard scripts/packages/* scripts/*.mk tests/*.mk) \
    $(shell find tests/release tests/gpu -type f ! -name '*.pyc')

# What the build is made from, the compiler, and the functions that the binaries ask of other libraries, since a new one
# may be missing from the oldest glibc.
RELEASE_KEY = { sha256sum $(sort $(RELEASE_SOURCES)); $(CC) --version; \
    nm --dynamic --undefined-only --format=just-symbols $(BUILD)/khook $(BUILD)/libkhook.so; } | sha256sum | cut -c1-32

.PHONY: test-release test-release-if-changed
test-release: | setup-test setup-clients
	+@$(MAKE_PARALLEL) all programs client-programs
	$(PYTEST_PARALLEL) tests/release

# Only a whole run leaves a stamp, so PYTEST_FLAGS is not passed on.
test-release-if-changed:
	+@$(MAKE_PARALLEL) all
	+@set -e; stamp=$(CACHE)/release-tests/$$($(RELEASE_KEY)); \
	if [ -e $$stamp ]; then \
	    echo "tests/release: not run, since it passed with this build and this tests/gpu (make test-release runs it)"; \
	else \
	    $(MAKE) --no-print-directory PYTEST_FLAGS= test-release; \
	    install -D -m 644 /dev/null $$stamp; \
	fi
