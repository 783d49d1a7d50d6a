"""`fill_halo` equals padding the interior afresh."""

import numpy as np

import anypad

from .. import oracle
from ..calls import RULES, calls, everyday, for_each


def test_the_halo_equals_a_fresh_pad(backend):
    @for_each(backend, calls(everyday(backend), [*oracle.MODES, *RULES, "user"]), 80)
    def _(call):
        stale = backend.array(oracle.pad(call.x, call.widths, constant_values=1))
        result = anypad.fill_halo(stale, call.widths, call.mode, **call.options)
        assert result is stale or not backend.mutable
        call.check(backend, result)


def test_a_repeated_call_reads_the_new_interior(backend):
    for start in (0, 10):
        buffer = backend.array(np.arange(start, start + 5, dtype="int32"))
        expected = np.array([3, 1, 2, 3, 1], "int32") + start
        backend.check(anypad.fill_halo(buffer, 1, "wrap"), expected)


def test_empty_leaves_its_side_as_it_is(backend):
    buffer = backend.array(np.arange(12, dtype="int32").reshape(3, 4))
    result = anypad.fill_halo(buffer, {0: (1, 0), 1: 1}, {0: "edge", 1: ("empty", "edge")})
    backend.check(result, np.array([[0, 5, 6, 6], [4, 5, 6, 6], [8, 9, 10, 10]], "int32"))
