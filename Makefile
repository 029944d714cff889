# Needs only Python 3.14 or later, and make. The first target that runs sets up .venv, with the
# Python of .python-version if that is installed: every library has a wheel for it.
PINNED := python$(shell cat .python-version)
PYTHON ?= $(shell $(PINNED) -c "" 2>/dev/null && echo $(PINNED) || echo python3)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint

demo: $(VENV)/.run
	$(BIN)/regauge compare streams/ecb_rates.csv --half-life 21 63 --out out/demo

test: $(VENV)/.dev
	$(BIN)/pytest -q

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	@touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e ".[dev]"
	@touch $@ $(VENV)/.run
