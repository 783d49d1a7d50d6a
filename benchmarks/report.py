"""Tables and a chart from the benchmark's rows. Every figure is a ratio of two median times."""

import re
from pathlib import Path
from statistics import geometric_mean

from .workloads import SHARES

DOCS = Path(__file__).parents[1] / "docs"
TITLES = {
    "numpy": "NumPy",
    "pure": "NumPy, pure Python",
    "torch": "PyTorch CPU",
    "jax": "JAX CPU",
    "cupy": "CuPy",
    "torch-cuda": "PyTorch CUDA",
    "jax-cuda": "JAX CUDA",
}
CALLS = [f"{library}-calls" for library in ("numpy", "torch", "jax", "tensorflow")]
HOST = {"numpy", "pure", "torch", "jax", "features", "conv", *CALLS}
UNPROVEN = ("cupy-kernels", "torch-kernels")
ON_GPU = ("cupy", "torch-cuda", "jax-cuda", *UNPROVEN)
# These tables can be measured again on their own.
WITH_TARGETS = ("targets", "places", "models", "images", "collators")
APART = ("traced", "compiling", "filters", "batches", *WITH_TARGETS)
WITH_OUT = "with out", "copy to out"


def line(row):
    others = [key for key in ("own", "opencv", "extra", "operators") if key in row]
    parts = [f"{row['anypad'] / row[key]:5.2f} of {key}" for key in ("copy", "zeros") if key in row]
    if "with out" in row:
        parts.append(f"{ratio([row], *WITH_OUT):5.2f} with out")
    parts += [f"{row[key] / row['anypad']:5.2f}x {key}" for key in others]
    parts += [f"{row['memory']:.1%} more memory"] if "memory" in row else []
    what = f"{row['group'] + ', ' + row['name']:<56} {row['mode']:<20}"
    return f"{what}{row['anypad'] * 1e6:9.1f} us  {'  '.join(parts)}"


def ratio(rows, top, bottom):
    ratios = [row[top] / row[bottom] for row in rows if top in row and bottom in row]
    return geometric_mean(ratios) if ratios else None


def cell(results, suite, keep, top, bottom):
    """One thread / all cores."""
    runs = [results[suite, threads] for threads in ("one", "all") if (suite, threads) in results]
    values = [ratio([row for row in rows if keep(row)], top, bottom) for rows in runs]
    return " / ".join(f"{v:.2f}" if v < 10 else f"{v:.0f}" for v in values if v is not None)


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def distinct(results, suite, key):
    rows = [row for (name, _), rows in results.items() if name == suite for row in rows]
    return list(dict.fromkeys(key(row) for row in rows))


def first_run(results, suite):
    """The rows on one thread, or if there are none, those on all cores."""
    return results.get((suite, "one")) or results[suite, "all"]


def calls(results):
    found = {}
    for (suite, _), rows in results.items():
        for row in rows if suite.endswith("-calls") else ():
            found.setdefault((row["group"], row["name"]), []).append(row)
    rows = []
    for key, group in found.items():
        worst = max(group, key=lambda row: row["anypad"] / row["own"])
        time = geometric_mean(row["anypad"] * 1e6 for row in group)
        note = f"{worst['anypad'] / worst['own']:.2f}, {worst['mode']}" if len(group) > 1 else ""
        mean = f"{ratio(group, 'anypad', 'own'):.2f}"
        rows.append([*key, f"{time:.1f}" if time < 100 else f"{time:.0f}", mean, note])
    return table(["Call", "Against", "Microseconds", "Time / the other's", "Worst case"], rows)


def filled_table(header, rows):
    """A table without the columns that have no figure."""
    kept = [i for i in range(len(header)) if not rows or any(row[i] for row in rows)]
    return table([header[i] for i in kept], [[row[i] for i in kept] for row in rows])


def overview(results):
    columns = {
        "Copies": ("anypad", "copy"),
        "With `out=`": WITH_OUT,
        "x own pad": ("own", "anypad"),
        "x OpenCV": ("opencv", "anypad"),
        "x array-api-extra": ("extra", "anypad"),
    }
    rows = []
    for suite, title in TITLES.items():
        for group in distinct(results, suite, lambda row: row["group"]):

            def keep(row, group=group):
                return row["group"] == group

            cells = [cell(results, suite, keep, *pair) for pair in columns.values()]
            rows.append([title, group, *cells])
    return filled_table(["Library", "Workloads", *columns], rows)


