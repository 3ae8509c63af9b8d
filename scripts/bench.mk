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

# libkhook.so without the adapters of scripts/bench/adapters.py. NVTX's calls into XLA's stay unbound, and are never made.
# It lies beside the command, as the library does.
bench-programs: $(BUILD)/libno_adapters.so
ADAPTER_OBJECTS := $(patsubst %,$(BUILD)/obj/preload/%.c.o,libraries/fft tensor_maps) \
    $(filter $(addprefix $(BUILD)/obj/preload/libraries/,ffi% ggml% xla% hlo% jax_scope%),$(LIBRARY_OBJECTS))
$(BUILD)/libno_adapters.so: $(filter-out $(ADAPTER_OBJECTS),$(LIBRARY_OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,--version-script=preload/exports.map,-z,lazy $^ -ldl -lpthread -o $@

$(BUILD)/bench/libempty.so:
	@mkdir -p $(@D)
	$(CC) -shared -x c /dev/null -o $@
