"""What lies between a call and the converted module that it is in: graphs and checkpoints.

A backward pass may run a part of a `forward` again, after the watcher has gone.
A converted module turns the watcher on again by itself. A closure or a method that is checkpointed
does not, so its checkpoint is found on the call stack, and is given a function that does.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from itertools import takewhile
from types import FrameType
from typing import NoReturn, TypeAlias

import torch

from ..._adapters.torch.private import (
    code_traced_in,
    is_differentiated_by_hand,
    is_inside_a_function,
    is_tracing_a_function,
    rerun_function_in,
    runs_a_graph,
)
from .notices import name_unconverted

_Watch: TypeAlias = Callable[[], AbstractContextManager[object]]

ENTRY = "run_converted"  # the name of each function that turns the watcher on


def watched(watch: _Watch, function: Callable[..., object]) -> Callable[..., object]:
    def run_converted(*arguments: object, **keywords: object) -> object:
        with watch():
            return function(*arguments, **keywords)

    return run_converted


def _all_callers() -> Iterator[FrameType]:
    frame = sys._getframe().f_back
    while frame is not None:
        yield frame
        frame = frame.f_back


def _callers() -> Iterator[FrameType]:
    """The frames between here and the nearest function that turns the watcher on."""
    return takewhile(lambda frame: frame.f_code.co_name != ENTRY, _all_callers())


def is_in_a_graph() -> bool:
    """Whether the call is a step of a compiled graph, which was converted when it was traced."""
    return any(map(runs_a_graph, _callers()))


def _refuse(name: str) -> NoReturn:
    raise RuntimeError(
        f"anypad.nn.convert cannot change the edges inside {name}, whose backward pass would not "
        "follow; run the model under torch.no_grad(), or keep that module's edges with "
        "convert(module, {})"
    )


def _object_to(function: str, is_in_a_module: bool) -> None:
    """An autograd function's backward pass can follow a change only by calling the same module."""
    if not is_in_a_module:
        _refuse(function)
    name_unconverted(
        f"the backward pass of {function}",
        "its gradient is right only if it runs the converted layers again",
    )


def prepare_for_backward(watch: _Watch, records_gradients: bool) -> None:
    """Make each checkpoint around this call watch its rerun. Refuse any other backward pass."""
    for frame in _callers():
        found = rerun_function_in(frame)
        if found is not None:
            holder, attribute = found
            function = getattr(holder, attribute)
            if getattr(function, "__name__", None) != ENTRY:
                setattr(holder, attribute, watched(watch, function))
    if not records_gradients or not is_inside_a_function():
        return

    is_in_a_module = False  # It is one that the autograd function calls.
    for frame in _all_callers():
        is_in_a_module = is_in_a_module or frame.f_code.co_name == ENTRY
        if is_differentiated_by_hand(frame) and rerun_function_in(frame) is None:
            name = f"the autograd function at {frame.f_code.co_filename}:{frame.f_lineno}"
            _object_to(name, is_in_a_module)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def refuse_a_traced_backward() -> None:
    """The same under torch.compile, whose graph for a checkpoint has the changes in it."""
    is_in_a_module = False
    for frame in _callers():
        traced = code_traced_in(frame)
        is_in_a_module = is_in_a_module or (traced is not None and traced.co_name == ENTRY)
        if is_tracing_a_function(frame):
            _object_to("an autograd function", is_in_a_module)
        if not is_in_a_module and rerun_function_in(frame) is not None:
            _refuse("a function that is compiled inside a checkpoint")