def by_workload(results):
    columns = {}
    for suite, title in TITLES.items():
        columns[title] = suite, ("anypad", "copy")
        if suite in ("numpy", "torch"):
            columns[f"{title}, `out=`"] = suite, WITH_OUT
    keys = [
        k for s in TITLES for k in distinct(results, s, lambda row: (row["group"], row["name"]))
    ]
    rows = []
    for group, name in dict.fromkeys(keys):
        if not group.startswith(("small", "statistics", "median", "with backward")):

            def keep(row, key=(group, name)):
                return (row["group"], row["name"]) == key

            cells = [cell(results, suite, keep, *pair) for suite, pair in columns.values()]
            rows.append([group, name, *cells])
    return filled_table(["Copies", "Workload", *columns], rows)


def targets(results, suite):
    rows = []
    keys = distinct(results, suite, lambda row: (row["group"], row["name"], row["target"]))
    for group, against, target in keys:

        def keep(row, group=group):
            return row["group"] == group

        cases = [row for row in first_run(results, suite) if keep(row)]
        worst = max(cases, key=lambda row: row["anypad"] / row["own"])
        note = f"{worst['anypad'] / worst['own']:.2f}, {worst['mode']}" if len(cases) > 1 else ""
        mean = cell(results, suite, keep, "anypad", "own")
        rows.append([group, against, str(target), mean, note])
    return table(["Call", "Against", "Target", "Time / the other's", "Worst case"], rows)


def losses(results):
    """Each large case that is over 10% slower than the library's own pad."""
    found = {}
    for (suite, threads), rows in sorted(results.items()):
        for row in rows:
            if (
                suite in TITLES
                and not row["group"].startswith("small")
                and row["anypad"] > 1.1 * row.get("own", 1e9)
            ):
                name = f"{row['name']}, {row['group']}"
                note = f"{row['mode']} {row['anypad'] / row['own']:.2f}"
                found.setdefault((TITLES[suite], threads, name), []).append(note)
    rows = [[*key, ", ".join(notes)] for key, notes in found.items()]
    return table(["Library", "Threads", "Workload", "Time, as a multiple of its own pad's"], rows)


def features(results):
    rows = []
    for group, name in distinct(results, "features", lambda row: (row["group"], row["name"])):

        def keep(row, key=(group, name)):
            return (row["group"], row["name"]) == key

        own = [
            row for (s, _), run in results.items() if s == "features" for row in run if keep(row)
        ]
        memory = f"{max(row['memory'] for row in own):.1%}" if "memory" in own[0] else ""
        cells = [
            cell(results, "features", keep, *p) for p in [("anypad", "copy"), ("own", "anypad")]
        ]
        rows.append([group, name, f"{max(row['anypad'] for row in own) * 1e3:.3g}", *cells, memory])
    return table(["What", "Workload", "Slowest, ms", "Copies", "x numpy.pad", "Extra memory"], rows)


def convolutions(results):
    rows = []
    for key in distinct(results, "conv", lambda row: (row["name"], row["mode"])):

        def keep(row, key=key):
            return (row["name"], row["mode"]) == key

        rows.append([*key, *[cell(results, "conv", keep, "anypad", k) for k in ("zeros", "own")]])
    return table(["Input", "Mode", "Time / zero-padded", "Time / F.pad, then convolve"], rows)


def filters(results):
    rows = []
    for suite in ("filters", "depthwise"):
        for group, other in distinct(results, suite, lambda row: (row["group"], row["against"])):
            mean = cell(results, suite, lambda row, g=group: row["group"] == g, "own", "anypad")
            worst = []
            for run in [results[key] for key in ((suite, "one"), (suite, "all")) if key in results]:
                own = [row for row in run if row["group"] == group]
                row = min(own, key=lambda row: row["own"] / row["anypad"])
                worst.append(f"{row['own'] / row['anypad']:.2f} ({row['name']}, {row['mode']})")
            rows.append([group, other, mean, " / ".join(worst)])
    return table(["Filter", "Against", "Times as fast", "Worst case"], rows)


def batches(results):
    rows = []
    for key in distinct(results, "batches", lambda row: (row["group"], row["name"])):

        def keep(row, key=key):
            return (row["group"], row["name"]) == key

        time = next(row["anypad"] for row in first_run(results, "batches") if keep(row))
        rows.append([*key, f"{time * 1e6:.0f}", cell(results, "batches", keep, "own", "anypad")])
    return table(["Job", "Against", "Microseconds", "Times as fast"], rows)


