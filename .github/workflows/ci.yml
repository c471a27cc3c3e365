name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: make lint and make test, on the oldest and the newest Python
    runs-on: ubuntu-24.04
    container:
      image: python:3.11-bookworm # The Python of constraints.txt, and Debian for its chromium.
      options: --shm-size 2g # DataLoader's workers send batches through /dev/shm, where Docker gives 64 MB.
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2 # For MinIO and the newest Python.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  install:
    name: make test-install (${{ matrix.runner }}, Python ${{ matrix.python }}, ${{ matrix.compiler }})
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, python: "3.11", compiler: g++ }
          - { runner: ubuntu-24.04, python: "3.x", compiler: clang++ }
          - { runner: ubuntu-24.04-arm, python: "3.12", compiler: g++ }
    env:
      CXX: ${{ matrix.compiler }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: make test-install
      - if: strategy.job-index == 0
        uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist/*.tar.gz

  wheels:
    name: make wheels (${{ matrix.runner }})
    if: github.event_name != 'pull_request'
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: make wheels
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.runner }}
          path: wheelhouse/*.whl
