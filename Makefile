PYTHON ?= python3
UV := .uv/bin/uv
BIN := .venv/bin
INSTALL := $(UV) pip install --quiet --python $(BIN)/python --compile-bytecode --constraint constraints.txt --editable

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

pins: .venv/pyvenv.cfg
	$(UV) pip compile --quiet --all-extras --universal --upgrade --no-header --no-annotate \
		pyproject.toml --output-file constraints.txt

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet uv

# uv finds the Python that .python-version names, or else fetches it.
.venv/pyvenv.cfg: .python-version | $(UV)
	$(UV) venv --quiet --clear .venv

.venv/installed: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(INSTALL) .
	touch $@

.venv/installed-airflow: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(INSTALL) '.[airflow]'
	touch $@

.venv/installed-all: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(INSTALL) '.[airflow,postgres,s3,spark,dev]'
	touch $@
