PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
DATA ?= ../shared

# Bytecode is written on first import, which is far quicker than pip compiling all of it.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test bench laws lint examples docs wheel

demo: $(READY)
	$(BIN)/python scripts/lognormal_claims.py

# Compile first, longest first, so that neither test process waits for the other's compile.
test: $(READY)
	$(BIN)/python -c 'from binstan import engine; \
		engine.precompile(["regression", "curve", "pool", "joint", "family", "mixture"])'
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist worksteal

bench: $(READY)
	$(BIN)/python scripts/benchmarks/bench.py $(DATA)

laws: $(READY)
	$(BIN)/python scripts/benchmarks/laws.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

examples: $(READY)
	@set -e; for script in scripts/*.py; do echo "$$script"; $(BIN)/python "$$script"; done

docs: $(READY)
	$(BIN)/python -m pip install --quiet --editable '.[docs]'
	$(BIN)/mkdocs build --strict

# For Linux on x86-64. pyproject.toml has the settings for macOS.
wheel: $(READY)
	$(BIN)/python -m pip install --quiet --editable '.[wheel]'
	$(BIN)/python scripts/wheel/programs.py build/programs
	rm -rf build/wheel
	BINSTAN_PROGRAMS=build/programs $(BIN)/python -m pip wheel --quiet --no-deps -w build/wheel .
	PATH="$(abspath $(BIN)):$$PATH" LD_LIBRARY_PATH="$(abspath $(VENV))/lib" \
		auditwheel repair --strip --plat manylinux_2_28_x86_64 --wheel-dir dist build/wheel/*.whl

$(READY): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo 'binstan needs Python 3.11 or later. Name one: make PYTHON=python3.12' >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[dev]'
	touch $@
