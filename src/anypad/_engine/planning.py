"""From a request to a program: the plan, the checks that are left, and the choice of executor."""

import operator
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Number

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.grammar import chosen_axes
from .._core.plan import Plan, Task, Values, result_shape
from .._core.planner import Request, inner_shape, make_plan, read_extent
from .._core.sizes import Sizes
from .._core.values import is_number, rank
from . import targets
from .cache import Ages, Cache, is_literal, spelling
from .call import Call
from .choice import choose
from .job import Job, LaneFunction, Prepared, Program
from .request import Given, cast_values


@dataclass
class _Ready:
    """A plan's program, with the last values that it was prepared with if they are numbers."""

    given: Given | None
    prepared: Prepared


@dataclass
class _KeptPlan:
    plan: Plan
    ready: dict[Hashable, _Ready]  # by the signature of `out`


_WITHOUT_OUT = "without out"
PLAN_AGES: "Ages[_KeptPlan]" = deque()  # The plans of all requests share one limit.


def fit_values(lib: Adapter, x: Array, task: Task, plan: Plan, values: Values) -> Values:
    """The values that a plan uses, checked against the unpadded array. The others are None."""
    if task in ("halo", "adjoint"):
        for axis in plan:
            x = axis.cut(lib, x)
    fitted: Values = [None] * len(values)
    for position, axis in enumerate(plan):
        earlier = plan[:position]
        for span in axis.spans:
            if span.slot is not None:
                fitted[span.slot] = span.mode.fit(lib, values[span.slot], x, span, earlier)
                _check_continuable(lib, fitted[span.slot], earlier)
    return fitted


def _check_continuable(lib: Adapter, value: Array, earlier: Plan) -> None:
    if not rank(value):
        return
    for axis in earlier:
        if lib.sizes.equal(lib.shape(value)[axis.axis], 0):
            raise ValueError(f"an array value cannot be continued along empty axis {axis.axis}")


def _takes_notes(lib: Adapter, notes: Sizes) -> bool:
    """Whether a graph is being made whose checks need an array to hang on. See `Sizes.noting`."""
    return notes is not lib.sizes


def _enforcing(lib: Adapter, notes: Sizes, task: Task, program: Program) -> Program:
    """The program, in a graph that first makes the checks which its trace could not."""
    if not _takes_notes(lib, notes):
        return program

    def checked(x: Array, values: Values, out: "Array | None" = None) -> Array:
        view = notes.enforced(x)
        if task == "halo" and view is not x:  # An ONNX exporter loses a write into that view.
            x[...] = program(lib.copy(view), values, out)
            return x
        return program(view, values, out)

    return checked


class Plans:
    """Makes the plans of one request. It keeps those for arrays that have a signature."""

    def __init__(self, request: Request, may_keep: bool) -> None:
        self.request = request
        self.kept = Cache(PLAN_AGES) if may_keep else None

    def prepare(self, lib: Adapter, x: Array, call: Call, given: Given) -> Prepared:
        """Make every check that is left, and choose the executor. Nothing is written yet."""
        notes = lib.sizes
        signature = None if self.kept is None else lib.signature(x)
        kept: _KeptPlan | None
        if self.kept is None or signature is None:
            notes = notes.noting()
            kept = _KeptPlan(self._new_plan(lib, notes, x, call), {})
        else:
            kept = self.kept.get((signature, spelling(call.extent)))
            if kept is None:
                kept = self._kept_plan(self.kept, signature, lib, x, call)

        out = None
        variant: Hashable = _WITHOUT_OUT
        if call.out is not None:
            out = targets.checked_out(lib, call.out, x, result_shape(lib.shape(x), kept.plan))
            targets.check_out_dtype(out, x.dtype)
            variant = lib.signature(out)
        if self.request.task == "halo":
            targets.check_writable(lib, "padded", x)

        ready = kept.ready.get(variant)
        if ready is not None and ready.given is not None:
            takes_no_value = not self.request.slots
            # The numbers must be the very same objects, since 0 also equals -0.0 and False.
            if takes_no_value or all(map(operator.is_, given, ready.given)):
                return ready.prepared
        values = cast_values(lib, x, self.request, given)
        only_numbers = all(value is None or is_number(value) for value in values)
        if self.request.by_function or not only_numbers:
            return self._for_one_call(lib, notes, x, call, kept.plan, values, out)

        if ready is None:
            task = self.request.task
            program = choose(Job(task, lib, x, kept.plan, values, out))
            program = _enforcing(lib, notes, task, program)
        else:
            program = ready.prepared.program
        prepared = Prepared(kept.plan, values, program)
        cannot_change = all(isinstance(value, Number) for value in given)
        kept.ready[variant] = _Ready(given if cannot_change else None, prepared)
        return prepared

    def _new_plan(self, lib: Adapter, notes: Sizes, x: Array, call: Call) -> Plan:
        shape = lib.shape(x)
        widths = read_extent(notes, self.request, shape, call.extent)
        if _takes_notes(lib, notes) and self.request.task in ("halo", "adjoint"):
            inner_shape(notes, shape, widths)
        plan = make_plan(lib.sizes, self.request, shape, widths, call.mode)
        if self.request.task == "halo":
            targets.check_distinct_cells(lib, "padded", x)
        return plan

    def _kept_plan(
        self, cache: Cache[_KeptPlan], signature: Hashable, lib: Adapter, x: Array, call: Call
    ) -> _KeptPlan:
        """A plan that is kept by the extent's spelling, or if it has none, by the widths."""
        extent: Hashable
        if is_literal(call.extent):
            extent = spelling(call.extent)
        else:
            extent = tuple(read_extent(lib.sizes, self.request, lib.shape(x), call.extent).items())
        key = signature, extent
        kept = cache.get(key)
        if kept is None:
            kept = cache.keep(key, _KeptPlan(self._new_plan(lib, lib.sizes, x, call), {}))
        return kept

    def _for_one_call(
        self,
        lib: Adapter,
        notes: Sizes,
        x: Array,
        call: Call,
        plan: Plan,
        values: Values,
        out: Array | None,
    ) -> Prepared:
        """A program that depends on arrays among the values, or on a user's function."""
        task = self.request.task
        function = None
        if self.request.by_function:
            axes = chosen_axes(self.request.selected, len(x.shape))
            assert callable(call.mode)
            function = LaneFunction(call.mode, dict(call.options), axes)
        values = fit_values(lib, x, task, plan, values)
        if out is not None:
            values = targets.apart_from(lib, values, out)
        elif task == "halo":
            values = targets.apart_from(lib, values, x)
        program = choose(Job(task, lib, x, plan, values, out, function))
        program = _enforcing(lib, notes, task, program)
        return Prepared(plan, values, program, is_divisible=function is None)
