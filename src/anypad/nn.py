"""PyTorch layers that pad in any mode. Importing this module imports PyTorch."""

from collections.abc import Callable, Mapping
from typing import Any

import torch

from ._conv import conv, read_padding
from ._core.convolution import Convolution
from ._core.grammar import Axes, Widths
from ._core.rules import Boundary, check_mode, is_function, read_rules
from ._core.sizes import INTEGERS
from ._pad import pad

__all__ = ["Conv1d", "Conv2d", "Conv3d", "Pad"]

_TORCH_NAMES = {"zeros": "constant", "replicate": "edge", "circular": "wrap"}


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """Modes or options, with `change` applied to each leaf, those inside rules included."""
    if isinstance(value, Mapping):
        return {key: _mapped(entry, change) for key, entry in value.items()}
    if type(value) in (tuple, list):
        return type(value)([_mapped(entry, change) for entry in value])
    if not isinstance(value, Boundary):
        return change(value)
    rule = object.__new__(type(value))
    for name, entry in vars(value).items():
        object.__setattr__(rule, name, _mapped(entry, change))
    return rule


def _renamed(mode: Any) -> Any:
    """A mode with PyTorch's names replaced by ours, and checked."""
    if isinstance(mode, Mapping):
        return {axis: _renamed(entry) for axis, entry in mode.items()}
    if isinstance(mode, (tuple, list)):
        return tuple([_renamed(entry) for entry in mode])
    mode = _TORCH_NAMES.get(mode, mode) if isinstance(mode, str) else mode
    check_mode(mode)
    return mode


def _is_state(leaf: Any) -> bool:
    return isinstance(leaf, (torch.Tensor, torch.nn.Module))


class _Padding(torch.nn.Module):  # type: ignore[misc]
    """Keeps the tensors inside a layer's rules in a child, `boundary`, as "0", "1" and so on."""

    def _adopt(self, mode: Any, options: dict[str, Any]) -> None:
        self.options = options
        self._slots: list[str] = []  # for each tensor as it is met, its name in `boundary`
        names: dict[int, str] = {}

        def register(leaf: Any) -> None:
            if not _is_state(leaf):
                return
            if not names:
                self.boundary = torch.nn.Module()
            if id(leaf) not in names:
                name = names[id(leaf)] = str(len(names))
                if isinstance(leaf, (torch.nn.Parameter, torch.nn.Module)):
                    setattr(self.boundary, name, leaf)
                else:
                    self.boundary.register_buffer(name, leaf, persistent=False)
            self._slots.append(names[id(leaf)])

        _mapped([mode, options], register)
        self._ours(mode)

    def _ours(self, mode: Any) -> Any:
        return mode if is_function(mode) else _renamed(mode)

    def _current(self, mode: Any) -> tuple[Any, dict[str, Any]]:
        """The mode and the options, around the tensors that the layer holds now."""
        options = self.options
        if self._slots:
            state = [getattr(self.boundary, name) for name in self._slots]
            mode, options = _mapped([mode, options], lambda v: state.pop(0) if _is_state(v) else v)
        return self._ours(mode), options

    def _shown(self, **arguments: Any) -> str:
        slots = list(self._slots)
        named = _mapped(
            {**arguments, **self.options},
            lambda leaf: _Name(f"boundary.{slots.pop(0)}") if _is_state(leaf) else leaf,
        )
        return ", ".join(f"{name}={value!r}" for name, value in named.items())


class _Name(str):
    __repr__ = str.__str__


class Pad(_Padding):
    """`anypad.pad` as a layer. `mode` also takes PyTorch's names.

    A Parameter inside a rule or an option trains, under the key `boundary.0`, `boundary.1` and so
    on, in order of appearance. Other tensors are non-persistent buffers, numbered along with them.

    Examples
    --------
    >>> Pad({-1: (1, 2)}, "circular")(torch.tensor([[1, 2, 3]]))
    tensor([[3, 1, 2, 3, 1, 2]])
    """

    def __init__(
        self, pad_width: Widths, mode: Any = "constant", *, axis: Axes = None, **options: Any
    ) -> None:
        super().__init__()
        self.pad_width, self.mode, self.axis = pad_width, mode, axis
        self._adopt(mode, options)

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        mode, options = self._current(self.mode)
        return pad(input, self.pad_width, mode, axis=self.axis, **options)

    def extra_repr(self) -> str:
        axis = {} if self.axis is None else {"axis": self.axis}
        return f"{self.pad_width!r}, {self._shown(mode=self.mode, **axis)}"


class _Conv(_Padding):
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
        self._adopt(padding_mode, options)
        if not is_function(padding_mode):
            read_rules(_renamed(padding_mode), options, list(axes), [], count + 2)

    def _conv_forward(self, input: torch.Tensor, weight: torch.Tensor, bias: Any) -> torch.Tensor:
        if input.ndim == weight.ndim - 1:  # dict keys and values refer to a batched input
            return self._conv_forward(input.unsqueeze(0), weight, bias).squeeze(0)
        mode, options = self._current(self.padding_mode)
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


class Conv3d(_Conv, torch.nn.Conv3d):  # type: ignore[misc]
    """`torch.nn.Conv3d` with any boundary. See `Conv2d`."""
