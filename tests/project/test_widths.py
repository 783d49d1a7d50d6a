"""anypad.widths."""

import itertools

import pytest

import anypad
from anypad import widths


def test_to_size_and_to_multiple():
    assert widths.to_size((5,), 8) == {-1: (0, 3)}
    assert widths.to_size((5, 6), 9, axis=(1, 0), side="before") == {1: (3, 0), 0: (4, 0)}
    assert widths.to_size((None, 5), (8,), side="both", odd="before") == {-1: (2, 1)}
    for size, multiple in itertools.product(range(12), range(1, 6)):
        (grown,) = anypad.padded_shape((size,), widths.to_multiple((size,), multiple, side="both"))
        assert grown % multiple == 0
        assert size <= grown < size + multiple


def test_same_follows_tensorflows_formula():
    for n, k, s, d in itertools.product(range(1, 9), range(1, 5), range(1, 5), (1, 2)):
        total = max(0, (-(-n // s) - 1) * s + (k - 1) * d + 1 - n)
        assert widths.same((n,), k, stride=s, dilation=d) == {-1: (total // 2, total - total // 2)}
    assert widths.same((None, None), (4, 2), odd="before") == {-2: (2, 1), -1: (1, 0)}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: widths.to_size((9,), 8), "already more than size 8"),
        (lambda: widths.to_multiple((1, 3, 9, 9), 8), "name them with axis="),
        (lambda: widths.to_multiple((None,), 8), "no size for axis"),
        (lambda: widths.to_multiple((9,), 0), "multiple is 0"),
        (lambda: widths.same((9,), (3, 3)), "only 1 axes"),
        (lambda: widths.to_size((1,), 2, side="left"), "side is 'left'"),
        (lambda: widths.causal(2, stride=3), "span of 2"),
        (lambda: widths.from_torch((1, 2, 3)), "two for each axis"),
        (lambda: widths.from_edges(1, 1, 1, 1, layout="NCL"), "one H and one W"),
        (lambda: widths.trailing((1, 2)), "for each axis"),
    ],
)
def test_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_an_integer_array_with_no_index_method_as_cupy_has():
    class Scalar:
        dtype, shape = "int32", ()

        def __int__(self):
            return 2

    assert anypad.padded_shape((3,), Scalar()) == (7,)
