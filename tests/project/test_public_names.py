"""The public interface, which every later release must keep."""

import inspect
import pickle
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import get_args, get_type_hints

import numpy as np
import pytest
import torch

import anypad
import anypad.nn

DATA = Path(__file__).parents[1] / "data"
OPTIONS = (
    "constant_values=Ellipsis, end_values=Ellipsis, stat_length=Ellipsis, reflect_type=Ellipsis"
)
MODE = "mode='constant', *, axis=None"
CONV = (
    "in_channels, out_channels, kernel_size, stride=1, padding=0, dilation=1, groups=1, bias=True, "
    "padding_mode='zeros', device=None, dtype=None, **options"
)
SIGNATURES = {
    anypad: {
        "pad": f"array, pad_width, {MODE}, out=None, {OPTIONS}, **keywords",
        "index_map": "size, pad_width, mode, *, xp=None, device=None",
        "padded_shape": "shape, pad_width, *, axis=None",
        "unpad": "array, pad_width, *, axis=None",
        "pad_adjoint": f"grad, pad_width, {MODE}, **options",
        "fill_halo": f"padded, pad_width, {MODE}, **options",
        "window": f"array, bounds, {MODE}, out=None, **options",
        "patches": f"array, starts, size, {MODE}, batch_axis=None, return_mask=False, out=None, "
        "**options",
        "add_patches": "canvas, patches, starts, *, axis=None",
        "stitch": "patches, starts, shape, *, axis=None, weight=None",
        "tile_starts": "shape, size, *, overlap=0, axis=None",
        "repad": "batch, lengths, pad_width=0, mode='constant', *, axis=1, side='after', **options",
        "pad_packed": "values, offsets, mode='constant', *, size=None, multiple=None, "
        "side='after', larger='raise', return_mask=False, out=None, **options",
        "pack": "batch, lengths, *, side='after', total=None",
        "stencil": f"fn, array, pad_width, {MODE}, multiple=None, out=None, **options",
        "conv": "array, weight, bias=None, *, padding='same', mode='constant', stride=1, "
        "dilation=1, groups=1, channel_axis=1, **options",
        "correlate": f"array, kernel, {MODE}, odd='after', dtype=None, skip_nan=False, out=None, "
        "**options",
        "pad_to": "array, size=None, mode='constant', *, multiple=None, axis=None, side='after', "
        "odd='after', larger='raise', crop_side=None, out=None, **options",
        "pad_stack": "arrays, mode='constant', *, size=None, multiple=None, max_size=None, "
        "buckets=None, axis=None, side='after', odd='after', larger='raise', crop_side=None, "
        "dtype=None, like=None, return_mask=False, out=None, **options",
        "unpad_stack": "batch, shapes, *, axis=None, side='after', odd='after'",
        "Constant": "value",
        "Dirichlet": "value=0, *, centering='cell'",
        "Neumann": "gradient=0, *, spacing=1, centering='cell'",
        "Robin": "a, b, value, *, spacing=1, centering='cell'",
        "Pole": "along, *, sign=1, centering='cell'",
        "Fold": "along, *, sign=1, shift=0, period=None, centering='cell'",
        "Boundary": "",
        "register": "kind, *, unwrap=None, namespace=None",
    },
    anypad.widths: {
        "to_size": "shape, size, *, axis=None, side='after', odd='after'",
        "to_multiple": "shape, multiple, *, axis=None, side='after', odd='after'",
        "same": "shape, kernel_size, *, stride=1, dilation=1, axis=None, odd='after'",
        "causal": "kernel_size, *, stride=1, dilation=1, axis=-1",
        "from_torch": "flat",
        "from_onnx": "pads, axes=None",
        "from_edges": "top, bottom, left, right, *, layout='NCHW'",
        "trailing": "pairs",
        "leading": "pairs, *, batch_axes=0",
    },
    anypad.compat: {
        "torch_pad": "input, pad, mode='constant', value=None",
        "onnx_pad": "data, pads, constant_value=None, axes=None, mode='constant'",
        "tf_pad": "tensor, paddings, mode='CONSTANT', constant_values=0",
        "copy_make_border": "src, top, bottom, left, right, borderType, value=0",
        "mode_from": "library, name",
    },
    anypad.nn: {
        "Pad": f"pad_width, {MODE}, **options",
        "Conv1d": CONV,
        "Conv2d": CONV,
        "Conv3d": CONV,
        "convert": "model, mode, **options",
    },
}


