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
        session:
          - lint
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
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - if: matrix.session == 'emulated'
        run: sudo apt-get update && sudo apt-get install -y debian-archive-keyring mmdebstrap qemu-user-static
      - run: pip install nox
      - run: nox -s ${{ matrix.session }}

  systems:
    runs-on: ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04-arm, macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install nox
      - run: nox -s system

  wheels:
    runs-on: ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install cibuildwheel==4.4.0
      - run: cibuildwheel --output-dir dist
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.system }}
          path: dist/*.whl