def traced(results):
    found = {}
    for row in results.get(("traced", "one"), ()):
        cells = found.setdefault((row["group"], row["name"]), {})
        cells[row["mode"]] = f"{row['anypad'] / row['own']:.2f}"
    modes = ["constant", "edge", "reflect", "wrap"]
    rows = [[*key, *[cells.get(mode, "") for mode in modes]] for key, cells in found.items()]
    return table(["Time / F.pad's", "Call", *modes], rows)


def compiling(results):
    rows = results.get(("compiling", "one"), ())
    columns = list(dict.fromkeys(row["name"] for row in rows))
    found = {}
    for row in rows:
        found.setdefault(row["group"], {})[row["name"]] = f"{row['anypad'] / row['own']:.2f}"
    lines = [[call, *[cells.get(name, "") for name in columns]] for call, cells in found.items()]
    return table(["Time / the same by hand", *columns], lines)


def unproven(results):
    rows = []
    for suite in UNPROVEN:
        for group in distinct(results, suite, lambda row: row["group"]):
            pairs = [("anypad", "copy"), ("operators", "anypad"), ("own", "anypad")]
            cells = [cell(results, suite, lambda r, g=group: r["group"] == g, *p) for p in pairs]
            rows.append([group, *cells])
    return table(["With the unproven kernels", "Copies", "x operators", "x its own"], rows)


def sections(results):
    """The tables by their names on the page. Those of the GPU come from its own suites alone."""
    gpu = {key: rows for key, rows in results.items() if key[0] in ON_GPU}
    host = {key: rows for key, rows in results.items() if key not in gpu}
    tables = {"calls": calls(host), "features": features(host), "conv": convolutions(host)}
    tables |= {"traced": traced(host), "filters": filters(host), "batches": batches(host)}
    tables |= {"compiling": compiling(host)}
    tables |= {suite: targets(host, suite) for suite in WITH_TARGETS}
    for name, part in (("host", host), ("gpu", gpu)):
        tables[f"{name} overview"], tables[f"{name} losses"] = overview(part), losses(part)
        tables[f"{name} workloads"] = by_workload(part)
    return tables | {"gpu kernels": unproven(gpu)}


def summary(results):
    return "\n\n".join(text for text in sections(results).values() if text.count("\n") > 1)


def chart(results):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(7.5, 3.8), layout="constrained")
    measured = [suite for suite in TITLES if (suite, "one") in results]
    for y, suite in enumerate(measured):
        rows = [row for row in results[suite, "one"] if row["group"] in SHARES and "own" in row]
        for shift, key, colour in ((-0.2, "anypad", "#1f6fb2"), (0.2, "own", "#b9bec4")):
            label = {"anypad": "anypad", "own": "the library's own pad"}[key] if y == 0 else None
            bars = axes.barh(y + shift, ratio(rows, key, "copy"), 0.38, color=colour, label=label)
            axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.set_yticks(range(len(measured)), [TITLES[suite] for suite in measured])
    axes.invert_yaxis()
    axes.axvline(1, color="black", linewidth=0.8, linestyle=":")
    axes.set_xlabel("time on the large workloads, in plain copies of the output (less is better)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, loc="outside upper right", ncols=2)
    figure.savefig(DOCS / "images/speed.png", dpi=110)


def suites_behind(name):
    """The suites that a table shows. Without one of them, rewriting it would drop rows."""
    if name.startswith("gpu"):
        return set(UNPROVEN) if name == "gpu kernels" else set(ON_GPU) - set(UNPROVEN)
    return {name} if name in APART else HOST


def rewrite_docs(results):
    """Rewrite each table whose suites all have results, and say what the others lack."""
    path, measured = DOCS / "performance.md", {suite for suite, _ in results}
    text, rewritten = path.read_text(encoding="utf-8"), False
    for name, body in sections(results).items():
        if missing := suites_behind(name) - measured:
            print(f"{name}: left as it is, with no results of {', '.join(sorted(missing))}")
        else:
            text = re.sub(f"(?s)(<!-- {name} -->\n).*?(<!-- end -->)", f"\\1\n{body}\n\n\\2", text)
            rewritten = True
            print(f"{name}: rewritten")
    if not rewritten:
        raise SystemExit("there are no complete results; run the benchmark first")
    path.write_text(text, encoding="utf-8")
    if measured >= HOST:
        chart(results)
