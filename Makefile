# Every target makes its own environment in .venv. It needs Python 3.11 or later: make PYTHON=python3.13
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: figures test lint lab bench

figures: .venv/base
	$(BIN)/gampkit reproduce

test: .venv/dev
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lab: .venv/lab
	JUPYTER_CONFIG_PATH=.jupyter $(BIN)/jupyter lab

bench: .venv/base
	$(BIN)/python benchmarks/run.py

.venv/base: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit("gampkit needs Python 3.11 or later: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/dev .venv/lab: .venv/base
	$(INSTALL) '.[$(@F)]'
	touch $@
