"""PyTorch layers that pad in any mode. Importing this module imports PyTorch."""

from collections.abc import Callable, Mapping
from typing import Any, Optional

import torch

from ._adapters.torch.adapter import ADAPTER
from ._adapters.torch.memory import is_plain
from ._adapters.versions import require_recent
from ._core.grammar import Axes, Widths, are_plain, is_listed
from ._core.sizes import INTEGERS
from ._engine.request import read_modes
from ._filters.by_kernel import suits_depthwise
from ._filters.conv import conv
from ._filters.convolution import Convolution
from ._filters.geometry import read_padding
from ._filters.libraries.base import Depthwise
from ._modes import FILL_NAMES, find_mode, is_function
from ._modes.boundary import Boundary, attributes, rule_with
from ._modes.foreign import TORCH_NAMES
from ._padding import torchscript as _torchscript
from ._padding.calls import PadCall, perform
from ._padding.pad import pad

__all__ = ["Conv1d", "Conv2d", "Conv3d", "Pad"]

require_recent("torch")

_NO_PADDING = ("valid", (0,), (0, 0), (0, 0, 0))
_STATE = (torch.Tensor, torch.nn.Module)


def _plain(value: Any, change: Callable[[Any], Any] = lambda single: single) -> Any:
    """An argument in dicts and tuples, with `change` applied to each single value."""
    if type(value) is str or isinstance(value, _STATE):
        return change(value)
    if isinstance(value, Mapping):
        return {key: _plain(entry, change) for key, entry in value.items()}
    return tuple([_plain(entry, change) for entry in value]) if is_listed(value) else change(value)


def _renamed(mode: Any) -> Any:
    """One mode by our name for it, if it has PyTorch's."""
    return TORCH_NAMES.get(mode, mode) if isinstance(mode, str) else mode


