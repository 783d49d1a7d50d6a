"""Other libraries' pad functions, with their arguments and their meaning, on any array."""

import math
from contextlib import nullcontext
from typing import Any

from . import widths as _widths
from ._adapters import adapter_for
from ._adapters.tracing import compiling
from ._core import grammar
from ._core.adapter import Adapter
from ._core.array import Array, ArrayT
from ._core.dtypes import INTEGER, Dtype
from ._core.loading import loading
from ._core.values import python_number
from ._modes import NAMED
from ._modes.foreign import TORCH_NAMES, translate
from ._padding.conditions import Constant
from ._padding.door import recall
from ._padding.pad import pad as _pad
from ._padding.tracers import divert, is_diverted, public, public_as_it_is
from ._padding.window import window

__all__ = ["copy_make_border", "mode_from", "onnx_pad", "tf_pad", "torch_pad"]


@public
def mode_from(library: str, name: Any) -> dict[str, Any]:
    """The keyword arguments of `pad` for another library's mode.

    `library` is "torch", "tensorflow", "onnx", "opencv", "ndimage" or "pywt".

    >>> mode_from("ndimage", "reflect")
    {'mode': 'symmetric'}
    >>> mode_from("pywt", "antireflect")
    {'mode': 'reflect', 'reflect_type': 'odd'}
    """
    return translate(library, name)


def _pad_or_crop(
    lib: Adapter, x: Array, widths: Any, crops_first: bool, options: dict[str, Any]
) -> Any:
    """Apply widths of either sign. Unless it crops first, borders are made from the whole axis."""
    shape = lib.shape(x)
    axes = grammar.chosen_axes(list(widths), len(shape), "the padding")
    pairs = dict(zip(axes, widths.values(), strict=True))
    if all(lib.sizes.less(-1, width) for pair in pairs.values() for width in pair):
        return _pad(x, pairs, **options)
    bounds = {}
    for axis, (before, after) in pairs.items():
        size = shape[axis]
        start, stop = lib.sizes.larger(-before, 0), size - lib.sizes.larger(-after, 0)
        kept, notes = stop - start if crops_first else before + size + after, lib.sizes.noting()
        if notes.falls_short(kept, 0, "widths must not crop more than an axis has"):
            raise ValueError(
                f"widths ({before}, {after}) crop more than the {size} cells of axis {axis}"
            )
        if crops_first:
            with lib.scope(x) or nullcontext():
                x = lib.cut(notes.enforced(x), axis, start, stop)
            pairs[axis] = (before + start, after + size - stop)
        bounds[axis] = (-before, size + after)
    return _pad(x, pairs, **options) if crops_first else window(x, bounds, **options)


def _fills(options: dict[str, Any]) -> bool:
    return NAMED[options["mode"]].takes_value


def _blank(x: Array) -> Any:
    """The fill that ONNX and TensorFlow default to: zero, or no text."""
    text = getattr(x.dtype, "kind", "") in ("S", "U", "T", "O") or "string" in str(x.dtype)
    return "" if text else 0


def _usual_pairs(flat: Any) -> Any:
    """`widths.from_torch` for up to three axes, without its checks."""
    match flat:
        case a, b:
            return {-1: (a, b)}
        case a, b, c, d:
            return {-1: (a, b), -2: (c, d)}
        case a, b, c, d, e, f:
            return {-1: (a, b), -2: (c, d), -3: (e, f)}
    return None


@public_as_it_is
def torch_pad(input: ArrayT, pad: Any, mode: str = "constant", value: Any = None) -> ArrayT:
    """`torch.nn.functional.pad`, for any rank, dtype and width.

    A negative width crops: before padding in "circular" mode, and after it in the others.

    >>> torch_pad([1, 2, 3, 4], (-1, 2), "circular")
    array([2, 3, 4, 2, 3])
    """
    fill = {} if value is None else {"constant_values": [value]}
    if not compiling() and type(mode) is str and (pairs := _usual_pairs(pad)):
        result: ArrayT = recall("pad", input, pairs, TORCH_NAMES.get(mode), None, fill, None)
        if result is not None:
            return result
    if is_diverted(input, pad, mode, value):
        return divert(torch_pad, input, pad, mode, value)  # type: ignore[no-any-return]
    lib, x = adapter_for(input)
    options = translate("torch", mode)
    if _fills(options):
        options.update(fill)
    elif value is not None and not lib.owns(value) and python_number("value", value) != 0:
        raise ValueError(f"value={grammar.show(value)} is not used by mode={mode!r}")
    result = _pad_or_crop(lib, x, _widths.from_torch(pad), mode == "circular", options)
    return result


