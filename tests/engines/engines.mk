# The tests with vLLM and SGLang. They run one at a time: an engine takes gigabytes.

.PHONY: engine-programs test-engines test-engines-large test-engines-smallest test-engines-values

# vLLM's installation, with room for its downloads while they are unpacked.
VLLM_GIGABYTES := 14

engine-programs: | setup-test
	+@$(MAKE_PARALLEL) all sim-engines

test-engines: engine-programs
	@scripts/setup engines
	$(PYTEST) tests/engines/test_engines.py

test-engines-large: engine-programs
	@scripts/setup vllm
	$(PYTEST) tests/engines/test_large.py tests/engines/test_levels.py

test-engines-values: engine-programs
	@scripts/setup vllm
	$(PYTEST) tests/engines/test_values.py

test-engines-smallest: engine-programs
	@free=$$(df --block-size=G --output=avail $(CACHE) | tr -dc 0-9); \
	if ! ls $(VLLM)/.done-* >/dev/null 2>&1 && [ $$free -lt $(VLLM_GIGABYTES) ]; then \
	    echo "SKIPPED the test with vLLM: installing it takes $(VLLM_GIGABYTES) GB, and $(CACHE) has $$free GB free"; \
	else \
	    scripts/setup vllm && $(PYTEST) tests/engines/test_engines.py -k vllm-offline; \
	fi

bench-programs: sim-engines
