PYTHON ?= python3
BIN := .venv/bin

# A mirror of the example files beside the checkout replaces their download.
ifneq ($(wildcard ../shared/mirror),)
export ECOTONE_MIRROR ?= $(abspath ../shared/mirror)
endif

.PHONY: run test lint browser

run: .venv/installed
	$(BIN)/ecotone serve

test: lint browser
	$(BIN)/pytest

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests use a Chromium on PATH, else Playwright's own.
browser: .venv/installed-test
	@command -v chromium >/dev/null || $(BIN)/playwright install --with-deps chromium

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Ecotone needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

# TORCH picks a build of PyTorch, as in `make test TORCH=torch==2.13.0`.
.venv/installed: pyproject.toml | $(BIN)/python
	$(if $(TORCH),$(BIN)/pip install --quiet $(TORCH))
	$(BIN)/pip install --editable .
	@touch $@

.venv/installed-test: .venv/installed
	$(BIN)/pip install --quiet --editable '.[test]'
	@touch $@
