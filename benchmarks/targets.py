"""The calls that have a target of their own: new memory, short rows, views and small calls.

A suite yields rows as in pads.py. The group is the call, and the name is what it is timed against.
Each row also has its `target`, which is the most that anypad's time should be of the other's.
"""

import itertools
import math
from functools import partial

import numpy as np

import anypad

from .batches import by_loop, same, sequences
from .calls import FLAT, PAIRS, in_turn, small_arrays
from .pads import TORCH_MODES, with_backward
from .timing import compare
from .workloads import COPYING, LINES, RULES, keywords, near

MEGABYTE = 10**6
WALLS = {name: RULES[name] for name in ("Dirichlet", "Neumann")}
LAPLACIAN = np.array([[0, 1, 0], [1, -4, 1], [0, 1, 0]], "float32")


def row(group, against, target, case, times):
    return group, against, case, {**times, "target": target}


def named(x, *words):
    dtype = str(x.dtype).removeprefix("torch.")
    return " ".join(["x".join(map(str, x.shape)), dtype, *map(str, words)])


def cells(rng, shape, dtype):
    return rng.integers(0, 100, shape, "uint8").astype(dtype)


def planes(rng, dtype, sides):
    """An array of 1 to 10 MB, whose last two sizes are drawn from a range."""
    height, width = rng.integers(*sides, 2).tolist()
    plane_bytes = height * width * np.dtype(dtype).itemsize
    count = math.ceil(rng.uniform(1, 10) * MEGABYTE / plane_bytes)
    return cells(rng, (count, height, width), dtype)


def beside_a_copy(group, target, x, width, mode, axes=(-2, -1)):
    """Pad two axes, beside a copy of the result."""
    pad = partial(anypad.pad, x, dict.fromkeys(axes, width), **keywords(mode))
    times = compare({"anypad": pad, "own": pad().copy})
    return row(group, "a copy", target, named(x, mode, "by", width), times)


def short_rows(rng):
    for dtype in ("float32", "uint8"):
        for sides, mode in itertools.product([(20, 40), (40, 75), (75, 111)], COPYING):
            group = f"rows of 20 to 110 cells, {dtype}, copying modes"
            yield beside_a_copy(group, 1.1, planes(rng, dtype, sides), rng.integers(1, 4), mode)


def computed_borders(rng):
    for length, target, sides in [("20 to 110", 1.5, (20, 111)), ("500 to 1500", 1.2, (500, 1500))]:
        for mode in [*LINES, *RULES] * 2:
            group = f"ramps, lines and conditions on rows of {length} cells"
            x = planes(rng, "float32", sides)
            yield beside_a_copy(group, target, x, rng.integers(1, 4), mode)


def statistics(rng):
    group = "thin borders in mean, maximum and minimum"
    for mode in ("mean", "maximum", "minimum"):
        for dtype, sides in itertools.product(("float32", "uint8"), [(20, 111), (500, 1500)]):
            yield beside_a_copy(group, 2.5, planes(rng, dtype, sides), rng.integers(1, 4), mode)
        image = cells(rng, (*near(rng, (720, 1280)), 3), "uint8")
        yield beside_a_copy(group, 2.5, image, rng.integers(1, 4), mode, (0, 1))
        yield beside_a_copy(group, 2.5, planes(rng, "float64", (100, 400)), 1, mode)


def views(rng):
    for mode in COPYING:
        image = cells(rng, (*near(rng, (720, 1280)), 3), "uint8")
        width = rng.integers(1, 17)
        yield beside_a_copy("`image[..., ::-1]`, uint8", 3, image[..., ::-1], width, mode, (0, 1))
        yield beside_a_copy("HWC viewed as CHW, uint8", 3, image.transpose(2, 0, 1), width, mode)


