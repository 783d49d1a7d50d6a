"""What anypad needs of an array library. The defaults are those of the array API standard."""

from collections.abc import Callable, Collection, Hashable, Sequence
from contextlib import AbstractContextManager
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias, TypeGuard, TypeVar

from .array import Array, Index, Namespace, NativeDtype
from .dtypes import DTYPES, Dtype, dtype_named
from .grammar import Pair
from .memory import Memory
from .sizes import INTEGERS, Shape, Size, resized

if TYPE_CHECKING:
    from .cuda import Cuda
    from .plan import Values
    from .shards import Shards

NumberKind: TypeAlias = Literal["int", "float"]
ArraysT = TypeVar("ArraysT")  # an array, or lists and tuples of arrays

RAGGED = "its rows differ in length; make them one array with anypad.pad_stack"  # for refusals

# The functions of `Namespace` that every library needs, and the dtypes that are asked for by name.
_STANDARD = (
    "astype", "broadcast_to", "concat", "conj", "flip", "imag", "isnan", "max", "min",
    "permute_dims", "real", "reshape", "round", "sum", "take", "where",
    "complex64", "complex128", "float32", "float64", "int8", "int32", "int64",
)  # fmt: skip


def namespace(module: ModuleType, **spellings: object) -> Namespace:
    """A library's module as a standard namespace, given what it spells otherwise."""
    own = {name: getattr(module, name) for name in _STANDARD if name not in spellings}
    return SimpleNamespace(**own, **spellings)


def along(axis: int, ndim: int, part: slice) -> Index:
    """The index that takes a part of one axis, and all of the others."""
    return (slice(None),) * axis + (part,) + (slice(None),) * (ndim - axis - 1)


class Compiled(Protocol):
    """A compiled function. It ignores `out`, as a compiler's arrays cannot be written to."""

    def __call__(self, x: Array, values: "Values", out: Array | None = None) -> Array: ...


class Compiler(Protocol):
    """A library that runs a whole function faster than its operations one by one."""

    def compile(
        self, function: Callable[[Array, "Values"], Array], axes: Sequence[int], nbytes: int
    ) -> Compiled:
        """Compile a function of an array and values that moves cells along `axes` into `nbytes`.

        The last value may be a tuple of positions, which become 0-d arrays.
        """

    def fuses_gathers(self, x: Array) -> bool:
        """Whether gathers of x fuse into one pass, while each concatenation makes its own."""

    def device_count(self) -> int:
        """The most shards that an array can have."""

    def may_partition(self, x: Array) -> bool:
        """Whether the compiler may spread the work on x over devices, by its own choice."""

    def is_on_one_device(self, x: Array) -> bool:
        """Whether x has values, and is not sharded."""

    def is_eager(self, x: Array) -> bool:
        """Whether each operation on x is compiled on its own, and not as part of a function."""

    def without_compiling(
        self, function: Callable[[list[Array]], ArraysT], arrays: Sequence[Array]
    ) -> ArraysT | None:
        """Call a function on NumPy views of the arrays, and give its results as this library's.

        None unless all of the arrays lie in the memory of one CPU device, and nothing is traced.
        """

    def host_buffer(self, like: Array, shape: Shape) -> Array:
        """An unfilled NumPy array, which `without_compiling` can hand on without a copy."""

    def cut(self, x: Array, start: Array, length: int, axis: int) -> Array:
        """Some cells along an axis, from a start that is known only when the function runs."""

    def surround(self, x: Array, fill: Array, widths: Sequence[Pair]) -> Array:
        """x within borders of one value."""

    def overwrite(self, x: Array, cells: Array, starts: Sequence[int]) -> Array:
        """x with a block of it replaced."""


class Chunks(Protocol):
    """A library whose arrays are graphs over the arrays of another."""

    adapter: "Adapter"  # of the chunks

    def piece_length(self, x: Array, axis: int) -> int:
        """The most cells along an axis that one chunk of a border should have."""


