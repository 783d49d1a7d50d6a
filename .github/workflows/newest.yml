# A new release of an array library can break anypad with no commit of ours, so this runs weekly.
name: Newest releases
on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  newest:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        library: [numpy, jax, torch]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v3
      - run: pip install nox
      - run: nox -s "newest(name='${{ matrix.library }}')"
