"""The items of a batch: read from any iterable, and checked to be alike."""

from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import islice
from typing import Any, NoReturn, TypeAlias

from .._adapters import adapter_for, is_instance, is_masked
from .._core.adapter import RAGGED, Adapter
from .._core.array import Array
from .._core.blame import raise_again
from .._core.fitting import Fit
from .._core.grammar import length, show, without_table
from .._core.loading import loading
from .._core.operations import cast
from .._core.sizes import Shape
from .._engine.targets import kind_name
from .._padding.pad_to import known_shape

Items: TypeAlias = Sequence[Array]


def blame(index: int, error: Exception) -> NoReturn:
    """Raise an error again, with the index of the item that caused it."""
    cause = str(error).replace(RAGGED, "its own rows differ in length; make it one array first")
    raise_again(error, f"item {index}: {cause}")


def _must_be_indexed(value: object) -> bool:
    """Whether it is an array that need not be iterable: the standard's, or one of TensorFlow's."""
    if hasattr(type(value), "__array_namespace__"):
        return not is_instance(value, "numpy", "ndarray")
    return any(is_instance(value, "tensorflow", name) for name in ("Tensor", "RaggedTensor"))


def listed(name: str, items: Any, most: int | None = None) -> tuple[object, ...]:
    """The entries of any iterable that can stand for a list. A lazy one is read up to `most`."""
    if isinstance(items, (list, tuple)):
        return tuple(items)
    items = without_table(items)
    if _must_be_indexed(items) and len(items.shape):
        count = items.shape[0]
        if type(count) is not int:
            raise ValueError(
                f"{name} has an unknown number of rows; fix it, as tf.data's drop_remainder does"
            )
        return tuple([items[index, ...] for index in range(count)])
    iterable = hasattr(items, "__iter__") or hasattr(items, "__getitem__")
    if not iterable or isinstance(items, (str, bytes, Mapping)):
        raise TypeError(f"{name} is {show(items)}; give an iterable with one for each item")
    return tuple(islice(items, most))  # It asks for no length, which a nested tensor may lack.


def _has_fields(item: object) -> bool:
    """Whether it is a sample such as `(x, y)`, which NumPy would merge into one array."""
    if not isinstance(item, (tuple, list)) or not item:
        return isinstance(item, Mapping)
    starts_with_array = hasattr(item[0], "shape") and length(item[0]) is not None
    numpy_rows = isinstance(item, list) and is_instance(item[0], "numpy", "ndarray")
    return starts_with_array and not numpy_rows


def _converted(index: int, item: object) -> tuple[Adapter, Array]:
    if _has_fields(item):
        raise TypeError(
            f"item {index} is a {type(item).__name__} of fields, not one array; make it one, "
            "give samples as dicts, or stack each field on its own"
        )
    if item is None or isinstance(item, (str, bytes, Iterator, Set)):
        raise TypeError(f"item {index} is {show(item)}; give an array or a list")
    try:
        return adapter_for(item)
    except (TypeError, ValueError) as error:
        blame(index, error)


def _with_empty_vectors_alike(lib: Adapter, arrays: list[Array]) -> list[Array]:
    """An array that was made of `[]` has one axis and a default dtype. It takes the others'."""
    is_blank = [len(x.shape) == 1 and lib.sizes.equal(lib.shape(x)[0], 0) for x in arrays]
    others = [x for x, blank in zip(arrays, is_blank, strict=True) if not blank]
    if not others or len(others) == len(arrays) or not len(others[0].shape):
        return arrays
    shapes = [lib.shape(x)[1:] for x in others]
    rest = shapes[0]
    if lib.sizes.static(*[size for shape in shapes for size in shape]):
        rest = tuple(map(min, zip(*shapes, strict=False)))
    results = []
    for x, blank in zip(arrays, is_blank, strict=True):
        results.append(lib.xp.reshape(cast(lib, x, others[0]), (0, *rest)) if blank else x)
    return results


def _unlike(index: int, what: str, own: object, other: int, its: object) -> str:
    return (
        f"item {index} has {what} {own}, but item {other} has {its}; all items must have the same"
    )


def _check_library(found: list[tuple[Adapter, Array]]) -> None:
    lib, first = found[0]
    for index, (own, x) in enumerate(found):
        # Only a Dask array does not show a mask in its type.
        is_surely_alike = type(x) is type(first) and lib.chunks is None
        if own is not lib or (not is_surely_alike and is_masked(x) != is_masked(first)):
            raise TypeError(_unlike(index, "library", kind_name(own, x), 0, kind_name(lib, first)))


def _check_alike(lib: Adapter, arrays: list[Array], will_be_cast: bool) -> None:
    dtype = arrays[0].dtype
    ndim = len(arrays[0].shape)
    home = None  # the device of the first item that has one
    home_index = 0
    for index, x in enumerate(arrays):
        if len(x.shape) != ndim:
            raise ValueError(_unlike(index, "rank", len(x.shape), 0, ndim))
        if x.dtype != dtype and not will_be_cast:
            raise TypeError(_unlike(index, "dtype", x.dtype, 0, dtype))
        device = lib.device(x)
        if home is None:
            home = device
            home_index = index
        elif device is not None and device != home:
            raise ValueError(_unlike(index, "device", device, home_index, home))


def read_items(
    items: Sequence[object],
    out: object = None,
    fills: Sequence[object] = (),
    dtype: object = None,
) -> tuple[Adapter, list[Array]]:
    """The items as arrays of one library, dtype, device and rank. Lists must hold the `fills`.

    With a `dtype`, to which the caller will cast them, they may differ in their own.
    """
    found = [_converted(index, item) for index, item in enumerate(items)]
    _check_library(found)
    lib, _ = found[0]
    arrays = [x for _, x in found]
    will_be_cast = dtype is not None
    if not all(map(lib.owns, items)):
        with loading:
            from .lists import with_all_digits, with_common_dtype
        arrays = [with_all_digits(item, x, dtype) for item, x in zip(items, arrays, strict=True)]
        if not will_be_cast:
            arrays = with_common_dtype(items, arrays, out, fills)
    arrays = _with_empty_vectors_alike(lib, arrays)
    _check_alike(lib, arrays, will_be_cast)
    return lib, arrays


def common_target(lib: Adapter, arrays: Items, fit: Fit) -> Shape:
    """The shape that every item gets. Each is checked against it."""
    sizes = lib.sizes
    shapes = []
    for index, x in enumerate(arrays):
        try:
            shapes.append(known_shape(lib, x, fit.axes))
        except ValueError as error:
            blame(index, error)
    largest = list(shapes[0])
    for index, shape in enumerate(shapes[1:], 1):
        for axis, size in enumerate(shape):
            if axis in fit.axes:
                largest[axis] = sizes.larger(largest[axis], size)
            elif sizes.differ((size,), (largest[axis],)):
                raise ValueError(
                    f"item {index} has {size} cells on axis {axis}, but item 0 has "
                    f"{largest[axis]}; only axes {tuple(fit.axes)} may change, so name this one too"
                )
    target = fit.target(sizes, tuple(largest))
    for index, shape in enumerate(shapes):
        fit.check(sizes, f"item {index}", shape, target)
    return target
