"""The way of every call: arguments, a request, a plan, an executor and the result.

A request is kept, so that no new shape, width, value or `out` has its modes checked again. The C
kernel needs nothing else. A plan made in Python is kept too, by shape, with its program.
"""

import operator
from collections import deque
from collections.abc import Hashable
from contextlib import nullcontext
from marshal import dumps
from numbers import Number
from typing import Any

from .._adapters import BY_TYPE, adapter_for, as_lists, is_cached, is_masked, is_store, watcher_of
from .._adapters.tracing import compiling
from .._containers import is_wrapper
from .._containers.opening import boxed, grown, shrunk, through
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.loading import loading
from .._core.plan import Task, Values, result_shape
from .._core.planner import Request, inner_shape, make_plan, read_extent
from .._core.sizes import Sizes
from .._core.values import arrays_among, is_number
from .._engine import shortcuts, targets
from .._engine.choice import choose
from .._engine.job import Job, Prepared, Program
from .._engine.request import cast_values, fit_values, read_request, separate
from .._kernels import host
from .._modes.boundary import Boundary
from .tracers import divert, is_diverted


class Cache(dict[Hashable, Any]):
    """Forgets its oldest entry when it is full. Each step is atomic, so threads need no lock."""

    limit = 1024

    def __init__(self) -> None:
        self._keys: deque[Hashable] = deque()

    def keep(self, key: Hashable, value: Any) -> Any:
        self[key] = value
        self._keys.append(key)
        if len(self._keys) > self.limit:
            self.pop(self._keys.popleft(), None)
        return value


REQUESTS, PLANS = Cache(), Cache()
SHORTCUTS: dict[type, Cache] = {}  # Those that have served a call, where the kernel can find them.
# Both take all of `run`'s arguments. `recall` gives its result for an ordinary call of a kind that
# was met before, and None for any other, a malformed one included. No compiler can follow it.
recall, _key_of = host.bind_recall(SHORTCUTS)


def spelling(value: Any) -> bytes | None:
    """A key for arguments. Unlike ==, it tells 1 from 1.0 and True. Keep only `is_literal` ones."""
    try:
        return dumps(value, 2)
    except ValueError:
        return None


def is_literal(value: Any) -> bool:
    """Whether `spelling` says all about a checked argument. It writes an array as mere bytes."""
    kind = type(value)
    if kind in (tuple, list, dict):
        return all(is_literal(entry) for entry in (value.items() if kind is dict else value))
    return kind in (int, str) or value is None


def _request_key(task: Task, lib: Adapter, x: Array, outline: Hashable) -> Hashable | None:
    if is_cached(x):
        return task, lib, x.dtype, x.ndim, outline
    return None if compiling() else (task, lib, lib.dtype(x), len(x.shape), outline)


def _new_request(task: Task, lib: Adapter, x: Array, key: Any, *arguments: Any) -> Any:
    """A request, and the C kernel's shortcuts for it without and with `out`."""
    request = read_request(task, lib.dtype(x), len(lib.accept(x).shape), *arguments)
    entry = request, shortcuts.prepare(lib, x, request) if is_cached(x) else ((), ())
    return REQUESTS.keep(key, entry) if key else entry


def _new_plan(
    lib: Adapter, notes: Sizes, x: Array, request: Request, extent: Any, mode: Any, key: Any
) -> Any:
    """A plan, and a dict for the last numbers that it was prepared with, by `out`'s signature."""
    shape = lib.shape(lib.accept(x))
    widths = read_extent(notes, request, shape, extent)
    if notes is not lib.sizes and request.task in ("halo", "adjoint"):
        inner_shape(notes, shape, widths)
    if key and not is_literal(extent):
        key = (*key[:2], tuple(widths.items()))
        if (kept := PLANS.get(key)) is not None:
            return kept
    plan = make_plan(lib.sizes, request, shape, widths, mode)
    if request.task == "halo":
        targets.check_distinct_cells(lib, "padded", x)
    return PLANS.keep(key, (plan, {})) if key else (plan, {})


