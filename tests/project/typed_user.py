"""A user's program, for mypy and pyright: an array keeps its type, and mistakes are caught."""

# pyright: reportUnnecessaryTypeIgnoreComment=error

from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import anypad
from anypad.typing import Axis, Mode, PadWidth, Side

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
    anypad.pad_stack(images, side="left")  # type: ignore[arg-type]
    starts = anypad.tile_starts(batch.shape, (8, 8), overlap=2)
    tiles = assert_type(anypad.patches(batch, starts, (8, 8), "reflect"), Image)
    assert_type(anypad.stitch(tiles, starts, batch.shape), Image)
    assert_type(anypad.add_patches(batch, tiles, starts), Image)
    assert_type(anypad.pad_packed(*anypad.pack(anypad.repad(batch, [1, 2]), [1, 2])), Image)
    assert_type(anypad.pad_stack([[1, 2]], max_size=4, dtype="float32", like=batch), Image)
    assert_type(anypad.pad_stack([{"x": [1]}], side={"x": "before"}), Any)
    batch, _ = anypad.pad_stack(images, return_mask=True)
    return anypad.unpad_stack(batch, [x.shape for x in images])


def wrapped(
    x: Image, width: PadWidth, mode: Mode, axis: Axis, side: Side, fill: float | None = None
) -> Image:
    x = anypad.pad(x, width, mode, axis=axis, constant_values=fill)
    return anypad.pad_to(x, 8, mode, axis=axis, side=side, constant_values=fill)


def spelled(x: Image) -> None:
    wrapped(x, np.int64(1), "edge", -1, "both")
    wrapped(x, np.array([[1, 2]]), anypad.Dirichlet(1), (0,), "after")
    wrapped(x, [[1, 2], (0, np.int32(1))], [("edge", "wrap")], None, "before")
    wrapped(x, {0: 1, -1: (1, 2)}, {0: "edge", -1: ("wrap", "mean")}, None, "before")
    anypad.pad(x, 1, lambda vector, widths, axis, keywords: vector, sign=-1)
    anypad.pad(x, 1, constant_value=3)  # type: ignore[call-overload]
    anypad.pad(x, 1.5)  # type: ignore[call-overload]
    anypad.unpad(x, {0: (1, 1.5)})  # type: ignore[dict-item]
    anypad.pad_to(x, (8,), constant_value=3)  # type: ignore[call-arg]
    anypad.correlate(x, [1, 2], "reflect", reflect_type="uneven")  # type: ignore[arg-type]
    anypad.pad_stack([x], return_masks=True)  # type: ignore[list-item]


assert_type(anypad.pad([1, 2], 1), Any)
assert_type(anypad.unpad(5, 0), Any)
