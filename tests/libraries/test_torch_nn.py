"""anypad.nn, and PyTorch's own convolution under any boundary."""

import copy
import pickle
from collections import UserList, deque

import pytest
import torch

import anypad
import anypad.nn

from .. import oracle
from ..calls import Slotted, Weighted
from ..matrix import sample
from .test_torch import SIZES, check_compiled, close

LIBRARY = "torch"


@pytest.mark.filterwarnings("ignore:Using padding='same' with even kernel")
@pytest.mark.parametrize("mode", ["zeros", "reflect", "replicate", "circular"])
@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize(
    "arguments",
    [
        {"kernel_size": 3, "padding": 1},
        {"kernel_size": 4, "padding": "same", "bias": False},
        {"kernel_size": 2, "padding": 2, "stride": 2, "dilation": 2, "groups": 2},
        {"kernel_size": 3, "padding": "valid"},
    ],
    ids=str,
)
def test_a_layer_equals_torchs_and_loads_its_state(backend, mode, count, arguments):
    x = backend.array(sample((2, 4, *(5, 6, 7)[:count])))
    theirs, ours = [
        getattr(module, f"Conv{count}d")(4, 6, **arguments, padding_mode=mode, device=x.device)
        for module in (torch.nn, anypad.nn)
    ]
    ours.load_state_dict(theirs.state_dict())
    assert list(ours.state_dict()) == list(theirs.state_dict())
    close(ours(x), theirs(x))
    close(ours(x[0]), theirs(x[0]))


@pytest.mark.parametrize("mode", ["zeros", "constant", "reflect", "mean"])
def test_a_plain_layer_converts_and_refuses_as_conv_does(backend, mode):
    x = backend.array(sample((2, 4, 5, 6)))
    layer = anypad.nn.Conv2d(4, 6, 5, padding=(1, 2), padding_mode=mode, device=x.device)
    ours = "constant" if mode == "zeros" else mode
    for layer.padding in [(1, 2), (1,), ((2, 0), 1), (0, 0)]:
        for one in (x, x.double(), x.to("meta")):
            expected = anypad.conv(one, layer.weight, layer.bias, padding=layer.padding, mode=ours)
            close(layer(one), expected)
    layer.padding = (1, 2)
    for bad, error, message in [
        (x[:, :3], ValueError, "in=3 channels"),
        (x[:, :, :2], ValueError, "fewer than the 5"),
        (x[None], ValueError, "needs 2 spatial axes"),
        (x.long(), TypeError, "convert the array to a float"),
        (x.to_sparse(), TypeError, "sparse"),
    ]:
        with pytest.raises(error, match=message):
            layer(bad)
    with pytest.raises(NotImplementedError, match="meta"):
        layer.to("meta")(x)


@pytest.mark.parametrize(
    "mode",
    ["wrap", "reflect", "maximum", "linear_ramp", "value", Weighted(2), {2: "edge", 3: "constant"}],
    ids=str,
)
@pytest.mark.parametrize(
    "keywords",
    [{"padding": 1}, {"padding": (2, 3), "stride": 2, "dilation": (1, 2)}, {"padding": "causal"}],
    ids=str,
)
def test_the_gradients_of_a_convolution(backend, mode, keywords):
    shapes = [(2, 2, 4, 5), (3, 2, 3, 3), (3,), (2, 4, 1)]
    inputs = [backend.array(sample(s, "float64")).requires_grad_() for s in shapes]

    def function(x, weight, bias, value):
        rule = {2: "wrap", 3: anypad.Dirichlet(value * x.mean())} if mode == "value" else mode
        return anypad.conv(x, weight, bias, mode=rule, **keywords)

    close(function(*inputs), torch.func.functionalize(function)(*inputs))
    tolerance = {"fast_mode": True, "nondet_tol": 1e-9}
    assert torch.autograd.gradcheck(function, inputs, **tolerance)
    assert torch.autograd.gradgradcheck(function, inputs, **tolerance)


@pytest.mark.parametrize("side", [8, 256])
def test_a_layer_takes_whatever_autograd_allows_torchs(backend, side):
    host = sample((1, 2, side, side))

    def added_in_place(layer, x):
        h = x * 1
        h += layer(h)
        h.sum().backward()

    def input_from_inference_mode(layer, x):
        with torch.inference_mode():
            made = x + 1
        layer(made).sum().backward()

    def changed_in_place(layer, x):
        if isinstance(layer, anypad.nn.Conv2d):
            y = anypad.conv(x.movedim(1, -1), *layer.parameters(), mode="wrap", channel_axis=-1)
        else:
            y = layer(x)
        y.relu_().sum().backward()

    def backward_in_inference_mode(layer, x):
        loss = layer(x).sum()
        with torch.inference_mode():
            loss.backward()

    for use in (
        added_in_place, input_from_inference_mode, changed_in_place, backward_in_inference_mode
    ):  # fmt: skip
        grads = []
        for module in (anypad.nn, torch.nn):
            torch.manual_seed(0)
            x = backend.array(host).double().requires_grad_()
            layer = module.Conv2d(2, 2, 3, padding=1, padding_mode="circular").to(x)
            use(layer, x)
            grads.append([x.grad, layer.weight.grad, layer.bias.grad])
        close(*grads)


