"""The function mode that is on, in one thread, while a converted module runs."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from ..._adapters.torch.private import (
    function_modes,
    inner_pad,
    is_higher_order,
    show_to_traced_modes,
)
from ..._padding.door import DIVERSIONS, PublicCall, enter
from . import convolutions, pads, pooling, resizing
from .callers import is_in_a_graph, prepare_for_backward, refuse_a_traced_backward, watched
from .conversion import Conversion
from .notices import has_an_edge, name_unconverted


class _Handler(NamedTuple):
    convert: Callable[..., Any]
    rank: int | None  # the number of spatial axes, if the function's name tells it


def _handlers() -> dict[object, _Handler]:
    handlers: dict[object, _Handler] = {
        functional.pad: _Handler(pads.pad, None),
        inner_pad(): _Handler(pads.pad, None),
        torch.constant_pad_nd: _Handler(pads.constant_pad, None),
        functional.unfold: _Handler(convolutions.unfold, 2),
        functional.upsample: _Handler(resizing.interpolate, None),
        functional.interpolate: _Handler(resizing.interpolate, None),
    }
    families: dict[str, Callable[..., Any]] = {
        "conv{}d": convolutions.convolve,
        "conv_transpose{}d": convolutions.convolve_transposed,
        "avg_pool{}d": pooling.average,
        "lp_pool{}d": pooling.norm,
        "max_pool{}d": pooling.maximum,
        "max_pool{}d_with_indices": pooling.maximum,
    }
    for count in (1, 2, 3):
        for pattern, convert in families.items():
            name = pattern.format(count)
            for module in (functional, torch):
                if hasattr(module, name):
                    handlers[getattr(module, name)] = _Handler(convert, count)
    return handlers


_HANDLERS = _handlers()


class Watcher(TorchFunctionMode):  # type: ignore[misc]
    """PyTorch turns it off while it handles a call, so it does not see the calls that it makes."""

    def __init__(self, conversion: Conversion) -> None:
        super().__init__()
        self.conversion = conversion  # of the innermost converted module that is running
        self.records_gradients = torch.is_grad_enabled()

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: Iterable[type],
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        conversion = self.conversion
        is_traced = torch.compiler.is_dynamo_compiling()
        if len(args) > 1 and isinstance(args[1], PublicCall):  # See `_to_the_watcher`.
            call = args[1]
            if conversion.is_empty() or (not is_traced and is_in_a_graph()):
                return enter(call.array, call)
            self._note_a_change()
            return pads.own_call(conversion, call)

        if is_traced and is_higher_order(function):
            return function(*_for_higher_order(conversion, function.__name__, args), **kwargs)

        is_handled = function in _HANDLERS
        has_edges = is_handled or _has_edges(function, kwargs)
        if not has_edges or conversion.is_empty() or (not is_traced and is_in_a_graph()):
            return function(*args, **kwargs)
        if not is_handled:
            name_unconverted(function.__name__, "it has no form that takes another boundary")
            return function(*args, **kwargs)
        if any(isinstance(one, torch.fx.Proxy) for one in [*args, *kwargs.values()]):
            raise TypeError(
                f"torch.fx cannot trace a call of {function.__name__} in a converted model, since "
                "it knows no shapes; use torch.export or torch.compile"
            )
        convert, count = _HANDLERS[function]
        result = convert(conversion, function, count, *args, **kwargs)
        if result is None:
            return function(*args, **kwargs)
        self._note_a_change()
        return result

    def _note_a_change(self) -> None:
        """A backward pass that computes a result again must change it in the same way."""
        if torch.compiler.is_dynamo_compiling():
            refuse_a_traced_backward()
        else:
            prepare_for_backward(partial(Watcher, self.conversion), self.records_gradients)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _mentions(name: str, word: str) -> bool:
    """torch.compile cannot search an operator's name itself."""
    return word in name


def _for_higher_order(conversion: Conversion, name: str, arguments: tuple[Any, ...]) -> list[Any]:
    """The watcher is off while torch.compile reads the functions that such an operator takes.

    Only a checkpoint's function may turn it on again. Those of attention see scores, not images.
    """
    if _mentions(name, "checkpoint"):
        function, *others = arguments
        return [watched(partial(Watcher, conversion), function), *others]
    takes_functions = any(map(callable, arguments))
    if takes_functions and not _mentions(name, "attention") and not conversion.is_empty():
        name_unconverted(f"the functions given to {name}", "PyTorch traces them on their own")
    return list(arguments)


def _has_edges(function: Callable[..., Any], keywords: dict[str, Any]) -> bool:
    name = getattr(function, "__name__", "")
    if function is torch.stft or function is torch.Tensor.stft:
        return bool(keywords.get("center", True))
    return bool(has_an_edge(name))


def active_watcher() -> Watcher | None:
    for mode in function_modes():
        if isinstance(mode, Watcher):
            return mode
    return None


def _to_the_watcher(call: PublicCall) -> object:
    """A call of anypad's travels as the widths of an `F.pad`, which the watcher never runs.

    The torch.compile of PyTorch 2.8 hands a function mode only PyTorch's own functions.
    """
    return functional.pad(call.array, call)


def _diversion() -> Callable[[PublicCall], object] | None:
    """What the door hands its calls to while a converted module runs."""
    return None if active_watcher() is None else _to_the_watcher


DIVERSIONS.append(_diversion)
show_to_traced_modes(has_an_edge)
