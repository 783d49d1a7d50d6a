"""The records of `pad`, `window`, `fill_halo` and `pad_adjoint`, on which all features stand."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, ClassVar, cast

from .._adapters import adapter_for, is_dataset, is_instance, is_masked, is_wrapper
from .._adapters.tracing import compiling, importing
from .._core.adapter import Adapter
from .._core.array import Array, ArrayT
from .._core.grammar import read_bounds, read_widths
from .._core.plan import Task
from .._core.sizes import INTEGERS, Shape
from .._engine import running
from .._engine.call import Bounds, Call, Options
from .._engine.request import brings_arrays_or_code
from .._engine.running import recall
from .door import PublicCall, Written, enter, enter_or_be_a_node


class MovingCall(PublicCall):
    """A call whose result lies at other `bounds` than its array, which labels must follow."""

    takes_containers = True
    is_in_place: ClassVar[bool] = False
    gives_views: ClassVar[bool] = False

    def has_container(self, array: object) -> bool:
        return is_wrapper(array) or is_dataset(array)

    def in_container(self) -> object:
        with importing():
            from .._containers.opening import moved
        again = type(self).again
        if not is_dataset(self.array):
            return moved(self, again, _window_of_labels, self.is_in_place)
        with importing():
            from .._containers import datasets
        steps = datasets.PerVariable(again, _only_checked, _copying, _window_of_labels)
        return datasets.moved(self, steps, self.is_in_place, self.gives_views)


class TaskCall(MovingCall):
    """A call that is one task for the engine."""

    task: ClassVar[Task]
    hides_from_subclasses = True

    def written(self) -> Written:
        return Written((self.array, self.extent, self.mode), self.keywords())

    def again(self) -> Any:
        record = type(self)
        return perform(
            record, self.array, self.extent, self.mode, self.axis, self.options, self.out
        )

    def run(self, lib: Adapter, x: Array) -> object:
        return running.run(self.task, lib, x, self)

    def on_masked(self, lib: Adapter, x: Array) -> object:
        with importing():
            from .._containers.masks import run_masked
        return run_masked(self.task, lib, x, self)

    def as_one_function(self, lib: Adapter) -> Callable[[Array], Array] | None:
        if self.out is not None or brings_arrays_or_code(lib, self.mode, self.options):
            return None
        return lambda x: perform(type(self), x, self.extent, self.mode, self.axis, self.options)


class PadCall(TaskCall):
    task = "pad"


class WindowCall(TaskCall):
    task: ClassVar[Task] = "window"
    knows_stores = True

    def bounds(self, shape: Shape) -> Bounds:
        return read_bounds(INTEGERS, self.extent, self.axis, len(shape))

    def along(self, shape: Shape, keys: Mapping[int, Hashable]) -> Call:
        return self._with_pairs(self.bounds(shape), keys)

    def on_store(self) -> object:
        with importing():
            from .._containers.stores import window_of
        return window_of(self)


class FitCall(WindowCall):
    """The window that `pad_to` cuts. It ends where its borders do, and so takes every mode."""

    task = "fit"


def interior(call: Call, shape: Shape) -> Bounds:
    """The bounds of the interior, for a call whose extent is the widths of its array's borders."""
    widths = read_widths(INTEGERS, call.extent, call.axis, len(shape))
    return {axis: (before, shape[axis] - after) for axis, (before, after) in widths.items()}


class AdjointCall(TaskCall):
    task = "adjoint"
    bounds = interior


class HaloCall(TaskCall):
    task = "halo"
    bounds = interior
    is_in_place = True
    knows_stores = True
    hides_from_subclasses = False  # A class must see a write into its array.

    def on_store(self) -> object:
        raise TypeError(
            f"fill_halo cannot write to a {type(self.array).__name__}, which lies in a store; use "
            "store[...] = anypad.fill_halo(store[...], ...)"
        )


def perform(
    record: type[TaskCall],
    array: object,
    extent: object,
    mode: object,
    axis: object,
    options: Options,
    out: object = None,
) -> Any:
    """The result of such a call. Only the C kernel's index comes before the door."""
    if compiling():
        return enter_or_be_a_node(record, array, extent, mode, axis, options, out)
    result = recall(record.task, array, extent, mode, axis, options, out)
    if result is not None:
        return result
    return enter(array, record(array, extent, mode, axis, options, out))


def as_given(given: object, written: ArrayT) -> ArrayT:
    """The result of a write in place. A subclass, such as a memmap, was written through a view."""
    is_subclass = type(given) is not type(written) and isinstance(given, type(written))
    if is_subclass and is_instance(given, "numpy", "ndarray"):
        return cast(ArrayT, given)
    return written


def _only_checked(call: TaskCall) -> Any:
    """Raise what a call that writes would, but write nothing. Masks are left to the call itself."""
    if is_wrapper(call.array):
        with importing():
            from .._containers.opening import moved
        return moved(call, _only_checked, _window_of_labels, call.is_in_place)
    lib, x = adapter_for(call.array)
    if not is_masked(x):
        running.prepare(call.task, lib, x, call)
    return call.array


def _copying(array: object, out: object) -> WindowCall:
    return WindowCall(array, {}, out=out)


def _window_of_labels(
    labels: object, bounds: object, mode: object = "constant", **options: object
) -> Any:
    return perform(WindowCall, labels, bounds, mode, None, options)
