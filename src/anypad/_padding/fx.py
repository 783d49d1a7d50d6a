"""A call as one node of a torch.fx graph. The node makes the call when the graph runs."""

from collections.abc import Callable, Mapping
from itertools import count
from typing import Any

from .._adapters import is_instance
from .._core.grammar import is_listed
from .._modes.boundary import FIELDS, Boundary, attributes, rule_with

_LITERALS = (type(None), bool, int, float, str)
_PROXY = ("torch.fx", "Proxy")
_NATIVE = (_PROXY, ("torch", "Tensor"), ("torch.nn", "Module"))  # A graph holds these as they are.


def _found_in(value: Any, *kinds: tuple[str, str]) -> Any:
    """The first object of those classes in an argument, or None."""
    if any(is_instance(value, *kind) for kind in kinds):
        return value
    if isinstance(value, (Mapping, Boundary)):
        value = list((value if isinstance(value, Mapping) else attributes(value)).values())
    for entry in value if isinstance(value, (tuple, list)) else ():
        if type(entry) not in _LITERALS and (found := _found_in(entry, *kinds)) is not None:
            return found
    return None


def proxy_in(value: Any) -> Any:
    return _found_in(value, _PROXY)


def _argument(tracer: Any, value: Any) -> Any:
    """A value in the terms that a graph can hold."""
    if type(value) in _LITERALS or any(is_instance(value, *kind) for kind in _NATIVE):
        return value
    if isinstance(value, Mapping) and all(type(key) in _LITERALS for key in value):
        return {key: _argument(tracer, entry) for key, entry in value.items()}
    if isinstance(value, Mapping):
        return _call(tracer, dict, (list(value.items()),), {})
    if is_listed(value) and not isinstance(value, range):
        return tuple([_argument(tracer, entry) for entry in value])
    if type(value) in FIELDS:
        return _call(tracer, type(value), (), vars(value))
    if isinstance(value, Boundary) and _found_in(value, *_NATIVE) is not None:
        return _call(tracer, rule_with, (type(value), attributes(value)), {})
    # Anything else becomes an attribute of the traced module, as a constant tensor does.
    names = (f"_anypad_constant{i}" for i in count())
    name = next(name for name in names if getattr(tracer.root, name, value) is value)
    setattr(tracer.root, name, value)
    return tracer.create_proxy("get_attr", name, (), {})


def _call(tracer: Any, function: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
    given = _argument(tracer, arguments), _argument(tracer, keywords)
    return tracer.create_proxy("call_function", function, *given)


def record(function: Callable[..., Any], arguments: Any, keywords: dict[str, Any]) -> Any:
    """The proxy for a call that has a proxy among its arguments."""
    return _call(proxy_in((arguments, keywords)).tracer, function, arguments, keywords)
