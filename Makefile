PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
LOWEST ?= .venv-lowest
# One thread for each test process: two of torch's thread pools on the same cores slow each other many times over.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 4 -q

.PHONY: setup grade data browser lint test test-all test-lowest bench

setup: $(READY)

$(READY): requirements.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	touch $@

grade: $(READY)
	$(BIN)/python -m grader homework -v

data: $(READY)
	$(BIN)/python -m grader.datasets

# The tests of the pages open them in Chromium or Chrome. As root on Debian, install it.
browser:
	@command -v chromium || command -v google-chrome || test "$$(id -u)" != 0 || ! command -v apt-get || \
		{ apt-get update -qq && apt-get install -qq --no-install-recommends chromium >/dev/null; }

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

test:
	$(MAKE) -j2 browser data lint
	$(PYTEST) -m "not slow"

test-all:
	$(MAKE) -j2 browser data lint
	$(PYTEST)

# The quick tests on the oldest Python and the lowest version of each library that setup.cfg allows. It needs uv.
test-lowest: data $(LOWEST)/.ready
	$(subst $(BIN),$(LOWEST)/bin,$(PYTEST)) -m "not slow"

$(LOWEST)/.ready: setup.cfg
	uv venv --quiet --allow-existing --python 3.10 $(LOWEST)
	uv pip install --quiet --python $(LOWEST) --exact --upgrade --resolution lowest-direct \
		-r setup.cfg --extra staff --extra cluster --extra test 'pip>=23'
	touch $@

bench: data
	$(BIN)/python -m benchmarks.commands
