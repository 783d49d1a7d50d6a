"""The class of a converted module: a subclass of its own, whose methods turn the watcher on.

Hooks would miss a call of `forward` or `decode`, and would leave the watcher on after Ctrl-C. A
method on the instance would stay bound to it in a replica.
"""

import inspect
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, wraps
from types import CodeType, FunctionType, new_class
from typing import Any, NoReturn, SupportsIndex, cast

import torch
from torch.nn.utils import parametrize

from .conversion import Conversion
from .notices import has_an_edge
from .watcher import Watcher, active_watcher

# Other methods are left alone, since what they pad or resize is often a weight.
_RUNNING_METHOD = re.compile(r"__call__|(forward|encode|decode)(_\w+)?")


class Converted(torch.nn.Module):  # type: ignore[misc]
    """It comes before the module's own class among the bases."""

    _anypad_conversion: Conversion | None = None  # Its name is a stored format.

    def __init_subclass__(cls) -> None:
        """The module's own class may register its subclasses, and must not see this one."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        make, arguments, *rest = cast(tuple[Any, ...], super().__reduce_ex__(protocol))
        own_class = type(self).__bases__[-1]
        arguments = tuple(own_class if one is type(self) else one for one in arguments)
        return (rebuilt, (make, arguments), *rest)

    def __prepare_scriptable__(self) -> NoReturn:
        raise RuntimeError(
            "torch.jit.script cannot compile a converted model; use torch.jit.trace, torch.export "
            "or torch.compile instead"
        )


def rebuilt(make: Callable[..., torch.nn.Module], arguments: tuple[object, ...]) -> torch.nn.Module:
    """A converted module that is still without its state. Pickles name this function."""
    module = make(*arguments)
    module.__class__ = _converted_class(class_of(module))
    return module


def is_pytorchs(kind: type) -> bool:
    return kind.__module__.startswith("torch.")


def _refuse_new_parametrizations(module: Converted) -> None:
    """`convert` exempts those that it finds. In a later one, a weight would pass for an image."""
    for steps in module.parametrizations.values():
        for step in steps:
            if not is_pytorchs(type(step)) and not isinstance(step, Converted):
                raise RuntimeError(
                    f"the parametrization {type(step).__name__} was registered after the model "
                    "was converted; convert the model again"
                )


def _watched(own_class: type, name: str) -> Callable[..., object]:
    # `callers` knows this function by its name.
    def run_converted(self: Converted, /, *arguments: object, **keywords: object) -> object:
        method = getattr(super(Converted, self), name)  # A tracer may have replaced it by now.
        conversion = self._anypad_conversion
        if conversion is not None and "parametrizations" in self._modules:
            _refuse_new_parametrizations(self)
        watcher = active_watcher()
        if conversion is None or (watcher is not None and watcher.conversion is conversion):
            return method(*arguments, **keywords)
        if watcher is None:
            with Watcher(conversion):
                return method(*arguments, **keywords)
        outer = watcher.conversion
        try:
            watcher.conversion = conversion
            return method(*arguments, **keywords)
        finally:
            watcher.conversion = outer

    # torch.compile keeps only a few graphs for one code object, whichever classes share it.
    run_converted.__code__ = run_converted.__code__.replace()
    return wraps(getattr(own_class, name))(run_converted)


def _named_if_unwatched(own_class: type, name: str) -> Callable[..., object]:
    title = f"{own_class.__name__}.{name}"

    @wraps(getattr(own_class, name))
    def run_as_it_is(self: Converted, /, *arguments: object, **keywords: object) -> object:
        method = getattr(super(Converted, self), name)
        conversion = self._anypad_conversion
        if conversion is None or active_watcher() is not None:
            return method(*arguments, **keywords)
        with Watcher(replace(conversion, outside_forward=title)):
            return method(*arguments, **keywords)

    return run_as_it_is


def _may_reach_an_edge(own_class: type, method: FunctionType) -> bool:
    """Whether it mentions such a function, or its inner functions or private helpers do."""
    seen: set[str] = set()
    left: list[object] = [getattr(inspect.unwrap(method), "__code__", None)]
    while left:
        code = left.pop()
        if isinstance(code, CodeType):
            left += code.co_consts
            for name in set(code.co_names) - seen:
                helper = getattr(own_class, name, None) if name.startswith("_") else None
                left.append(getattr(helper, "__code__", None))
            seen.update(code.co_names)
    return any(map(has_an_edge, seen))


@cache
def _converted_class(own_class: type) -> type:
    members: dict[str, object] = {
        "__module__": own_class.__module__,
        "__qualname__": own_class.__qualname__,
        "__doc__": own_class.__doc__,
    }
    for name in dir(own_class):
        method = inspect.getattr_static(own_class, name, None)
        if not isinstance(method, FunctionType):
            continue
        if _RUNNING_METHOD.fullmatch(name):
            members[name] = _watched(own_class, name)
        elif not name.startswith("_") and _may_reach_an_edge(own_class, method):
            members[name] = _named_if_unwatched(own_class, name)
    return new_class(
        own_class.__name__, (Converted, own_class), {}, lambda all: all.update(members)
    )


def class_of(module: torch.nn.Module) -> type:
    """A module's class, less the one that PyTorch puts over it for parametrizations."""
    own_class: type = parametrize.type_before_parametrizations(module)
    return own_class


def _set_class(module: torch.nn.Module, new: type) -> None:
    if parametrize.is_parametrized(module):  # That class must stay on top, and copies share it.
        top = type(module)
        new = type(top.__name__, (new,), dict(vars(top)))
    module.__class__ = new


def set_conversion(module: torch.nn.Module, conversion: Conversion) -> None:
    if not isinstance(module, Converted):
        _set_class(module, _converted_class(class_of(module)))
    vars(module)["_anypad_conversion"] = conversion


def restore(module: torch.nn.Module) -> None:
    """Where another library has put its own class over ours, ours stays and does nothing."""
    vars(module).pop("_anypad_conversion", None)
    bases = class_of(module).__bases__
    if bases[0] is Converted:
        _set_class(module, bases[1])
