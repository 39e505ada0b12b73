PYTHON ?= python3
BIN := .venv/bin
WINDOWS := $(CURDIR)/build/windows

.PHONY: example test lint docs bench test-windows test-slurm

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

# The targets below are not part of CI. docs/benchmarks.md explains the options of this one.
bench: .venv/ready-dev
	$(BIN)/python -m benchmarks $(ONLY) $(if $(QUICK),--quick) $(if $(SMOKE),--smoke) \
		$(if $(SEEDS),--seeds $(SEEDS)) $(if $(SAVED),--saved) $(if $(RECORD),--record)

# This one needs Wine and micromamba.
# pip judges markers by this machine, so the packages that only Windows needs are named here.
# Later builds of pydantic need bcryptprimitives.dll, which Windows has and Wine 8 lacks.
$(WINDOWS)/ready: pyproject.toml Makefile
	rm -rf $(WINDOWS)
	micromamba create --yes --quiet --prefix $(WINDOWS)/python --platform win-64 \
		--channel conda-forge python=3.11
	$(PYTHON) -m pip install --quiet --no-compile --platform win_amd64 --python-version 3.11 \
		--only-binary :all: --target $(WINDOWS)/python/Lib/site-packages \
		. colorama pywin32 tzdata hypothesis pytest pydantic==2.7.0
	WINEPREFIX=$(WINDOWS)/wine WINEDEBUG=-all wine winecfg -v win10
	touch $@

# NumPy aborts on Wine's own C runtime, and Python wants a pipe for its output.
test-windows: SHELL := bash
test-windows: $(WINDOWS)/ready
	set -o pipefail; \
	WINEPREFIX=$(WINDOWS)/wine WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b" \
	WINEPATH="Z:$(WINDOWS)/python;Z:$(WINDOWS)/python/Library/bin" \
	PYTHONPATH="Z:$(CURDIR)/src" OPENBLAS_NUM_THREADS=1 \
	wine $(WINDOWS)/python/python.exe -m pytest -p no:cacheprovider \
		$(addprefix tests/campaign/test_,windows.py journal_format.py machinery.py readers.py) \
		</dev/null 2>&1 | cat

# This one submits jobs of two cores to the queue that it is given: make test-slurm QUEUE=debug
test-slurm: .venv/ready-dev
	$(BIN)/pip install --quiet dask-jobqueue
	mkdir -p build
	NOISELESS_TEST_QUEUE=$(or $(QUEUE),$(error name a QUEUE)) \
		$(BIN)/pytest --basetemp=build/slurm tests/campaign/test_slurm.py