class Adapter:
    """One library. `like` is an array whose dtype and device a new array takes."""

    name: str  # for messages
    package = ""  # what a user imports, if a feature may have code for this library
    xp: Namespace
    sizes = INTEGERS
    mutable = True
    lazy = False  # Intermediate results are fused or culled, and so cost nothing.
    steps_back = True  # A slice may have a negative step.
    every_integer = False  # Arithmetic works on every integer type of 8 bits and more.
    has_scatter = False  # It has `scatter_add` and `running_sum`, so its integers need not be read.
    memory: Memory | None = None
    cuda: "Cuda | None" = None
    compiler: Compiler | None = None
    chunks: Chunks | None = None

    def owns(self, value: object) -> TypeGuard[Array]:
        """Whether the value is an array of this library."""
        raise NotImplementedError

    def accept(self, array: object) -> Array:
        """An input that was matched with this library, as its ordinary array, or an error."""
        return array  # type: ignore[return-value]  # `cast` would add a call to every pad.

    def scope(self, x: Array, name: str) -> AbstractContextManager[object] | None:
        """The context for the work on x of the function with that name, such as x's device."""
        return None

    def signature(self, x: Array) -> Hashable | None:
        """All that a prepared plan depends on in x, or None if no plan may be kept for it."""
        return None

    def shape(self, x: Array) -> Shape:
        return tuple(x.shape)

    def dtype(self, x: Array) -> Dtype:
        for name in DTYPES:
            if hasattr(self.xp, name) and x.dtype == getattr(self.xp, name):
                return dtype_named(name)
        return dtype_named(str(x.dtype))

    def native_dtype(self, name: str, spelled: object) -> NativeDtype | None:
        """The dtype of a name in `DTYPES`, if it has that. `spelled` is what the caller gave."""
        return getattr(self.xp, name, None)

    def device(self, x: Array) -> object:
        """Where x lies, in a form that can be compared and shown. None if that does not matter."""
        return None

    def widest(self, kind: NumberKind, like: Array) -> str:
        """The name of the widest "int" or "float" on that array's device."""
        return kind + "64"

    def convert(self, value: object, like: Array) -> Array:
        """A checked number, nested lists, a NumPy array or one of this library's, as an array."""
        raise NotImplementedError

    def placed(self, cells: Array, like: Array) -> Array:
        """A new array, of NumPy or of this library, on the device of `like`. It keeps its dtype."""
        if self.owns(cells):
            dtype = cells.dtype
        else:
            name = str(cells.dtype)
            dtype = self.native_dtype(name, name)
        return self.convert(cells, self.xp.astype(self.convert(False, like), dtype))

    def may_differentiate(self, x: Array) -> bool:
        """Whether the library may be asked for a gradient with respect to x."""
        return False

    def host_cells(self, x: Array) -> Array | None:
        """x as a NumPy array with at least one axis, if it is in host memory and not traced."""
        return None

    def check_when_run(self, x: Array, ends: tuple[int, int], message: str) -> None:
        """If a trace's graph can, have it raise unless x's truncated cells lie in a range."""

    def host_extremes(self, x: Array) -> Sequence[complex] | Array | None:
        """Numbers that a dtype holds only if it holds all of x's, in a list or a NumPy array.

        None unless x is in host memory, and nothing traces it.
        """
        return self.host_cells(x)

    def host_integers(self, x: Array) -> Array | None:
        """An array of integers as NumPy's, unless it is traced or would have to be waited for."""
        return self.host_cells(x)

    def arange(self, count: Size, like: Array) -> Array:
        return self.xp.arange(count, dtype=getattr(self.xp, self.widest("int", like)))

    def remainder(self, x: Array, size: Size) -> Array:
        return x % size

    def quotient(self, x: Array, divisor: Array | Size) -> Array:
        """Integers over a positive one, rounded down."""
        return x // divisor

    def copy(self, x: Array) -> Array:
        raise NotImplementedError

    def cut(self, x: Array, axis: int, start: Size, stop: Size) -> Array:
        return x[along(axis, len(x.shape), slice(start, stop))]

    def stack(self, items: Sequence[Array]) -> Array:
        """Arrays of one shape along a new first axis, in C order."""
        return self.xp.concat([x[None, ...] for x in items], axis=0)

    def unstack(self, x: Array, count: int) -> list[Array]:
        return [x[index, ...] for index in range(count)]

    def stretch(self, cells: Array, x: Array, axis: int, length: Size) -> Array:
        """Broadcast some cells to a border of x that is ready to be joined to it."""
        return self.xp.broadcast_to(cells, resized(self.shape(x), axis, length))

    def assign(self, x: Array, index: Index, value: Array) -> Array:
        """Write into part of an array, and return the array that holds the result."""
        x[index] = value
        return x

    def overwrite(self, x: Array, value: Array) -> None:
        """Write the whole of an array with a value that may have been made from its cells."""
        x[...] = value

    def accumulate(self, x: Array, axis: int, start: Size, stop: Size, value: Array) -> Array:
        """Add to some cells along an axis of an array that the caller owns."""
        if self.mutable:
            x[along(axis, len(x.shape), slice(start, stop))] += value
            return x
        before = self.cut(x, axis, 0, start)
        after = self.cut(x, axis, stop, self.shape(x)[axis])
        added = self.cut(x, axis, start, stop) + value
        return self.xp.concat([before, added, after], axis=axis)

    def scatter_add(self, x: Array, index: Array, rows: Array) -> Array:
        """x with row i added at `index[i]` along axis 0. An index is in range, and may repeat.

        It writes into x just if x and the rows have a `place`.
        """
        raise NotImplementedError

    def running_sum(self, x: Array) -> Array:
        """The sum of a vector up to each of its cells."""
        raise NotImplementedError

    def sort(self, x: Array, axis: int, key: Array | None = None) -> Array:
        """Sort, or with a key, reorder stably by it."""
        if key is None:
            return self.xp.sort(x, axis=axis, stable=False)
        order = self.xp.argsort(key, axis=axis, stable=True)
        return self.xp.take_along_axis(x, order, axis=axis)

    def map_rows(self, function: Callable[[Array], Array], x: Array) -> Array:
        """Apply a function to a private copy of each row of a matrix."""
        return self.xp.stack([function(self.copy(x[i, :])) for i in range(x.shape[0])])

    def finish(self, result: Array, like: Array, shape: Shape) -> Array:
        """A new result of that shape, with whatever else it keeps from `like`, such as order."""
        return result

    def is_sharded(self, x: Array) -> bool:
        """Whether x is known to be spread over devices, and how."""
        return False

    def unsharded(self, x: Array) -> Array:
        """x in a form whose cells can be gathered from anywhere, or else an error."""
        return x

    def shards(
        self,
        x: Array,
        exchanged: Collection[int],
        whole: Collection[int],
        shape: Shape,
        weighted: bool = False,
    ) -> "Shards | None":
        """A sharded x's blocks, for a result of that shape. None leaves the work to the library.

        Blocks swap cells along the axes in `exchanged`, and are gathered along those in `whole`.
        A `weighted` call has operands, which every block shares, or for another reason needs
        blocks even if they swap no cells.
        """
        return None

    def prefers_gathers(self) -> bool:
        """Whether a compiler is at work that makes one pass of all gathers, but not of joins."""
        return False

    def own_pad(
        self, x: Array, name: str, widths: Sequence[Pair], fill: complex | None
    ) -> Callable[[Array], Array] | None:
        """A function that pads x with the library's own pad, if that is right and the better way.

        `name` is NumPy's for a copying mode, and `fill` is a checked number or None. `widths` has
        a pair for each axis. None of them goes past one mirror, or more than once around.
        """
        return None

    def own_reduction(self, function: str, x: Array, axis: int) -> Array | None:
        """NumPy's "max", "min", "mean" or "median", where the library's own is the better way."""
        return None
