"""What the conformance matrix needs of an array library, and how it compares results."""

from contextlib import nullcontext

import numpy as np
import pytest

from backends import FACTS

try:
    from ml_dtypes import finfo  # Importing it teaches NumPy the names of its dtypes.
except ImportError:  # It has no wheel for musl.
    finfo = np.finfo

# One mode of each family, for a tracer that is slow. The others run with --full.
FAMILIES = ["constant", "reflect", "mean", "median", "linear_ramp", "antisymmetric"]


def briefly(cases, chosen=FAMILIES):
    """Parameters of which only the chosen ones run without --full."""
    return [pytest.param(c, marks=[] if c in chosen else [pytest.mark.full]) for c in cases]


class Backend:
    """One variant of one library. Each folder in backends/ fills in the rest."""

    xp = kind = None  # the namespace, and the type of its arrays
    mutable = True
    has_views = False
    effort = 1.0  # the share of the random cases that it runs with --full
    full = False  # whether pytest got --full
    compile = None  # compile(function) -> function
    one_graph = True  # whether a compiled call is traced, and does not run between graphs
    hidden_error = None  # what the compiler says in place of the message of a traced error
    tools = ()  # the names of its tracers and exporters
    capture = None  # capture(function) -> its result in a CUDA graph, and a function that replays
    vjp = None  # vjp(function, arguments, cotangent) -> one gradient for each argument

    def __init__(self, name, variant):
        self.name, self.variant = name, variant

    def __repr__(self):
        return f"{self.name}-{self.variant}"

    def context(self):
        """Settings that hold for one test."""
        return nullcontext()

    def traced(self, tool, function, example):
        """What a tool makes of a function of one array: a function of NumPy arrays that gives a
        list of them. The array's last two sizes are left open."""
        raise NotImplementedError

    def has(self, dtype):
        return dtype in FACTS[self.name]["dtypes"] and dtype in np.sctypeDict

    def array(self, host):
        raise NotImplementedError

    def host(self, x):
        raise NotImplementedError

    def device(self, x):
        return x.device

    @property
    def dtypes(self):
        return [dtype for dtype in FACTS[self.name]["dtypes"] if self.has(dtype)]

    def some(self, cases, chosen):
        """All the cases, or the chosen ones where each is slow and pytest did not get --full."""
        return [case for case in cases if self.effort >= 0.5 or self.full or case in chosen]

    def need(self, dtype):
        if not self.has(dtype):
            pytest.skip(f"{self} has no {dtype}")

    def check(self, actual, expected, exact=True, scale=None):
        """Assert the library, the device, the dtype, the shape and the values."""
        assert isinstance(actual, self.kind)
        assert self.device(actual) == self.device(self.array(np.zeros(1, "float32")))
        assert_same(self.host(actual), expected, exact, scale)


def is_inexact(dtype):
    return "float" in np.dtype(dtype).name or "complex" in np.dtype(dtype).name


def assert_same(actual, expected, exact=True, scale=None):
    """Equal bits, or for floats that were computed, equal to a few roundings of `scale`."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if not is_inexact(expected.dtype):
        np.testing.assert_array_equal(actual, expected)
    elif exact:
        assert actual.tobytes() == expected.tobytes(), f"{actual}\nis not\n{expected}"
    else:
        unit = float(finfo(expected.dtype).eps)
        actual, expected = actual.astype("complex128"), expected.astype("complex128")
        scale = scale or np.abs(expected[np.isfinite(expected)]).max(initial=1)
        np.testing.assert_allclose(actual, expected, 0, (8 if unit < 1e-4 else 1) * unit * scale)


def sample(shape, dtype="float32", seed=0):
    """Lopsided data: distinct small values where the dtype allows, and integers of all sizes."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.4)
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        return np.asarray(rng.integers(info.min, info.max, shape, dtype, endpoint=True))
    values = rng.uniform(-1, 2, shape)
    return np.asarray(
        values + 1j * rng.uniform(-2, 1, shape) if dtype.kind == "c" else values, dtype
    )
