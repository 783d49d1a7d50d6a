"""The benchmark's tables in the manual."""

from benchmarks import report


def test_a_table_is_rewritten_only_from_all_its_suites(tmp_path, monkeypatch, capsys):
    tables = [f"<!-- gpu {name} -->\nold\n<!-- end -->\n" for name in ("overview", "kernels")]
    (page := tmp_path / "performance.md").write_text("".join(tables))
    monkeypatch.setattr(report, "DOCS", tmp_path)
    rows = [{"group": "large", "name": "8x8", "mode": "edge", "anypad": 3, "copy": 2}]
    report.rewrite_docs({(suite, "all"): rows for suite in ("cupy", *report.UNPROVEN)})
    assert page.read_text().startswith(tables[0]) and "| large | 1.50 |" in page.read_text()
    assert "no results of jax-cuda, torch-cuda" in capsys.readouterr().out
