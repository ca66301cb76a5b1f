PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: setup grade data lint test test-all

setup: $(READY)

$(READY): requirements.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	touch $@

grade: $(READY)
	$(BIN)/python -m grader homework -v

data: $(READY)
	$(BIN)/python -m grader.datasets

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

# One thread for each test process: two of torch's thread pools on the same cores slow each other many times over.
test: lint data
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 4 -q -m "not slow"

test-all: lint data
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 4 -q
