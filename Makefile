# Each target does its own set-up. It needs Python 3.11 or later, and make.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: install dev demo demo-kafka test lint schemas bench constraints

install: .venv/.installed
dev: .venv/.dev

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "evalstream needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) .
	@touch $@

.venv/.dev: .venv/.installed
	$(INSTALL) '.[dev]'
	@touch $@

demo: install
	$(BIN)/evalstream demo $(ARGS)

# Needs Java 17 and Maven too.
demo-kafka: install
	$(BIN)/python deploy/kafka/local.py -- sh -c 'exec $(BIN)/evalstream demo --kafka "$$EVALSTREAM_KAFKA" $(ARGS)'

test: dev
	$(BIN)/python -m pytest -n 2 --dist loadgroup $(ARGS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

schemas: dev
	$(BIN)/python -m schemas.generate

bench: dev
	$(BIN)/python -m benchmarks $(ARGS)

constraints: dev
	$(BIN)/uv pip compile --quiet --all-extras --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --output-file constraints.txt $(ARGS)
