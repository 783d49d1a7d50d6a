"""Masked arrays, alone and as Dask's chunks."""

import numpy as np
import pytest

import anypad
from anypad import Constant, Dirichlet, Fold, Neumann, Pole, Robin

from .. import oracle
from ..matrix import assert_same, sample

DATA, MASK = sample((5, 6)), sample((5, 6), bool)


@pytest.fixture(params=["whole", "chunked"])
def held(request):
    """A function that gives a masked array as it is, or as a Dask array."""
    if request.param == "whole":
        return lambda x: x
    return lambda x: pytest.importorskip("dask.array").from_array(x, 2, asarray=False)


def check(result, data, mask):
    result = result.compute() if hasattr(result, "compute") else result
    assert_same(np.ma.getmaskarray(result), mask)
    assert_same(result.filled(0), np.where(mask, np.float32(0), data), False)
    return result


def test_a_masked_array_keeps_its_mask():
    x = np.ma.array([1, 2, 3], mask=[1, 0, 0], fill_value=77)
    result = anypad.pad(x, 2, ("edge", "constant"), constant_values=5)
    assert result.tolist() == [None, None, None, 2, 3, 5, 5]
    assert result.fill_value == 77
    assert anypad.window(x, (2, 5), "wrap").tolist() == [3, None, 2]
    assert anypad.unpad(result, 2).tolist() == x.tolist()
    assert anypad.fill_halo(result, 2, "wrap").tolist() == [2, 3, None, 2, 3, None, 2]
    assert anypad.stencil(lambda p: p[1:] - p[:-1], x, (0, 1)).tolist() == [None, 1, -3]
    out = np.ma.zeros(5, int)
    assert anypad.pad(x, 1, "wrap", out=out).tolist() == [3, None, 2, 3, None]


@pytest.mark.parametrize("mode", ["mean", "linear_ramp", "extrapolate", lambda *_: None])
def test_a_masked_array_refuses_computed_modes(mode):
    with pytest.raises(ValueError, match="masked array"):
        anypad.pad(np.ma.array([1.0, 2], mask=[1, 0]), 1, mode)


@pytest.mark.parametrize(
    ("mode", "source"),
    [
        ("wrap", "wrap"),
        ("antisymmetric", "symmetric"),
        (Dirichlet(1), "symmetric"),
        (Neumann(2, centering="node"), "reflect"),
        (Robin(1, np.arange(1, 7), 2), "symmetric"),
        (Pole(1, sign=-1), Pole(1)),
        (Fold(1, centering="node"), Fold(1, centering="node")),
    ],
    ids=str,
)
def test_a_ghost_is_masked_where_its_source_is(held, mode, source):
    x, widths = held(np.ma.array(DATA, mask=MASK, fill_value=77)), {0: (2, 1), 1: (1, 2)}
    data, mask = [
        oracle.pad(a, widths, {0: m, 1: "wrap"}) for a, m in [(DATA, mode), (MASK, source)]
    ]
    modes = {0: mode, 1: "wrap"}
    assert check(anypad.pad(x, widths, modes), data, mask).fill_value == 77
    check(anypad.fill_halo(anypad.pad(x, widths), widths, modes), data, mask)
    check(anypad.window(x, [(-2, 1), (3, 8)], modes), data[:3, 4:], mask[:3, 4:])
    check(anypad.unpad(anypad.pad(x, widths, modes), widths), DATA, MASK)
    check(anypad.pad_to(x, (6, 8), modes), data[2:, 1:], mask[2:, 1:])
    result = anypad.stencil(lambda p: p[3:, 3:] - p[:-3, :-3], x, widths, modes)
    check(result, data[3:, 3:] - data[:-3, :-3], mask[3:, 3:] | mask[:-3, :-3])


@pytest.mark.parametrize("mask", [MASK, np.ma.nomask], ids=["a mask", "no mask"])
def test_masked_as_a_fill_adds_masked_cells(held, mask):
    host = np.ma.array(DATA, mask=mask)
    x, own, fills = held(host), np.ma.getmaskarray(host), {"constant_values": (np.ma.masked, 3)}
    data, hidden = np.pad(DATA, 1, constant_values=3), np.pad(own, 1, constant_values=(1, 0))
    check(anypad.pad(x, 1, **fills), data, hidden)
    check(
        anypad.pad(x, 1, dict.fromkeys((0, 1), (Constant(np.ma.masked), Constant(3)))), data, hidden
    )
    check(anypad.window(x, (-1, 2), **fills), data[:3, :3], hidden[:3, :3])
    buffer = anypad.pad(x, 1)
    result = anypad.fill_halo(buffer, 1, **fills)
    assert result is buffer or x is not host
    check(result, data, hidden)
    batch = anypad.pad_stack([x, x[:4]], constant_values=np.ma.masked)
    check(batch[1], DATA, own | (np.arange(5) == 4)[:, None])
    assert np.ma.getmask(host) is mask


def test_a_profile_brings_its_own_mask(held):
    x, profile = held(np.ma.array(DATA, mask=MASK)), np.ma.array(DATA[:, :1], mask=MASK[:, 3:4])
    data, mask = [
        oracle.pad(a, {0: (1, 1), 1: (0, 2)}, {0: "wrap", 1: Constant(value)})
        for a, value in [(DATA, profile.data), (MASK, profile.mask)]
    ]
    for value in (profile, held(profile)):
        check(anypad.pad(x, {0: 1, 1: (0, 2)}, {0: "wrap", 1: Constant(value)}), data, mask)


def test_a_mask_that_has_nowhere_to_go_is_refused(held):
    plain, masked = held(DATA), held(np.ma.array(DATA, mask=MASK))
    with pytest.raises(ValueError, match="constant_values is masked"):
        anypad.pad(plain, 1, constant_values=np.ma.masked)
    advised = anypad.pad(plain, 1, constant_values=np.ma.filled(np.ma.masked, 0))
    assert_same(np.asarray(advised), np.pad(DATA, 1))
    with pytest.raises(ValueError, match="Dirichlet's value is masked"):
        anypad.pad(masked, 1, Dirichlet(np.ma.masked))
    with pytest.raises((TypeError, ValueError), match=r"(?i)masked"):
        anypad.pad(plain, {0: 1}, Constant(held(np.ma.array(DATA[:1], mask=True))))
    with pytest.raises(TypeError, match="item 1 has library masked"):
        anypad.pad_stack([plain, masked])
    with pytest.raises(ValueError, match="correlate has no meaning for a masked array"):
        anypad.correlate(masked, [1, 1])
