"""`conv`."""

from dataclasses import dataclass

from .._adapters import adapter_for
from .._core.adapter import Adapter
from .._core.array import Array, ArrayT, Unpack
from .._core.dtypes import INEXACT, INTEGER, SUMMABLE, Dtype
from .._core.grammar import length
from .._core.sizes import Shape
from .._core.values import as_operand, refuse_masked
from .._engine.targets import refuse_mask
from .._modes import ModeOptions, ModeOrFunction
from .._padding.door import PublicCall, Written, enter_or_be_a_node, public
from . import driver
from .convolving import Convolving
from .geometry import Arguments, kept_geometry, read_geometry
from .local import Borders


def _operand(lib: Adapter, dtype: Dtype, name: str, value: object, x: Array) -> Array:
    """`as_operand`, but floats are not truncated for an array of integers."""
    if dtype.kind in INTEGER and (lib.owns(value) or length(value) is not None):
        refuse_masked(name, value)
        own, array = adapter_for(value)
        if own.dtype(array).kind in INEXACT:
            raise TypeError(
                f"{name} is {own.dtype(array).name}, but the array is {dtype.name}; convert the "
                "array to a float first"
            )
    return as_operand(lib, name, value, x)


@dataclass
class ConvCall(PublicCall):
    """Its extent is the padding."""

    weight: object = None
    bias: object = None
    stride: object = 1
    dilation: object = 1
    groups: object = 1
    channel_axis: object = 1

    is_one_node_in_exports = False  # Quantizers find a convolution by the function that made it.

    def written(self) -> Written:
        keywords = {
            "padding": self.extent,
            "mode": self.mode,
            "stride": self.stride,
            "dilation": self.dilation,
            "groups": self.groups,
            "channel_axis": self.channel_axis,
            **self.options,
        }
        return Written((self.array, self.weight, self.bias), keywords)

    def arguments(self, weight: Shape, bias: Shape | None) -> Arguments:
        """What decides the geometry, for a weight and a bias of those shapes."""
        return Arguments(
            weight, bias, self.extent, self.stride, self.dilation, self.groups, self.channel_axis
        )

    def on_masked(self, lib: Adapter, x: Array) -> Array:
        refuse_mask("conv")

    def run(self, lib: Adapter, x: Array) -> Array:
        dtype = lib.dtype(x)
        if dtype.kind not in SUMMABLE:
            raise TypeError(f"conv is not defined for {dtype.name}; convert it to a float")
        # A function as the mode would take these for keywords of its own.
        if "out" in self.options or "axis" in self.options:
            raise ValueError("conv takes no out= or axis=; correlate takes both")
        weight = _operand(lib, dtype, "weight", self.weight, x)
        bias = None if self.bias is None else _operand(lib, dtype, "bias", self.bias, x)
        given = self.arguments(lib.shape(weight), None if bias is None else lib.shape(bias))
        is_plain = lib.signature(x) is not None
        if is_plain:
            geometry = kept_geometry(lib, x, given)
        else:
            notes = lib.sizes.noting()
            geometry = read_geometry(lib, notes, x, given)
            x = notes.enforced(x)
        # The widths name the spatial axes, so only a mode with rows needs to be told of them.
        has_rows = type(self.mode) is not str or self.options
        axes = geometry.spec.axes if has_rows else None
        borders = Borders(geometry.widths, self.mode, axes, self.options)
        convolving = Convolving(geometry, borders, weight, bias)
        if is_plain and geometry.is_depthwise:
            result = convolving.depthwise(lib, x)
            if result is not None:
                return result
        return driver.apply(lib, x, borders, convolving)


@public(ConvCall)
def conv(
    array: ArrayT,
    weight: object,
    bias: object = None,
    *,
    padding: object = "same",
    mode: ModeOrFunction = "constant",
    stride: object = 1,
    dilation: object = 1,
    groups: int = 1,
    channel_axis: int = 1,
    **options: Unpack[ModeOptions],
) -> ArrayT:
    """A 1-D, 2-D or 3-D cross-correlation, with any boundary.

    Examples
    --------
    >>> import numpy as np, anypad
    >>> anypad.conv(np.array([[[1.0, 2, 4]]]), [[[1, 0, -1]]], mode="wrap")
    array([[[ 2., -3.,  1.]]])

    Parameters
    ----------
    array
        `(batch, channels, *spatial)`, or with `channel_axis=-1`, `(batch, *spatial, channels)`.
        Without a batch axis, `channel_axis` is 0 or -1.
    weight, bias
        `(out, channels / groups, *kernel)` and `(out,)`. They are cast to the array's dtype.
    padding
        "same" (also strided; an odd cell goes after), "valid", "causal" or a number. Each spatial
        axis may have its own word, number or `(before, after)` pair, in a tuple or a dict by axis.
    mode, **options
        As in `pad`, with an entry for each spatial axis.
    stride, dilation
        One number, or one per spatial axis.
    groups
        How many groups the channels are split into, each with its own weights.

    Returns
    -------
    array
        An array laid out like the input, with `out` channels.
    """
    axis = out = None  # Keywords would make a small call slower.
    result: ArrayT = enter_or_be_a_node(
        ConvCall, array, padding, mode, axis, options, out, weight, bias, stride, dilation, groups,
        channel_axis,
    )  # fmt: skip
    return result
