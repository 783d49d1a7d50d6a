"""Which of the benchmark's rows each table of the manual shows."""

from typing import NamedTuple

from .workloads import SHARES


class Line(NamedTuple):
    """One line of a table: the rows of some groups of one suite, beside one contender."""

    label: str
    against: str
    suite: str
    groups: tuple
    other: str = "own"  # the contender's key in a row
    ours: str = "anypad"
    name: str | None = None  # if only the rows with this name count
    target: float | None = None

    def rows(self, results, threads):
        return [
            row
            for row in results.get((self.suite, threads), ())
            if row["group"] in self.groups and self.name in (None, row["name"])
            if self.other in row
        ]

    def ratios(self, results, threads):
        return [row[self.ours] / row[self.other] for row in self.rows(results, threads)]


class Table(NamedTuple):
    page: str
    suites: tuple  # Without the results of one of these, rewriting the table would drop lines.
    lines: list


LARGE = tuple(SHARES)
INSIDE, BEYOND = [(group,) for group in LARGE]
FORMULAS = ("lines and rules",)
STATISTICS = ("statistics", "median")
WITH_OUT = {"ours": "with out", "other": "copy to out"}
PADDING = [
    Line("NumPy", "`numpy.pad`", "numpy", LARGE),
    Line("NumPy, with `out=`", "a copy into that buffer", "numpy", LARGE, **WITH_OUT),
    Line("NumPy, images", "`cv2.copyMakeBorder`", "numpy", LARGE, "opencv"),
    Line("NumPy, without the C extension", "`numpy.pad`", "pure", LARGE),
    Line("NumPy, ramps and odd reflection", "`numpy.pad`", "numpy", FORMULAS),
    Line("NumPy, statistics", "`numpy.pad`", "numpy", STATISTICS),
    Line("PyTorch, 3 to 11 MB", "`F.pad`", "torch", INSIDE),
    Line("PyTorch, 35 to 50 MB", "`F.pad`", "torch", BEYOND),
    Line("PyTorch, with backward", "`F.pad`", "torch", ("with backward",)),
    Line("JAX, under `jit`", "`jnp.pad`", "jax", LARGE),
    Line("JAX, computed modes", "`jnp.pad`", "jax", FORMULAS + STATISTICS),
    Line("`pad` of 70 to 670 MB", "a copy", "features", ("growth",), "copy"),
    Line("`pad_adjoint`", "a copy", "features", ("pad_adjoint",), "copy"),
    Line("`stencil`, five points", "padding first", "features", ("stencil",)),
]
UNDER_TOOLS = [
    Line("running under Inductor", "`F.pad`", "traced", ("Inductor",)),
    Line("running in ONNX Runtime", "`F.pad`", "traced", ("ONNX Runtime",)),
]
CONVOLUTIONS = [Line("`conv`, 3x3, many channels", "`F.pad` and `F.conv2d`", "conv", ("conv",))]
ON_GPU = {
    "cupy": ("CuPy", "`cupy.pad`"),
    "torch-cuda": ("PyTorch", "`F.pad`"),
    "jax-cuda": ("JAX", "`jnp.pad`"),
}
UNPROVEN = ("cupy-kernels", "torch-kernels")
CALLS = tuple(f"{library}-calls" for library in ("numpy", "torch", "jax", "tensorflow"))
WITH_TARGETS = ("targets", "places", "images", "collators", "models")
# The groups that the manual shows of a suite with many. The benchmark prints them all.
SHOWN = {
    "numpy-calls": ("NumPy, copying modes", "NumPy, computed modes"),
    "torch-calls": ("PyTorch `pad`", "PyTorch `pad`, with backward", "a small `nn.Conv2d`"),
    "batches": (
        "200 sequences of up to 400 tokens",
        "`unpad_stack` of 200 sequences",
        "12 images, float32 CHW",
        "200 tensors of up to 400 tokens",
        "32 tensors of up to 800x80, with backward",
    ),
    "filters": ("3x3", "5x5", "separable, 7 to 31 taps", "3-D, 3x3x3 and 5x5x5"),
    "depthwise": (
        "depthwise 3x3, sides of 28 to 112",
        "depthwise 3x3, sides of 7 to 14, with backward",
        "depthwise 3x3, channels last, with backward",
        "depthwise 7x7, channels last, with backward",
    ),
}


def first_rows(results, suite, key="group"):
    """The first row with each value of a key."""
    found = {}
    for threads in ("one", "all"):
        for row in results.get((suite, threads), ()):
            found.setdefault(row[key], row)
    return list(found.values())


def by_group(results, suites):
    """A line for each group of suites whose rows say what they are timed against."""
    lines = []
    for suite in suites:
        for row in first_rows(results, suite):
            group = row["group"]
            if suite not in SHOWN or group in SHOWN[suite]:
                against = row.get("against", row["name"])
                lines.append(Line(group, against, suite, (group,), target=row.get("target")))
    return lines


def tracing(results):
    calls = tuple(row["group"] for row in first_rows(results, "compiling"))
    tools = [row["name"] for row in first_rows(results, "compiling", "name")]
    return [Line(tool, "the library's own", "compiling", calls, name=tool) for tool in tools]


def on_gpu(results):
    lines = []
    for suite, (title, own) in ON_GPU.items():
        for row in first_rows(results, suite):
            label = f"{title}, {row['group']}"
            lines.append(Line(label, own, suite, (row["group"],)))
            lines.append(Line(label, "a copy", suite, (row["group"],), "copy"))
    return lines


def unproven(results):
    others = {"operators": "ordinary operators", "own": "the library's own", "copy": "a copy"}
    return [
        Line(row["group"], against, suite, (row["group"],), other)
        for suite in UNPROVEN
        for row in first_rows(results, suite)
        for other, against in others.items()
    ]


def tables(results):
    """Each table, by its name in the manual."""
    for_users = "performance.md"
    filters = ("filters", "depthwise")
    return {
        "padding": Table(for_users, ("numpy", "pure", "torch", "jax", "features"), PADDING),
        "calls": Table(for_users, CALLS, by_group(results, CALLS)),
        "batches": Table(for_users, ("batches",), by_group(results, ["batches"])),
        "filters": Table(for_users, (*filters, "conv"), by_group(results, filters) + CONVOLUTIONS),
        "tools": Table(for_users, ("traced", "compiling"), UNDER_TOOLS + tracing(results)),
        "targets": Table("benchmarks.md", WITH_TARGETS, by_group(results, WITH_TARGETS)),
        "gpu": Table("gpu.md", tuple(ON_GPU), on_gpu(results)),
        "gpu kernels": Table("gpu.md", UNPROVEN, unproven(results)),
    }
