PYTHON ?= python3
BIN := .venv/bin

# A mirror of the example files beside the checkout replaces their download.
ifneq ($(wildcard ../shared/mirror),)
export ECOTONE_MIRROR ?= $(abspath ../shared/mirror)
endif

.PHONY: run test test-core test-encoders lint browser

run: .venv/installed
	$(BIN)/ecotone serve

test: test-core test-encoders

# Two workers of one thread each finish sooner than two that fight for the cores.
test-core: lint browser
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

# One process, since importing the encoders' libraries takes as long as many tests.
test-encoders: .venv-encoders/installed
	.venv-encoders/bin/pytest tests/encoders

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry analysis app

# The tests use a Chromium on PATH, else Playwright's own.
browser: .venv/installed-test
	@command -v chromium >/dev/null || $(BIN)/playwright install --with-deps chromium

$(BIN)/python .venv-encoders/bin/python: %/bin/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Ecotone needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $* || { rm -rf $*; exit 1; }

# TORCH picks a build of PyTorch, as in `make test TORCH=torch==2.13.0`.
.venv/installed: pyproject.toml | $(BIN)/python
	$(if $(TORCH),$(BIN)/pip install --quiet $(TORCH))
	$(BIN)/pip install --editable .
	@touch $@

.venv/installed-test: .venv/installed
	$(BIN)/pip install --quiet --editable '.[test]'
	@touch $@

# The extra has its own environment, so that the other tests prove that nothing else needs it.
# ENCODERS_TORCH picks a matching pair of PyTorch and torchvision.
.venv-encoders/installed: pyproject.toml | .venv-encoders/bin/python
	.venv-encoders/bin/pip install --quiet --no-compile $(ENCODERS_TORCH) --editable '.[encoders]' \
		hypothesis pytest
	@touch $@
