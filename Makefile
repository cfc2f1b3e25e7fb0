# Each target installs what it needs, in .venv or build/. Only Python 3.11 or later is assumed.

PYTHON ?= python3
BIN := .venv/bin
WHEEL := build/wheel
WHEEL_TESTS := tests/io tests/cli tests/test_package.py \
	$(addprefix tests/jobs/,test_clips.py test_demo.py test_detect.py test_inspect.py test_outputs.py)
PARALLEL := --numprocesses auto --maxprocesses 8 --dist worksteal

.PHONY: demo test test-wheel lint bench train help
.DEFAULT_GOAL := help

help:
	@echo "make demo        find what moves in a synthetic scene, and leave the results in demo/"
	@echo "make test        run the tests; ARGS goes to pytest"
	@echo "make test-wheel  test input, output and commands on a fresh install; takes PYTHON=..."
	@echo "make lint        check style, types and the direction of imports"
	@echo "make bench       measure speed beside OpenCV; takes FOOTAGE=... and ARGS=..."
	@echo "make train       rebuild the default detector's weights from drawn scenes; takes ARGS=..."

demo: .venv/core.installed
	$(BIN)/stillscene demo

test: .venv/dev.installed
	$(BIN)/pytest $(PARALLEL) $(ARGS)

# PYTHONWARNINGS reaches the commands that the tests start. Its /pattern/ needs Python 3.15.
test-wheel:
	$(PYTHON) -m venv --clear $(WHEEL)
	$(WHEEL)/bin/pip wheel --quiet --no-deps --wheel-dir $(WHEEL) .
	$(WHEEL)/bin/pip install --quiet $(WHEEL)/*.whl pandas pytest pytest-xdist
	PYTHONPATH= PYTHONWARNINGS=error::DeprecationWarning:/stillscene/ \
		$(WHEEL)/bin/pytest $(PARALLEL) $(WHEEL_TESTS) $(ARGS)

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/bench.installed
	$(BIN)/python benchmarks/speed.py $(FOOTAGE) $(ARGS)

train: .venv/train.installed
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m training $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/core.installed: pyproject.toml | $(BIN)/pip
	@echo "Installing stillscene and its dependencies in .venv"
	$(BIN)/pip install --quiet --editable .
	@touch $@

# The stem names an extra of pyproject.toml.
.venv/%.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
