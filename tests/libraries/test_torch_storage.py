"""Tensors whose storage has been freed or shrunk, as FSDP leaves them."""

import pytest

import anypad

from ..matrix import sample

LIBRARY = "torch"


@pytest.mark.parametrize("kept_bytes", [0, 40])
@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("mode", ["constant", "reflect", "mean"])
def test_a_view_of_a_shrunken_storage_is_refused(backend, mode, kept_bytes, first):
    whole, out = [backend.array(sample(shape)).clone() for shape in [(4, 5), (4, 7)]]
    x, target = whole[first:], out[first:]
    anypad.pad(x, {1: 1}, mode, out=target)  # What this keeps must not run again.
    anypad.pad(x, {1: 1}, mode)
    out.untyped_storage().resize_(kept_bytes)
    with pytest.raises(ValueError, match="outside its storage"):
        anypad.pad(x, {1: 1}, mode, out=target)
    whole.untyped_storage().resize_(kept_bytes)
    with pytest.raises(ValueError, match="outside its storage"):
        anypad.pad(x, {1: 1}, mode)