def colours(rng):
    import cv2

    def framed(case):
        image, edges, colour = case
        return anypad.pad(image, {0: edges[:2], 1: edges[2:]}, anypad.Constant(colour))

    def by_opencv(case):
        image, edges, colour = case
        return cv2.copyMakeBorder(image, *edges, cv2.BORDER_CONSTANT, value=colour)

    sides = {"all sides": 1, "above and below": (1, 1, 0, 0), "aside": (0, 0, 1, 1)}
    for size, (name, used) in itertools.product([(480, 640), (1080, 1920)], sides.items()):
        image = cells(rng, (*near(rng, size), 3), "uint8")
        edges = (rng.integers(size[0] // 10, size[0] // 3, (50, 4)) * used).tolist()
        cases = [(image, four, tuple(rng.integers(0, 256, 3).tolist())) for four in edges]
        times = in_turn(cases, framed, by_opencv)
        group = "a wide border in one colour"
        yield row(group, "cv2.copyMakeBorder", 1.1, named(image, name), times)


def windows(rng):
    """Boxes of 32x32 across a corner, beside the pad that gives the same cells."""
    for axes, shape, colour in [
        ((0, 1), (300, 400, 3), (114, 115, 116)),
        ((1, 2), (3, 300, 400), np.array([114, 115, 116], "uint8").reshape(3, 1, 1)),
    ]:
        image = cells(rng, shape, "uint8")
        rule = anypad.Constant(colour)
        cases = []
        for top, left in rng.integers(1, 16, (200, 2)).tolist():
            bounds = {axes[0]: (-top, 32 - top), axes[1]: (-left, 32 - left)}
            inside = anypad.window(image, {axis: (0, stop) for axis, (_, stop) in bounds.items()})
            cases.append((bounds, inside, {axes[0]: (top, 0), axes[1]: (left, 0)}))
        times = in_turn(
            cases,
            lambda case, image=image, rule=rule: anypad.window(image, case[0], rule),
            lambda case, rule=rule: anypad.pad(case[1], case[2], rule),
        )
        yield row("a small `window` with a colour", "`pad` with it", 1.5, named(image), times)


def filters(rng):
    for size, (name, wall) in itertools.product([(50, 70), (900, 1100)], WALLS.items()):
        x = rng.random(near(rng, size), "float32")
        walled = partial(anypad.correlate, x, LAPLACIAN, wall)
        wrapped = partial(anypad.correlate, x, LAPLACIAN, "wrap")
        group = f"`correlate` between walls, about {size[0]}x{size[1]}"
        times = compare({"anypad": walled, "own": wrapped})
        yield row(group, "the same, wrapped", 1.3, named(x, name), times)

    def cast_first(x):
        native = x.astype(x.dtype.newbyteorder())
        return anypad.correlate(native, LAPLACIAN, "reflect").astype(x.dtype)

    for size, dtype in itertools.product([(200, 200), (900, 1100)], (">f4", ">f8")):
        x = cells(rng, near(rng, size), dtype)
        times = in_turn([x], lambda x: anypad.correlate(x, LAPLACIAN, "reflect"), cast_first)
        yield row(
            "`correlate` on big-endian floats", "casting there and back", 1.1, named(x), times
        )


def batches(rng):
    lists = [[(x / 7).tolist() for x in items] for items in sequences(rng)]
    times = in_turn(lists, anypad.pad_stack, partial(by_loop, dtype=float), same)
    yield row("`pad_stack` of lists of floats", "a NumPy loop", 1, "", times)
    times = in_turn(sequences(rng, 8, 50), anypad.pad_stack, by_loop, same)
    yield row("`pad_stack` of eight short items", "a NumPy loop", 1, "", times)


def labels(rng):
    import xarray

    def check(ours, own):
        np.testing.assert_array_equal(ours.data, own.data)

    arrays = [x[0] for x in small_arrays(rng)[:300]]
    for name, coordinates in [
        ("no coordinates", lambda rows, columns: None),
        ("integer labels", lambda rows, columns: {"y": range(rows), "x": range(columns)}),
        ("float labels", lambda rows, columns: {"y": np.r_[:rows] / 4, "x": np.r_[:columns] / 10}),
    ]:
        times = in_turn(
            [xarray.DataArray(x, coordinates(*x.shape), ("y", "x")) for x in arrays],
            lambda x: anypad.pad(x, {"y": 2, "x": 2}, "edge"),
            lambda x: x.pad({"y": 2, "x": 2}, "edge"),
            check,
        )
        yield row("a small DataArray", "its own `pad`", 1, name, times)


def large_tensors(rng):
    import torch
    import torch.nn.functional as F

    for mode, name in TORCH_MODES.items():
        sides = near(rng, (200, 200))
        count = math.ceil(rng.uniform(35, 100) * MEGABYTE / 4 / math.prod(sides))
        x = torch.rand(count, *sides)
        times = in_turn([x], partial(anypad.pad, pad_width=PAIRS, mode=mode), f_pad(name))
        yield row("a new tensor of 35 to 100 MB", "F.pad", 0.3, named(x, mode), times)
    for mode in ("edge", "reflect"):
        x = torch.rand(1, *near(rng, (150, 120, 110)))
        ours = partial(anypad.pad, pad_width=3, mode=mode, axis=(1, 2, 3))
        times = in_turn([x], ours, partial(F.pad, pad=[3] * 6, mode=TORCH_MODES[mode]))
        yield row("a tensor of about 150x120x110, by 3", "F.pad", 1, named(x, mode), times)


def f_pad(name):
    import torch.nn.functional as F

    return lambda x: F.pad(x, FLAT, name)


def small_tensors(rng):
    import torch
    import torch.nn.functional as F

    tensors = [torch.from_numpy(x).clone() for x in small_arrays(rng)]
    trained = [(x.clone().requires_grad_(), F.pad(x, FLAT)) for x in tensors]
    for mode in ("edge", "reflect"):
        ours = lambda x, mode=mode: anypad.pad(x, PAIRS, mode)  # noqa: E731
        own = f_pad(TORCH_MODES[mode])
        group = "a small tensor in edge or reflect"
        yield row(group, "F.pad", 1.2, mode, in_turn(tensors, ours, own))
        both = [lambda case, f=f: with_backward(f, *case) for f in (ours, own)]
        times = in_turn(trained, *both, torch.testing.assert_close)
        yield row(f"{group}, with backward", "F.pad", 1.1, mode, times)

    def same_by_hand(x):
        rows = 2 - (x.shape[1] + 1) % 2
        columns = 2 - (x.shape[2] + 1) % 2
        return F.pad(x, (columns // 2, columns - columns // 2, rows // 2, rows - rows // 2))

    for group, ours, own in [
        (
            "`pad_to` of a small tensor",
            lambda x: anypad.pad_to(x, multiple=(8, 8)),
            lambda x: F.pad(x, (0, -x.shape[2] % 8, 0, -x.shape[1] % 8)),
        ),
        (
            "`widths.same` and `pad`, on a small tensor",
            lambda x: anypad.pad(x, anypad.widths.same(x.shape, (3, 3), stride=2)),
            same_by_hand,
        ),
    ]:
        yield row(group, "the same by hand", 1.2, "", in_turn(tensors, ours, own))
    times = in_turn(tensors, lambda x: anypad.unpad(x, PAIRS), lambda x: x[:, 2:-2, 2:-2])
    yield row("`unpad` of a tensor", "a slice", 1.5, "", times)


def jax_volumes(rng):
    import jax
    import jax.numpy as jnp

    for mode in COPYING * 2:
        x = jnp.asarray(rng.random(near(rng, (120, 120, 120)), "float32"))
        width = int(rng.integers(1, 4))
        jitted = [jax.jit(partial(f, pad_width=width, mode=mode)) for f in (anypad.pad, jnp.pad)]
        times = in_turn([x], *[lambda x, f=f: f(x).block_until_ready() for f in jitted])
        case = named(x, mode, "by", width)
        yield row("a volume under `jax.jit`, copying modes", "jnp.pad", 1.1, case, times)


PARTS = [
    large_tensors, short_rows, computed_borders, statistics, views, colours, small_tensors,
    windows, filters, batches, labels, jax_volumes,
]  # fmt: skip


def suite(rng):
    for part in PARTS:
        yield from part(rng)
