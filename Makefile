# Each target sets up what it needs in .venv. Choose the interpreter with `make test PYTHON=python3.12`.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet

.PHONY: demo test lint benchmark weights

demo: .venv/.demo
	$(BIN)/python examples/demo.py

test: .venv/.dev
	$(BIN)/python -m pytest --numprocesses=auto --maxprocesses=4 $(ARGS)

benchmark: .venv/.demo
	$(BIN)/python benchmarks/everyday.py $(ARGS)

# Refits the built-in models on training/ and on the public sets in the folder DATA.
weights: .venv/.dev
	$(PIP) --group training
	$(BIN)/python training/fit.py $(DATA) $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Dependency groups need pip 25.1. A venv made by uv has no pip at all.
.venv/.pip:
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m ensurepip >/dev/null
	$(PIP) --upgrade "pip>=25.1"
	touch $@

.venv/.demo: pyproject.toml .venv/.pip
	$(PIP) --editable ".[langchain,llamaindex]"
	touch $@

.venv/.dev: pyproject.toml .venv/.pip
	$(PIP) --editable ".[all]" --group dev
	touch $@ .venv/.demo
