"""The items of a batch: read from any iterable, and checked to be alike."""

from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any, NoReturn, TypeAlias

from ._adapters import adapter_for, is_instance, is_masked
from ._core.adapter import RAGGED, Adapter, Array
from ._core.fitting import Fit
from ._core.grammar import is_listed, length, show
from ._core.sizes import Shape
from ._core.values import is_number
from ._pad_to import known_shape
from ._targets import kind_name

Items: TypeAlias = Sequence[Array]


def blame(index: int, error: Exception) -> NoReturn:
    """Raise an error again, with the index of the item that caused it."""
    if type(error) not in (TypeError, ValueError):  # A subclass may take other arguments.
        raise error
    cause = str(error).replace(RAGGED, "its own rows differ in length; make it one array first")
    raise type(error)(f"item {index}: {cause}") from error


def _must_be_indexed(value: Any) -> bool:
    """Whether it is an array that need not be iterable: the standard's, or one of TensorFlow's."""
    if hasattr(type(value), "__array_namespace__"):
        return not is_instance(value, "numpy", "ndarray")
    return any(is_instance(value, "tensorflow", name) for name in ("Tensor", "RaggedTensor"))


def listed(name: str, items: Any) -> tuple[Any, ...]:
    """The entries of any iterable that can stand for a list."""
    if isinstance(items, (list, tuple)):
        return tuple(items)
    if _must_be_indexed(items) and len(items.shape):
        if type(count := items.shape[0]) is not int:
            raise ValueError(
                f"{name} has an unknown number of rows; fix it, as tf.data's drop_remainder does"
            )
        return tuple([items[index, ...] for index in range(count)])
    iterable = hasattr(items, "__iter__") or hasattr(items, "__getitem__")
    if not iterable or isinstance(items, (str, bytes, Mapping)):
        raise TypeError(f"{name} is {show(items)}; give an iterable with one for each item")
    return tuple(iter(items))  # `tuple` would ask for a length, which a nested tensor may lack.


def _has_fields(item: Any) -> bool:
    """Whether it is a sample such as `(x, y)`, which NumPy would merge into one array."""
    if not isinstance(item, (tuple, list)) or not item:
        return isinstance(item, Mapping)
    starts_with_array = hasattr(item[0], "shape") and length(item[0]) is not None
    numpy_rows = isinstance(item, list) and is_instance(item[0], "numpy", "ndarray")
    return starts_with_array and not numpy_rows


def _converted(index: int, item: Any) -> tuple[Adapter, Array]:
    if _has_fields(item):
        raise TypeError(
            f"item {index} is a {type(item).__name__} of fields, not one array; stack each field "
            "of a sample on its own"
        )
    if item is None or isinstance(item, (str, bytes, Iterator, Set)):
        raise TypeError(f"item {index} is {show(item)}; give an array or a list")
    try:
        return adapter_for(item)
    except (TypeError, ValueError) as error:
        blame(index, error)


def _with_common_dtype(items: Items, arrays: list[Array], out: Any) -> list[Array]:
    """NumPy arrays, with one dtype for those that were made of lists.

    An item such as `[]`, or an empty Awkward row, states no dtype or rank. It takes the others',
    or if all are empty, the dtype of `out`.
    """
    loose = [is_listed(item) or is_number(item) for item in items]
    blank = [not hasattr(i, "dtype") and not x.size for i, x in zip(items, arrays, strict=True)]
    if not any(loose) and not any(blank):
        return arrays
    import numpy as np

    stated = [x for x, empty in zip(arrays, blank, strict=True) if not empty] or arrays
    made = {x.dtype for x, free in zip(arrays, loose, strict=True) if free and x.size}
    dtype, least = np.result_type(*made) if made else stated[0].dtype, None
    dtype = out.dtype if all(blank) and isinstance(out, np.ndarray) else dtype
    for i, x in enumerate(arrays):
        if blank[i] and not any(x.shape):
            least = least or tuple(map(min, zip(*[x.shape for x in stated], strict=False)))
            x = x.reshape((0, *least[1:]))
        arrays[i] = x.astype(dtype, copy=False) if loose[i] or blank[i] else x
    return arrays


def _refuse(kind: type[Exception], index: int, what: str, own: Any, other: int, its: Any) -> None:
    raise kind(
        f"item {index} has {what} {own}, but item {other} has {its}; all items must have the same"
    )


def read_items(items: Items, out: Any = None) -> tuple[Adapter, list[Array]]:
    """The items as arrays of one library, dtype, device and rank."""
    found = [_converted(index, item) for index, item in enumerate(items)]
    lib, first = found[0]
    for index, (own, x) in enumerate(found):
        alike = type(x) is type(first) and lib.chunks is None
        if own is not lib or (not alike and is_masked(x) != is_masked(first)):
            _refuse(TypeError, index, "library", kind_name(own, x), 0, kind_name(lib, first))
    arrays, home, placed = [x for _, x in found], None, 0
    if not all(map(lib.owns, items)):
        arrays = _with_common_dtype(items, arrays, out)
    dtype, ndim = arrays[0].dtype, len(arrays[0].shape)
    for index, x in enumerate(arrays):
        if len(x.shape) != ndim:
            _refuse(ValueError, index, "rank", len(x.shape), 0, ndim)
        if x.dtype != dtype:
            _refuse(TypeError, index, "dtype", x.dtype, 0, dtype)
        if (device := lib.device(x)) is not None and home is None:
            home, placed = device, index
        elif device is not None and device != home:
            _refuse(ValueError, index, "device", device, placed, home)
    return lib, arrays


def common_target(lib: Adapter, arrays: Items, fit: Fit) -> Shape:
    """The shape that every item gets. Each is checked against it."""
    sizes, shapes = lib.sizes, []
    for index, x in enumerate(arrays):
        try:
            shapes.append(known_shape(lib, x, fit.axes))
        except ValueError as error:
            blame(index, error)
    largest = list(shapes[0])
    for index, shape in list(enumerate(shapes))[1:]:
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
