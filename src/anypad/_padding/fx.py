"""A call as one node of a torch.fx graph. The node makes the call when the graph runs."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, cast

from .._adapters import is_instance
from .._core.grammar import is_listed
from .._modes.boundary import FIELDS, Boundary, attributes, rule_with

if TYPE_CHECKING:
    from torch.fx import Proxy, Tracer

_LITERALS = (type(None), bool, int, float, str)
# These are classes by their module and name, so that PyTorch need not be imported.
_PROXY = ("torch.fx", "Proxy")
_NATIVE = (_PROXY, ("torch", "Tensor"), ("torch.nn", "Module"))  # A graph holds these as they are.


def _parts(value: object) -> Iterable[object]:
    """What a container or a rule holds."""
    if isinstance(value, Mapping):
        return value.values()
    if isinstance(value, Boundary):
        return attributes(value).values()
    return value if isinstance(value, (tuple, list)) else ()


def _found_in(value: object, *kinds: tuple[str, str]) -> object:
    """The first object of those classes in an argument, or None."""
    if any(is_instance(value, *kind) for kind in kinds):
        return value
    for part in _parts(value):
        if type(part) not in _LITERALS:
            found = _found_in(part, *kinds)
            if found is not None:
                return found
    return None


def proxy_in(value: object) -> "Proxy | None":
    return _found_in(value, _PROXY)


def _as_attribute(tracer: "Tracer", value: object) -> "Proxy":
    """Keep a value on the traced module, as torch.fx keeps a constant tensor."""
    number = 0
    # The name must be free, or else have this very value already.
    while getattr(tracer.root, f"_anypad_constant{number}", value) is not value:
        number += 1
    name = f"_anypad_constant{number}"
    setattr(tracer.root, name, value)
    return tracer.create_proxy("get_attr", name, (), {})


def _argument(tracer: "Tracer", value: object) -> object:
    """A value in the terms that a graph can hold."""
    if type(value) in _LITERALS or any(is_instance(value, *kind) for kind in _NATIVE):
        return value
    if isinstance(value, Mapping):
        if all(type(key) in _LITERALS for key in value):
            return {key: _argument(tracer, entry) for key, entry in value.items()}
        return _call(tracer, dict, (list(value.items()),), {})
    if is_listed(value) and not isinstance(value, range):
        return tuple([_argument(tracer, entry) for entry in cast(Iterable[object], value)])
    if type(value) in FIELDS:
        return _call(tracer, type(value), (), vars(value))
    if isinstance(value, Boundary) and _found_in(value, *_NATIVE) is not None:
        return _call(tracer, rule_with, (type(value), attributes(value)), {})
    return _as_attribute(tracer, value)


def _call(
    tracer: "Tracer",
    function: Callable[..., object],
    arguments: tuple[object, ...],
    keywords: dict[str, object],
) -> "Proxy":
    return tracer.create_proxy(
        "call_function", function, _argument(tracer, arguments), _argument(tracer, keywords)
    )


def record(
    function: Callable[..., object], arguments: tuple[object, ...], keywords: dict[str, object]
) -> "Proxy":
    """The proxy for a call that has a proxy among its arguments."""
    proxy = proxy_in((arguments, keywords))
    assert proxy is not None
    return _call(proxy.tracer, function, arguments, keywords)
