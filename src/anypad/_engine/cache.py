"""What is kept between calls. No key holds a fill value or `out`, and no entry an array."""

from collections import deque
from collections.abc import Callable, Hashable
from marshal import dumps
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeAlias, TypeVar

from .._adapters.tracing import compiling
from .._core.sizes import Sizes

if TYPE_CHECKING:
    from .._core.cuda import CudaKernel
    from .around import Adjoint
    from .running import Entry
    from .shortcuts import Shortcut

Kept = TypeVar("Kept")
Parameters = ParamSpec("Parameters")
# The entries of some caches that share one limit, oldest first.
Ages: TypeAlias = "deque[tuple[Cache[Kept], Hashable]]"


class Cache(dict[Hashable, Kept]):
    """Forgets its oldest entry when it is full. Each step is atomic, so threads need no lock."""

    limit = 1024

    def __init__(self, ages: "Ages[Kept] | None" = None) -> None:
        self._ages = deque() if ages is None else ages

    def keep(self, key: Hashable, value: Kept) -> Kept:
        self[key] = value
        self._ages.append((self, key))
        if len(self._ages) > self.limit:
            cache, oldest = self._ages.popleft()
            cache.pop(oldest, None)
        return value


# One entry for each request, which owns its kernels and its plans.
REQUESTS: "Cache[Entry]" = Cache()
# For each array type, the kernels that have served a call, where the C code finds them by itself.
INDEX: "dict[type, Cache[tuple[Shortcut, ...]]]" = {}
# What some literal arguments were read as, such as a size or the geometry of a convolution.
READINGS: Cache[object] = Cache()
# Each variant of a CUDA kernel that a library has loaded on a device, or else what went wrong.
CUDA_KERNELS: "Cache[CudaKernel | str]" = Cache()
# The backward passes on a GPU that the library has no operator for.
ADJOINTS: "Cache[Adjoint]" = Cache()


def spelling(value: object) -> bytes | None:
    """A key for arguments. Unlike ==, it tells 1 from 1.0 and True. Keep only `is_literal` ones."""
    try:
        return dumps(value, 2)  # type: ignore[arg-type]
    except ValueError:
        return None


def is_literal(value: object) -> bool:
    """Whether `spelling` says all about a checked argument. It writes an array as mere bytes."""
    if type(value) is dict:
        return all(map(is_literal, value.items()))
    if type(value) is tuple or type(value) is list:
        return all(map(is_literal, value))
    return type(value) is int or type(value) is str or value is None


def remembered(
    read: Callable[Concatenate[Sizes, Parameters], Kept],
    sizes: Sizes,
    /,
    *arguments: Parameters.args,
    **keywords: Parameters.kwargs,
) -> Kept:
    """What a function reads from some arguments. The caller must not change it."""
    if keywords or compiling():
        return read(sizes, *arguments, **keywords)
    key = read, spelling(arguments)
    known = READINGS.get(key)
    if known is not None:
        return known  # type: ignore[return-value]
    reading = read(sizes, *arguments, **keywords)
    if is_literal(arguments):
        READINGS.keep(key, reading)
    return reading
