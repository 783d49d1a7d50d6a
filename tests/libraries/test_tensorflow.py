"""TensorFlow's graphs with unknown sizes, its variables, and its own pad."""

import itertools
import runpy
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import anypad
from anypad._adapters.tensorflow import _PADDED

from .. import oracle
from ..documents import migrations
from ..matrix import assert_same, briefly, sample

UNKNOWN = [tf.TensorSpec([None, 3, None], "float32")]


@pytest.mark.parametrize("mode", briefly(oracle.MODES))
def test_one_graph_and_its_gradient_serve_every_size(mode):
    widths = {1: (1, 0), 2: (4, 9)}

    def function(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            padded = anypad.pad(x, widths, mode)
        return padded, tape.gradient(padded, x)

    graph = tf.function(function, input_signature=UNKNOWN).get_concrete_function()
    assert graph.structured_outputs[0].shape.as_list() == [None, 4, None]
    for x in (sample((1, 3, 1)), sample((2, 3, 12))):
        padded, gradient = graph(x)
        assert_same(padded.numpy(), oracle.pad(x, widths, mode), False, 100)
        if x.shape[2] > 1:
            assert_same(gradient.numpy(), function(tf.constant(x))[1].numpy(), False, 1000)


@pytest.mark.parametrize("mode", ["constant", "reflect", "symmetric"])
@pytest.mark.parametrize("dtype", sorted(dtype.name for dtype in _PADDED))
def test_its_own_pad_is_right_up_to_its_limits_and_unused_beyond(mode, dtype):
    for rank, width in itertools.product(range(1, 7), (2, 3, 4)):
        host, widths = sample((2,) * (rank - 1) + (3,), dtype), {0: (1, 0), rank - 1: (1, width)}
        options = {"constant_values": host.flat[0]} if mode == "constant" else {}
        result = anypad.pad(tf.constant(host), widths, mode, **options)
        assert_same(result.numpy(), oracle.pad(host, widths, mode, **options))


@pytest.mark.parametrize(("fill", "operator"), [(0, "Pad"), (-0.0, "PadV2"), (2.5, "PadV2")])
def test_a_constant_pad_in_a_graph_is_its_own(fill, operator):
    def function(x):
        widths = anypad.widths.to_multiple(tf.shape(x), (4,), side="both")
        return anypad.pad(x, {1: (1, 0), **widths}, constant_values=fill)

    graph = tf.function(function, input_signature=UNKNOWN).get_concrete_function()
    assert [op.type for op in graph.inputs[0].consumers() if op.type != "Shape"] == [operator]
    assert graph.outputs[0].shape.as_list() == [None, 4, None]
    for x, pair in [(sample((2, 3, 5)), (1, 2)), (sample((0, 3, 4)), (0, 0))]:
        expected = oracle.pad(x, {1: (1, 0), 2: pair}, "constant", constant_values=fill)
        assert_same(graph(tf.constant(x)).numpy(), expected)


def test_widths_from_an_unknown_size():
    @tf.function(input_signature=UNKNOWN)
    def function(x):
        widths = anypad.widths.to_multiple(tf.shape(x), (4,), side="both")
        padded = anypad.pad(x, widths, "wrap")
        return padded, anypad.unpad(padded, widths)

    x = sample((2, 3, 5))
    padded, back = function(x)
    assert_same(padded.numpy(), oracle.pad(x, {2: (1, 2)}, "wrap"))
    assert_same(back.numpy(), x)
    assert anypad.padded_shape(UNKNOWN[0].shape, 1) == (None, 5, None)


def test_variables_strings_and_what_is_refused():
    fill = tf.Variable(2.0)
    with tf.GradientTape() as tape:
        padded = anypad.pad(tf.Variable([1.0]), 2, constant_values=fill)
    assert tape.gradient(padded, fill) == 4
    assert anypad.compat.tf_pad(tf.constant(["a"]), [[1, 0]]).numpy().tolist() == [b"", b"a"]
    with pytest.raises(TypeError, match="ragged"):
        anypad.pad(tf.ragged.constant([[1], []]), 1)
    sparse = tf.sparse.from_dense([1, 0])
    with pytest.raises(TypeError, match=r"pad tf\.sparse\.to_dense\(array\)"):
        anypad.pad(sparse, 1)
    assert anypad.pad(tf.sparse.to_dense(sparse), 1).numpy().tolist() == [0, 1, 0, 0]
    with pytest.raises(ValueError, match="unknown rank"):
        tf.function(lambda x: anypad.pad(x, 1), input_signature=[tf.TensorSpec(None)])(1.0)


@pytest.mark.parametrize("function", [anypad.conv, anypad.correlate])
def test_tensorflows_own_convolution_is_used(function):
    kernel = sample((2, 3, 3) if function is anypad.conv else (3, 3))
    traced = tf.function(lambda x: function(x, kernel, mode="wrap"))
    graph = traced.get_concrete_function(*UNKNOWN).graph
    assert "Conv2D" in {operation.type for operation in graph.get_operations()}


@pytest.mark.parametrize(("channels", "biases"), [(4, 2), (2, 1)])
def test_a_graph_refuses_channels_that_do_not_suit_the_weight(channels, biases):
    weight = sample((2, 2, 3))

    @tf.function(input_signature=[tf.TensorSpec([None] * 3), tf.TensorSpec([None])])
    def layer(x, bias):
        return anypad.conv(x, weight, bias, channel_axis=-1)

    assert layer(sample((1, 5, 2)), sample(2)).shape == (1, 5, 2)
    with pytest.raises(tf.errors.InvalidArgumentError, match="must suit the weight"):
        layer(sample((1, 5, channels)), sample(biases))


@pytest.mark.parametrize("mode", ["CONSTANT", "REFLECT", "symmetric"])
def test_tf_pad_equals_the_original(mode):
    rng = np.random.default_rng(0)
    for _ in range(60):
        shape = rng.integers(1, 5, rng.integers(1, 5))
        x = sample(shape, rng.choice(["float32", "int64", "uint8"]))
        paddings = rng.integers(0, shape[:, None] + (mode != "REFLECT"), (len(shape), 2))
        expected = tf.pad(x, paddings, mode, 3).numpy()
        assert_same(anypad.compat.tf_pad(x, paddings, mode, 3), expected)
        result = anypad.compat.tf_pad(tf.constant(x), tf.constant(paddings), mode, 3)
        assert_same(result.numpy(), expected)


def test_the_keras_example():
    runpy.run_path(
        str(Path(__file__).parents[2] / "examples/keras_periodic.py"), run_name="__main__"
    )


@pytest.mark.parametrize("row", migrations("TensorFlow", "Keras"), ids=str)
def test_a_row_of_the_migration_table(row):
    names = {
        "tf": tf,
        "anypad": anypad,
        "pad_sequences": tf.keras.utils.pad_sequences,
        "tokens": [[1, 2, 3, 4, 5], [], [6, 7]],
        "pad": anypad.pad,
        "compat": anypad.compat,
        "x": tf.constant(sample((2, 3, 5, 6))),
    }
    assert_same(np.asarray(eval(row[2], names)), np.asarray(eval(row[1], names)))


def test_keras_variables_receive_gradients():
    x, fill = tf.keras.Variable([1.0, 2.0]), tf.keras.Variable(2.0)
    with tf.GradientTape() as tape:
        padded = anypad.pad(x, 2, ("edge", anypad.Constant(fill)))
    assert [g.numpy().tolist() for g in tape.gradient(padded, [x, fill])] == [[3, 1], 2]


def test_a_width_of_unknown_sign():
    x = sample((1, 3, 5))
    crop = tf.function(
        lambda x: anypad.compat.torch_pad(x, (tf.shape(x)[2] - 6, 2), "circular"), UNKNOWN
    )
    assert_same(crop(x).numpy(), anypad.compat.torch_pad(x, (-1, 2), "circular"))
    with pytest.raises(tf.errors.InvalidArgumentError, match="negative width"):
        tf.function(lambda x: anypad.pad(x, {2: (0, 3 - tf.shape(x)[2])}, "edge"), UNKNOWN)(x)
    with pytest.raises(tf.errors.InvalidArgumentError, match="negative width"):
        tf.function(lambda x: anypad.pad(x, {2: (0, 3 - tf.shape(x)[2])}), UNKNOWN)(x)


def test_a_graph_with_unknown_sizes_knows_the_size_that_was_asked_for():
    def function(x, y):
        clip = anypad.pad_to(x, 4, "edge", side="both", larger="crop")
        fixed = anypad.pad_stack([x, y], size=8)
        return clip, fixed, *anypad.pad_stack([x, y], multiple=4, return_mask=True)

    unknown = [tf.TensorSpec([None], "float32")] * 2
    graph = tf.function(function, input_signature=unknown).get_concrete_function()
    assert [x.shape.as_list() for x in graph.structured_outputs[:3]] == [[4], [2, 8], [2, None]]
    for given in [(sample(2), sample(3)), (sample(7), sample(1))]:
        for result, expected in zip(graph(*given), function(*given), strict=True):
            assert_same(result.numpy(), expected)
    with pytest.raises(tf.errors.InvalidArgumentError):
        graph(sample(9), sample(1))


def test_a_ragged_tensor_is_its_rows():
    ragged = tf.ragged.constant([[1, 2, 3], [], [4]])
    assert_same(anypad.pad_stack(ragged).numpy(), ragged.to_tensor().numpy())
    with pytest.raises(TypeError, match="pad_stack"):
        anypad.pad(ragged, 1)


def test_ragged_batches_of_a_dataset():
    rows = tf.data.Dataset.from_tensor_slices(tf.ragged.constant([[1, 2], [], [3], [4, 5, 6]]))
    batches = rows.ragged_batch(2, drop_remainder=True).map(anypad.pad_stack)
    assert [x.numpy().tolist() for x in batches] == [[[1, 2], [0, 0]], [[3, 0, 0], [4, 5, 6]]]
    with pytest.raises(ValueError, match="unknown number of rows"):
        rows.ragged_batch(2).map(anypad.pad_stack)


def test_a_graph_cuts_items_to_a_tensor_of_lengths():
    batch = sample((2, 3))
    items = tf.function(anypad.unpad_stack)(tf.constant(batch), tf.constant([1, 2]))
    assert_same(items[1].numpy(), batch[1, :2])
