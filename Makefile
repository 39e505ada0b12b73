PYTHON ?= python3
BIN := .venv/bin

.PHONY: example test lint docs

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/ready-dev: .venv/ready
	$(BIN)/pip install --quiet --editable ".[dev,docs]"
	touch $@

example: .venv/ready
	mkdir -p build
	$(BIN)/noiseless fit examples/runs.csv --outputs heat_flow,tip_temperature -o build/fin.npz
	$(BIN)/noiseless predict build/fin.npz examples/points.csv -o build/predictions.csv
	cat build/predictions.csv

test: .venv/ready-dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses=2 --dist=loadfile

lint: .venv/ready-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/ready-dev
	$(BIN)/mkdocs build --strict --quiet
