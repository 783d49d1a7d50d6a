"""The C kernel, which is optional: loading it, and binding it to a request.

It reads a call's widths, values and memory itself, and plans it afresh each time. It gives None for
anything out of the ordinary, so that Python raises every error.
"""

from collections.abc import Callable, Hashable, Mapping
from functools import cache, partial
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from .._core import settings
from .._core.adapter import Adapter
from .._core.array import Array, NativeDtype
from .._core.memory import Memory
from .._core.mode import Mode
from .._core.sizes import Shape
from .._modes import VALUE_OPTIONS
from .._modes.boundary import FIELDS
from .packing import MOST_AXES, ItemType, Operation, Storage, pack

if TYPE_CHECKING:
    from .._core.cuda import OwnOperator

kernel: ModuleType | None
try:
    kernel = import_module("._host", __package__)
except ImportError:
    kernel = None

# The first entry of a sizing, which `pad` and a batch take for widths. See c/python/sizing.h.
SIZING: object = None if kernel is None else kernel.sizing_mark()

# The mode on each side of each axis, and where its value is.
ModesBySide: TypeAlias = dict[tuple[int, int], tuple[Mode, int | None]]
# Both take an operation, and a call's array, extent, mode, axis, options and `out`. The first gives
# a result of that array's own kind, or None.
Recall: TypeAlias = Callable[[str, object, object, object, object, object, object], Any]
IndexKey: TypeAlias = Callable[
    [str, object, object, object, object, object, object], Hashable | None
]

_MOST_THREADS = 8  # Memory is saturated by then.
_KIB = 1 << 10
_LARGEST_CACHE = 64 << 20  # A larger one is shared among so many cores that it counts as this.
_USUAL_CACHE = 32 << 20  # for a system that does not say


@cache
def last_cache() -> int:
    """The bytes of cache that one core can count on. sysconf gives a whole socket's."""
    try:
        with open("/sys/devices/system/cpu/cpu0/cache/index3/size", "rb") as file:
            kibibytes = int(file.read().strip().removesuffix(b"K"))
    except (OSError, ValueError):
        return _USUAL_CACHE
    return min(kibibytes * _KIB, _LARGEST_CACHE)


def _threads_for(memory: Memory, nbytes: int, read: int) -> tuple[int, int, bool]:
    """The threads for a large output, their lender, and whether to write around the cache.

    `read` is the bytes that the input spans.
    """
    count, lender = memory.threads(min(nbytes // settings.STARTED_BYTES, _MOST_THREADS))
    spills = nbytes >= settings.STREAMED_BYTES and nbytes + min(read, nbytes) > last_cache()
    streams = spills and kernel is not None and kernel.streaming_pays()
    return count, lender, streams


def _decline(*arguments: object) -> None:
    return None


def bind_recall(kept: Mapping[type, object]) -> tuple[Recall, IndexKey]:
    """The functions of c/python/recall.c, for shortcuts that are kept by type and by key."""
    if kernel is None:
        return _decline, _decline
    recall, index_key = kernel.bind_recall(kept, FIELDS, VALUE_OPTIONS)
    return recall, index_key


def item_type(lib: Adapter, x: Array) -> ItemType:
    return ItemType(lib.dtype(x), x.itemsize, getattr(x.dtype, "isnative", True), x.ndim)


def _empty_as(lib: Adapter, dtype: NativeDtype, like: Array, shape: Shape) -> Array:
    """`Memory.empty`, in another dtype."""
    assert lib.memory is not None
    of_dtype = lib.xp.astype(lib.memory.new(like, (0,)), dtype)
    return lib.memory.empty(of_dtype, shape, lib.memory.order(like))


class OnCuda(NamedTuple):
    """What ends a call that the kernel only plans, since its arrays lie on a GPU."""

    launch: Callable[[Array, Array, bytes, bytes], bool]  # of the result, x, macros and argument
    own_pad: "OwnOperator | None"  # It is offered the call first.


def kernel_for(
    lib: Adapter,
    x: Array,
    operation: Operation,
    sides: ModesBySide,
    locate: Callable[[Array], object] | None,
    *,
    selected: list[int] | None = None,
    bare_pair: bool = False,
    checked: bool = False,
    reports: bool = False,
    storage: Storage | None = None,
    on_cuda: OnCuda | None = None,
) -> Callable[..., Array] | None:
    """The kernel as `run(x, extent, values, out)`, or None if it cannot take such arrays."""
    memory = lib.memory
    item = item_type(lib, x)
    if kernel is None or memory is None or x.ndim > MOST_AXES:
        return None
    if operation == "adjoint" and not item.word:
        return None
    if operation in ("filter", "tap sums") and item.word != item.itemsize:
        return None
    request = pack(
        item,
        operation,
        sides,
        selected=selected,
        bare_pair=bare_pair,
        checked=checked,
        reports=reports,
        storage=storage,
    )
    functions: list[object]
    if on_cuda is not None and lib.cuda is not None:
        for_the_host = [None] * 5  # masks, pages, threads and two dtypes
        functions = [lib.cuda.address, lib.cuda.allocate, memory.empty, *for_the_host, *on_cuda]
    else:
        empty = memory.empty if storage is None else partial(_empty_as, lib, storage.result_dtype)
        allocators = memory.allocate, empty, memory.new_mask, memory.prepare_pages
        team = partial(_threads_for, memory)
        dtypes = () if storage is None else (x.dtype, storage.result_dtype)
        functions = [memory.address, *allocators, team, *dtypes]
    run: Callable[..., Array] = kernel.bind(request, locate, *functions)
    return run
