"""What is known of each array library. nox, the tests and the docs all read it from here.

A folder holds `backend.toml`, with the facts, and `__init__.py`, with a subclass of
`tests.matrix.Backend` named `Library`.
"""

import sys
from pathlib import Path

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

FACTS = {
    path.parent.name: tomllib.loads(path.read_text(encoding="utf-8"))
    for path in sorted(Path(__file__).parent.glob("*/backend.toml"))
}