def _parts(value: Any, everywhere: bool = True) -> dict[Any, Any]:
    """What a container or a rule holds. Only `everywhere` looks in slots and named tuples."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Boundary):
        return attributes(value) if everywhere else vars(value)
    named = everywhere and isinstance(value, tuple) and hasattr(value, "_make")
    return dict(enumerate(value)) if named or type(value) in (tuple, list) else {}


def _state_in(value: Any, everywhere: bool = True) -> list[Any]:
    """The tensors and modules inside modes or options, as they are met."""
    if isinstance(value, _STATE):
        return [value]
    parts = _parts(value, everywhere).values()
    return [leaf for part in parts for leaf in _state_in(part, everywhere)]


def _replaced(value: Any, change: Callable[[Any], Any]) -> Any:
    """Modes or options, with `change` applied to each tensor and module inside them."""
    if isinstance(value, _STATE):
        return change(value)
    if not _state_in(value):
        return value
    parts = {key: _replaced(part, change) for key, part in _parts(value).items()}
    if isinstance(value, Mapping):
        return parts
    if isinstance(value, Boundary):
        return rule_with(type(value), parts)
    return getattr(value, "_make", type(value))(list(parts.values()))


class _Padding(torch.nn.Module):  # type: ignore[misc]
    """Keeps the tensors inside a layer's rules in a child, `boundary`, as "0", "1" and so on.

    The rules still hold the tensors that they were made with, which `_adopted` lists. `_slots` has
    the name in `boundary` of what stands for each one now, after `.to()` for example.

    Format 1 of the pickles and state dicts (see docs/architecture.md) has only the first
    `_format_1_count` names. They keep their numbers, and the others are numbered after them.
    """

    _version = 2  # of the state dict
    _mode_attribute: str

    def _start(self, options: dict[str, Any]) -> None:
        self._adopted: list[Any] = []
        self._slots: list[str] = []
        self._adopt(_state_in([getattr(self, self._mode_attribute), options], False))
        self._format_1_count, self.options = len(self._slots), options
        if not is_function(mode := self._current()[0]):
            _plain(mode, find_mode)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in (self._mode_attribute, "options") and "options" in vars(self):
            self._adopt(_state_in(self._arguments()))

    def _arguments(self) -> Any:
        mode, options = getattr(self, self._mode_attribute), self.options
        mode = TORCH_NAMES.get(mode, mode) if type(mode) is str else _plain(mode, _renamed)
        return mode, options and _plain(options)

    def _adopt(self, found: list[Any]) -> None:
        """Register each new tensor, under the name of one that has gone if there is such a name."""
        present = {id(leaf): leaf for leaf in found}
        held = dict(zip(self._slots, self._adopted, strict=True))
        free = [name for name, leaf in held.items() if present.pop(id(leaf), None) is None]
        if present and not held:
            self.boundary = torch.nn.Module().train(self.training)
        for leaf in present.values():
            name = free.pop(0) if free else str(len(held))
            if name in held:
                delattr(self.boundary, name)
            if isinstance(leaf, (torch.nn.Parameter, torch.nn.Module)):
                setattr(self.boundary, name, leaf)
            else:
                self.boundary.register_buffer(name, leaf, persistent=False)
            held[name] = leaf
        self._slots, self._adopted = list(held), list(held.values())

    def _registered(self, leaf: Any) -> Any:
        for adopted, name in zip(self._adopted, self._slots, strict=True):
            if leaf is adopted:
                return getattr(self.boundary, name)
        return leaf

    def _current(self) -> Any:
        """The mode and the options, around the tensors that the layer holds now."""
        for leaf in self._adopted:
            if self._registered(leaf) is not leaf:
                return _replaced(self._arguments(), self._registered)
        return self._arguments()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_adopted" not in state:  # Format 1 has a slot for each time that a tensor is met.
            met = _state_in([getattr(self, self._mode_attribute), self.options], False)
            met += [getattr(self.boundary, name) for name in self._slots[len(met) :]]
            self._adopted, self._format_1_count = met[: len(self._slots)], len(set(self._slots))
            self._adopt(_state_in(self._arguments()))

    def _load_from_state_dict(self, state: Any, prefix: str, metadata: Any, *others: Any) -> None:
        if metadata.get("version", 1) < 2 and len(self._slots) > self._format_1_count:
            for key, tensor in self.boundary.state_dict(keep_vars=True).items():
                if key.partition(".")[0] in self._slots[self._format_1_count :]:
                    state.setdefault(f"{prefix}boundary.{key}", tensor)
        super()._load_from_state_dict(state, prefix, metadata, *others)

    def _shown(self, **arguments: Any) -> str:
        names = {id(leaf): _Name(f"boundary.{i}") for i, leaf in enumerate(self._adopted)}
        named = _replaced({**arguments, **self.options}, lambda leaf: names.get(id(leaf), leaf))
        return ", ".join(f"{name}={value!r}" for name, value in named.items())


class _Name(str):
    __repr__ = str.__str__


class Pad(_Padding):
    """`anypad.pad` as a layer. `mode` also takes PyTorch's names.

    A Parameter inside a rule or an option trains, under the key `boundary.0`, `boundary.1` and so
    on, in order of appearance. Other tensors are non-persistent buffers, numbered along with them.
    Setting `mode` or `options` registers any new ones.

    Examples
    --------
    >>> Pad({-1: (1, 2)}, "circular")(torch.tensor([[1, 2, 3]]))
    tensor([[3, 1, 2, 3, 1, 2]])
    """

    _mode_attribute = "mode"
    _sides: dict[int, _torchscript.Sides]

    def __init__(
        self, pad_width: Widths, mode: Any = "constant", *, axis: Axes = None, **options: Any
    ) -> None:
        super().__init__()
        if "out" in options:
            raise TypeError(
                "a layer makes a new tensor, and takes no out=; call anypad.pad for that"
            )
        self.pad_width, self.mode, self.axis = pad_width, mode, axis
        self._start(options)

    def __prepare_scriptable__(self) -> "Pad":
        """Keep the layer itself, as torch.jit.script would put any other into the user's model."""
        mode, options = self._current()
        self._sides = _torchscript.sides_by_rank(self.pad_width, mode, self.axis, options)
        return self

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if torch.jit.is_scripting():
            return _torchscript.pad_by_rank(input, self._sides)
        mode = self.mode
        if type(mode) is str and not self.options:
            return perform(
                PadCall, input, self.pad_width, TORCH_NAMES.get(mode, mode), self.axis, {}
            )
        return self._by_pad(input)

    def _by_pad(self, input: torch.Tensor) -> torch.Tensor:
        mode, options = self._current()
        return pad(input, self.pad_width, mode, axis=self.axis, **options)

    def extra_repr(self) -> str:
        axis = {} if self.axis is None else {"axis": self.axis}
        return f"{self.pad_width!r}, {self._shown(mode=self.mode, **axis)}"


