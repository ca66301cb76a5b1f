name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  # On Linux, PyPI's build of torch brings several GB of CUDA.
  CPU_WHEELS: https://download.pytorch.org/whl/cpu

jobs:
  suite:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.10", "3.11", "3.14"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Install torch for the CPU
        run: |
          python -m venv .venv
          .venv/bin/python -m pip install --no-deps "$(grep '^torch==' requirements.txt)" --index-url "$CPU_WHEELS"
      - run: .ci/run

  # What a student does, with no make and no Unix shell.
  student:
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        system: [macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install -r requirements.txt
      - run: python -m grader homework -v --fail-under 600
      # GitHub's macOS runners report an MPS device, but can't use it.
      - run: python -m homework.train --seconds 10 --device cpu
      - run: python bundle.py homework abc123
      - run: python -m grader abc123.zip --fail-under 600
      - run: python -m pytest -q -m "not slow" tests/language tests/charrnn tests/core/test_bundle.py
