# `make bench` prints the table of docs/internals/performance.md; `make bench PARTS="launches traces"` only those parts.

.PHONY: bench bench-programs

bench: | setup-test setup-clients
	+@$(MAKE_PARALLEL) -s all bench-programs
	@BUILD=$(BUILD) TORCH_PYTHON=$(TORCH_PYTHON) $(TOOLS)/python -B -m scripts.bench.main $(PARTS)

bench-programs: $(BUILD)/bench/launches $(BUILD)/bench/day $(BUILD)/bench/libempty.so $(BUILD)/bench/libfree_graphs.so

bench-programs: $(BUILD)/bench/adapters
$(BUILD)/bench/adapters: $(BUILD)/programs/libggml_like.so $(BUILD)/programs/libffi_like.so
$(BUILD)/bench/adapters: private PROGRAM_FLAGS = $(LIKENESS_FLAGS)

$(BUILD)/bench/launches $(BUILD)/bench/day $(BUILD)/bench/adapters: $(BUILD)/bench/%: scripts/bench/%.c | sim
	@mkdir -p $(@D)
	$(BUILD_PROGRAM)

$(BUILD)/bench/libfree_graphs.so: scripts/bench/free_graphs.c
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) $(CFLAGS) -shared -fPIC $< -o $@

$(BUILD)/bench/libempty.so:
	@mkdir -p $(@D)
	$(CC) -shared -x c /dev/null -o $@
