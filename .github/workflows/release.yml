# A version tag publishes the packages and the manual. Started by hand on a branch, this builds and
# tests them all, and publishes nothing. CONTRIBUTING.md has the steps.
name: Release
on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  checks:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: .ci/run

  source:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: pip install nox
      - if: github.ref_type == 'tag'
        run: nox -s tag -- "$GITHUB_REF_NAME" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - run: nox -s package
      # The wheel without the C kernel stays here. On a system that has no wheel of its own, pip
      # would prefer it to the sdist, which builds the kernel if it can.
      - uses: actions/upload-artifact@v7
        with:
          name: package-source
          path: dist/*.tar.gz
          if-no-files-found: error

  wheels:
    needs: source
    runs-on: ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, ubuntu-24.04-arm, macos-15-intel, macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v8
        with:
          name: package-source
          path: dist
      - run: pip install cibuildwheel==4.4.0
      # The wheels are built from the sdist, so that they show the same page on PyPI.
      - run: cibuildwheel --output-dir wheelhouse dist/*.tar.gz
        shell: bash
      - uses: actions/upload-artifact@v7
        with:
          name: package-${{ matrix.system }}
          path: wheelhouse/*.whl
          if-no-files-found: error

  manual:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: pip install nox
      - run: nox -s docs
      - uses: actions/upload-pages-artifact@v5
        with:
          path: site

  publish-packages:
    if: github.ref_type == 'tag'
    needs: [checks, source, wheels, manual]
    runs-on: ubuntu-latest
    environment:
      name: pypi
      url: https://pypi.org/project/anypad/
    permissions:
      id-token: write # PyPI trusts this job by its token, so no password is stored.
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: package-*
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1

  publish-manual:
    needs: publish-packages
    runs-on: ubuntu-latest
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    permissions:
      pages: write
      id-token: write
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
