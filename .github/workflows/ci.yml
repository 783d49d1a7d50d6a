name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  nox:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        session: [lint, tests -- --full, tensorflow -- --full, sanitize, docs, package, pythons, oldest]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.13
            3.12
            3.11
      - run: pip install nox
      - run: nox -s ${{ matrix.session }}