def _enforcing(lib: Adapter, notes: Sizes, task: Task, program: Program) -> Program:
    """The program, in a graph that first makes the checks which its trace could not."""

    def checked(x: Array, values: Values, out: Array = None) -> Array:
        view = notes.enforced(x)
        if task == "halo" and view is not x:  # An ONNX exporter loses a write into that view.
            return targets.store(x, program(lib.copy(view), values, out))
        return program(view, values, out)

    return program if notes is lib.sizes else checked


def check_and_choose(
    lib: Adapter, x: Array, request: Request, given: Any, extent: Any, mode: Any, out: Any, key: Any
) -> Prepared:
    """Make every check that is left, and choose the executor. Without a `key`, nothing is kept."""
    task, signature = request.task, key and lib.signature(x)
    key = signature and (request, signature, spelling(extent))
    notes = lib.sizes if key else lib.sizes.noting()
    plan, ready = (key and PLANS.get(key)) or _new_plan(lib, notes, x, request, extent, mode, key)
    if out is not None:
        out = targets.checked_out(lib, out, x, result_shape(lib.shape(x), plan))
        targets.check_out_dtype(out, x)
    if task == "halo":
        targets.check_writable(lib, "padded", x)
    variant = out is None or lib.signature(out)
    numbers, prepared = ready.get(variant, (None, None))
    if numbers is not None and all(map(operator.is_, given, numbers)):  # The very same ones again.
        return prepared  # type: ignore[no-any-return]
    values = cast_values(lib, x, request, given)
    if all(value is None or is_number(value) for value in values):
        program = prepared.program if prepared else choose(Job(task, lib, x, plan, values, out))
        program = _enforcing(lib, notes, task, program)
        numbers = given if all(isinstance(value, Number) for value in given) else None
        checked = Prepared(plan, values, program)
        ready[variant] = numbers, checked
        return checked
    values = fit_values(lib, x, task, plan, values)
    if task == "halo" or out is not None:
        values = targets.apart_from(lib, values, x if out is None else out)
    program = choose(Job(task, lib, x, plan, values, out))
    return Prepared(plan, values, _enforcing(lib, notes, task, program))


def request_for(task: Task, lib: Adapter, x: Array, *arguments: Any) -> tuple[Request, Any, Any]:
    """The request for a mode, an axis and options, the values among them, and its key if kept."""
    outline, given = separate(*arguments)
    key = _request_key(task, lib, x, outline)
    request = ((key and REQUESTS.get(key)) or _new_request(task, lib, x, key, *arguments))[0]
    return request, given, key


def prepare(task: Task, lib: Adapter, x: Array, extent: Any, *arguments: Any) -> Prepared:
    """A call, checked and ready, for a function that does more than run it once."""
    request, given, key = request_for(task, lib, x, *arguments)
    return check_and_choose(lib, x, request, given, extent, arguments[0], None, key)


def _remember(offered: shortcuts.Shortcuts, task: Task, x: Array, *call: Any) -> None:
    key = _key_of(task, x, *call)
    kept = SHORTCUTS.get(type(x)) or SHORTCUTS.setdefault(type(x), Cache())
    if key is not None and key not in kept:
        kept.keep(key, offered)


def by_shortcut(task: Task, lib: Adapter, x: Array, *call: Any) -> Array | None:
    """The C kernel's result, if it takes the call. `call` is the rest of `run`'s arguments."""
    if (made := recall(task, x, *call)) is not None:
        return made
    extent, *arguments, out = call
    outline, given = separate(*arguments)
    key = _request_key(task, lib, x, outline)
    entry = (key and REQUESTS.get(key)) or _new_request(task, lib, x, key, *arguments)
    for shortcut in (offered := entry[1][out is not None]):
        if (made := shortcut(x, extent, given, out)) is not None:
            _remember(offered, task, x, *call)
            return made
    return None