def spelled(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))[1:-1]


@pytest.mark.parametrize("module", SIGNATURES, ids=lambda module: module.__name__)
def test_names_and_signatures(module):
    names = set(module.__all__) - {"widths", "compat", "typing"}
    assert {name: spelled(getattr(module, name)) for name in names} == SIGNATURES[module]


def test_the_types_can_be_used_when_a_program_runs():
    assert anypad.typing.__all__ == ["Axis", "Mode", "PadWidth", "Side"]
    assert get_args(anypad.typing.Side) == ("before", "after", "both")
    assert type(None) in get_args(anypad.typing.PadWidth | None)
    assert get_type_hints(anypad.window)["bounds"] == anypad.typing.PadWidth


def test_rules_are_immutable_readable_and_pickle():
    rule = anypad.Robin(2, 1, [5, 6], spacing=0.5)
    assert repr(rule) == "Robin(a=2, b=1, value=(5, 6), spacing=0.5, centering='cell')"
    assert pickle.loads(pickle.dumps(rule)) == rule != anypad.Robin(2, 1, [5, 7], spacing=0.5)
    for name in ("a", "other"):
        with pytest.raises(AttributeError, match="immutable"):
            setattr(rule, name, 1)


def test_what_release_0_1_stored_still_opens():
    """The file holds rules, layers and a state dict, and what each gave when it was written."""
    stored = pickle.loads((DATA / "stored_by_0.1.pickle").read_bytes())
    x, model = stored["x"], stored["model"]
    for rule, expected in stored["rules"]:
        np.testing.assert_allclose(anypad.pad(x.numpy(), {-1: 2}, rule), expected, atol=1e-5)
    model.load_state_dict(stored["state"])
    torch.testing.assert_close(model(x), stored["result"])


def test_what_release_0_2_stored_still_opens():
    """The file has rules, layers, a state dict and an fx graph, each with what it gave then."""
    stored = pickle.loads((DATA / "stored_by_0.2.pickle").read_bytes())
    x, layers = stored["x"], stored["layers"]
    for rule, expected in stored["rules"]:
        np.testing.assert_allclose(anypad.pad(x.numpy(), {2: 2}, rule), expected, atol=1e-5)
    torch.testing.assert_close(stored["graph"](x), stored["graph_result"])
    torch.testing.assert_close(layers(x), stored["layers_result"])
    layers.load_state_dict(stored["state"])
    torch.testing.assert_close(layers(x), stored["state_result"])


def test_layers_of_release_0_1_take_in_the_tensors_that_it_overlooked():
    """It registered no tensor in a slot or a named tuple, and so saved none in a state dict."""
    for layer, state, expected, names in pickle.loads((DATA / "layers_of_0.1.pickle").read_bytes()):
        assert list(layer.state_dict()) == names
        layer.load_state_dict(state)
        torch.testing.assert_close(layer(torch.ones(2, 2)), expected)
        for name, tensor in state.items():
            torch.testing.assert_close(layer.get_parameter(name), tensor)


@pytest.mark.parametrize(
    "value",
    [np.float32(1), np.True_, Fraction(1, 3), Decimal(2), np.datetime64(5, "D"), [np.int8(1), 2.5]],
    ids=repr,
)
def test_a_rule_around_immutable_values_equals_its_pickle(value):
    rule = anypad.Constant(value)
    assert {pickle.loads(pickle.dumps(rule))} == {rule} != {anypad.Constant(1)}
