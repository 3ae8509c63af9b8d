# The adapters' tests on other versions of PyTorch and Python, each installed once into the cache, and the hooks
# against NVIDIA's newest headers.

TORCH_VERSIONS ?= 2.4.1 2.11.0 2.16.0
PYTHON_VERSIONS ?= 3.10 3.11 3.12 3.13 3.14 3.15

NEWEST_NVIDIA := $(CACHE)/nvidia-newest

.PHONY: test-versions test-newest-headers
test-versions: test-newest-headers $(TORCH_VERSIONS:%=$(CACHE)/torch-%/.installed) $(PYTHON_VERSIONS:%=$(CACHE)/python-%/bin/python)
	+@$(MAKE_PARALLEL) all programs client-programs
	TORCH_VERSIONS="$(TORCH_VERSIONS)" PYTHON_VERSIONS="$(PYTHON_VERSIONS)" \
	    $(PYTEST) tests/clients/test_torch_cases.py tests/clients/test_python_stacks.py

# The wheels of headers.txt, without their versions. pip is asked each time, so that a new release is seen.
test-newest-headers: | setup-test
	+@$(MAKE_PARALLEL) all programs
	test -x $(NEWEST_NVIDIA)/bin/pip || python3 -m venv $(NEWEST_NVIDIA)
	$(NEWEST_NVIDIA)/bin/pip install -q --upgrade --no-deps $$(grep -o 'nvidia-[a-z0-9-]*' scripts/packages/headers.txt)
	NEWEST_NVIDIA=$(NEWEST_NVIDIA) $(PYTEST) tests/versions

$(CACHE)/torch-%/.installed: | setup-test setup-clients
	test -x $(@D)/bin/pip || python3 -m venv $(@D)
	$(@D)/bin/pip install -q torch==$* numpy
	@touch $@

$(CACHE)/python-%/bin/python:
	micromamba create -q -y -p $(CACHE)/python-$* --override-channels -c conda-forge python=$*
