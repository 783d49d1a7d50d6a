"""Rules as objects: constants per channel, boundary conditions, and a user's own."""

import numpy as np
import pytest

import anypad
from anypad import Constant, Dirichlet, Neumann, Robin

from ..calls import Weighted
from ..matrix import sample


@pytest.mark.parametrize(
    ("rule", "before", "after"),
    [
        (Dirichlet(10), [18, 19], [16, 18]),
        (Neumann(3, spacing=0.5), [6.5, 2.5], [5.5, 6.5]),
        (Robin(2, 1, 5, spacing=0.5), [2.6, 2], [3, 2.6]),
        (Dirichlet(10, centering="node"), [16, 18], [18, 19]),
        (Neumann(3, spacing=0.5, centering="node"), [10, 5], [5, 7]),
    ],
    ids=repr,
)
def test_ghost_cells_by_hand(backend, rule, before, after):
    x = backend.array(np.array([1, 2, 4], "float32"))
    expected = np.array([*before, 1, 2, 4, *after], "float32")
    backend.check(anypad.pad(x, 2, rule), expected, exact=False)
    backend.check(rule.border(x, 0, "before", 2), expected[:2], exact=False)


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_a_colour_for_each_channel(backend, layout):
    x, colour = sample((2, 3, 4, 3), "uint8"), np.array([9, 80, 255], "uint8")
    colour = colour[:, None, None] if layout == "NCHW" else colour
    widths = anypad.widths.from_edges(1, 2, 0, 3, layout=layout)
    expected = np.broadcast_to(colour, anypad.padded_shape(x.shape, widths)).copy()
    anypad.unpad(expected, widths)[...] = x
    for value in (colour, colour.tolist(), backend.array(colour)):
        backend.check(anypad.pad(backend.array(x), widths, Constant(value)), expected)


def test_a_profile_continues_into_corners_as_the_earlier_axis_does(backend):
    x = backend.array(np.zeros((3, 1), "int32"))
    mode = {0: ("wrap", "constant"), 1: Constant([[1], [2], [3]])}
    result = anypad.pad(x, {0: 1, 1: (1, 0)}, mode)
    backend.check(result, np.array([[3, 0], [1, 0], [2, 0], [3, 0], [3, 0]], "int32"))


def test_a_users_rule_sees_the_unpadded_array(backend):
    seen = []

    class Watching(Weighted):
        def border(self, array, axis, side, width):
            seen.append((tuple(array.shape), axis, side, width))
            return super().border(array, axis, side, width)

    anypad.pad(backend.array(sample((2, 3))), {0: 4, -1: (2, 0)}, {0: "wrap", 1: Watching(2)})
    assert seen == [((2, 3), 1, "before", 2)]


class Returning(anypad.Boundary):
    def __init__(self, make):
        self.make = make

    def border(self, array, axis, side, width):
        return self.make()


@pytest.mark.parametrize(
    ("dtype", "mode", "error", "message"),
    [
        ("int32", lambda b: Dirichlet(1), TypeError, "Dirichlet needs a floating or complex"),
        ("float32", lambda b: Neumann(centering="node"), ValueError, "has 1 to mirror"),
        ("float32", lambda b: Robin(2, -3, 0), ValueError, "singular.*ghost cell 2"),
        ("float32", lambda b: Robin(0, 0, 1), ValueError, "singular"),
        ("float32", lambda b: Neumann(spacing=0), ValueError, "spacing is 0"),
        ("float32", lambda b: Neumann(spacing=np.nan), ValueError, "spacing is nan"),
        ("float32", lambda b: Dirichlet(centering="face"), ValueError, "centering is 'face'"),
        ("float32", lambda b: Dirichlet([1, 2]), ValueError, "does not broadcast"),
        ("float32", lambda b: Constant(np.ones((1, 1, 1))), ValueError, "does not broadcast"),
        ("float32", lambda b: Returning(lambda: [1]), TypeError, "returned a list"),
        ("float32", lambda b: Returning(lambda: b.array(sample(2))), ValueError, "returned shape"),
        (
            "int32",
            lambda b: Returning(lambda: b.array(sample((7, 2)))),
            TypeError,
            "returned dtype",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_rule_is_named_and_the_buffer_untouched(backend, dtype, mode, error, message):
    host = sample((7, 6), dtype)
    buffer = backend.array(host)
    with pytest.raises(error, match=message):
        anypad.fill_halo(buffer, {0: 1, 1: 2}, {0: "wrap", 1: ("edge", mode(backend))})
    backend.check(buffer, host)


def test_a_value_for_each_sample_of_an_empty_batch(backend):
    result = anypad.pad(backend.array(sample((0, 3))), {1: 1}, Constant(np.zeros((0, 1))))
    backend.check(result, sample((0, 5)))
