PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Reordered by their number of tests, the slowest files would come last.
SIDE_BY_SIDE := --numprocesses=2 --dist=loadfile --no-loadscope-reorder
# They run alone, as Chromium and the server need both cores.
BROWSER_TESTS := tests/test_playground_browser.py

.PHONY: demo playground test lint bench figures

demo: $(VENV)/.has-demo
	$(BIN)/python examples/demo.py
	$(BIN)/widemargin fit demo/tumours.csv --target diagnosis --out demo/tumours.wm --report demo/tumours.html

playground: $(VENV)/.has-demo
	$(BIN)/widemargin playground

test: $(VENV)/.has-test
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest $(SIDE_BY_SIDE) --ignore=$(BROWSER_TESTS)
	$(BIN)/python -m pytest $(BROWSER_TESTS)

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/.has-bench
	@test -n "$(DATA)" || { echo "Usage: make bench DATA=folder"; exit 2; }
	@$(BIN)/python -m benchmarks "$(DATA)"

figures: $(VENV)/.has-test
	$(BIN)/python -m docs.redraw

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-demo: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
