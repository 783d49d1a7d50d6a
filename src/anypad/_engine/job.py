"""What an executor is asked to do, and what it gives back."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeAlias

from .._core import settings
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.memory import Memory, Place
from .._core.plan import Plan, Task, Values, result_shape, spans, unpadded_shape
from .._core.sizes import INTEGERS, Shape
from .._core.values import rank
from .._modes.borders import LONGEST_SUM
from .._modes.copying import only_copies

# The values as a kernel takes them: a single one as its bytes, and None in a slot that is unused.
Fills: TypeAlias = "list[bytes | Array | None]"
# run(x, out) starts a kernel that has its fills.
KernelRun: TypeAlias = Callable[[Array, "Array | None"], Array]


class Program(Protocol):
    """Runs a job for any arrays with the same signatures, and for any numbers as values.

    It is kept, so it must hold on to no array.
    """

    def __call__(self, x: Array, values: Values, out: Array | None = None, /) -> Array: ...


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
        self.task = task
        self.lib = lib
        self.x = x
        self.plan = plan
        self.values = values
        self.out = out
        self.function = function
        self.array_values = [value for value in values if rank(value) is not None]
        self.single_values = not any(rank(value) for value in self.array_values)
        self.place: Place | None = None  # x's, if every array has one
        self.tracked = False  # Autograd is recording one of the arrays.
        memory = lib.memory
        if memory is not None:
            arrays = [x, *self.array_values]
            if out is not None:
                arrays.append(out)
            if all(memory.place(array) for array in arrays):
                self.place = memory.place(x)
            self.tracked = memory.tracked(*arrays)

    def may_write_out(self) -> bool:
        """Whether an executor may write straight into `out`, where nothing would see that."""
        return self.place is not None and not self.tracked and self.function is None

    def without_out(self) -> "Job":
        return Job(self.task, self.lib, self.x, self.plan, self.values, None, self.function)

    def within_zeros(self) -> "Job":
        """The same job, without the function that then fills its borders."""
        return Job(self.task, self.lib, self.x, self.plan, self.values)

    def result_shape(self) -> Shape:
        changed = unpadded_shape if self.task == "adjoint" else result_shape
        return changed(self.lib.shape(self.x), self.plan)

    def is_one_pass(self) -> bool:
        """Whether each cell of the padded array is a copy of an input cell, or a single value."""
        return self.task != "halo" and self.single_values and only_copies(self.plan)

    def suits_a_kernel(self) -> bool:
        """Whether a kernel may be used, as far as the arrays and the sizes go."""
        memory = self.lib.memory
        if settings.PURE or memory is None or self.tracked:
            return False
        axes = [axis.axis for axis in self.plan]
        if axes != sorted(axes):  # A kernel gives the corners to the last axis.
            return False
        if 0 in self.x.shape or any(0 in (axis.size, axis.length) for axis in self.plan):
            return False
        if self.task == "adjoint":
            return self._longest_sum(memory) <= LONGEST_SUM
        return self.out is None or memory.layout(self.out).dense_order() is not None

    def _longest_sum(self, memory: Memory) -> int:
        """The most cells that a kernel's adjoint would add one by one, which loses digits.

        Only the C kernel sums an edge more exactly, and only along the innermost padded axis.
        """
        terms = {axis.axis: 1 for axis in self.plan}
        padded_axes = [axis for axis in memory.order(self.x) if axis in terms]
        for span in spans(self.plan):
            if not span.mode.copies_cells:
                continue
            period = span.mode.cycle(INTEGERS, span.size, span.side).period
            is_exact = period <= 1 and self.place == "host" and span.axis == padded_axes[-1]
            if not is_exact:
                terms[span.axis] = max(terms[span.axis], 1 + span.length // period)
        return math.prod(terms.values())

    def kernel_program(self, bind: Callable[[Fills], KernelRun]) -> Program:
        """A program around a kernel, which is bound anew only if the values are new."""
        memory = self.lib.memory
        assert memory is not None
        only_numbers = not self.array_values
        is_adjoint = self.task == "adjoint"
        is_halo = self.task == "halo"
        order = memory.order(self.x)
        # The adjoint reads only a dense gradient.
        must_arrange = is_adjoint and not memory.layout(self.x).is_dense(order)
        # The last list of numbers and its `run`. They are one object, as threads may share it.
        last: tuple[Values | None, KernelRun | None] = None, None

        def program(x: Array, values: Values, out: "Array | None" = None) -> Array:
            nonlocal last
            last_values, run = last
            if run is None or values is not last_values:
                fills = [] if is_adjoint else [_as_fill(memory, value, x) for value in values]
                run = bind(fills)
                if only_numbers:
                    last = values, run
            if is_halo:
                memory.mark_written(x)
            elif out is not None:
                memory.mark_written(out)
            return run(memory.arranged(x, order) if must_arrange else x, out)

        return program


def _as_fill(memory: Memory, value: "Array | None", x: Array) -> "bytes | Array | None":
    if value is None:
        return None
    is_single = rank(value) in (None, 0)
    return memory.encode(value, x) if is_single else value
