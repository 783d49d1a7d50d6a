"""Batches of lists, of masked arrays and of NumPy's other dtypes."""

import itertools
import tracemalloc

import numpy as np
import pytest

import anypad

from ..matrix import assert_same, sample
from .test_numpy import ODD_ARRAYS

LIBRARY = "numpy"
pytestmark = pytest.mark.usefixtures("backend")


def with_64_bits(cells):
    """The cells as an array. NumPy 1 would make int32 of integers on Windows."""
    x = np.array(cells)
    return x.astype("int64") if x.dtype == "int32" else x


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ([[], [1, 2], [3]], [[0, 0], [1, 2], [3, 0]]),
        ([[-(2**63), 2**63 - 1], [-1]], [[-(2**63), 2**63 - 1], [-1, 0]]),
        ([[], [0.5, -0.0], [1e300]], [[0, 0], [0.5, -0.0], [1e300, 0]]),
        ([[0.5, 2], [True]], [[0.5, 2], [1, 0]]),
        ([[1, 2], [0.5]], [[1, 2], [0.5, 0]]),
        ([[1, True], [False]], [[1, 1], [0, 0]]),
        ([[True, True], []], [[True, True], [False, False]]),
        ([[1, 2**70], [3]], [[1, 2**70], [3, 0]]),
        ([[1, np.int8(2)], (3,), range(2)], [[1, 2], [3, 0], [0, 1]]),
        ([[1, 2], np.int64([3])], [[1, 2], [3, 0]]),
        ([[], np.ones(1, "u1")], np.array([[0], [1]], "u1")),
        ([[], [[1, 2]], [[3, 4], [5, 6]]], [[[0, 0], [0, 0]], [[1, 2], [0, 0]], [[3, 4], [5, 6]]]),
        ([[], []], [[], []]),
        ([1, 2.5], [1, 2.5]),
    ],
    ids=str,
)
def test_lists_get_one_dtype(items, expected):
    for given in (items, iter(items), dict(enumerate(items)).values()):
        assert_same(anypad.pad_stack(given), with_64_bits(expected))


@pytest.mark.parametrize(
    "keywords",
    [
        {"side": "before", "multiple": 4, "constant_values": -100},
        {"side": "both", "size": 2, "larger": "crop", "constant_values": (7, 8)},
        {"mode": "reflect", "size": 9},
        {"mode": "linear_ramp", "end_values": 20, "side": "both"},
        {"mode": "median"},
    ],
    ids=str,
)
def test_lists_are_padded_as_their_arrays_are(keywords):
    lists = [[5, -3, 8, 1, 9], [4], [2**40, 6]]
    expected = anypad.pad_stack(map(np.int64, lists), return_mask=True, **keywords)
    out = np.zeros_like(expected[0])
    for given in (None, out):
        batch, mask = anypad.pad_stack(lists, return_mask=True, out=given, **keywords)
        assert_same(batch, expected[0])
        assert_same(mask, expected[1])
    assert batch is out


