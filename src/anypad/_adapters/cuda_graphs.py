"""Bringing a host value to a device whose stream is being captured into a CUDA graph.

An upload would leave the graph with the address of host memory that is soon reused. A number that
is a launch's argument is kept in the graph itself, so the value is filled in word by word.
"""

import struct

_MOST_BYTES = 4096  # Each word is a launch, in every replay.
_WORD_BYTES = 8


def words_of(data: bytes) -> tuple[int, ...]:
    """A value's bytes as int64 numbers, with zeros after the last."""
    if len(data) > _MOST_BYTES:
        raise ValueError(
            f"a fill, weight or coefficient on the host has {len(data)} bytes, but one of at most "
            f"{_MOST_BYTES} can be captured into a CUDA graph; move it to the device beforehand"
        )
    data += bytes(-len(data) % _WORD_BYTES)
    return struct.unpack(f"={len(data) // _WORD_BYTES}q", data)
