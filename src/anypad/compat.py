"""Other libraries' pad functions, with their arguments and their meaning, on any array."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import widths as _widths
from ._adapters.tracing import compiling, importing
from ._core import grammar
from ._core.adapter import Adapter
from ._core.array import Array, ArrayT
from ._core.dtypes import INTEGER, Dtype
from ._core.grammar import Pair
from ._core.loading import loading
from ._core.values import python_number
from ._engine.call import Options
from ._engine.running import recall
from ._modes import FILL_NAMES, NAMES
from ._modes.foreign import TORCH_NAMES, translate
from ._padding.calls import PadCall, WindowCall, perform
from ._padding.conditions import Constant
from ._padding.door import PublicCall, Written, enter_or_be_a_node, public, public_without_array

__all__ = ["copy_make_border", "mode_from", "onnx_pad", "tf_pad", "torch_pad"]

_SCALAR_ENTRIES = 4  # in one of OpenCV's colours


@public_without_array
def mode_from(library: str, name: object) -> dict[str, Any]:
    """The keyword arguments of `pad` for another library's mode.

    `library` is "torch", "tensorflow", "onnx", "opencv", "ndimage" or "pywt". A name of anypad's
    that the library does not use stands for itself.

    Examples
    --------
    >>> mode_from("ndimage", "reflect")
    {'mode': 'symmetric'}
    >>> mode_from("pywt", "antireflect")
    {'mode': 'reflect', 'reflect_type': 'odd'}
    """
    return translate(library, name, NAMES)


@dataclass
class _ForeignCall(PublicCall):
    """Its extent and its mode are spelled as the other library spells them."""

    value: object = None

    def written(self) -> Written:
        return Written((self.array, self.extent, self.mode, self.value), {})


def _pad(x: Array, widths: object, mode: object, options: Options) -> Array:
    result: Array = perform(PadCall, x, widths, mode, None, options)
    return result


def _pad_or_crop(
    lib: Adapter, x: Array, widths: dict[int, Pair], mode: str, options: Options, crops_first: bool
) -> Array:
    """Apply widths of either sign. Unless it crops first, borders are made from the whole axis."""
    sizes = lib.sizes
    shape = lib.shape(x)
    axes = grammar.chosen_axes(list(widths), len(shape), "the padding")
    pairs = dict(zip(axes, widths.values(), strict=True))
    if all(sizes.less(-1, width) for pair in pairs.values() for width in pair):
        return _pad(x, pairs, mode, options)
    bounds = {}
    for axis, (before, after) in pairs.items():
        size = shape[axis]
        start = sizes.larger(-before, 0)
        stop = size - sizes.larger(-after, 0)
        kept = stop - start if crops_first else before + size + after
        notes = sizes.noting()
        if notes.falls_short(kept, 0, "widths must not crop more than an axis has"):
            raise ValueError(
                f"widths ({before}, {after}) crop more than the {size} cells of axis {axis}"
            )
        if crops_first:
            x = lib.cut(notes.enforced(x), axis, start, stop)
            pairs[axis] = (before + start, after + size - stop)
        bounds[axis] = (-before, size + after)
    if crops_first:
        return _pad(x, pairs, mode, options)
    result: Array = perform(WindowCall, x, bounds, mode, None, options)
    return result


def _blank(x: Array) -> str | int:
    """The fill that ONNX and TensorFlow default to: zero, or no text."""
    is_text = getattr(x.dtype, "kind", "") in ("S", "U", "T", "O") or "string" in str(x.dtype)
    return "" if is_text else 0


def _usual_pairs(flat: object) -> dict[int, tuple[object, object]] | None:
    """`widths.from_torch` for up to three axes, without its checks."""
    match flat:
        case a, b:
            return {-1: (a, b)}
        case a, b, c, d:
            return {-1: (a, b), -2: (c, d)}
        case a, b, c, d, e, f:
            return {-1: (a, b), -2: (c, d), -3: (e, f)}
    return None


class _TorchCall(_ForeignCall):
    def run(self, lib: Adapter, x: Array) -> Array:
        mode = translate("torch", self.mode)["mode"]
        options: dict[str, object] = {}
        if grammar.length(self.value) not in (None, 1):
            raise TypeError(
                f"value is {grammar.show(self.value)}; give one number, or use anypad.pad for a "
                "fill on each side"
            )
        if self.value is not None and mode in FILL_NAMES:
            options["constant_values"] = [self.value]  # one row, for all axes
        elif self.value is not None and not lib.owns(self.value):
            self._check_value_is_zero()
        crops_first = self.mode in ("circular", "symmetric")
        if lib.package != "torch":
            return _pad_or_crop(
                lib, x, _widths._from_torch("pad", self.extent), mode, options, crops_first
            )
        with importing():
            from ._adapters.torch.like_f_pad import by_f_pad, like_f_pad, whole_widths
        widths = _widths._from_torch("pad", whole_widths(self.extent))
        result = None if lib.is_sharded(x) else by_f_pad(x, mode, widths, self.value)
        if result is None:
            result = _pad_or_crop(lib, x, widths, mode, options, crops_first)
        flat = [width for pair in widths.values() for width in pair]
        alike: Array = like_f_pad(result, x, str(self.mode), flat)
        return alike

    def _check_value_is_zero(self) -> None:
        if python_number("value", self.value) != 0:
            raise ValueError(f"value={grammar.show(self.value)} is not used by mode={self.mode!r}")


def _as_from_f_pad(result: Any, x: object, mode: str, flat: Any) -> Any:
    with loading:
        from ._adapters.torch.like_f_pad import like_f_pad
    return like_f_pad(result, x, mode, flat)


@public(_TorchCall)
def torch_pad(input: ArrayT, pad: object, mode: str = "constant", value: object = None) -> ArrayT:
    """`torch.nn.functional.pad`, for any rank, dtype and width.

    A tensor gets F.pad's strides, and its dtype under autocast. `mode` may also be "symmetric". A
    negative width crops: before padding in that mode and in "circular", and after it in the others.

    Examples
    --------
    >>> torch_pad([1, 2, 3, 4], (-1, 2), "circular")
    array([2, 3, 4, 2, 3])
    """
    result: Any = None
    if not compiling() and type(mode) is str and not hasattr(value, "__len__"):
        pairs = _usual_pairs(pad)
        if pairs is not None:
            options = {} if value is None else {"constant_values": [value]}
            result = recall("pad", input, pairs, TORCH_NAMES.get(mode), None, options, None)
            if hasattr(result, "is_contiguous"):
                # Most tensors have F.pad's dtype and strides already. Autocast may widen a half
                # type, and channels that are added or wrapped may get another place.
                tensor: Any = input
                may_differ = tensor.itemsize == 2 or len(pairs) > 2 or not tensor.is_contiguous()
                if may_differ or (mode == "circular" and not result.is_contiguous()):
                    result = _as_from_f_pad(result, input, mode, pad)
    if result is None:
        result = enter_or_be_a_node(_TorchCall, input, pad, mode, None, {}, None, value)
    padded: ArrayT = result
    return padded


def _scriptable_torch_pad() -> Callable[..., object]:
    with loading:
        from ._padding.torchscript import torch_pad
    return torch_pad


vars(torch_pad)["__prepare_scriptable__"] = _scriptable_torch_pad


class _OnnxCall(_ForeignCall):
    def written(self) -> Written:
        return Written((self.array, self.extent, self.value, self.axis, self.mode), {})

    def run(self, lib: Adapter, x: Array) -> Array:
        mode = translate("onnx", self.mode)["mode"]
        widths = _widths.from_onnx(self.extent, self.axis)
        if self.axis is None and len(widths) != len(x.shape):
            raise ValueError(
                f"pads has {2 * len(widths)} numbers, but the array has {len(x.shape)} axes; give "
                "two for each, or name axes"
            )
        if mode not in FILL_NAMES:
            return _pad_or_crop(lib, x, widths, mode, {}, crops_first=True)
        fills = grammar.entries("constant_value", _blank(x) if self.value is None else self.value)
        if len(fills) != 1:
            raise ValueError(f"constant_value is {grammar.show(self.value)}; give one value")
        return _pad_or_crop(lib, x, widths, mode, {"constant_values": fills}, crops_first=False)


@public(_OnnxCall)
def onnx_pad(
    data: ArrayT,
    pads: object,
    constant_value: object = None,
    axes: object = None,
    mode: str = "constant",
) -> ArrayT:
    """ONNX's Pad operator. A negative width crops before anything is padded.

    Examples
    --------
    >>> onnx_pad([1, 2, 3, 4], [-2, 3], mode="reflect")
    array([3, 4, 3, 4, 3])
    """
    result: ArrayT = enter_or_be_a_node(_OnnxCall, data, pads, mode, axes, {}, None, constant_value)
    return result


class _TensorFlowCall(_ForeignCall):
    def run(self, lib: Adapter, x: Array) -> Array:
        mode = translate("tensorflow", self.mode)["mode"]
        widths = _widths.leading(self.extent)
        if len(widths) != len(x.shape):
            raise ValueError(
                f"paddings has {len(widths)} pairs, but the array has {len(x.shape)} axes; give "
                "one pair per axis"
            )
        if mode not in FILL_NAMES:
            return _pad(x, widths, mode, {})
        is_default = type(self.value) is int and self.value == 0
        fill = _blank(x) if is_default else self.value
        for_every_side = [[fill]]  # A pair must not be read as sides.
        return _pad(x, widths, mode, {"constant_values": for_every_side})


@public(_TensorFlowCall)
def tf_pad(
    tensor: ArrayT, paddings: object, mode: str = "CONSTANT", constant_values: object = 0
) -> ArrayT:
    """`tf.pad`, for any rank and width.

    Examples
    --------
    >>> tf_pad([1, 2, 3], [[2, 0]], "SYMMETRIC")
    array([2, 1, 1, 2, 3])
    """
    result: ArrayT = enter_or_be_a_node(
        _TensorFlowCall, tensor, paddings, mode, None, {}, None, constant_values
    )
    return result


def _saturated(value: object, dtype: Dtype) -> complex:
    """A number as OpenCV stores it: integers are rounded to nearest, and clamped."""
    number = python_number("value", value)
    if dtype.kind not in INTEGER or isinstance(number, complex) or math.isnan(number):
        return number
    return round(min(max(number, dtype.ends[0]), dtype.ends[1]))


def _colour(value: Any, channels: int, dtype: Dtype) -> Constant:
    """The rule for one of OpenCV's colours."""
    if value is None:
        value = 0
    elif hasattr(type(value), "tolist"):
        value = value.tolist()
    count = grammar.length(value)
    if count is not None and count > max(channels, _SCALAR_ENTRIES):
        raise ValueError(f"value has {count} entries, but src has {channels} channels")
    entries = [value] if count is None else value
    colour = [_saturated(entry, dtype) for entry in entries]
    if len(colour) == _SCALAR_ENTRIES and len(set(colour)) == 1:
        colour = colour[:1] * channels  # OpenCV spreads these over any number of channels.
    colour = (colour + [0] * channels)[:channels]
    is_grey = len({repr(entry) for entry in colour}) == 1
    return Constant(colour[0] if is_grey else colour)


