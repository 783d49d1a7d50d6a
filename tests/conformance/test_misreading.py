"""An argument is read as what it says, or is refused."""

import json

import numpy as np
import pytest

import anypad

from ..matrix import sample


def test_the_keys_that_json_writes_are_axes(backend):
    host = sample((2, 3))
    given = '{"pad_width": {"-1": [1, 2]}, "mode": {"1": "constant"}, "constant_values": {"1": 7}}'
    result = anypad.pad(backend.array(host), **json.loads(given))
    backend.check(result, np.pad(host, [(0, 0), (1, 2)], constant_values=7))
    backend.check(anypad.window(backend.array(host), {"0": [1, 2]}), host[1:])
    with pytest.raises(ValueError, match="names an axis twice"):
        anypad.pad(backend.array(host), {"-1": 1, 1: 1})


@pytest.mark.parametrize(
    ("value", "dtype", "error"),
    [
        (np.int32(300), "uint8", OverflowError),
        (np.int32([7, -1]), "uint8", OverflowError),
        (np.float32([1, np.nan]), "int32", ValueError),
        (np.float32([1, np.inf]), "int32", ValueError),
        (np.float32([np.nan, 1e6]), "float16", OverflowError),
    ],
    ids=str,
)
def test_a_fill_of_the_librarys_own_is_checked_if_it_is_on_the_host(backend, value, dtype, error):
    backend.need(dtype)
    if backend.name in ("dask", "mlx", "cupy") or backend.variant.startswith("cuda"):
        pytest.skip("its values are not computed yet, or lie on a GPU")
    x = backend.array(np.zeros((1, 2), dtype))
    with pytest.raises(error, match="Constant's value is"):
        anypad.pad(x, {0: 1}, anypad.Constant(backend.array(value)))
    result = anypad.pad(x, {0: (1, 0)}, anypad.Constant(backend.array(np.float32([0, 255]))))
    backend.check(result, np.array([[0, 255], [0, 0]], dtype))


def test_an_array_made_of_an_empty_list_is_an_empty_item(backend):
    boxes, nothing = sample((2, 4), "int32"), backend.array(np.zeros(0, "float32"))
    batch = anypad.pad_stack([nothing, backend.array(boxes)], axis=0, constant_values=-1)
    backend.check(batch, np.stack([np.full_like(boxes, -1), boxes]))


def test_a_mask_of_integers_is_not_taken_for_shapes(backend):
    batch, mask = backend.array(sample((2, 3, 4))), [[1, 1, 0], [1, 1, 1]]
    for given in (mask, np.array(mask), backend.array(np.int32(mask))):
        with pytest.raises(TypeError, match="shapes is a mask"):
            anypad.unpad_stack(batch, given, axis=0)
    items = anypad.unpad_stack(batch, [(1, 1, 0), (0, 1, 1)], axis=0)
    assert [tuple(item.shape) for item in items] == [(1, 4), (0, 4)]
