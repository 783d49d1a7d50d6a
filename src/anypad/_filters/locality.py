"""Whether a stencil's function gives the same cells for a part of an array as for the whole.

One that pools, or that takes a statistic of its argument, does not. It is shown two layers of a
piece on their own. Those are chosen where its result changes, because a blank region would pass.
Strips also share a layer, so a statistic must be the same in all of them, or it shows.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.dtypes import DTYPES, INEXACT
from .._core.shards import Shards, shard_ranges
from .._core.sizes import Shape, resized
from .._engine.executors.boxes import Box, slices

Function: TypeAlias = Callable[[Array], Array]

_MADE_UP_LAYERS = 96  # The usual sizes of a pool divide it.
_SHARE_OF_DIGITS = 0.75  # of a float's, in which two results must agree
_ENOUGH = 4  # strips to check in parts; to check every one so would take a tenth to a third longer


def _read(x: Array) -> Any:
    """The array, for the methods that read values. NumPy, PyTorch and JAX spell them alike."""
    return x


def _any(truths: Array) -> bool:
    return bool(_read(truths).any())


def _differing(a: Array, b: Array) -> Array:
    """Where two arrays differ. A NaN is like another."""
    return (a != b) & ((a == a) | (b == b))


def _changes_in_the_middle(lib: Adapter, result: Array, axis: int) -> bool:
    middle = (result.shape[axis] - 1) // 2
    one, following = [lib.cut(result, axis, i, i + 1) for i in (middle, middle + 1)]
    return _any((one != following) & (one == one))


def _telling_layers(lib: Adapter, result: Array, axis: int) -> list[int]:
    """The first of each pair of layers to check. It is the middle pair alone, if that changes."""
    count = int(result.shape[axis])
    if _changes_in_the_middle(lib, result, axis):
        return [(count - 1) // 2]
    earlier = lib.cut(result, axis, 0, count - 1)
    later = lib.cut(result, axis, 1, count)
    if not _any(earlier != later):
        return [count - 2]
    changes = _read(_differing(earlier, later))
    for other in reversed(range(result.ndim)):
        if other != axis:
            changes = changes.any(other)
    starts = [i for i, changed in enumerate(changes.tolist()) if changed]
    return sorted({*starts[:1], *starts[-1:], count - 2})


def _largest(lib: Adapter, x: Array) -> float:
    """The largest finite magnitude among floats."""
    if lib.dtype(x).kind not in INEXACT:
        return 0.0
    finite = _read(abs(x)[abs(x) < math.inf])
    return float(finite.max().item()) if len(finite) else 0.0


def _agree(lib: Adapter, a: Array, b: Array, scales: Iterable[Array]) -> bool:
    """Whether they are equal, but for rounding errors of the size of the largest of `scales`."""
    if a.dtype != b.dtype:
        return False
    if not _any(a != b):
        return True
    differing = _differing(a, b)
    if not _any(differing):
        return True
    dtype = lib.dtype(a)
    if dtype.kind not in INEXACT:
        return False
    digits = _SHARE_OF_DIGITS * (dtype.digits or DTYPES["float64"].digits)
    tolerance = 2**-digits * max(_largest(lib, one) for one in scales)
    return bool(_read(abs(a[differing] - b[differing]) <= tolerance).all())


def _samples(
    lib: Adapter, piece: Array, result: Array, halos: Mapping[int, int]
) -> Iterator[tuple[int, Array, Array]]:
    """An axis, a smaller part of the piece along it, and the result's cells for that part."""
    for axis, halo in halos.items():
        count = result.shape[axis]
        if count < 2 or 0 in result.shape:
            continue
        starts = [1] if count == 2 else _telling_layers(lib, result, axis)
        for start in starts:
            stop = min(start + 2, count)
            yield axis, lib.cut(piece, axis, start, stop + halo), lib.cut(result, axis, start, stop)


