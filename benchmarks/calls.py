"""Calls that do not repeat, each beside the code that it would replace.

A suite yields rows as in pads.py. The group is the call, and the name is what it is timed against.
"""

import itertools
import math
from functools import partial

import numpy as np

import anypad

from .pads import TORCH_MODES
from .timing import compare
from .workloads import COMPUTED, COPYING, keywords, near

PAIRS, FLAT = ((0, 0), (2, 2), (2, 2)), (2, 2, 2, 2)
OTHER_DTYPES = ("float64", "uint8", "int64")


def small_arrays(rng, dtype="float32"):
    """Thousands of shapes of about 2x20x25, which is more than anypad keeps plans for."""
    shapes = rng.permutation(list(itertools.product(range(1, 4), range(5, 36), range(5, 46))))
    cells = rng.integers(0, 256, 3 * 36 * 46).astype(dtype)
    return [cells[: math.prod(shape)].reshape(shape) for shape in shapes]


def in_turn(cases, ours, own, check=np.testing.assert_array_equal, wait=lambda result: None):
    """Check two functions against each other, and time them on one case after another."""
    for case in cases[-3:]:
        result = ours(case)
        check(result.copy() if isinstance(result, np.ndarray) else result, own(case))
    contenders = {"anypad": ours, "own": own}
    turns = {name: map(f, itertools.cycle(cases)).__next__ for name, f in contenders.items()}
    return compare(turns, wait)


def close(a, b):
    # NumPy's integer ramps err by up to one for each padded axis.
    np.testing.assert_allclose(a, b, rtol=1e-4, atol=2 if a.dtype.kind in "iu" else 1e-3)


def places(rng, side):
    """Where 32x32 boxes begin."""
    return [tuple(pair) for pair in rng.integers(0, side - 32, (4000, 2)).tolist()]


def to_multiple_by_hand(x):
    return np.pad(x, [(0, 0), (0, -x.shape[1] % 8), (0, -x.shape[2] % 8)])


def halo_calls(rng):
    """Buffers of about 128x128, each with its profile and its rules, and two ways to fill them."""
    cases = []
    for rows, columns in {near(rng, (128, 128)) for _ in range(2000)}:
        profile = rng.random(columns)
        rules = {0: (anypad.Dirichlet(profile), anypad.Neumann(3, spacing=0.1)), 1: "wrap"}
        cases.append(((rows + 2, columns + 2), profile, rules))
    cells = rng.random(200 * 200)
    cases = [(cells[: math.prod(shape)].reshape(shape), *rest) for shape, *rest in cases]

    def by_hand(case):
        u, profile, _ = case
        u[0, 1:-1] = 2 * profile - u[1, 1:-1]
        u[-1, 1:-1] = u[-2, 1:-1] + 3 * 0.1
        u[:, 0], u[:, -1] = u[:, -2], u[:, 1]
        return u

    return cases, lambda case: anypad.fill_halo(case[0], 1, case[2]), by_hand, close


def numpy_suite(rng):
    arrays = small_arrays(rng)
    for mode in COPYING:
        times = in_turn(
            arrays, lambda x, m=mode: anypad.pad(x, PAIRS, m), lambda x, m=mode: np.pad(x, PAIRS, m)
        )
        yield "NumPy, copying modes", "numpy.pad", mode, times
    times = in_turn(
        [(x, np.pad(x, PAIRS)) for x in arrays],
        lambda case: anypad.pad(case[0], PAIRS, "reflect", out=case[1]),
        lambda case: np.pad(case[0], PAIRS, "reflect"),
    )
    yield "NumPy, with `out=`", "numpy.pad", "reflect", times
    times = in_turn(
        list(zip(arrays, rng.random(len(arrays)).tolist(), strict=True)),
        lambda case: anypad.pad(case[0], PAIRS, constant_values=case[1]),
        lambda case: np.pad(case[0], PAIRS, constant_values=case[1]),
    )
    yield "NumPy, with a new fill", "numpy.pad", "constant", times
    for dtype, mode in itertools.product(("float32", *OTHER_DTYPES), COMPUTED):
        ours, own = (partial(f, pad_width=PAIRS, **keywords(mode)) for f in (anypad.pad, np.pad))
        times = in_turn(small_arrays(rng, dtype), ours, own, close)
        yield "NumPy, computed modes", "numpy.pad", f"{mode} {dtype}", times
    times = in_turn(
        arrays,
        lambda x: anypad.pad(x, anypad.widths.to_multiple(x.shape, (8, 8))),
        to_multiple_by_hand,
    )
    yield "`widths.to_multiple`, then `pad`", "the same by hand", "constant", times
    image = rng.random((512, 512), "float32")
    times = in_turn(
        places(rng, 512),
        lambda at: anypad.window(image, ((at[0], at[0] + 32), (at[1], at[1] + 32))),
        lambda at: image[at[0] : at[0] + 32, at[1] : at[1] + 32].copy(),
    )
    yield "`window` of 32x32 on NumPy", "slice and copy", "constant", times
    yield "`fill_halo` with three rules", "assignments by hand", "", in_turn(*halo_calls(rng))


