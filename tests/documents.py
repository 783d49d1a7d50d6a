"""Reading code and tables out of the manual."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code_blocks(page):
    """The language and the text of each Python block."""
    return re.findall(r"(?ms)^```(python|pycon)\n(.*?)^```", page.read_text(encoding="utf-8"))


def migrations(*libraries):
    """The rows of the migration table, or those libraries': the library, its call, and anypad's."""
    text = (ROOT / "docs/migrating.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| ([^|]+) \| `([^`]+)` \| `([^`]+)` \|$", text)
    return [row for row in rows if row[0] in libraries or not libraries]
