"""What the convolution layers of every rank do."""

from collections.abc import Callable, Sequence
from typing import Any, Optional

import torch
from torch import Tensor

from .._adapters.torch.adapter import ADAPTER
from .._adapters.torch.memory import is_plain
from .._core.grammar import Pair, are_plain
from .._core.sizes import INTEGERS
from .._engine.request import read_modes
from .._filters.by_kernel import suits_depthwise
from .._filters.conv import conv
from .._filters.convolution import Convolution
from .._filters.geometry import axes_kept_same, read_padding
from .._filters.libraries.base import Depthwise
from .._modes import FILL_NAMES, is_function
from .._modes.foreign import TORCH_NAMES
from .._padding.calls import PadCall, perform
from ._rule_tensors import LayerWithRules
from ._scripted import borders_of, convolve

_NO_PADDING = ("valid", (0,), (0, 0), (0, 0, 0))
_CHANNEL_AXIS = 1
LEADING_AXES = 2  # The batch and the channels come before the spatial axes.


def _spatial_axes(count: int) -> tuple[int, ...]:
    return tuple(range(LEADING_AXES, LEADING_AXES + count))


def _unstrided(taps: tuple[int, ...], dilation: tuple[int, ...]) -> Convolution:
    """The geometry at a stride of 1, where the widths do not depend on the input's shape."""
    return Convolution(_spatial_axes(len(taps)), taps, (1,) * len(taps), dilation)


def _widths(padding: object, spec: Convolution) -> dict[int, Pair]:
    any_shape = (1,) * (LEADING_AXES + len(spec.axes))
    return read_padding(INTEGERS, padding, any_shape, spec)


class ConvLayer(LayerWithRules):
    """It comes before one of torch.nn's layers among the bases of a class."""

    _mode_attribute = "padding_mode"
    _convolution: Callable[..., Tensor]
    # torch.nn also lists the padding and its mode, which here may be more than a script can hold.
    __constants__ = ["stride", "dilation", "groups", "in_channels", "out_channels", "kernel_size"]  # noqa: RUF012

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] = 1,
        padding: object = 0,
        dilation: int | Sequence[int] = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: object = "zeros",
        device: torch.device | str | int | None = None,
        dtype: torch.dtype | None = None,
        **options: object,
    ) -> None:
        super().__init__(
            in_channels, out_channels, kernel_size, stride, 0, dilation, groups, bias, "zeros",
            device, dtype,
        )  # fmt: skip
        count = len(self.kernel_size)
        self.padding: Any = (padding,) * count if isinstance(padding, int) else padding
        self.padding_mode = padding_mode

        # The padding and the modes are read here only so that a bad one raises at once.
        ones = (1,) * count
        _widths(self.padding, _unstrided(taps=ones, dilation=ones))
        self._start(options)
        if not is_function(padding_mode):
            mode, _ = self._arguments()
            read_modes(mode, options, list(_spatial_axes(count)), LEADING_AXES + count)

    def __prepare_scriptable__(self) -> "ConvLayer":
        count = len(self.kernel_size)
        mode, options = self._current()
        spec = _unstrided(self.kernel_size, self.dilation)
        widths = _widths(self.padding, spec)
        borders = borders_of(LEADING_AXES + count, widths, mode, spec.axes, options)
        kept_same = axes_kept_same(self.padding, spec, LEADING_AXES + count)
        are_same = [axis in kept_same for axis in spec.axes]
        self._geometry = (borders, are_same, list(self.stride), list(self.dilation), self.groups)
        return self

    def _conv_forward(
        self,
        input: Tensor,
        weight: Tensor,
        bias: Optional[Tensor],  # noqa: UP045 (TorchScript does not read the other spelling)
    ) -> Tensor:
        if torch.jit.is_scripting():
            return convolve(input, weight, bias, self._geometry)
        if not torch.compiler.is_dynamo_compiling() and type(input) is Tensor:
            result = self._directly(input, weight, bias)
            if result is not None:
                return result
        return self._by_conv(input, weight, bias)

    def _directly(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor | None:
        """The result of a call that is as plain as those that torch.nn's layer takes, or None."""
        mode = self.padding_mode
        padding = self.padding
        if type(mode) is not str or self.options or not are_plain(padding, INTEGERS, 0):
            return None
        dtype = x.dtype
        for operand in (weight, bias):  # PyTorch refuses any other mix of devices.
            if operand is not None and (operand.dtype is not dtype or operand.is_meta):
                return None
        if not dtype.is_floating_point or x.ndim != LEADING_AXES + len(self.kernel_size):
            return None

        within_zeros = mode == "zeros"
        is_depthwise = self.groups == self.in_channels == self.out_channels
        if is_depthwise and max(self.stride) == 1 and is_plain(x):
            depthwise = Depthwise(x, weight, bias, _CHANNEL_AXIS, x.shape[-1], within_zeros)
            if suits_depthwise(ADAPTER, depthwise):
                return None

        if not within_zeros:
            if mode in FILL_NAMES or len(padding) != len(self.kernel_size) or not any(padding):
                return None
            widths = dict(enumerate(padding, LEADING_AXES))
            x = perform(PadCall, x, widths, TORCH_NAMES.get(mode, mode), None, {})
            padding = 0
        try:
            return self._convolution(
                x, weight, bias, self.stride, padding, self.dilation, self.groups
            )
        except (RuntimeError, TypeError):
            # Checking the shapes first would cost a tenth of a small call. `conv` names the fault.
            return None

    def _by_conv(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        # Dict keys and values refer to a batched input. A proxy's rank is known only later.
        missing_axes = LEADING_AXES + len(self.kernel_size) - input.ndim
        if isinstance(input, torch.fx.Proxy) or missing_axes == 1:
            batch = input[(None,) * missing_axes]
            return self._batched(batch, weight, bias)[(0,) * missing_axes]
        return self._batched(input, weight, bias)

    def _batched(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        mode, options = self._current()
        if type(self.padding) in (str, tuple) and self.padding_mode != "zeros":
            is_pointwise = self.padding == "same" and max(self.kernel_size) == 1
            if torch.is_grad_enabled() and (is_pointwise or self.padding in _NO_PADDING):
                input = input.clone()  # torch.nn keeps a copy for backward even with no border.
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
