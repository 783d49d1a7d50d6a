"""What an executor is asked to do, and what it gives back."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from .._core import settings
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.memory import is_dense
from .._core.plan import Plan, Task, Values, result_shape, spans, unpadded_shape
from .._core.sizes import INTEGERS, Shape
from .._core.values import rank
from .._modes.borders import LONGEST_SUM
from .._modes.copying import Copying, only_copies

# program(x, values, out=None) runs a job for any arrays with the same signatures, and for any
# numbers as values. It is kept, so it must hold on to no array and no value.
Program: TypeAlias = Callable[..., Array]


class Prepared(NamedTuple):
    """A call that has passed every check."""

    plan: Plan
    values: Values
    program: Program
    is_divisible: bool = True  # The plan says all, so any part of the result can be made alone.


class LaneFunction(NamedTuple):
    """NumPy's callable mode, which visits every vector along some axes."""

    function: Callable[..., object]
    keywords: dict[str, object]
    axes: list[int]


class Job:
    """A plan, with the arrays and values that decide who can run it."""

    def __init__(
        self,
        task: Task,
        lib: Adapter,
        x: Array,
        plan: Plan,
        values: Values,
        out: Array | None = None,
        function: LaneFunction | None = None,
    ) -> None:
        self.task, self.lib, self.x, self.plan, self.values = task, lib, x, plan, values
        self.out, memory = out, lib.memory
        self.function = function
        self.array_values = [value for value in values if rank(value) is not None]
        self.single_values = not any(rank(value) for value in self.array_values)
        arrays = [x, *self.array_values, *([] if out is None else [out])]
        plain = memory is not None and all(memory.place(array) for array in arrays)
        self.place = memory.place(x) if memory is not None and plain else None
        self.tracked = memory is not None and memory.tracked(*arrays)

    def result_shape(self) -> Shape:
        changed = unpadded_shape if self.task == "adjoint" else result_shape
        return changed(self.lib.shape(self.x), self.plan)

    def is_one_pass(self) -> bool:
        """Whether each cell of the padded array is a copy of an input cell, or a single value."""
        return self.task != "halo" and self.single_values and only_copies(self.plan)

    def suits_a_kernel(self) -> bool:
        """Whether a kernel may be used, as far as the arrays and the sizes go."""
        if settings.PURE or self.lib.memory is None or self.tracked:
            return False
        if (axes := [axis.axis for axis in self.plan]) != sorted(axes):
            return False  # A kernel gives the corners to the last axis.
        if 0 in self.x.shape or any(0 in (axis.size, axis.length) for axis in self.plan):
            return False
        if self.task != "adjoint":
            return self.out is None or self.lib.memory.layout(self.out).dense_order() is not None
        # A kernel adds cells one by one, which loses digits if many go to the same place. Only
        # the C kernel sums an edge more exactly, and only along the innermost padded axis.
        terms = {axis.axis: 1 for axis in self.plan}
        last = [axis for axis in self.lib.memory.order(self.x) if axis in terms][-1:]
        for span in spans(self.plan):
            if isinstance(span.mode, Copying):
                period = span.mode.cycle(INTEGERS, span.size, span.side).period
                if period > 1 or self.place != "host" or span.axis not in last:
                    terms[span.axis] = max(terms[span.axis], 1 + span.length // period)
        return math.prod(terms.values()) <= LONGEST_SUM

    def kernel_program(self, bind: Callable[[list[Any]], Callable[..., Array]]) -> Program:
        """A program around a kernel. `bind` takes the values, with the single ones as bytes, and
        gives `run(x, out)`."""
        memory, numbers, folds = self.lib.memory, not self.array_values, self.task == "adjoint"
        assert memory is not None
        halo = self.task == "halo"
        order = memory.order(self.x)
        dense = not folds or is_dense(INTEGERS, *memory.layout(self.x)[1:], order)
        last: list[Any] = [(None, None)]  # the last list of numbers, and its `run`

        def program(x: Array, values: Values, out: Array = None) -> Array:
            known, run = last[0]
            if values is not known:
                given = [] if folds else values
                run = bind([v if v is None or rank(v) else memory.encode(v, x) for v in given])
                last[0] = values if numbers else None, run
            if halo or out is not None:
                memory.mark_written(x if halo else out)
            return run(x if dense else memory.arranged(x, order), out)

        return program