class _Conv(_Padding):
    _mode_attribute = "padding_mode"
    _convolution: Callable[..., torch.Tensor]
    # torch.nn also lists the padding and its mode, which here may be more than a script can hold.
    __constants__ = ["stride", "dilation", "groups", "in_channels", "out_channels", "kernel_size"]  # noqa: RUF012

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: Any = "zeros",
        device: Any = None,
        dtype: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(
            in_channels, out_channels, kernel_size, stride, 0, dilation, groups, bias, "zeros",
            device, dtype,
        )  # fmt: skip
        count = len(self.kernel_size)
        self.padding = (padding,) * count if isinstance(padding, int) else padding
        self.padding_mode = padding_mode
        ones, axes = (1,) * count, tuple(range(2, count + 2))
        read_padding(INTEGERS, self.padding, (1, 1, *ones), Convolution(axes, ones, ones, ones))
        self._start(options)
        if not is_function(padding_mode):
            read_modes(self._arguments()[0], options, list(axes), count + 2)

    def _directly(self, x: torch.Tensor, weight: torch.Tensor, bias: Any) -> torch.Tensor | None:
        """The result of a call that is as plain as those that torch.nn's layer takes, or None."""
        mode, padding, dtype = self.padding_mode, self.padding, x.dtype
        if type(mode) is not str or self.options or not are_plain(padding, INTEGERS, 0):
            return None
        for operand in (weight, bias):  # PyTorch refuses any other mix of devices.
            if operand is not None and (operand.dtype is not dtype or operand.is_meta):
                return None
        if not dtype.is_floating_point or x.ndim != len(self.kernel_size) + 2:
            return None
        depthwise = self.groups == self.in_channels == self.out_channels and max(self.stride) == 1
        zeros, plain = mode == "zeros", depthwise and is_plain(x)
        if plain and suits_depthwise(ADAPTER, Depthwise(x, weight, bias, 1, x.shape[-1], zeros)):
            return None
        if not zeros:
            if mode in FILL_NAMES or len(padding) != len(self.kernel_size) or not any(padding):
                return None
            x = perform(
                PadCall, x, dict(enumerate(padding, 2)), TORCH_NAMES.get(mode, mode), None, {}
            )
        geometry = self.stride, padding if zeros else 0, self.dilation, self.groups
        try:
            return self._convolution(x, weight, bias, *geometry)
        except (RuntimeError, TypeError):
            # Checking the shapes first would cost a tenth of a small call. `conv` names the fault.
            return None

    def __prepare_scriptable__(self) -> "_Conv":
        count, (mode, options) = len(self.kernel_size), self._current()
        ones, axes = (1,) * count, tuple(range(2, count + 2))
        spec = Convolution(axes, self.kernel_size, ones, self.dilation)
        widths = read_padding(INTEGERS, self.padding, (1, 1, *ones), spec)
        sides = _torchscript.sides_of(count + 2, widths, mode, axes, options)
        same = isinstance(self.padding, str) and self.padding == "same"
        self._geometry = sides, same, list(self.stride), list(self.dilation), self.groups
        return self

    def _conv_forward(
        self,
        input: torch.Tensor,
        weight: torch.Tensor,
        bias: Optional[torch.Tensor],  # noqa: UP045 (TorchScript does not read the other spelling)
    ) -> torch.Tensor:
        if torch.jit.is_scripting():
            return _torchscript.convolve(input, weight, bias, self._geometry)
        eager = not torch.compiler.is_dynamo_compiling() and type(input) is torch.Tensor
        result = self._directly(input, weight, bias) if eager else None
        return self._by_conv(input, weight, bias) if result is None else result

    def _by_conv(self, input: torch.Tensor, weight: torch.Tensor, bias: Any) -> torch.Tensor:
        # Dict keys and values refer to a batched input. A proxy's rank is known only later.
        missing = len(self.kernel_size) + 2 - input.ndim
        if isinstance(input, torch.fx.Proxy) or missing == 1:
            return self._batched(input[(None,) * missing], weight, bias)[(0,) * missing]
        return self._batched(input, weight, bias)

    def _batched(self, input: torch.Tensor, weight: torch.Tensor, bias: Any) -> torch.Tensor:
        mode, options = self._current()
        if type(self.padding) in (str, tuple) and self.padding_mode != "zeros":
            single = self.padding == "same" and max(self.kernel_size) == 1
            if torch.is_grad_enabled() and (single or self.padding in _NO_PADDING):
                input = input.clone()  # torch.nn keeps a copy for backward even then.
        return conv(
            input, weight, bias, padding=self.padding, mode=mode, stride=self.stride,
            dilation=self.dilation, groups=self.groups, **options,
        )  # fmt: skip

    def extra_repr(self) -> str:
        shown = {"kernel_size": self.kernel_size, "stride": self.stride, "padding": self.padding}
        if any(step != 1 for step in self.dilation):
            shown["dilation"] = self.dilation
        if self.groups != 1:
            shown["groups"] = self.groups
        if self.bias is None:
            shown["bias"] = False
        arguments = self._shown(**shown, padding_mode=self.padding_mode)
        return f"{self.in_channels}, {self.out_channels}, {arguments}"


class Conv1d(_Conv, torch.nn.Conv1d):  # type: ignore[misc]
    """`torch.nn.Conv1d` with any boundary. See `Conv2d`."""

    _convolution = torch.conv1d


class Conv2d(_Conv, torch.nn.Conv2d):  # type: ignore[misc]
    """`torch.nn.Conv2d` with any boundary. It takes the same arguments and state dicts.

    `padding` is as in `anypad.conv`. `padding_mode` is one of PyTorch's names or any anypad mode,
    and further keywords are that mode's options. Tensors in a rule are kept as in `Pad`.

    Examples
    --------
    >>> Conv2d(3, 8, 3, padding="same", padding_mode={2: "edge", 3: "circular"})(
    ...     torch.ones(1, 3, 5, 7)
    ... ).shape
    torch.Size([1, 8, 5, 7])
    """

    _convolution = torch.conv2d


class Conv3d(_Conv, torch.nn.Conv3d):  # type: ignore[misc]
    """`torch.nn.Conv3d` with any boundary. See `Conv2d`."""

    _convolution = torch.conv3d