def learnable():
    fill, wall = torch.nn.Parameter(torch.zeros(3, 1, 1)), torch.ones(3, 1, 1)
    mode = {2: anypad.Constant(fill), 3: (anypad.Dirichlet(wall), Weighted(fill))}
    return anypad.nn.Conv2d(3, 2, 3, padding="same", padding_mode=mode)


def test_a_parameter_in_a_rule_trains_and_other_tensors_follow(backend):
    x = backend.array(sample((2, 3, 4, 5), "float64"))
    layer = learnable().to(x.device, x.dtype)
    assert list(layer.state_dict()) == ["weight", "bias", "boundary.0"]
    assert [(name, b.dtype) for name, b in layer.named_buffers()] == [("boundary.1", x.dtype)]
    before = layer(x)
    before.square().sum().backward()
    torch.optim.SGD([layer.get_parameter("boundary.0")], 0.1).step()
    assert not torch.allclose(layer(x), before)
    zeros = {"boundary.0": torch.zeros_like(x[0, :, :1, :1])}
    close(torch.func.functional_call(layer, zeros, x), before)


@pytest.mark.needs_torch("2.8")
@pytest.mark.own_size
@pytest.mark.full
def test_a_layer_crosses_the_poles_and_learns_a_coefficient(backend):
    def mode(signs, b):
        return {2: (anypad.Pole(3, sign=signs), anypad.Fold(-1)), 3: anypad.Robin(1, b, 3)}

    host, signs = sample((2, 2, 4, 6)), torch.tensor([1, -1]).reshape(2, 1, 1)
    x, b, widths = (
        backend.array(host),
        torch.nn.Parameter(torch.tensor(2.0)),
        {2: (1, 1), 3: (1, 1)},
    )
    layer = anypad.nn.Conv2d(2, 3, 3, padding=1, padding_mode=mode(signs, b)).to(x.device)
    padded = anypad.nn.Pad(widths, mode(signs, b))(x)
    close(padded, backend.array(oracle.pad(host, widths, mode(signs.numpy(), 2))))
    expected = torch.nn.functional.conv2d(padded, layer.weight, layer.bias)
    (gradient,) = torch.autograd.grad(expected.square().sum(), b)
    clone = pickle.loads(pickle.dumps(layer))
    for run in (clone, torch.compile(clone, fullgraph=True, backend="aot_eager")):
        close(result := run(x), expected)
        own = clone.get_parameter("boundary.1")
        close(torch.autograd.grad(result.square().sum(), own)[0], gradient)


def test_layers_pickle_and_print():
    fill = torch.nn.Parameter(torch.tensor(2.0))
    model = torch.nn.Sequential(learnable(), anypad.nn.Pad(1, axis=-1, constant_values=fill))
    x = torch.rand(1, 3, 4, 5)
    for clone in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        close(clone(x), model(x))
        assert clone[1].get_parameter("boundary.0") is not fill
    assert "Dirichlet(value=boundary.1, centering='cell')" in repr(model)
    assert "1, mode='constant', axis=-1, constant_values=boundary.0" in repr(model)
    assert repr(anypad.nn.Pad((1, 2), "wrap")) == "Pad((1, 2), mode='wrap')"


def test_a_bad_mode_is_refused_when_the_layer_is_made():
    with pytest.raises(ValueError, match="Unknown mode 'mirror'"):
        anypad.nn.Pad(1, "mirror")
    with pytest.raises(ValueError, match="padding is 'sme'"):
        anypad.nn.Conv2d(1, 1, 3, padding="sme")
    with pytest.raises(ValueError, match="constant_values is not used"):
        anypad.nn.Conv1d(1, 1, 3, padding_mode="circular", constant_values=1)


@pytest.mark.full
def test_layers_compile_to_one_graph():
    strided = anypad.nn.Conv2d(2, 2, 3, stride=2, padding=1, padding_mode="circular")
    model = torch.nn.Sequential(learnable(), anypad.nn.Pad({-1: (1, 9)}, "symmetric"), strided)
    check_compiled(model, sizes=SIZES[1:])


def test_a_layer_compiles_once_its_buffers_are_others():
    layer = anypad.nn.Pad({3: 1}, anypad.Dirichlet(torch.ones(3, 1, 1))).double().float()
    check_compiled(layer, "eager", SIZES[:2])


@pytest.mark.own_size
@pytest.mark.parametrize("size", [8, 300])
def test_autocast(backend, size):
    x = backend.array(sample((1, 4, size, size))).requires_grad_()
    theirs, ours = [
        module.Conv2d(4, 4, 3, padding=1, padding_mode="reflect", device=x.device)
        for module in (torch.nn, anypad.nn)
    ]
    ours.load_state_dict(theirs.state_dict())
    with torch.autocast(x.device.type, torch.bfloat16):
        expected = theirs(theirs(x))
        result = ours(ours(x))
    torch.testing.assert_close(result, expected, atol=0.05, rtol=0.05)
    result.float().mean().backward()
    assert x.grad.dtype == ours.weight.grad.dtype == torch.float32