@dataclass
class _OpenCvCall(_ForeignCall):
    extent: tuple[int, int, int, int]  # top, bottom, left and right

    def written(self) -> Written:
        return Written((self.array, *self.extent, self.mode, self.value), {})

    def run(self, lib: Adapter, x: Array) -> Array:
        if len(x.shape) < 2:
            raise ValueError(f"src has shape {tuple(x.shape)}; an image needs rows and columns")
        mode = translate("opencv", self.mode)["mode"]
        top, bottom, left, right = self.extent
        widths = {0: (top, bottom), 1: (left, right)}
        if mode not in FILL_NAMES:
            return _pad(x, widths, mode, {})
        channels = x.shape[-1] if len(x.shape) > 2 else 1
        return _pad(x, widths, _colour(self.value, channels, lib.dtype(x)), {})


@public(_OpenCvCall)
def copy_make_border(
    src: ArrayT, top: int, bottom: int, left: int, right: int, borderType: object, value: object = 0
) -> ArrayT:
    """`cv2.copyMakeBorder`: rows and columns are the first two axes, and channels the last.

    As in OpenCV, channels that `value` does not reach are filled with 0, so 7 means (7, 0, 0).

    Examples
    --------
    >>> copy_make_border([[1, 2, 3]], 0, 0, 2, 1, "BORDER_REFLECT")
    array([[2, 1, 1, 2, 3, 3]])
    """
    edges = top, bottom, left, right
    result: ArrayT = enter_or_be_a_node(_OpenCvCall, src, edges, borderType, None, {}, None, value)
    return result
