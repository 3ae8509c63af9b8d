# `make lint` checks every tracked or new file; `make lint FILES="a.c b.py"` only those. `make format` rewrites them.

FILES ?= $(wildcard $(shell git ls-files --cached --others --exclude-standard))
FORMATTED_FILES = $(filter %.c %.h %.cu %.cc %.cpp,$(FILES))
PYTHON_FILES = $(filter %.py,$(FILES))
TYPED_FILES = $(filter-out tests/%,$(PYTHON_FILES))
PLAIN_FILES = $(filter-out $(patsubst %/.,%,$(wildcard $(FILES:=/.))),$(FILES))
SHELL_FILES = $(shell awk 'FNR == 1 { if (/^.!.*[ \/](ba)?sh$$/) print FILENAME; nextfile }' $(PLAIN_FILES) /dev/null)
CLANG_TIDY ?= clang-tidy

.PHONY: lint lint-format lint-conditionals lint-python lint-shell lint-c format
lint:
	+@$(MAKE_PARALLEL) -k lint-format lint-conditionals lint-python lint-shell lint-c

lint-format: | setup-lint
	@$(if $(FORMATTED_FILES),$(TOOLS)/clang-format --dry-run --Werror $(FORMATTED_FILES))

lint-conditionals: | setup-lint
	@$(TOOLS)/python scripts/nested_conditionals.py $(FORMATTED_FILES)

lint-python: | setup-lint
	@$(if $(PYTHON_FILES),$(TOOLS)/ruff check --quiet $(PYTHON_FILES))
	@$(if $(PYTHON_FILES),$(TOOLS)/ruff format --quiet --check $(PYTHON_FILES))
	@$(if $(TYPED_FILES),$(TOOLS)/mypy --no-error-summary $(TYPED_FILES))

lint-shell: | setup-lint
	@$(if $(SHELL_FILES),shellcheck $(SHELL_FILES))

# clang-tidy is slow, so its passes are kept in the cache by content. Sources may include headers that the build writes.
ifneq ($(filter lint-c,$(MAKECMDGOALS)),)
TIDY_TARGETS := $(addprefix tidy/,$(filter %.c,$(FILES)))
endif
lint-c: $(TIDY_TARGETS)

.PHONY: $(TIDY_TARGETS)
$(TIDY_TARGETS): tidy/%: | setup-lint sim
	@CLANG_TIDY=$(CLANG_TIDY) scripts/tidy $(CACHE)/tidy $* $(filter-out -Wa% -Werror,$(COMMON_FLAGS)) $(TIDY_FLAGS)

format: | setup-lint
	@$(if $(FORMATTED_FILES),$(TOOLS)/clang-format -i $(FORMATTED_FILES))
	@$(if $(PYTHON_FILES),$(TOOLS)/ruff check --quiet --select I --fix $(PYTHON_FILES))
	@$(if $(PYTHON_FILES),$(TOOLS)/ruff format --quiet $(PYTHON_FILES))