class Trial:
    """Checks a function on one strip after another."""

    def __init__(self, lib: Adapter, function: Function, halos: Mapping[int, int]) -> None:
        self.lib = lib
        self.function = function
        self.halos = halos
        self.passed = 0  # pieces whose results change in the middle of every axis that is cut

    def passes(self, piece: Array, result: Array, box: Box, so_far: Array | None) -> bool:
        """Whether the result for one of the `overlapping` strips fits the earlier ones, which are
        in `so_far`, and parts of its piece give the same cells as the whole did."""
        lib = self.lib
        for axis, (start, _) in box.items():
            if start and so_far is not None:
                earlier = so_far[slices({**box, axis: (start, start + 1)}, result.ndim)]
                if not _agree(lib, lib.cut(result, axis, 0, 1), earlier, [earlier]):
                    return False
        if self.passed >= _ENOUGH:
            return True
        halos = {axis: self.halos[axis] for axis in box}
        for _, part, expected in _samples(lib, piece, result, halos):
            if not _agree(lib, self.function(part), expected, [expected]):
                return False
        if all(_changes_in_the_middle(lib, result, axis) for axis in halos):
            self.passed += 1
        return True


def _refuse_unless_alike(
    lib: Adapter, function: Function, axis: int, part: Array, expected: Array, scales: list[Array]
) -> None:
    """It is given more benefit of the doubt than in a `Trial`, and may add noise of its own."""
    try:
        found = function(part)
        again = function(part)
    except Exception as error:
        raise _not_local(axis) from error
    if not _agree(lib, found, expected, scales) and _agree(lib, found, again, scales):
        raise _not_local(axis)


def checked_on_chunks(lib: Adapter, function: Function, halos: Mapping[int, int]) -> Function:
    """The function, for pieces that cannot be put together again. It raises if it is not local."""

    def checked(piece: Array) -> Array:
        result = function(piece)
        for axis, part, expected in _samples(lib, piece, result, halos):
            _refuse_unless_alike(lib, function, axis, part, expected, [result, piece])
        return result

    return checked


def checked_on_shards(shards: Shards, function: Function, halos: Mapping[int, int]) -> Function:
    """The same for shards. The function may hold collectives, so all must call it equally often."""
    lib = shards.lib
    cut = {}
    for axis, count in shards.counts.items():
        lengths = [stop - start for start, stop in shard_ranges(shards.shape[axis], count)]
        if axis in halos and count > 1 and min(lengths) > 2:
            cut[axis] = halos[axis]

    def checked(piece: Array) -> Array:
        result = function(piece)
        for axis, halo in cut.items():
            start = (result.shape[axis] - 1) // 2
            part = lib.cut(piece, axis, start, start + 2 + halo)
            if lib.memory is not None and lib.memory.place_when_recorded(piece):
                expected = lib.cut(result, axis, start, start + 2)
                _refuse_unless_alike(lib, function, axis, part, expected, [result, piece])
            elif lib.compiler is not None:
                _try_on_made_up_cells(lib, function, piece, axis, halo)
        return result

    return checked


def _try_on_made_up_cells(
    lib: Adapter, function: Function, piece: Array, axis: int, halo: int
) -> None:
    """A compiler's piece has no values yet. If the function holds other such arrays, only the
    shape of its result can be checked."""
    assert lib.compiler is not None
    shape = resized(piece.shape, axis, min(piece.shape[axis], _MADE_UP_LAYERS + halo))
    with lib.compiler.at_once():
        cells = lib.xp.astype(_scattered(lib, shape, piece), piece.dtype)
        try:
            result = function(cells)
        except Exception:  # It may need a shard's own size, or its place on the mesh.
            return
        part = lib.cut(cells, axis, 1, 3 + halo)
        if lib.compiler.is_on_one_device(result):
            expected = lib.cut(result, axis, 1, 3)
            _refuse_unless_alike(lib, function, axis, part, expected, [result, cells])
            return
    try:
        function(part)
    except Exception as error:
        raise _not_local(axis) from error


def _scattered(lib: Adapter, shape: Shape, like: Array) -> Array:
    """Small positive whole numbers with no pattern."""
    prime = 10007
    index = lib.arange(math.prod(shape), like) % prime
    return lib.xp.reshape(index * index % prime % 13 + 1, shape)


def _not_local(axis: int) -> ValueError:
    return ValueError(
        f"fn gives other cells for a part of axis {axis} than for the whole, and that axis is in "
        "several pieces. If fn pools by n cells, give multiple=n. If it needs the whole axis, call "
        "fn(anypad.pad(...)). If it only rounds differently, give multiple=1"
    )
