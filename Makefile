# Both targets set up .venv first, with the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test

demo: .venv/for-demo
	$(BIN)/kickabout demo

test: .venv/for-test .venv-python2
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 KICKABOUT_LIGHT_INSTALL=1 $(BIN)/pytest --quiet --numprocesses auto --dist worksteal

.venv/for-demo: pyproject.toml constraints.txt
	$(INSTALL) .
	touch $@

.venv/for-test: pyproject.toml constraints.txt
	$(INSTALL) ".[dev]" --no-compile
	touch $@

# The Nao's relay is also tested under the robot's own Python 2.7. Where none is to be had, those tests skip.
.venv-python2:
	if command -v micromamba; then micromamba create --quiet --yes --prefix $(CURDIR)/$@ --channel conda-forge python=2.7; fi
