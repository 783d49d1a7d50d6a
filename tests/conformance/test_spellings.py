"""Any sequence stands for a tuple, any mapping for a dict, and any subclass of str for its text."""

import array
from collections import ChainMap, UserDict, UserList, UserString, deque, namedtuple
from enum import Enum, IntEnum
from functools import partial
from types import MappingProxyType

import numpy as np
import pytest

import anypad
from anypad import Constant, Dirichlet, compat, widths

from ..matrix import sample


def respelled(value, sequence, mapping, text):
    if isinstance(value, dict):
        return mapping({k: respelled(v, sequence, mapping, text) for k, v in value.items()})
    if isinstance(value, tuple):
        return sequence([respelled(entry, sequence, mapping, text) for entry in value])
    return text(value) if isinstance(value, str) else value


SPELLINGS = {
    "configuration": (UserList, UserDict, lambda word: Enum("Word", {"A": word}, type=str).A),
    "standard": (deque, MappingProxyType, lambda word: Enum("Word", {"A": word}, type=str).A),
    "named": (
        lambda row: namedtuple("Row", "a b c d e f"[: 2 * len(row)])(*row),
        ChainMap,
        np.str_,
    ),
}
# Each call passes its arguments through `s`.
CALLS = {
    "rows": lambda x, s: anypad.pad(x, s(((1, 0), (2, 1))), s("reflect"), axis=s((2, 1))),
    "dicts": lambda x, s: anypad.pad(
        x, s({1: (1, 2), 2: 1}), s({1: ("wrap", "constant"), 2: "mean"}),
        constant_values=s({1: (3, 4)}), stat_length=s((1, 2)),
    ),
    "odd": lambda x, s: anypad.pad(x, s((1, 2)), s("symmetric"), reflect_type=s("odd")),
    "rules": lambda x, s: anypad.pad(
        x, {1: 1}, s((Constant(s((1, 2, 3, 4))), Dirichlet(1, centering=s("node"))))
    ),
    "window": lambda x, s: anypad.window(x, s({2: (-1, 2)}), s("edge")),
    "halo": lambda x, s: anypad.fill_halo(x, s({2: (1, 0)}), s("edge")),
    "adjoint": lambda x, s: anypad.pad_adjoint(x, s({2: (1, 0)}), s("wrap")),
    "unpad": lambda x, s: anypad.unpad(x, s((1, 0)), axis=s((2,))),
    "conv": lambda x, s: anypad.conv(
        x, s((((1, 2),) * 3,)), s((1,)), padding=s("causal"), mode=s("wrap"), stride=s((2,))
    ),
    "correlate": lambda x, s: anypad.correlate(
        x, s(((1, 2),) * 3), s("wrap"), axis=s((2, 0)), odd=s("before")
    ),
    "separable": lambda x, s: anypad.correlate(x, s({1: (1, 2), 2: (3, 1, 2)}), s("edge")),
    "padding": lambda x, s: anypad.conv(x, sample((1, 3, 2)), padding=s(((1, 2),))),
    "widths": lambda x, s: anypad.pad(
        x, widths.to_size(s((2, 3, 4)), s((6, 7)), side=s("both"), odd=s("before"))
    ),
    "edges": lambda x, s: anypad.pad(x, widths.from_edges(1, 2, 0, 1, layout=s("HWC"))),
    "torch": lambda x, s: compat.torch_pad(x, s((1, -1)), s("circular")),
    "tf": lambda x, s: compat.tf_pad(x, s(((0, 0), (1, 0), (0, 2))), s("REFLECT")),
    "opencv": lambda x, s: compat.copy_make_border(x, 1, 0, 0, 1, s("constant"), s((1, 2))),
}  # fmt: skip


@pytest.mark.parametrize("name", CALLS)
def test_another_spelling_gives_the_same_result(backend, name):
    expected = CALLS[name](sample((2, 3, 4)), lambda value: value)
    for kinds in SPELLINGS.values():
        result = CALLS[name](backend.array(sample((2, 3, 4))), lambda v, k=kinds: respelled(v, *k))
        backend.check(result, expected, False, 50)


def test_other_sequences_of_integers():
    two = IntEnum("Width", {"TWO": 2}).TWO
    for pair in (
        array.array("i", [1, 2]),
        range(1, 3),
        (1, two),
        memoryview(array.array("i", [1, 2])),
    ):
        assert anypad.pad([5], pair).tolist() == [0, 5, 0, 0]
    for text in (b"\1\2", bytearray([1, 2]), UserString("12")):
        with pytest.raises(TypeError, match="made of integers"):
            anypad.pad([5], text)


def test_a_range_as_bounds_is_its_start_and_stop(backend):
    x = backend.array(np.array([4, 5, 6], "int32"))
    for bounds in (range(-1, 1), [range(-1, 1)], {0: range(-1, 1)}):
        backend.check(anypad.window(x, bounds), np.array([0, 4], "int32"))
    backend.check(anypad.window(x, range(1, 5), "wrap"), np.array([5, 6, 4, 5], "int32"))
    for bounds in (range(0, 4, 2), [range(0, 4, 2)]):
        with pytest.raises(ValueError, match=r"give a \(start, stop\) pair"):
            anypad.window(x, bounds)


def test_a_rule_with_a_shape_is_no_sequence():
    class Shaped(anypad.Boundary):
        shape = (2,)

        def __getitem__(self, index):
            return index

        def border(self, array, axis, side, width):
            return array[:width]

    assert anypad.pad([1, 2], 1, Shaped()).tolist() == [1, 1, 2, 1]


@pytest.mark.parametrize("mode", ["constant", "edge"])
def test_none_as_the_fill_counts_as_not_given(backend, mode):
    x = backend.array(np.arange(6, dtype="float32").reshape(1, 2, 3))
    for call in [
        partial(anypad.pad, x, 1, mode),
        partial(anypad.window, x, {2: (-1, 2)}, mode),
        partial(anypad.pad_to, x, (5,), mode),
        partial(anypad.pad_stack, [x, x[..., 1:]], mode),
        partial(anypad.correlate, x, [1, 2], mode),
    ]:
        backend.check(call(constant_values=None), backend.host(call()), exact=False)


def test_none_fills_only_an_array_of_objects():
    assert anypad.pad([1, None], (1, 0), constant_values=None).tolist() == [None, 1, None]
    assert anypad.pad(np.ones(1, object), (1, 0), constant_values=None).tolist() == [None, 1]
    assert anypad.pad([1, 2], (1, 0), constant_values=None).tolist() == [0, 1, 2]
    assert anypad.pad_stack([[1], [2, 3]], constant_values=None).tolist() == [[1, 0], [2, 3]]
