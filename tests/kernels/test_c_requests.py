"""What a packed request tells the C kernel, and the extents that a bound request takes."""

from collections import namedtuple

import numpy as np
import pytest

from anypad._adapters.numpy import ADAPTER as NUMPY
from anypad._core import settings
from anypad._kernels import host, packing
from anypad._modes.copying import EDGE

Triple = namedtuple("Triple", ["first", "second", "third"])


def bound(task, x):
    """The kernel for arrays like x, with the mode "edge" on every side."""
    items = packing.ItemType(NUMPY.dtype(x), x.itemsize, True, x.ndim)
    sides = {(axis, side): (EDGE, None) for axis in range(x.ndim) for side in (0, 1)}
    request = packing.pack(items, task, sides)
    return host.kernel.bind(request, None, None, np.empty, None, NUMPY.memory.new_mask, None, None)


def test_python_knows_how_many_axes_the_kernel_has_room_for():
    _, constants = host.kernel.request_layout()
    assert constants["MAX_RANK"] == packing.MOST_AXES


@pytest.mark.parametrize(
    ("changed", "is_declined"),
    [
        ({}, False),
        ({"MOST_HALO_WORK": 1}, True),
        ({"FEW_CELLS": 1, "MOST_GROWTH": 1}, True),
        ({"FEW_CELLS": 1}, False),
        ({"MOST_GROWTH": 1}, False),
    ],
)
def test_the_settings_say_which_separable_filters_are_declined(monkeypatch, changed, is_declined):
    for name, value in changed.items():
        monkeypatch.setattr(settings, name, value)
    x = np.ones((5, 7))
    filters = tuple((np.ones(3), (axis,), (1,)) for axis in range(2))
    result = bound("filter", x)(x, ("after", filters, None), [], None)
    assert (result is None) == is_declined


def test_the_extent_of_a_filter_may_be_a_named_tuple():
    x = np.array([1.0, 2, 4])
    weights = np.array([1.0, 0, 10])
    filters = (Triple(weights, (0,), (1,)),)
    assert bound("filter", x)(x, Triple(1, filters, None), [], None).tolist() == [21, 41, 42]
    sums = bound("tap sums", x)(x, Triple(1, filters, np.ones(3)), [], None)
    assert sums.tolist() == [4, 7, 10]


def test_the_extent_of_a_stack_may_be_a_named_tuple():
    items = np.array([1, 2, 4]), np.array([7, 8])
    on_the_left = (host.SIZING, None, None, "before", "after", "raise", None, None, None)
    batch, mask = bound("stack", items[0])(items[0], Triple(items, on_the_left, True), [], None)
    assert batch.tolist() == [[1, 2, 4], [7, 7, 8]]
    assert mask.tolist() == [[True, True, True], [False, True, True]]
