PYTHON ?= python3
BIN := .venv/bin
LOWEST := build/lowest
WINDOWS := $(CURDIR)/build/windows

.PHONY: example test lint docs bench test-lowest test-modelica test-platforms test-windows test-slurm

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

# With this, the tests also import an FMU in PyFMI. These two need micromamba.
build/pyfmi/ready: PACKAGES := pyfmi=2.21
build/openmodelica/ready: PACKAGES := omcompiler
build/pyfmi/ready build/openmodelica/ready:
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --override-channels \
		--channel conda-forge $(PACKAGES)
	touch $@

# The targets below are not part of CI. docs/benchmarks.md explains the options of this one.
bench: .venv/ready-dev
	$(BIN)/python -m benchmarks $(ONLY) $(if $(QUICK),--quick) $(if $(SMOKE),--smoke) \
		$(if $(SEEDS),--seeds $(SEEDS)) $(if $(SAVED),--saved) $(if $(RECORD),--record)

# On the lowest versions that pyproject.toml allows: make test-lowest ONLY=tests/kernels
# Those versions overrule what the tools of the tests ask for, since FMPy wants a later NumPy.
$(LOWEST)/ready: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet uv
	$(LOWEST)/bin/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct \
		--only-binary :all: $(addprefix --extra ,dask onnx openmdao sklearn) pyproject.toml \
		>$(LOWEST)/versions.txt
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --override $(LOWEST)/versions.txt \
		--editable ".[dev]"
	touch $@

test-lowest: $(LOWEST)/ready
	OPENBLAS_NUM_THREADS=1 $(LOWEST)/bin/pytest $(or $(ONLY),--numprocesses=2 --dist=loadfile)

# This one needs Linux on x86-64. The test cuts OpenModelica off from the network.
test-modelica: .venv/ready-dev build/openmodelica/ready
	NOISELESS_TEST_OPENMODELICA=$(CURDIR)/build/openmodelica \
		$(BIN)/pytest tests/export/test_importers.py -k openmodelica

# An FMU for every platform. With Wine, the binary for Windows is run too.
test-platforms: .venv/ready-dev
	test -d build/zig || $(BIN)/pip install --quiet --target build/zig ziglang
	PYTHONPATH=$(CURDIR)/build/zig $(BIN)/pytest tests/export/test_fmu_binaries.py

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
