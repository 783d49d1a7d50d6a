repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff and mypy
        entry: nox -s lint
        language: python
        additional_dependencies: [nox]
        types: [python]
        pass_filenames: false
