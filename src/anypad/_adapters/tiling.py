"""Running a local operation tile by tile, on any adapter."""

from collections.abc import Callable, Iterable
from typing import Any

from .._core.ops import Array
from .._core.plan import Plan, holds_arrays
from .._core.tiles import Box, joined, slices, tile
from .base import Adapter, Call, StridedAdapter


def reader(adapter: Adapter, x: Array, plan: Plan) -> Callable[[Box], Array]:
    """A function that gives a box of the padded array; a view of x, if the box lies inside."""
    calls: dict[Any, Call] = {}
    reusable = not holds_arrays(plan)

    def read(box: Box) -> Array:
        view, part = tile(adapter, x, plan, box)
        if not part:
            return view
        signature = adapter.signature(view) if reusable else None
        key = signature, tuple([axis[:4] for axis in part])
        if signature is None or key not in calls:
            calls[key] = adapter.prepare(view, part)
        return calls[key](view)

    return read


def assemble(
    adapter: Adapter,
    parts: Iterable[tuple[Box, Array]],
    shape: tuple[int, ...],
    like: Array,
    out: Array = None,
) -> Array:
    """One array from its tiles, each written as it comes where that is possible."""
    kept = []
    for box, piece in parts:
        # Autograd would copy the whole gradient once for each write into a shared buffer.
        if out is None and not kept and isinstance(adapter, StridedAdapter):
            if not getattr(piece, "requires_grad", False):
                out = adapter.allocator(shape, adapter.order(like), piece)(piece)
        if out is None:
            kept.append((box, piece))
        else:
            out[slices(box, len(shape))] = piece
    return adapter.arrange(joined(adapter, kept, list(kept[0][0])), like) if kept else out
