"""The bounded cache that lets a repeated call skip its checks and its planning."""

from collections.abc import Callable, Hashable
from marshal import dumps
from typing import Any, TypeAlias

from ._adapters import BY_TYPE, adapter_for, compiling
from ._adapters.base import Adapter
from ._core.ops import Array
from ._core.plan import Plan, values
from ._core.rules import Boundary

# job(adapter, x, *arguments) checks a call, and gives its plan and a function that runs it.
Job: TypeAlias = Callable[..., tuple[Plan, Callable[..., Array]]]

CALLS: dict[Hashable, Callable[..., Array]] = {}
MOST_CALLS = 1024
_LONGEST_KEY = 2048  # bytes
_PLAIN = {int, float, complex, bool, str, type(None), type(...)}
_TAG = StopIteration  # marshal can write it, and no argument holds it


class _NoKeyError(Exception):
    """An argument is an array, a function or something else that may change between calls."""


def _plain(value: Any) -> Any:
    """Arguments as data that marshal writes, with a tag on whatever was spelled otherwise."""
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind is tuple or kind is list:
        return kind([_plain(entry) for entry in value])
    if kind is dict:
        return {_plain(key): _plain(entry) for key, entry in value.items()}
    if kind.__module__ == Boundary.__module__ and isinstance(value, Boundary):
        return _TAG, kind.__name__, _plain(vars(value))
    if kind.__module__ == "torch" and kind.__name__ == "Size":
        return _TAG, "Size", _plain(tuple(value))
    numeric = kind.__module__ == "numpy" and hasattr(value, "flags") and value.dtype.kind in "biuf"
    if numeric and value.size <= 16:
        return _TAG, kind.__name__, value.dtype.str, value.shape, value.tobytes().hex()
    raise _NoKeyError


def _key(job: Job, adapter: Adapter, array: Any, arguments: tuple[Any, ...]) -> Hashable | None:
    signature = adapter.signature(array) if type(array) in BY_TYPE else None
    if signature is None:
        return None
    try:
        text = dumps(_plain(arguments), 2)
    except (_NoKeyError, RecursionError):
        return None
    return (job, adapter, signature, text) if len(text) <= _LONGEST_KEY else None


def _prepare(job: Job, array: Any, arguments: tuple[Any, ...]) -> Callable[..., Array]:
    adapter, x = adapter_for(array)
    device = adapter.elsewhere(x)
    if device is not None:

        def there(*operands: Any) -> Array:
            with device:
                return prepared(job, array, arguments)(*operands)

        return there
    key = None if compiling() else _key(job, adapter, array, arguments)
    call = None if key is None else CALLS.get(key)
    if call is None:
        plan, call = job(adapter, x, *arguments)
        if key is not None and all(v is None or adapter.on_host(v) for v in values(plan)):
            if len(CALLS) >= MOST_CALLS:
                CALLS.clear()  # one step, so that threads need no lock
            CALLS[key] = call
    run = call
    return run if x is array else lambda _, *others: run(x, *others)


def prepared(job: Job, array: Any, arguments: tuple[Any, ...]) -> Callable[..., Array]:
    """A function of `array` that does the job."""
    adapter = None if compiling() else BY_TYPE.get(type(array))
    if adapter is not None:
        # Unlike ==, marshal tells 1 from 1.0 and True, and 0.0 from -0.0. It writes an array as
        # bytes, but no key that is stored has any.
        try:
            return CALLS[job, adapter, adapter.signature(array), dumps(arguments, 2)]
        except (KeyError, ValueError):
            pass
    return _prepare(job, array, arguments)
