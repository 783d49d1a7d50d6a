"""The copying modes in the part of Python that torch.jit.script compiles. It imports PyTorch."""

from numbers import Integral, Number, Real
from typing import Any, Optional

import torch
from torch import Tensor

from .._core.dtypes import DTYPES
from .._core.mode import Mode
from .._core.plan import spans
from .._core.planner import make_plan, read_extent
from .._core.sizes import INTEGERS
from .._engine.request import read_request, separate
from .._modes.copying import EDGE, WRAP, Copying, copies
from .._modes.mirrored import REFLECT, SYMMETRIC

# The width, F.pad's name for the mode, and the fill. An axis has a side before and one after.
Side = tuple[int, str, float]
Sides = list[tuple[Side, Side]]
_Terms = tuple[int, int, int, int, int, int, int, int]

_NAMES = {EDGE: "replicate", REFLECT: "reflect", SYMMETRIC: "symmetric", WRAP: "circular"}
_MOST_AXES = 16  # of a scripted layer's input


def _terms(mode: Copying) -> Any:
    return tuple([tuple([n for term in mode.terms(side) for n in term]) for side in (0, 1)])


def _sources(
    position: Tensor,
    size: int,
    side: int,
    mode: str,
    # A default is the one way for a constant into TorchScript.
    edge: tuple[_Terms, _Terms] = _terms(EDGE),
    reflect: tuple[_Terms, _Terms] = _terms(REFLECT),
    symmetric: tuple[_Terms, _Terms] = _terms(SYMMETRIC),
    wrap: tuple[_Terms, _Terms] = _terms(WRAP),
) -> Tensor:
    """The input cell that each position copies, as in `Cycle.indices`."""
    pair = {"replicate": edge, "reflect": reflect, "symmetric": symmetric, "circular": wrap}[mode]
    terms = list(pair[1] if side == 1 else pair[0])
    first, forward, top, backward = [terms[i] * size + terms[i + 1] for i in range(0, 8, 2)]
    phase = position.remainder(forward + max(backward, 0))
    return torch.where(phase < forward, phase + first, top + forward - phase)


def _border(x: Tensor, axis: int, side: int, given: Side) -> Tensor:
    width, mode, fill = given
    shape, size = list(x.shape), x.shape[axis]
    shape[axis] = width
    if mode == "constant" or width == 0:
        return x.new_full(shape, fill)
    if size == 0:
        raise ValueError(f"cannot extend empty axis {axis} with mode '{mode}'; use 'constant'")
    position = torch.arange(width, device=x.device) + (size if side == 1 else -width)
    return x.transpose(0, axis)[_sources(position, size, side, mode)].transpose(0, axis)


def _extended(x: Tensor, axis: int, before: Side, after: Side) -> Tensor:
    """One axis padded. Autocast, which a script cannot switch off, may refuse to concatenate."""
    shape, start = list(x.shape), 0
    shape[axis] += before[0] + after[0]
    result = x.new_empty(shape)
    for piece in [_border(x, axis, 0, before), x, _border(x, axis, 1, after)]:
        result.narrow(axis, start, piece.shape[axis]).copy_(piece)
        start += piece.shape[axis]
    return result


def pad_sides(x: Tensor, sides: Sides) -> Tensor:
    """Pad each axis of x by its sides, with F.pad where that is right."""
    flat: list[int] = []
    used: list[Side] = []
    narrow, first = True, x.dim()
    for axis, (before, after) in enumerate(sides):
        flat = [before[0], after[0]] + flat  # noqa: RUF005
        narrow = narrow and max(before[0], after[0]) < x.shape[axis]
        for side in [before, after]:
            if side[0] > 0:
                used.append(side)
                first = min(first, axis)
    for _, name, value in used:  # PyTorch would let it wrap around.
        if name == "constant" and value <= -1 and x.dtype == torch.uint8:
            raise OverflowError(f"the fill is {value}, outside uint8's range, 0 to 255")
    if len(used) == 0:
        return x.clone()
    _, mode, fill = used[0]
    # The text of a fill tells -0.0 from 0.0.
    alike = all([side[1] == mode and str(side[2]) == str(fill) for side in used])  # noqa: C419
    if alike and mode == "constant" and x.numel() > 0:
        return torch.nn.functional.pad(x, flat[: 2 * (x.dim() - first)], mode, fill)
    count, usual = x.dim() - min(first, 2), x.is_floating_point() and x.element_size() > 1
    usual = usual and (x.is_cuda or x.dtype != torch.float16)  # PyTorch 2.5 lacks that.
    if alike and narrow and usual and first > 0 and count <= 3 and mode != "symmetric":
        padded = torch.nn.functional.pad(x, flat[: 2 * count], mode).to(x.dtype)  # for autocast
    else:
        padded = x
        for axis, (before, after) in enumerate(sides):
            if before[0] + after[0] > 0:
                padded = _extended(padded, axis, before, after)
    if x.dim() == 4 and not x.is_contiguous() and x.stride(1) == 1:
        return padded.contiguous(memory_format=torch.channels_last)
    return padded


