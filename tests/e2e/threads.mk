# The library and programs of many threads under ThreadSanitizer. The simulator and the command are the plain ones.

THREADS_BUILD := $(BUILD)/threads
THREADS_PROGRAMS := $(THREADS_BUILD)/many_threads $(THREADS_BUILD)/full_tables $(THREADS_BUILD)/many_glimpses
THREADS_FLAGS := -O1 -g -fsanitize=thread

.PHONY: test-threads
test-threads: | setup-test
	+@$(MAKE_PARALLEL) all $(THREADS_PROGRAMS)
	+@$(MAKE_PARALLEL) BUILD=$(THREADS_BUILD) CFLAGS="$(THREADS_FLAGS)" $(THREADS_BUILD)/libkhook.so
	@ln -sf ../khook $(THREADS_BUILD)/khook
	THREADS_BUILD=$(abspath $(THREADS_BUILD)) $(PYTEST) tests/e2e/library/test_threads.py

$(THREADS_PROGRAMS): PROGRAM_FLAGS := $(THREADS_FLAGS)
$(THREADS_PROGRAMS): $(THREADS_BUILD)/%: tests/e2e/programs/%.c | sim
	@mkdir -p $(@D)
	$(BUILD_PROGRAM)