def torch_suite(rng):
    import torch
    import torch.nn.functional as F

    from anypad import nn

    class Subclass(torch.Tensor):
        pass

    def check(actual, expected):
        assert type(actual) is type(expected)
        torch.testing.assert_close(actual, expected)

    timed = partial(in_turn, check=check)
    tensors = [torch.from_numpy(x).clone() for x in small_arrays(rng)]
    volumes = [torch.rand(1, *near(rng, (96, 96, 96))).as_subclass(Subclass) for _ in range(4)]
    for mode, name in TORCH_MODES.items():
        own = lambda x, name=name: F.pad(x, FLAT, name)  # noqa: E731
        times = timed(tensors, lambda x, mode=mode: anypad.pad(x, PAIRS, mode), own)
        yield "PyTorch `pad`", "F.pad", mode, times
        times = timed(tensors, lambda x, name=name: anypad.compat.torch_pad(x, FLAT, name), own)
        yield "`compat.torch_pad`", "F.pad", mode, times
        widths = rng.integers(1, 9, (2000, 3)).tolist()
        times = timed(
            list(zip(itertools.cycle(volumes), widths)),
            lambda c, mode=mode: anypad.pad(c[0], {1: c[1][0], 2: c[1][1], 3: c[1][2]}, mode),
            lambda c, name=name: F.pad(c[0], [c[1][k] for k in (2, 2, 1, 1, 0, 0)], name),
        )
        yield "a tensor subclass of about 96^3", "F.pad", mode, times
    times = timed(
        [(x.clone().requires_grad_(), F.pad(x, FLAT)) for x in tensors],
        lambda c: torch.autograd.grad(anypad.pad(c[0], PAIRS, "reflect"), *c)[0],
        lambda c: torch.autograd.grad(F.pad(c[0], FLAT, "reflect"), *c)[0],
    )
    yield "PyTorch `pad`, with backward", "F.pad", "reflect", times
    layers = {
        "constant": "Zero",
        "edge": "Replication",
        "reflect": "Reflection",
        "wrap": "Circular",
    }
    for mode, name in layers.items():
        times = timed(tensors, nn.Pad(PAIRS, mode), getattr(torch.nn, f"{name}Pad2d")(2))
        yield "`nn.Pad`", "torch.nn's layers", mode, times
    # With a batch, both layers spend most of their time in oneDNN, preparing for the new shape.
    images = [torch.rand(1, 4, *x.shape[1:]) for x in tensors[:2000]]
    for name in ("zeros", "replicate", "reflect", "circular"):
        ours, own = (m.Conv2d(4, 4, 3, padding=1, padding_mode=name) for m in (nn, torch.nn))
        ours.load_state_dict(own.state_dict())
        yield "a small `nn.Conv2d`", "torch.nn.Conv2d", name, timed(images, ours, own)


def jax_suite(rng):
    import jax

    image = jax.numpy.asarray(rng.random((512, 512), "float32"))
    times = in_turn(
        places(rng, 512),
        lambda at: anypad.window(image, ((at[0], at[0] + 32), (at[1], at[1] + 32))),
        lambda at: image[at[0] : at[0] + 32, at[1] : at[1] + 32],
        wait=jax.block_until_ready,
    )
    yield "`window` of 32x32 on JAX, outside `jit`", "a slice", "constant", times


def tensorflow_suite(rng):
    import tensorflow as tf

    small = [tf.constant(x) for x in small_arrays(rng)]
    large = [tf.random.uniform(near(rng, (16, 500, 500))) for _ in range(3)]
    for (size, cases), mode in itertools.product(
        [("small", small), ("large", large)], ("constant", "reflect", "symmetric")
    ):
        times = in_turn(
            cases,
            lambda x, mode=mode: anypad.pad(x, PAIRS, mode),
            lambda x, mode=mode: tf.pad(x, PAIRS, mode),
        )
        yield f"TensorFlow, eager, {size}", "tf.pad", mode, times
