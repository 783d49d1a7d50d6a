"""The executor that calls the library's own pad, where that is right and no kernel applies.

In a trace it leaves one operator, which every later tool knows.
"""

from ..._core.plan import Span, spans, widths_of
from ..._core.sizes import Sizes
from ..._modes.copying import EDGE, WRAP, Fill
from ..._modes.mirrored import REFLECT, SYMMETRIC
from ..job import Job, Program

# NumPy's name for each mode, and how much longer than a border its axis must be.
_CYCLES = [(REFLECT, "reflect", 1), (SYMMETRIC, "symmetric", 0), (WRAP, "wrap", 0)]


def _name(sizes: Sizes, span: Span) -> str | None:
    """NumPy's name for a border that a library's own pad may make, at every size of a trace."""
    for mode, name, spare in _CYCLES:
        if span.mode is mode:
            least = span.length + spare  # These modes take no empty axis, so 1 is always met.
            return name if sizes.equal(least, 1) or sizes.at_least(span.size, least) else None
    return "edge" if span.mode is EDGE else "constant" if isinstance(span.mode, Fill) else None


def prepare(job: Job) -> Program | None:
    lib, borders = job.lib, spans(job.plan)
    if job.task != "pad" or job.place or job.array_values or not borders:
        return None
    name, slot = _name(lib.sizes, borders[0]), borders[0].slot
    if name is None or any(_name(lib.sizes, s) != name or s.slot != slot for s in borders[1:]):
        return None
    shape = job.result_shape()
    widths = [widths_of(job.plan, axis) for axis in range(len(shape))]
    # No program is kept for an array that has no place, so this one may hold the fill.
    own = lib.own_pad(job.x, name, widths, None if slot is None else job.values[slot])
    return None if own is None else lambda x, values, out=None: lib.finish(own(x), x, shape)
