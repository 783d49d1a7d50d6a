site_name: anypad
site_description: Pad any array, with one meaning, at the speed of a copy.
theme:
  name: material
  font: false
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - search.highlight
    - search.suggest
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
extra_css: [style.css]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            line_length: 76
            merge_init_into_class: true
            members_order: source
            separate_signature: true
            show_bases: false
            show_overloads: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
exclude_docs: |
  *.py
  __pycache__/
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Tour: index.md
  - Tasks:
      - Make a batch: batches.md
      - Work with lengths: lengths.md
      - Cut patches and tiles: patches.md
      - Filter an array: filters.md
      - Convolve with any border: convolution.md
      - Convert a model: converting.md
      - Set boundary conditions: boundaries.md
      - Run a stencil: stencils.md
      - Keep labels, units and masks: containers.md
      - Compile and export: torch.md
      - Use a GPU: gpu.md
      - Use several devices: sharding.md
      - Migrate: migrating.md
      - Vendor anypad: vendoring.md
      - More recipes: recipes.md
  - Reference:
      - Modes: modes.md
      - Functions and rules: api.md
      - Submodules: submodules.md
      - Libraries and platforms: backends.md
      - Performance: performance.md
      - Limits: scope.md
      - Changelog: changelog.md
  - For contributors:
      - Architecture: architecture.md
      - Tests: testing.md
      - Benchmarks: benchmarks.md
