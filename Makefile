PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraint constraints.txt --editable

.PHONY: demo test airflow lint docs pins

demo: .venv/installed
	$(BIN)/pulsepath demo

test: .venv/installed-all
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

airflow: .venv/installed-airflow
	$(BIN)/python -m pulsepath.airflow.local

lint: .venv/installed-all
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python -m pulsepath.reference docs

pins: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --all-extras --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --output-file constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) .
	touch $@

.venv/installed-airflow: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) '.[airflow]'
	touch $@

.venv/installed-all: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) '.[airflow,postgres,s3,spark,dev]'
	touch $@
