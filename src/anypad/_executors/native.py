"""The executor that calls the library's own pad, where that is right and no kernel applies."""

from .._core.adapter import Array
from .._core.plan import Span, Values, is_static, spans
from .._modes.copying import Fill
from .._modes.mirrored import REFLECT, SYMMETRIC, Mirror
from .job import Job, Program

_NAMES = {REFLECT: "reflect", SYMMETRIC: "symmetric"}


def _name(span: Span) -> str | None:
    """NumPy's name for a border that a library's own pad may make. None goes past one mirror."""
    if isinstance(span.mode, Mirror):
        return _NAMES[span.mode] if span.length <= span.size + span.mode.apart[1] else None
    return "constant" if isinstance(span.mode, Fill) else None


def prepare(job: Job) -> Program | None:
    lib, borders = job.lib, spans(job.plan)
    if job.task != "pad" or lib.memory or job.array_values or not borders:
        return None
    if not is_static(lib.sizes, (), job.plan):
        return None
    (name, slot), *others = {(_name(span), span.slot) for span in borders}
    if others or name is None:
        return None
    own = lib.own_pad(job.x, name, {a.axis: (-a.start, a.stop - a.size) for a in job.plan})

    def program(x: Array, values: Values, out: None = None) -> Array:
        return own and own(x, None if slot is None else values[slot])

    return own and program
