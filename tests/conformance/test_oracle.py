"""The oracle is the yardstick of every backend, so it is held to numpy.pad itself."""

import itertools

import numpy as np
import pytest

from .. import oracle
from ..matrix import assert_same, sample


@pytest.mark.parametrize("dtype", ["float64", "complex128", "int16", "bool"])
@pytest.mark.parametrize("mode", [*oracle.NUMPYS, "reflect odd", "symmetric odd"])
def test_oracle_equals_numpy(mode, dtype):
    mode, _, odd = mode.partition(" ")
    if mode in ("reflect", "symmetric"):
        pytest.importorskip("numpy", minversion="2", reason="it errs on wide, uneven borders")
    options = {
        "constant": {"constant_values": (1, 0)},
        "linear_ramp": {"end_values": (1, 0)},
        **{name: {"stat_length": (2, 9)} for name in oracle.STATISTICS},
    }.get(mode, {"reflect_type": "odd"} if odd else {})
    # NumPy's integer ramps go through floats, which are exact only for these widths.
    sides = [0, 1, 4, 8] if mode == "linear_ramp" else [0, 1, 3, 11]
    for n, before, after in itertools.product([1, 2, 3, 5], sides, sides):
        x = sample((n, 3), dtype, n)
        expected = np.pad(x, [(before, after), (2, 1)], mode, **options)
        actual = oracle.pad(x, {0: (before, after), 1: (2, 1)}, mode, **options)
        assert_same(actual, expected, exact=False)
