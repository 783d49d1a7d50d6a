"""An Awkward array is a batch of its rows."""

import awkward as ak
import numpy as np
import pytest

import anypad

from ..matrix import assert_same


@pytest.mark.parametrize("rows", [[[1, 2, 3], [], [4]], [[], [[1, 2], [3, 4]], [[5, 6]]]], ids=str)
@pytest.mark.parametrize("dtype", ["int64", "float32"])
def test_rows_become_a_numpy_batch(rows, dtype):
    batch = anypad.pad_stack(ak.values_astype(ak.Array(rows), dtype), axis=0)
    assert_same(batch, anypad.pad_stack(rows, axis=0).astype(dtype))


def test_pad_points_to_pad_stack():
    with pytest.raises(TypeError, match=r"ragged Array: .*anypad\.pad_stack"):
        anypad.pad(ak.Array([[1, 2], [3]]), 1)
    with pytest.raises(TypeError, match="item 1: cannot pad a ragged Array"):
        anypad.pad_stack(ak.Array([[[1]], [[2], [3, 4]]]))
    assert_same(anypad.pad(ak.Array([1, 2]), 1), np.array([0, 1, 2, 0]))
