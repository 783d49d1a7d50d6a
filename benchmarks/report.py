"""The benchmark's rows as tables and a chart. Every figure is anypad's time over the other's."""

from pathlib import Path
from statistics import geometric_mean

from .tables import LARGE, Line, tables

DOCS = Path(__file__).parents[1] / "docs"
CONTENDERS = ("own", "copy", "zeros", "opencv", "extra", "operators")
THREADS = {"one": "One thread", "all": "All cores"}
IN_THE_CHART = {"numpy": "NumPy", "pure": "NumPy, pure Python", "torch": "PyTorch", "jax": "JAX"}


def line(row):
    """One row, as it is printed while the benchmark runs."""
    parts = [f"{row['anypad'] / row[key]:5.2f} of {key}" for key in CONTENDERS if key in row]
    if "with out" in row:
        parts.append(f"{row['with out'] / row['copy to out']:5.2f} of copy with out")
    if "memory" in row:
        parts.append(f"{row['memory']:.1%} more memory")
    what = f"{row['group'] + ', ' + row['name']:<56} {row['mode']:<20}"
    return f"{what}{row['anypad'] * 1e6:9.1f} us  {'  '.join(parts)}"


def cells_of(line, results):
    """A line's cells by their columns. A mean that misses its target is bold."""
    cells = {"Call": line.label, "Against": line.against}
    if line.target is not None:
        cells["Target"] = str(line.target)
    every_ratio = []
    for threads, title in THREADS.items():
        ratios = line.ratios(results, threads)
        if ratios:
            mean = round(geometric_mean(ratios), 2)
            is_missed = line.target is not None and mean > line.target
            cells[title] = f"**{mean:.2f}**" if is_missed else f"{mean:.2f}"
            every_ratio += ratios
    if not every_ratio:
        return None
    return cells | {"Worst": f"{max(every_ratio):.2f}"}


def markdown(lines, results):
    """The table of those lines that have results, or an empty text."""
    rows = [cells for line in lines if (cells := cells_of(line, results))]
    if not rows:
        return ""
    columns = ["Call", "Against", "Target", *THREADS.values(), "Worst"]
    header = [column for column in columns if any(column in row for row in rows)]
    body = [[row.get(column, "") for column in header] for row in rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *body])


def summary(results):
    texts = [markdown(table.lines, results) for table in tables(results).values()]
    return "\n\n".join(filter(None, texts))


def chart(results):
    import matplotlib.pyplot as plt

    figure, grid = plt.subplots(
        1, 2, figsize=(9, 3.4), layout="constrained", sharex=True, sharey=True
    )
    contenders = [
        (-0.2, "anypad", "anypad", "#1f6fb2"),
        (0.2, "own", "the library's pad", "#b9bec4"),
    ]
    titles = ["Results of 3 to 11 MB", "Results of 35 to 50 MB"]
    for axes, group, title in zip(grid, LARGE, titles, strict=True):
        for shift, key, label, colour in contenders:
            heights = []
            for suite in IN_THE_CHART:
                rows = Line("", "", suite, (group,)).rows(results, "one")
                heights.append(geometric_mean(row[key] / row["copy"] for row in rows))
            places = [place + shift for place in range(len(heights))]
            bars = axes.barh(places, heights, 0.38, color=colour, label=label)
            axes.bar_label(bars, fmt="%.2f", padding=3, bbox={"color": "white", "pad": 0})
        axes.set_yticks(range(len(IN_THE_CHART)), IN_THE_CHART.values())
        axes.axvline(1, color="black", linewidth=0.8, linestyle=":", zorder=0)
        axes.set(title=title, xlabel="time to pad, over the time to copy the result")
        axes.margins(x=0.12)
        axes.spines[["top", "right"]].set_visible(False)
    grid[0].invert_yaxis()
    legend = grid[0].get_legend_handles_labels()
    figure.legend(*legend, frameon=False, loc="outside upper center", ncols=2)
    figure.savefig(DOCS / "images/speed.png", dpi=110)


def rewrite_docs(results):
    """Rewrite each table whose suites all have results, and say what the others lack."""
    measured = {suite for suite, _ in results}
    rewritten = []
    for name, table in tables(results).items():
        if missing := set(table.suites) - measured:
            print(f"{name}: left as it is, with no results of {', '.join(sorted(missing))}")
            continue
        path = DOCS / table.page
        head, rest = path.read_text(encoding="utf-8").split(f"<!-- {name} -->")
        tail = rest[rest.index("<!-- end -->") :]
        body = markdown(table.lines, results)
        path.write_text(f"{head}<!-- {name} -->\n\n{body}\n\n{tail}", encoding="utf-8")
        rewritten.append(name)
        print(f"{name}: rewritten")
    if not rewritten:
        raise SystemExit("there are no complete results; run the benchmark first")
    if "padding" in rewritten:
        chart(results)
