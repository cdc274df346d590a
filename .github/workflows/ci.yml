name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      # The library alone is also tested on the latest Python.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: requirements.lock
      - uses: actions/cache@v5
        with:
          path: ~/.cache/nncde
          key: data-${{ hashFiles('config/*.yaml') }}
      # Ubuntu forbids the namespace with which .ci/run cuts the network off.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
