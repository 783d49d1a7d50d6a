site_name: anypad
site_description: Pad any array, with one meaning, at the speed of a copy.
theme:
  name: readthedocs
  highlightjs: false
extra_css: [tables.css]
exclude_docs: |
  *.py
  __pycache__/
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Tour: index.md
  - Modes: modes.md
  - Boundary conditions: boundaries.md
  - Stencils and convolution: stencils.md
  - Migrating: migrating.md
  - Backends and compilers: backends.md
  - Performance: performance.md
  - API: api.md
  - Architecture: architecture.md
  - Limits and scope: scope.md