def run(
    task: Task, x: Any, extent: Any, mode: Any, axis: Any, options: dict[str, Any], out: Any = None
) -> Array:
    """Run a call. `extent` is its widths, or a window's bounds."""
    traced = compiling()
    if not traced and (made := recall(task, x, extent, mode, axis, options, out)) is not None:
        return made
    if is_diverted(x, extent, mode, axis, options, out):
        return _run_diverted(task, x, extent, mode, axis, options, out)
    lib = cached = None if traced else BY_TYPE.get(type(x))
    if lib is None:
        if is_wrapper(x):
            return _run_wrapped(task, x, extent, mode, axis, options, out)
        if task in ("window", "halo") and not traced and is_store(x):
            if task == "halo":
                raise TypeError(
                    f"fill_halo cannot write to a {type(x).__name__}, which lies in a store; use "
                    "store[...] = anypad.fill_halo(store[...], ...)"
                )
            with loading:
                from .._containers.stores import window_of
            return window_of(x, extent, mode, axis, options)
        watched = None if traced or out is not None else watcher_of(x)
        made = watched and _run_watched(task, watched, x, extent, mode, axis, options)
        if made is not None:
            return made
        lib, x = adapter_for(x)
        if is_masked(x):
            with loading:
                from .._containers.masks import run_masked
            return run_masked(task, lib, x, out, extent, mode, axis, options)
        cached = lib if is_cached(x) else None
    outline, given = separate(mode, axis, options)
    key = (task, lib, x.dtype, x.ndim, outline) if cached else _request_key(task, lib, x, outline)
    entry = key and REQUESTS.get(key)
    request, (without_out, with_out) = entry or _new_request(task, lib, x, key, mode, axis, options)
    for shortcut in (offered := without_out if out is None else with_out):
        if (made := shortcut(x, as_lists(extent), given, out)) is not None:
            _remember(offered, task, x, extent, mode, axis, options, out)
            return made
    if (scope := lib.scope(x)) is None and out is None:
        _, values, program = check_and_choose(lib, x, request, given, extent, mode, None, key)
        return program(x, values)
    with scope or nullcontext():
        _, values, program = check_and_choose(lib, x, request, given, extent, mode, out, key)
        result = program(x, values, None if out is None else lib.accept(out))
    return result if out is None else out


def _function_for(task: Task) -> Any:
    from .. import fill_halo, pad, pad_adjoint, window

    return {"pad": pad, "window": window, "halo": fill_halo, "adjoint": pad_adjoint}[task]


def _run_wrapped(
    task: Task, x: Any, extent: Any, mode: Any, axis: Any, options: dict[str, Any], out: Any
) -> Any:
    locate: Any = {"pad": grown, "window": boxed, "halo": shrunk, "adjoint": shrunk}[task]
    keywords = {"mode": mode, "axis": axis, **options}
    return through(_function_for(task), locate, x, extent, out, keywords, task == "halo")


def _run_diverted(
    task: Task, x: Any, extent: Any, mode: Any, axis: Any, options: dict[str, Any], out: Any
) -> Array:
    given = {name: value for name, value in (("axis", axis), ("out", out)) if value is not None}
    return divert(_function_for(task), x, extent, mode, **given, **options)


def _run_watched(task: Task, lib: Adapter, x: Array, extent: Any, *arguments: Any) -> Array | None:
    """Show x's class the whole call as one function, which then runs on an ordinary array.

    None where that would hide something: a write into x, another array, or x from a user's rule.
    """
    assert lib.memory is not None
    values = separate(*arguments)[1][1:]
    if task == "halo" or arrays_among(lib, values) or any(isinstance(v, Boundary) for v in values):
        return None
    return lib.memory.as_one_call(x, lambda plain: run(task, plain, extent, *arguments))
