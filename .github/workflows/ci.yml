name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  nox:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        session:
          - lint workflows
          - tests -- --full
          - tensorflow -- --full
          - sanitize
          - docs
          - package
          - pythons
          - oldest oldest_compiler
          - emulated
          - downstream
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v3
      - if: matrix.session == 'emulated'
        run: |
          sudo apt-get update
          sudo apt-get install -y debian-archive-keyring mmdebstrap qemu-user-static
      - run: pip install nox
      - run: nox -s ${{ matrix.session }}

  systems:
    runs-on: ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04-arm, macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: pip install nox
      - run: nox -s system