def torch_pad(
    input: Tensor,
    pad: list[int],
    mode: str = "constant",
    value: Optional[float] = None,  # noqa: UP045 (TorchScript does not read the other spelling)
) -> Tensor:
    """What torch.jit.script compiles in place of `compat.torch_pad`."""
    mode = "constant" if mode == "zeros" else mode
    names = ["constant", "replicate", "reflect", "circular"]
    if mode not in names:
        raise ValueError(f"Unknown PyTorch mode '{mode}': choose from {names}")
    fill = 0.0 if value is None else value
    if fill != 0 and mode != "constant":
        raise ValueError(f"value={fill} is not used by mode='{mode}'")
    if len(pad) % 2 == 1 or len(pad) > 2 * input.dim():
        raise ValueError(f"pad has {len(pad)} numbers; give two for each of the last axes")
    x, flat = input, pad + [0] * (2 * input.dim() - len(pad))
    sides: Sides = []
    crops: list[tuple[int, int, int]] = []
    for axis, size in enumerate(input.shape):
        before, after = flat[-2 * axis - 2], flat[-2 * axis - 1]
        start = max(-before, 0)
        length = size - start + min(after, 0) if mode == "circular" else before + size + after
        if length < 0:
            raise ValueError(f"widths ({before}, {after}) crop more than axis {axis} has")
        if min(before, after) < 0 and mode == "circular":
            x = x.narrow(axis, start, length)
        elif min(before, after) < 0:
            crops.append((axis, start, length))
        sides.append(((max(before, 0), mode, fill), (max(after, 0), mode, fill)))
    x = pad_sides(x, sides)
    for axis, start, length in crops:
        x = x.narrow(axis, start, length)
    return x.clone() if len(crops) > 0 else x


def pad_by_rank(x: Tensor, sides: dict[int, Sides]) -> Tensor:
    """A scripted `nn.Pad`."""
    if x.dim() not in sides:
        raise ValueError(f"the input has {x.dim()} axes; the layer takes {sides.keys()}")
    return pad_sides(x, sides[x.dim()])


def convolve(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],  # noqa: UP045
    geometry: tuple[Sides, bool, list[int], list[int], int],
) -> Tensor:
    """A scripted `nn.Conv*`. With "same", the sides are those for a stride of 1."""
    widest, same, stride, dilation, groups = geometry
    x = input.unsqueeze(0) if input.dim() < weight.dim() else input
    sides, zeros, plain = widest[:2], [0] * len(stride), True
    for i, (before, after) in enumerate(widest[2:]):
        if same:
            total = max(before[0] + after[0] - (x.shape[2 + i] - 1) % stride[i], 0)
            before = (total // 2, before[1], before[2])
            after = (total - total // 2, after[1], after[2])
        sides.append((before, after))
        plain = plain and before[0] == after[0]
        for _, mode, fill in [before, after]:
            plain = plain and mode == "constant" and fill == 0
    widths = [pair[0][0] for pair in sides[2:]] if plain else zeros
    x = x if plain else pad_sides(x, sides)
    if len(stride) == 1:
        y = torch.conv1d(x, weight, bias, stride, widths, dilation, groups)
    elif len(stride) == 2:
        y = torch.conv2d(x, weight, bias, stride, widths, dilation, groups)
    else:
        y = torch.conv3d(x, weight, bias, stride, widths, dilation, groups)
    return y.squeeze(0) if input.dim() < weight.dim() else y


def _refusal(what: str) -> RuntimeError:
    return RuntimeError(
        f"torch.jit.script compiles anypad's layers in the copying modes, with fills that a float "
        f"holds, and not with {what}; use torch.jit.trace, torch.export or torch.compile"
    )


def _side(mode: Mode, width: int, fill: Any) -> Side:
    if isinstance(mode, Copying):
        return width, _NAMES[mode], 0.0
    if not isinstance(fill, Real) or (isinstance(fill, Integral) and abs(int(fill)) > 2**53):
        raise _refusal(f"the fill {fill}" if isinstance(fill, Number) else "an array as a fill")
    return width, "constant", float(fill)


def sides_of(ndim: int, widths: Any, mode: Any, axis: Any, options: dict[str, Any]) -> Sides:
    """The sides of a call to `pad` with an array of that rank."""
    request = read_request("pad", DTYPES["float64"], ndim, mode, axis, options)
    if request.by_function:
        raise _refusal("a function as mode")
    for pair in request.sides.values():
        for one, _ in pair:
            if not copies(one):
                raise _refusal(one.label)
    shape, given = (1,) * ndim, separate(mode, axis, options)[1]
    plan = make_plan(INTEGERS, request, shape, read_extent(INTEGERS, request, shape, widths), mode)
    fills: Any = {i: given[slot.position] for i, slot in enumerate(request.slots) if slot}
    sides = {(s.axis, s.side): _side(s.mode, s.length, fills.get(s.slot)) for s in spans(plan)}
    none = (0, "constant", 0.0)
    return [(sides.get((i, 0), none), sides.get((i, 1), none)) for i in range(ndim)]


def sides_by_rank(*arguments: Any) -> dict[int, Sides]:
    """`sides_of` each rank that the arguments suit. A script cannot know its input's rank."""
    found, errors = {}, []
    for ndim in range(_MOST_AXES + 1):
        try:
            found[ndim] = sides_of(ndim, *arguments)
        except ValueError as error:
            errors.append(error)
    if not found:
        raise errors[-1]
    return found
