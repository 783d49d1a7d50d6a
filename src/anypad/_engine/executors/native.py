"""The executor that calls the library's own pad, where that is right and no kernel applies.

In a trace it leaves one operator, which every later tool knows.
"""

from ..._core.plan import Span, spans, widths_of
from ..._core.sizes import Sizes
from ..job import Job, Program
from .compiled import outruns_own_pad


def _name(sizes: Sizes, span: Span) -> str | None:
    """NumPy's name for a border that a library's own pad may make, at every size of a trace."""
    margin = span.mode.library_pad_margin
    if margin is not None:
        least = span.length + margin
        # Such a mode takes no empty axis, so 1 is always met.
        if not sizes.equal(least, 1) and not sizes.at_least(span.size, least):
            return None
    return span.mode.library_pad


def prepare(job: Job) -> Program | None:
    lib = job.lib
    borders = spans(job.plan)
    if job.task != "pad" or job.place or job.array_values or not borders:
        return None
    if outruns_own_pad(job):
        return None
    name = _name(lib.sizes, borders[0])
    slot = borders[0].slot
    if name is None:
        return None
    for span in borders[1:]:
        if _name(lib.sizes, span) != name or span.slot != slot:
            return None
    shape = job.result_shape()
    widths = [widths_of(job.plan, axis) for axis in range(len(shape))]
    # No program is kept for an array that has no place, so this one may hold the fill.
    fill = None if slot is None else job.values[slot]
    own = lib.own_pad(job.x, name, widths, fill)
    if own is None:
        return None
    return lambda x, values, out=None: lib.finish(own(x), x, shape)