def _scriptable_torch_pad() -> Any:
    with loading:
        from ._padding.torchscript import torch_pad
    return torch_pad


vars(torch_pad)["__prepare_scriptable__"] = _scriptable_torch_pad


@public
def onnx_pad(
    data: ArrayT, pads: Any, constant_value: Any = None, axes: Any = None, mode: str = "constant"
) -> ArrayT:
    """ONNX's Pad operator. A negative width crops before anything is padded.

    >>> onnx_pad([1, 2, 3, 4], [-2, 3], mode="reflect")
    array([3, 4, 3, 4, 3])
    """
    lib, x = adapter_for(data)
    options, widths = translate("onnx", mode), _widths.from_onnx(pads, axes)
    if axes is None and len(widths) != len(x.shape):
        raise ValueError(
            f"pads has {2 * len(widths)} numbers, but the array has {len(x.shape)} axes; give two "
            "for each, or name axes"
        )
    constant = _fills(options)
    if constant:
        given = _blank(x) if constant_value is None else constant_value
        entries = grammar.entries("constant_value", given)
        if len(entries) != 1:
            raise ValueError(f"constant_value is {grammar.show(constant_value)}; give one value")
        options["constant_values"] = entries
    result: ArrayT = _pad_or_crop(lib, x, widths, not constant, options)
    return result


@public
def tf_pad(
    tensor: ArrayT, paddings: Any, mode: str = "CONSTANT", constant_values: Any = 0
) -> ArrayT:
    """`tf.pad`, for any rank and width.

    >>> tf_pad([1, 2, 3], [[2, 0]], "SYMMETRIC")
    array([2, 1, 1, 2, 3])
    """
    x = adapter_for(tensor)[1]
    options, widths = translate("tensorflow", mode), _widths.leading(paddings)
    if len(widths) != len(x.shape):
        raise ValueError(
            f"paddings has {len(widths)} pairs, but the array has {len(x.shape)} axes; give one "
            "pair per axis"
        )
    if _fills(options):
        default = type(constant_values) is int and constant_values == 0
        options["constant_values"] = [[_blank(x) if default else constant_values]]
    result: ArrayT = _pad(x, widths, **options)
    return result


def _saturated(value: Any, dtype: Dtype) -> Any:
    """A number as OpenCV stores it: integers are rounded to nearest, and clamped."""
    number = python_number("value", value)
    if dtype.kind not in INTEGER or isinstance(number, complex) or math.isnan(number):
        return number
    return round(min(max(number, dtype.ends[0]), dtype.ends[1]))


@public
def copy_make_border(
    src: ArrayT, top: int, bottom: int, left: int, right: int, borderType: Any, value: Any = 0
) -> ArrayT:
    """`cv2.copyMakeBorder`: rows and columns are the first two axes, and channels the last.

    As in OpenCV, channels that `value` does not reach are filled with 0, so 7 means (7, 0, 0).

    >>> copy_make_border([[1, 2, 3]], 0, 0, 2, 1, "BORDER_REFLECT")
    array([[2, 1, 1, 2, 3, 3]])
    """
    lib, x = adapter_for(src)
    if len(x.shape) < 2:
        raise ValueError(f"src has shape {tuple(x.shape)}; an image needs rows and columns")
    options = translate("opencv", borderType)
    if _fills(options):
        value = 0 if value is None else value.tolist() if hasattr(type(value), "tolist") else value
        channels, count = x.shape[-1] if len(x.shape) > 2 else 1, grammar.length(value)
        if count is not None and count > max(channels, 4):
            raise ValueError(f"value has {count} entries, but src has {channels} channels")
        colour = [_saturated(v, lib.dtype(x)) for v in ([value] if count is None else value)]
        if len(colour) == 4 and len(set(colour)) == 1:  # OpenCV spreads these over any channels
            colour = colour[:1] * channels
        colour = (colour + [0] * channels)[:channels]
        options["mode"] = Constant(colour[0] if len({repr(v) for v in colour}) == 1 else colour)
    result: ArrayT = _pad(x, {0: (top, bottom), 1: (left, right)}, **options)
    return result
