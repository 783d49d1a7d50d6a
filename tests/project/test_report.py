"""The benchmark's tables in the manual."""

from benchmarks import report
from benchmarks.tables import UNPROVEN, tables


def test_a_table_is_rewritten_only_from_all_its_suites(tmp_path, monkeypatch, capsys):
    blocks = [f"<!-- {name} -->\nold\n<!-- end -->\n" for name in ("gpu", "gpu kernels")]
    page = tmp_path / "gpu.md"
    page.write_text("".join(blocks))
    monkeypatch.setattr(report, "DOCS", tmp_path)
    rows = [{"group": "large", "name": "8x8", "mode": "edge", "anypad": 3, "copy": 2}]
    report.rewrite_docs({(suite, "all"): rows for suite in ("cupy", *UNPROVEN)})
    assert page.read_text().startswith(blocks[0])
    assert "| large | a copy | 1.50 | 1.50 |" in page.read_text()
    assert "no results of jax-cuda, torch-cuda" in capsys.readouterr().out


def test_a_ratio_is_our_time_over_theirs_and_a_miss_is_bold():
    row = {"group": "a call", "name": "theirs", "target": 1.5, "own": 1}
    results = {
        ("places", "one"): [{**row, "anypad": 1}, {**row, "anypad": 4}],
        ("places", "all"): [{**row, "anypad": 0.5}],
    }
    assert report.summary(results).endswith("| a call | theirs | 1.5 | **2.00** | 0.50 | 4.00 |")


def test_each_table_has_its_place_in_the_manual():
    for name, table in tables({}).items():
        assert f"<!-- {name} -->" in (report.DOCS / table.page).read_text(encoding="utf-8")
