"""`conv` equals padding and then a plain sum over the kernel."""

import numpy as np
import pytest
from hypothesis import strategies as st

import anypad

from .. import oracle
from ..calls import RULES, Call, for_each, rule_named
from ..matrix import sample


def correlate(padded, weight, bias=None, stride=(1, 1, 1), dilation=(1, 1, 1), groups=1):
    """Channels first, one tap and one output channel at a time."""
    kernel, each = weight.shape[2:], weight.shape[0] // groups
    spans = [(k - 1) * d + 1 for k, d in zip(kernel, dilation, strict=False)]
    sizes = [(n - e) // s + 1 for n, e, s in zip(padded.shape[2:], spans, stride, strict=False)]
    result = np.zeros((len(padded), len(weight), *sizes), np.result_type(padded, np.int64))
    for out, channel, *tap in np.ndindex(weight.shape):
        index = [
            slice(k * d, k * d + (n - 1) * s + 1, s)
            for k, d, n, s in zip(tap, dilation, sizes, stride, strict=False)
        ]
        cells = padded[(slice(None), out // each * weight.shape[1] + channel, *index)]
        result[:, out] += cells.astype(result.dtype) * weight[(out, channel, *tap)]
    if bias is not None:
        result += bias.reshape(-1, *[1] * len(sizes))
    return result.astype(padded.dtype)


@st.composite
def convolutions(draw, depthwise):
    count, groups = draw(st.integers(1, 3)), draw(st.integers(1, 2))
    numbers = lambda most: tuple(draw(st.integers(1, most)) for _ in range(count))  # noqa: E731
    sizes, kernel, stride, dilation = numbers(5), numbers(3), numbers(3), numbers(2)
    inputs, outputs = (1, 1) if depthwise else (2, 3)  # in each group
    stride = (1,) * count if depthwise else stride
    x, weight = sample((2, inputs * groups, *sizes)), sample((outputs * groups, inputs, *kernel))
    padding, widths, mode = [], {}, {}
    along = draw(st.integers(2, count + 1))
    for axis, n, k, s, d in zip(range(2, 5), sizes, kernel, stride, dilation, strict=False):
        total = max(0, (-(-n // s) - 1) * s + (k - 1) * d + 1 - n)
        word = draw(st.sampled_from(["same", "causal", "widths"]))
        padding.append(k if word == "widths" else word)
        widths[axis] = {
            "same": (total // 2, total - total // 2),
            "causal": ((k - 1) * d, 0),
            "widths": (k, k),
        }[word]
        names = [draw(st.sampled_from([*oracle.MODES, *RULES, "user"])) for _ in range(2)]
        mode[axis] = tuple(
            name if name in oracle.MODES else rule_named(draw, name, x, axis, width, along)
            for name, width in zip(names, widths[axis], strict=True)
        )
    keywords = {"stride": stride, "dilation": dilation, "groups": groups}
    bias = sample(outputs * groups, seed=2) if draw(st.booleans()) else None
    spelled = padding[0] if len(set(padding)) == 1 else tuple(padding)
    return Call(x, widths, mode, {}), weight, bias, spelled, keywords


@pytest.mark.parametrize("depthwise", [False, True])
def test_conv_equals_pad_then_correlate(backend, as_if_large, depthwise):
    @for_each(backend, convolutions(depthwise), 28)
    def _(example):
        call, weight, bias, padding, keywords = example
        operands = [a if a is None else backend.array(a) for a in (call.x, weight, bias)]
        result = anypad.conv(*operands, padding=padding, mode=call.mode, **keywords)
        padded = call.expected()
        expected = correlate(padded, weight, bias, **keywords)
        backend.check(result, expected, False, 100 * np.abs(padded).max())


@pytest.mark.parametrize("mode", ["constant", "reflect"])
@pytest.mark.parametrize("batched", [True, False])
@pytest.mark.parametrize("channels", ["first", "last"])
@pytest.mark.parametrize("groups", [1, 3])
def test_layouts(backend, as_if_large, mode, batched, channels, groups):
    x, weight, bias = sample((1, 3, 5, 4)), sample((3, 3 // groups, 3, 2)), sample(3)
    expected = correlate(oracle.pad(x, {2: (1, 1), 3: (0, 1)}, mode), weight, bias, groups=groups)
    if channels == "last":
        x, expected = np.moveaxis(x, 1, -1), np.moveaxis(expected, 1, -1)
    x, expected = (x, expected) if batched else (x[0], expected[0])
    keywords = {"channel_axis": -1 if channels == "last" else int(batched), "groups": groups}
    result = anypad.conv(backend.array(x), weight, bias.tolist(), mode=mode, **keywords)
    backend.check(result, expected, False, 50)


@pytest.mark.parametrize("dtype", ["int32", "uint8", "float16", "float64", "complex64"])
def test_dtypes(backend, dtype):
    backend.need(dtype)
    x, weight = sample((2, 2, 6), dtype), sample((3, 2, 3), dtype)
    result = anypad.conv(backend.array(x), backend.array(weight), padding=((3, 0),), mode="wrap")
    backend.check(result, correlate(oracle.pad(x, {2: (3, 0)}, "wrap"), weight), False, 20)


def test_the_two_kinds_of_causal_padding_at_a_stride(backend):
    x, weight = backend.array(np.array([[[1, 2, 4, 8]]], "float32")), np.ones((1, 1, 4), "float32")
    for padding, sums in [
        ("causal", [1, 7]),
        ({-1: "causal"}, [1, 7]),
        (anypad.widths.causal(4, stride=2), [3, 15]),
    ]:
        result = anypad.conv(x, weight, padding=padding, stride=2)
        backend.check(result, np.array([[sums]], "float32"))


def test_valid_and_a_function_as_mode(backend):
    x, weight = sample((1, 1, 6)), sample((1, 1, 3))
    array = backend.array(x)
    backend.check(anypad.conv(array, weight, padding="valid"), correlate(x, weight), False)
    result = anypad.conv(array, weight, mode=lambda vector, *_: vector + 1)
    backend.check(result, correlate(oracle.pad(x, {2: (1, 1)}) + 1, weight), False)


@pytest.mark.parametrize("mode", ["constant", "wrap", "edge"])
def test_gradients_reach_input_weight_and_bias(backend, mode):
    if backend.vjp is None:
        pytest.skip("the library has no autograd")
    hosts, grad = [sample((1, 2, 3, 4)), sample((2, 2, 3, 3)), sample(2)], sample((1, 2, 3, 4))
    run = lambda x, *rest: correlate(oracle.pad(x, {2: (1, 1), 3: (1, 1)}, mode), *rest)  # noqa: E731
    results = backend.vjp(
        lambda *operands: anypad.conv(*operands, mode=mode),
        [backend.array(host) for host in hosts],
        backend.array(grad),
    )
    for i, host in enumerate(hosts):
        units = np.eye(host.size, dtype="float32").reshape(-1, *host.shape)
        changes = [run(*hosts[:i], host + unit, *hosts[i + 1 :]) - run(*hosts) for unit in units]
        expected = np.reshape([np.vdot(change, grad) for change in changes], host.shape)
        backend.check(results[i], expected, False, 100)


@pytest.mark.parametrize(
    ("shape", "kernel", "keywords", "message"),
    [
        ((1, 2, 5), (3, 3), {}, "1 to 3 kernel axes"),
        ((5,), (1, 1, 3), {}, "needs 1 spatial axes"),
        ((2, 5), (1, 2, 3), {}, "without a batch axis"),
        ((1, 2, 5), (1, 3, 3), {}, "in=2 channels"),
        ((1, 2, 5), (3, 1, 3), {"groups": 2}, "multiple of groups"),
        ((1, 2, 5), (1, 2, 3), {"padding": (1, 2)}, "nested pairs"),
        ((1, 2, 5), (1, 2, 3), {"padding": "full"}, "'same', 'valid', 'causal'"),
        ((1, 2, 2), (1, 2, 3), {"padding": "valid"}, "fewer than the 3"),
        ((1, 2, 5), (1, 2, 3), {"stride": 0}, "stride is 0"),
        ((1, 2, 5), (1, 2, 3), {"bias": [1, 2]}, "bias has shape"),
        ((1, 2, 5), (1, 2, 3), {"mode": lambda *_: None, "out": [0]}, "takes no out="),
        ((1, 2, 5, 5), (1, 2, 3, 3), {"mode": ("wrap", "edge")}, "sides or axes"),
    ],
)
def test_conv_errors(backend, shape, kernel, keywords, message):
    with pytest.raises(ValueError, match=message):
        anypad.conv(backend.array(sample(shape)), backend.array(sample(kernel)), **keywords)


@pytest.mark.parametrize("keywords", [{"padding": 1}, {"stride": 3}], ids=str)
def test_what_is_kept_from_one_call_misleads_no_other(backend, keywords):
    weight, stride = sample((2, 2, 5)), keywords.get("stride", 1)
    for size, fill in backend.some([(9, 0), (8, 2), (6, 0), (7, 1), (3, 0)], [(9, 0), (8, 2)]):
        x, total = sample((1, 2, size)), 4 - (size - 1) % stride if stride > 1 else 2
        for mode in ("constant", "wrap", anypad.Constant(fill), anypad.Neumann(fill)):
            padded = oracle.pad(x, {2: (total // 2, total - total // 2)}, mode)
            result = anypad.conv(backend.array(x), weight, mode=mode, **keywords)
            backend.check(result, correlate(padded, weight, stride=(stride,)), False, 100)
    with pytest.raises(ValueError, match="in=3 channels"):
        anypad.conv(backend.array(sample((1, 3, 9))), weight, **keywords)
    with pytest.raises(ValueError, match="imaginary"):
        anypad.conv(backend.array(sample((1, 2, 9))), weight, mode=anypad.Neumann(1j), **keywords)
    if stride == 1:
        with pytest.raises(ValueError, match="fewer than the 5"):
            anypad.conv(backend.array(sample((1, 2, 2))), weight, **keywords)


def test_float_weights_are_not_truncated_for_an_integer_array(backend):
    with pytest.raises(TypeError, match="convert the array to a float"):
        anypad.conv(backend.array(sample((1, 1, 4), "int32")), [[[0.5, 0.5]]])
