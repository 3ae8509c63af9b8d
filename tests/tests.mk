# The test suites. Tests and their programs are found by folder; docs/internals/development.md describes each target.

PYTEST = $(TOOLS)/pytest $(PYTEST_FLAGS)
# A file stays with one worker, since its tests often share one slow run.
TEST_JOBS ?= $(shell nproc)
PYTEST_PARALLEL = $(PYTEST) --numprocesses $(TEST_JOBS) --dist loadfile
SANITIZERS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_SECONDS ?= 10
FUZZ_LIMIT = -max_total_time=$(FUZZ_SECONDS)

.PHONY: sim programs client-programs test test-unit test-sanitized test-e2e test-clients test-fuzzers fuzz fuzz-run

test:
	+@$(MAKE_PARALLEL) test-unit test-sanitized
	+@$(MAKE) --no-print-directory test-e2e
	+@$(MAKE) --no-print-directory test-threads

test-e2e: | setup-test
	+@$(MAKE_PARALLEL) all programs
	$(PYTEST_PARALLEL) tests/e2e

test-clients: | setup-test setup-clients
	+@$(MAKE_PARALLEL) all programs client-programs
	$(PYTEST_PARALLEL) tests/clients

# Unit tests. An archive gives each program only the objects that it uses, so a test can stand in for the others.

UNIT_PROGRAMS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %,$(BUILD)/obj/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
ARCHIVES := $(BUILD)/report.a $(BUILD)/collector.a $(BUILD)/common.a

$(BUILD)/collector.a: $(filter $(BUILD)/obj/collector/%,$(LIBRARY_OBJECTS))
$(BUILD)/report.a: $(filter-out %/report/main.c.o $(BUILD)/obj/common/%,$(COMMAND_OBJECTS))
$(BUILD)/common.a: $(filter $(BUILD)/obj/common/%,$(LIBRARY_OBJECTS))
$(BUILD)/unit-support.a: $(UNIT_SUPPORT)
$(UNIT_SUPPORT): | setup-test
$(ARCHIVES) $(BUILD)/unit-support.a:
	@rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/unit/%: tests/unit/%.c $(BUILD)/unit-support.a $(ARCHIVES) | setup-test
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) $(CFLAGS) $(LDFLAGS) -MMD -MP $< $(filter %.o,$^) $(filter %.a,$^) $(COMMAND_LIBS) -lcmocka -o $@

test-unit: $(UNIT_PROGRAMS)
	@set -e; for program in $^; do echo $$program; timeout 600 $$program; done

test-sanitized:
	+@$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitized CFLAGS="$(SANITIZERS)" test-unit

# Programs for the simulated GPU, built into $(BUILD)/programs/: NAME.c and NAME.cu give NAME, libNAME.c gives
# libNAME.so. A C program is linked to the stand-ins that it calls. Give one more flags with PROGRAM_FLAGS.

program_names = $(addprefix $(BUILD)/programs/,$(patsubst lib%,lib%.so,$(basename $(notdir $(wildcard $(1))))))
STAND_INS = -Wl,--as-needed,-rpath-link,$(BUILD)/sim $$(find $(BUILD)/sim -maxdepth 1 -name 'lib*.so.*' | sort) \
    $$(find $(BUILD)/sim -path '*/cupti/libcupti.so.13')
BUILD_PROGRAM = $(CC) $(COMMON_FLAGS) $(CFLAGS) -MMD -MP $< $(PROGRAM_FLAGS) $(STAND_INS) -ldl -lpthread -lm -o $@

programs: sim $(call program_names,tests/e2e/programs/*.c)
# scripts/simulate would build these drivers at their first use, while another test may be loading them.
programs: $(BUILD)/sim/driver-12020/libcuda.so.1 $(BUILD)/sim/driver-13000/libcuda.so.1
client-programs: sim $(call program_names,tests/clients/programs/*.c tests/clients/programs/*.cu)

define PROGRAM_RULES
$(BUILD)/programs/lib%.so: $(1)/lib%.c | sim
	@mkdir -p $$(@D)
	$$(BUILD_PROGRAM) -shared -fPIC

$(BUILD)/programs/%: $(1)/%.c | sim
	@mkdir -p $$(@D)
	$$(BUILD_PROGRAM)
endef
$(foreach suite,e2e clients,$(eval $(call PROGRAM_RULES,tests/$(suite)/programs)))

# The simulated driver finds the sizes of parameters only in uncompressed code.
$(BUILD)/programs/%: tests/clients/programs/%.cu | setup-clients
	@mkdir -p $(@D)
	$(NVCC) -I. -arch=sm_90 --no-compress -cudart shared $< $(PROGRAM_FLAGS) -o $@

# Fuzzers. tests/fuzz/NAME.c starts from the files in tests/fuzz/seeds/NAME/, and from NAME.dict if there is one.

FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzzers/%,$(wildcard tests/fuzz/*.c))

fuzz: | setup-fuzz
	+@$(MAKE_PARALLEL) CC=clang BUILD=$(BUILD)/fuzz CFLAGS="$(SANITIZERS) -fsanitize=fuzzer-no-link" fuzz-run

# Each fuzzer is built and given its seeds, with no search, so the result is always the same.
test-fuzzers:
	+@$(MAKE) --no-print-directory FUZZ_LIMIT=-runs=0 fuzz

$(BUILD)/fuzzers/names: $(patsubst %,$(BUILD)/obj/preload/libraries/%.c.o,ggml_symbol hlo jax_scope model_part)

$(BUILD)/fuzzers/%: tests/fuzz/%.c $(ARCHIVES)
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) $(CFLAGS) -fsanitize=fuzzer -MMD -MP $< $(filter %.o,$^) $(ARCHIVES) $(COMMAND_LIBS) -o $@

fuzz-run: $(FUZZERS:=.run)
.SECONDARY: $(FUZZERS)
$(BUILD)/fuzzers/%.run: $(BUILD)/fuzzers/%
	@mkdir -p $<.corpus
	@$< $(FUZZ_LIMIT) -timeout=60 -close_fd_mask=3 -artifact_prefix=$(abspath $<). \
	    $(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) $<.corpus $(wildcard tests/fuzz/seeds/$*) 2>$<.log \
	    || { tail -n 60 $<.log; exit 1; }
	@echo "$*: $$(tail -n 1 $<.log)"

-include $(wildcard $(BUILD)/unit/*.d $(BUILD)/programs/*.d $(BUILD)/fuzzers/*.d) $(UNIT_SUPPORT:.o=.d)
