"""`compat.torch_pad` beside `F.pad`: values, strides, dtypes under autocast, and traces."""

import itertools
import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from anypad import compat
from anypad.compat import torch_pad

from ..matrix import briefly

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.* deprecated")

MODES = ["constant", "reflect", "replicate", "circular"]
SHAPES = [(6,), (5, 8), (3, 4, 6), (2, 3, 4, 5), (2, 1, 4, 5), (2, 3, 1, 1), (2, 3, 4, 5, 6)]
WIDTHS = [(1, 2), (0, 0), (-1, 2), (-1, 0), (1, 0, 2, 1), (0, 0, 0, 0), (1, 1, 0, 0, 2, 0)]
WIDTHS += [(1, 1, 1, 1, 1, -1)]
PADS = {"eager": lambda: torch_pad, "scripted": lambda: torch.jit.script(torch_pad)}


def layouts(shape, dtype=torch.float32):
    def cells(sizes):
        return (torch.rand(sizes) * 200).to(dtype)

    ndim = len(shape)
    orders = {tuple(range(ndim)), tuple(range(ndim))[::-1]}
    if ndim > 2:
        orders |= {(0, *range(2, ndim), 1), (0, *range(ndim - 1, 0, -1)), (1, 0, *range(2, ndim))}
    for order in sorted(orders):
        back = np.argsort(order).tolist()
        yield cells([shape[axis] for axis in order]).permute(back)
        yield cells([2 * shape[axis] for axis in order]).permute(back)[
            (slice(None, None, 2),) * ndim
        ]


def steps(x):
    """The strides that matter."""
    return [stride for size, stride in zip(x.shape, x.stride(), strict=True) if size > 1]


def calls_that_it_takes(mode, dtype=torch.float32):
    for shape, flat in itertools.product(SHAPES, WIDTHS):
        for x in layouts(shape, dtype):
            try:
                expected = F.pad(x, flat, mode)
            except (RuntimeError, NotImplementedError):
                continue
            is_cropped_away = min(flat) < 0 and min(shape[-len(flat) // 2 :]) < 3
            if not is_cropped_away:
                yield x, flat, expected


@pytest.mark.parametrize("mode", MODES)
def test_values_and_strides(mode):
    count = 0
    for x, flat, expected in calls_that_it_takes(mode):
        for tracked in (False, False, True):  # A second call takes the C index.
            result = torch_pad(x.detach().requires_grad_(tracked), flat, mode)
            assert torch.equal(result, expected), (x.shape, x.stride(), flat)
            assert steps(result) == steps(expected), (x.shape, x.stride(), flat)
        count += 1
    assert count > 60


@pytest.mark.parametrize("dtype", [torch.float32, torch.uint8], ids=str)
@pytest.mark.parametrize("mode", MODES)
def test_values_and_strides_in_a_script(mode, dtype):
    script = torch.jit.script(torch_pad)
    for x, flat, expected in calls_that_it_takes(mode, dtype):
        result = script(x, flat, mode)
        assert torch.equal(result, expected), (x.shape, x.stride(), flat)
        assert steps(result) == steps(expected), (x.shape, x.stride(), flat)


@pytest.mark.needs_torch("2.8")
@pytest.mark.parametrize("mode", briefly(MODES, ["constant", "circular"]))
def test_strides_under_torch_compile(mode):
    def both(x, last):
        return torch_pad(x, (1, 1), mode), torch_pad(last, (1, 0, 2, 1), mode)

    x, last = torch.rand(50, 8).T, torch.rand(2, 4, 5, 3).permute(0, 3, 1, 2)
    torch.compiler.reset()
    results = torch.compile(both, backend="aot_eager", fullgraph=True)(x, last)
    expected = F.pad(x, (1, 1), mode), F.pad(last, (1, 0, 2, 1), mode)
    torch.testing.assert_close(results, expected, check_stride=True)


@pytest.mark.parametrize("how", PADS)
@pytest.mark.parametrize("mode", MODES)
def test_dtypes_under_autocast(mode, how):
    pad = PADS[how]()
    for dtype, count in itertools.product([torch.bfloat16, torch.float32], [1, 2, 3]):
        x, flat = torch.rand((3,) * (count + 2)).to(dtype), (-1, 1) * count
        for _ in range(2):
            with torch.autocast("cpu", torch.bfloat16):
                torch.testing.assert_close(pad(x, flat, mode), F.pad(x, flat, mode), rtol=0, atol=0)


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("mode", MODES)
def test_a_traced_width_may_be_a_float_tensor(mode):
    def to_four(x):
        return torch_pad(x, (0, (x.size(-1) / 4).ceil() * 4 - x.size(-1)), mode)

    traced = torch.jit.trace(to_four, torch.rand(2, 6), check_trace=False)
    for size in (5, 8, 11):
        x = torch.rand(2, size)
        assert torch.equal(traced(x), F.pad(x, (0, math.ceil(size / 4) * 4 - size), mode))


def test_an_error_names_the_argument():
    with pytest.raises(TypeError, match=r"^pad must be made of integers"):
        torch_pad(torch.ones(3), (0, 1.5))


@pytest.mark.parametrize("how", PADS)
def test_symmetric_crops_first_as_in_torchvision(how):
    pad, x = PADS[how](), torch.arange(1.0, 5.0)
    assert pad(x, (2, 5), "symmetric").tolist() == np.pad(x, (2, 5), "symmetric").tolist()
    assert pad(x, (-2, 3), "symmetric").tolist() == [3, 4, 4, 3, 3]


def test_our_names_pass_through_unless_the_library_has_them():
    assert compat.mode_from("torch", "edge") == {"mode": "edge"}
    assert compat.mode_from("opencv", "mean") == {"mode": "mean"}
    assert compat.mode_from("ndimage", "symmetric") == {"mode": "symmetric"}
    assert compat.mode_from("ndimage", "reflect") == {"mode": "symmetric"}
    assert compat.mode_from("pywt", "constant") == {"mode": "edge"}
    with pytest.raises(ValueError, match="Unknown PyTorch mode"):
        torch_pad(torch.ones(3), (1, 1), "mean")
