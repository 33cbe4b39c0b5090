# Both targets set up .venv first, with the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test

demo: .venv/for-demo
	$(BIN)/kickabout demo

test: .venv/for-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses auto --dist worksteal

.venv/for-demo: pyproject.toml constraints.txt
	$(INSTALL) .
	touch $@

.venv/for-test: pyproject.toml constraints.txt
	$(INSTALL) ".[dev]"
	touch $@
