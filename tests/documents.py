"""Reading code and tables out of the manual."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def code_blocks(page):
    """The language and the text of each Python block."""
    return re.findall(r"(?ms)^```(python|pycon)\n(.*?)^```", page.read_text(encoding="utf-8"))


def migrations(*libraries):
    """The rows of the migration tables, or some libraries': the library, its call and anypad's."""
    text = (ROOT / "docs/migrating.md").read_text(encoding="utf-8")
    rows = []
    for library, section in re.findall(r"(?ms)^### (.+?)$(.*?)(?=^##)", text):
        calls = re.findall(r"(?m)^\| `([^`]+)` \| `([^`]+)` \|$", section)
        rows += [(library, theirs, ours) for theirs, ours in calls]
    return [row for row in rows if row[0] in libraries or not libraries]
