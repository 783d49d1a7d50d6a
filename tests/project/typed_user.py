"""A user's program, for mypy: the type that goes in comes out, and a wrong mode is caught."""

from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import anypad

Image = NDArray[np.float32]


def framed(x: Image) -> Image:
    widths = anypad.widths.to_multiple(x.shape, (8, 8))
    padded = assert_type(anypad.pad(x, widths, "reflect"), Image)
    assert_type(anypad.fill_halo(padded, 1, {0: "wrap", 1: (anypad.Dirichlet(1), "edge")}), Image)
    assert_type(anypad.window(x, (0, 4), "edge"), Image)
    assert_type(anypad.pad(x, 1, {0: (anypad.Pole(1), anypad.Fold(1, shift=1)), 1: "wrap"}), Image)
    anypad.pad(x, {"lat": 1}, {"lat": anypad.Pole("lon")})
    anypad.window(x, {"lat": (0, 4)}, axis="lat")
    assert_type(anypad.compat.torch_pad(x, (1, 1)), Image)
    anypad.pad(x, 1, "replicate")  # type: ignore[arg-type]
    anypad.padd(x, 1)  # type: ignore[attr-defined]
    return anypad.unpad(padded, widths)


def collated(images: list[Image]) -> list[Image]:
    batch = assert_type(anypad.pad_stack(images, "edge", side="both"), Image)
    assert_type(anypad.pad_to(batch, (8, 8), larger="crop"), Image)
    anypad.pad_stack(images, side="left")  # type: ignore[call-overload]
    batch, _ = anypad.pad_stack(images, return_mask=True)
    return anypad.unpad_stack(batch, [x.shape for x in images])


assert_type(anypad.pad([1, 2], 1), Any)
assert_type(anypad.unpad(5, 0), Any)