@pytest.mark.parametrize("kind", [torch.tensor, lambda v: torch.nn.Parameter(torch.tensor(v))])
def test_a_layer_follows_a_new_mode(kind):
    x, old, new = torch.zeros(1, 1, 1), kind(1.0), kind(2.0)
    pad = anypad.nn.Pad({2: (1, 0)}, anypad.Constant(old))
    conv = anypad.nn.Conv1d(1, 1, 1, padding=((1, 0),), bias=False, padding_mode=pad.mode)
    torch.nn.init.ones_(conv.weight)
    for layer, name in ((pad, "mode"), (conv, "padding_mode")):
        setattr(layer, name, anypad.Constant(new))
        assert layer(x).tolist() == [[[2, 0]]]
        assert [*layer.boundary.parameters(), *layer.boundary.buffers()] == [new]
        setattr(layer, name, "zeros")
        assert layer(x).tolist() == [[[0, 0]]]
        layer.options = {"constant_values": old}
        assert layer(x).tolist() == [[[1, 0]]]
        layer.options["constant_values"] = new
        assert pickle.loads(pickle.dumps(layer))(x).tolist() == layer(x).tolist() == [[[2, 0]]]


def test_a_new_mode_leaves_the_other_tensors_as_the_layer_has_them():
    layer = anypad.nn.Pad(1, constant_values=torch.nn.Parameter(torch.tensor(1.0)))
    layer.load_state_dict({"boundary.0": torch.tensor(5.0)}, assign=True)
    layer.mode = (anypad.Constant(torch.tensor(3.0)), "constant")
    assert layer(torch.zeros(1)).tolist() == [3, 0, 5]


def test_a_parameter_in_a_slot_or_any_sequence_trains():
    first, second = [torch.nn.Parameter(torch.tensor(v)) for v in (2.0, 3.0)]
    layer = anypad.nn.Pad(1, UserList([Slotted(first), anypad.Constant(second)]))
    assert list(layer.parameters()) == [first, second]
    assert "Slotted(factor=boundary.0)" in repr(anypad.nn.Pad(1, Slotted(first)))
    x, changed = torch.ones(1), {"boundary.0": torch.tensor(7.0)}
    assert torch.func.functional_call(layer, changed, x).tolist() == [7, 1, 3]
    assert pickle.loads(pickle.dumps(layer))(x).tolist() == [2, 1, 3]
    with pytest.raises(RuntimeError, match="Missing key"):
        layer.load_state_dict(anypad.nn.Pad(1).state_dict())


def test_setting_a_mode_keeps_what_was_done_to_the_layers_tensors():
    rule, x = anypad.Constant(torch.nn.Parameter(torch.ones(1))), torch.zeros(1)
    layer = anypad.nn.Pad((1, 0), rule)
    layer.load_state_dict({"boundary.0": torch.tensor([3.0])}, assign=True)
    torch.nn.utils.parametrize.register_parametrization(layer.boundary, "0", torch.nn.Softsign())
    state = layer.state_dict()
    for mode in (None, "edge", rule):
        layer.mode = mode
        layer.load_state_dict(state)
    assert layer(x).tolist() == [0.75, 0]


def test_a_state_dict_of_format_1_lacks_the_tensor_of_a_mode_that_was_set_later():
    layer = anypad.nn.Pad(1)
    layer.mode = anypad.Constant(torch.nn.Parameter(torch.tensor(2.0)))
    layer.load_state_dict(torch.nn.Identity().state_dict())
    assert layer(torch.zeros(1)).tolist() == [2, 0, 2]


def test_a_rules_own_sequences_are_left_alone():
    class Recording(Weighted):
        def border(self, array, axis, side, width):
            self.seen.append(array)
            return super().border(array, axis, side, width)

    rule = Recording(torch.nn.Parameter(torch.tensor(2.0)))
    rule.seen, rule.long = deque(maxlen=3), range(10**9)
    layer = anypad.nn.Pad(1, rule)
    for _ in range(2):
        assert layer(torch.ones(1)).tolist() == [2, 1, 2]
    assert len(rule.seen) == 3


@pytest.mark.parametrize("padding", [0, "valid", "same"])
def test_the_input_of_a_layer_that_pads_nothing_may_be_changed_as_with_torchs(padding):
    for module in (torch.nn, anypad.nn):
        x = torch.ones(1, 2, 3, 3, requires_grad=True)
        h = x * 1
        h += module.Conv2d(2, 2, 1, padding=padding, padding_mode="circular")(h)
        h.sum().backward()
        assert x.grad is not None


def test_a_layer_takes_no_out():
    with pytest.raises(TypeError, match="takes no out="):
        anypad.nn.Pad(1, out=torch.empty(5))
