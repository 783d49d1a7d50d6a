"""PyTorch layers that pad in any mode. Importing this module imports PyTorch."""

# The public classes are defined here because pickles name their module.

from typing import TypeVar

import torch

from .._adapters.tracing import importing
from .._adapters.versions import require_recent
from .._core.grammar import Axes, Widths
from .._modes.foreign import TORCH_NAMES
from .._padding.calls import PadCall, perform
from .._padding.pad import pad
from .._padding.torchscript import ScriptBorders
from ._conv import ConvLayer
from ._rule_tensors import LayerWithRules
from ._scripted import borders_by_rank, pad_by_rank

__all__ = ["Conv1d", "Conv2d", "Conv3d", "Pad", "convert"]

require_recent("torch")

_ModelT = TypeVar("_ModelT", bound=torch.nn.Module)


class Pad(LayerWithRules):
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
    _sides: dict[int, ScriptBorders]

    def __init__(
        self, pad_width: Widths, mode: object = "constant", *, axis: Axes = None, **options: object
    ) -> None:
        super().__init__()
        if "out" in options:
            raise TypeError(
                "a layer makes a new tensor, and takes no out=; call anypad.pad for that"
            )
        self.pad_width = pad_width
        self.mode = mode
        self.axis = axis
        self._start(options)

    def __prepare_scriptable__(self) -> "Pad":
        """Keep the layer itself, as torch.jit.script would put any other into the user's model."""
        mode, options = self._current()
        self._sides = borders_by_rank(self.pad_width, mode, self.axis, options)
        return self

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if torch.jit.is_scripting():
            return pad_by_rank(input, self._sides)
        mode = self.mode
        if type(mode) is str and not self.options:
            mode = TORCH_NAMES.get(mode, mode)
            return perform(PadCall, input, self.pad_width, mode, self.axis, {})
        return self._by_pad(input)

    def _by_pad(self, input: torch.Tensor) -> torch.Tensor:
        mode, options = self._current()
        return pad(input, self.pad_width, mode, axis=self.axis, **options)

    def extra_repr(self) -> str:
        axis = {} if self.axis is None else {"axis": self.axis}
        return f"{self.pad_width!r}, {self._shown(mode=self.mode, **axis)}"


class Conv1d(ConvLayer, torch.nn.Conv1d):  # type: ignore[misc]
    """`torch.nn.Conv1d` with any boundary. See `Conv2d`."""

    _convolution = torch.conv1d


class Conv2d(ConvLayer, torch.nn.Conv2d):  # type: ignore[misc]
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


class Conv3d(ConvLayer, torch.nn.Conv3d):  # type: ignore[misc]
    """`torch.nn.Conv3d` with any boundary. See `Conv2d`."""

    _convolution = torch.conv3d


def convert(model: _ModelT, mode: object, **options: object) -> _ModelT:
    """Give an existing model another boundary, in place.

    Its convolutions, transposed convolutions, pools, pads and interpolations then see `mode` beyond
    their input's edges, as layers and as calls in a `forward`. Shapes, parameters and state-dict
    keys stay. An operation whose edges cannot be converted is named in a warning or an error.

    Examples
    --------
    >>> pool = torch.nn.AvgPool1d(3, stride=1, padding=1)
    >>> convert(pool, "wrap")(torch.tensor([[3.0, 0.0, 0.0, 0.0]]))
    tensor([[1., 1., 0., 1.]])

    Parameters
    ----------
    model
        Any `torch.nn.Module`. Converting it again replaces its mode.
    mode
        One mode for all spatial axes, by anypad's name or PyTorch's, or a dict such as
        `{-1: "wrap"}`. An axis that the dict omits keeps what it had. `None` restores the model.
    **options
        The mode's options, as in `anypad.pad`.

    Returns
    -------
    torch.nn.Module
        The model.
    """
    with importing():  # It loads torch.compile's front end, which takes a second.
        from ._converting.modules import convert_modules
    convert_modules(model, mode, options)
    return model