@pytest.mark.parametrize(
    ("items", "keywords", "error", "message"),
    [
        ([[1], [2, 3]], {"size": 1}, ValueError, "item 1 has 2 cells"),
        ([[1, 2], []], {"mode": "edge"}, ValueError, "item 1: cannot extend empty axis"),
        ([[1], [[2]]], {}, ValueError, "item 1 has rank 2"),
        ([[1], [2, [3]]], {}, ValueError, "item 1: cannot pad a ragged list: its own rows"),
        (["ab", "c"], {}, TypeError, "item 0 is 'ab'"),
        ([[1], iter([2])], {}, TypeError, "item 1 is <list_iterator"),
        ([[1], np.ones(2, "i1")], {}, TypeError, "item 1 has dtype int8"),
        ([[1, 2], [3]], {"constant_values": "x"}, TypeError, "constant_values"),
        ([[1, 2], [3]], {"out": np.zeros((2, 2), "i1")}, TypeError, "out has dtype"),
        ([], {}, ValueError, "has no item"),
        ("text", {}, TypeError, "give an iterable"),
        ({"ids": [1]}, {}, TypeError, "give an iterable"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_lists(items, keywords, error, message):
    with pytest.raises(error, match=message):
        anypad.pad_stack(items, **keywords)


def test_lists_that_are_all_empty_take_the_dtype_of_out():
    out = np.ones((2, 3), "int32")
    assert anypad.pad_stack([[], []], size=3, constant_values=-100, out=out) is out
    assert (out == -100).all()


def test_an_array_of_objects_and_lists_of_rows_hold_items():
    items = [sample((2, 3)), sample((1, 3))]
    for given in ([list(x) for x in items], np.array(items, object)):
        assert_same(anypad.pad_stack(given), anypad.pad_stack(items))


def test_pad_on_a_ragged_list_points_to_pad_stack():
    with pytest.raises(ValueError, match="pad_stack"):
        anypad.pad([[1], [2, 3]], 1)


@pytest.mark.parametrize("x", ODD_ARRAYS, ids=lambda x: str(x.dtype))
def test_other_dtypes(x):
    batch = anypad.pad_stack([x, x[:1]], "edge")
    assert batch.dtype == x.dtype
    assert batch.tolist() == [x.tolist(), x[:1].tolist() * len(x)]


def test_a_masked_item_keeps_its_mask():
    items = [np.ma.array([1, 2, 3], mask=[0, 1, 0]), np.ma.array([4], mask=[1]), np.ma.array([5])]
    batch, real = anypad.pad_stack(items, return_mask=True)
    assert batch.tolist() == [[1, None, 3], [None, 0, 0], [5, 0, 0]]
    assert real.sum(1).tolist() == [3, 1, 1]
    assert anypad.unpad_stack(batch, [3, 1, 1])[0].tolist() == [1, None, 3]
    assert anypad.pad_to(items[0], 2, larger="crop").tolist() == [1, None]


def test_pad_to_keeps_the_order_in_memory_and_a_batch_is_in_c_order():
    x = np.asfortranarray(sample((4, 5)))
    for size in [(6, 6), (6, 3)]:
        assert anypad.pad_to(x, size, larger="crop").flags.f_contiguous
    assert anypad.pad_stack([x, x[:2]]).flags.c_contiguous


def test_a_batch_needs_little_more_memory_than_itself():
    items = [sample((n, 300)) for n in (900, 500, 700)]
    for mode in ("constant", "reflect", "maximum"):
        tracemalloc.start()
        batch = anypad.pad_stack(items, mode)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert used < 1.4 * batch.nbytes


@pytest.mark.parametrize(
    ("items", "fill", "expected"),
    [
        ([["a", "bc"], ["d"]], "<pad>", [["a", "bc"], ["d", "<pad>"]]),
        ([[1, 2], [3]], 0.5, [[1, 2], [3, 0.5]]),
        ([[1, 2], []], -np.inf, [[1, 2], [-np.inf] * 2]),
        ([[1, 2], [3]], -1.0, [[1, 2], [3, -1]]),
        ([[True, False], [True]], -100, [[1, 0], [1, -100]]),
        ([[0.5, 2], [3]], 1j, [[0.5, 2], [3, 1j]]),
    ],
    ids=str,
)
def test_the_dtype_of_lists_holds_their_fill(items, fill, expected):
    for keywords in ({"constant_values": fill}, {"mode": {0: ("edge", anypad.Constant(fill))}}):
        batch = anypad.pad_stack(items, **keywords)
        assert (batch.tolist(), batch.dtype) == (expected, with_64_bits(expected).dtype)


def test_integers_are_not_rounded_for_the_sake_of_a_fill():
    with pytest.raises(ValueError, match="a float cannot hold"):
        anypad.pad_stack([[2**53 + 1], []], constant_values=0.5)


@pytest.mark.parametrize("shapes", [range(10**12), itertools.count()], ids=["range", "endless"])
def test_shapes_are_counted_before_they_are_read(shapes):
    with pytest.raises(ValueError, match=r"shapes has (10+|3 or more) entries"):
        anypad.unpad_stack(np.ones((2, 3)), shapes)
