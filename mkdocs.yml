site_name: anypad
site_description: Pad any array, with one meaning, at the speed of a copy.
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, search.highlight, search.suggest]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
plugins: [search]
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
  - Modes: modes.md
  - Sizes and batches: batches.md
  - Patches and lengths: patches.md
  - Boundary conditions: boundaries.md
  - Containers: containers.md
  - Filters: filters.md
  - Recipes: recipes.md
  - Stencils and convolution: stencils.md
  - Converting a model: converting.md
  - Sharded arrays: sharding.md
  - Migrating: migrating.md
  - Backends and platforms: backends.md
  - On a GPU: gpu.md
  - PyTorch's tools: torch.md
  - Performance: performance.md
  - API: api.md
  - Architecture: architecture.md
  - Limits and scope: scope.md
  - Changelog: changelog.md
