"""Every public function passes the one door, with a record of its own."""

import inspect
import sys

import numpy as np
import pytest

import anypad
from anypad import compat, widths
from anypad._padding import door

X = np.arange(6.0).reshape(1, 2, 3)
CALLS = {
    anypad.pad: (X, 1),
    anypad.window: (X, (0, 1)),
    anypad.fill_halo: (X.copy(), {2: 1}),
    anypad.pad_adjoint: (X, {2: 1}),
    anypad.unpad: (X, {2: 1}),
    anypad.pad_to: (X, (4,)),
    anypad.pad_stack: ([X, X],),
    anypad.unpad_stack: (X, [(1, 2)]),
    anypad.patches: (X, [[0, -1]], (2, 2)),
    anypad.add_patches: (X.copy(), X[None], [[0, 1]]),
    anypad.stitch: (X, [[0, 1]], (2, 3)),
    anypad.repad: (X, [1], 1),
    anypad.pad_packed: (X, [0, 0, 1]),
    anypad.pack: (X, [1]),
    anypad.correlate: (X, [1, 2]),
    anypad.conv: (X, np.ones((1, 2, 2))),
    anypad.stencil: (lambda p: p[..., 2:], X, {2: 1}),
    compat.torch_pad: (X, (1, 1)),
    compat.onnx_pad: (X, [1] * 6),
    compat.tf_pad: (X, [[1, 1]] * 3),
    compat.copy_make_border: (X, 1, 1, 1, 1, "BORDER_WRAP"),
}


def test_every_other_public_function_takes_no_array():
    modules = (anypad, compat, widths)
    public = [getattr(module, name) for module in modules for name in module.__all__]
    for function in set(filter(inspect.isfunction, public)) - {*CALLS, anypad.register}:
        assert function.__code__ is door.public_without_array(lambda: None).__code__, function


@pytest.mark.parametrize("function", CALLS, ids=lambda function: function.__name__)
def test_a_call_enters_with_a_record_that_can_be_written_out_again(no_caches, function):
    records = []

    def note(frame, event, argument):
        if event == "call" and frame.f_code is door.enter.__code__:
            records.append(frame.f_locals["call"])

    sys.setprofile(note)
    try:
        expected = function(*CALLS[function])
    finally:
        sys.setprofile(None)
    assert type(records[0]).function is function
    arguments, keywords = records[0].written()
    np.testing.assert_equal(function(*arguments, **keywords), expected)
