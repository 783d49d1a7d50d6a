"""A converted model in PyTorch's tools, and the edges that cannot be converted."""

import copy
import inspect
import io
import pickle
import threading
import warnings
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch._dynamo.testing import CompileCounterWithBackend
from torch.nn.utils import parametrizations, parametrize
from torch.overrides import BaseTorchFunctionMode
from torch.utils.checkpoint import checkpoint

import anypad
import anypad.nn
from anypad.nn import convert

from ..matrix import briefly
from .test_torch import close
from .test_torch_convert import Calling, layers, middle, needs_one_graph

LIBRARY = "torch"
pytestmark = [
    needs_one_graph,
    pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning"),
]

CYLINDER = {-1: "wrap"}


class Network(nn.Module):
    """It has an edge of each kind, in layers and in calls."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.down = nn.Sequential(nn.Conv2d(2, 3, 3, padding=1), nn.Tanh(), nn.MaxPool2d(3, 2, 1))
        self.up = nn.ConvTranspose2d(3, 2, 4, 2, 1)
        self.ours = anypad.nn.Conv2d(3, 2, 3, padding=1, padding_mode="edge")

    def _smooth(self, x):
        return F.avg_pool2d(F.pad(x, (1, 1, 1, 1), "reflect"), 3, 1).sin()

    def decode(self, code):
        return self.up(code) + F.interpolate(self.ours(code), scale_factor=2, mode="bilinear")

    def forward(self, x, gain=1):
        code = self._smooth(self.down(x))
        skip = F.interpolate(code[:, :2], x.shape[2:], mode="bicubic")
        return (self.decode(code) + skip) * gain


def image(rows=6, columns=8):
    return torch.randn(2, 2, rows, columns, generator=torch.Generator().manual_seed(2))


def on_a_cylinder(x, model=None):
    return middle(model or Network(), x, "wrap", {-1: 3 * x.shape[-1]})


def test_it_is_the_same_model_with_the_same_state():
    model, x = Network(), image()
    text, state, plain = repr(model), copy.deepcopy(model.state_dict()), model(x)
    assert convert(model, "reflect") is model
    convert(model, CYLINDER).load_state_dict(state)
    assert (repr(model), list(model.state_dict())) == (text, list(state))
    assert isinstance(model, Network)
    assert list(inspect.signature(model.forward).parameters) == ["x", "gain"]
    close(model(x), on_a_cylinder(x))
    close(model.forward(x, gain=2), 2 * on_a_cylinder(x))

    assert convert(model, None)(x).equal(plain)
    assert [type(one) for one in model.modules()] == [type(one) for one in Network().modules()]
    assert b"_anypad" not in pickle.dumps(model)


def test_its_parts_are_converted_and_may_have_modes_of_their_own():
    model, original, x = convert(Network(), CYLINDER), Network(), image()
    close(model.down[:1](x), on_a_cylinder(x, original.down[:1]))
    code = original.down(x)
    close(model.decode(code), on_a_cylinder(code, original.decode))
    pair = convert(nn.Sequential(nn.ZeroPad1d(1), nn.ZeroPad1d(1), nn.ZeroPad1d(1)), "wrap")
    convert(pair[1], {})
    assert pair(torch.tensor([[1, 2]])).tolist() == [[0, 0, 2, 1, 2, 1, 0, 0]]


def saved_and_loaded(model):
    file = io.BytesIO()
    torch.save(model, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, saved_and_loaded])
def test_a_copy_is_converted_and_has_its_own_weights_and_mode(duplicate):
    model, x = convert(Network(), CYLINDER), image()
    other = duplicate(model)
    nn.init.zeros_(convert(model, "edge").up.weight)
    close(other(x), on_a_cylinder(x))
    assert convert(other, None)(x).equal(Network()(x))


def test_a_stored_model_opens():
    model = pickle.loads((Path(__file__).parents[1] / "data/converted_by_0.3.pickle").read_bytes())
    x = torch.tensor([[[1.0, 2], [3, 4]]])
    assert model(x).tolist() == [[[9, 9, 9], [2, 1, 2], [4, 3, 4]]]


def test_it_trains():
    model, x = convert(Network(), CYLINDER), image()
    optimizer, losses = torch.optim.Adam(model.parameters(), 0.03), []
    for _ in range(10):
        optimizer.zero_grad()
        losses.append(model(x).square().mean())
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0] / 2
    close(model(x.roll(2, -1)), model(x).roll(2, -1))


def test_parametrizations_come_and_go_and_their_weights_have_no_boundary():
    x, layer = image(), parametrizations.weight_norm(nn.Conv2d(2, 2, 3, padding=1))
    blur = Calling(lambda weight: F.avg_pool2d(weight, 3, 1, 1))
    parametrize.register_parametrization(layer, "weight", blur)
    original = copy.deepcopy(layer)
    expected = on_a_cylinder(x, original)
    close(convert(layer, CYLINDER)(x), expected)
    close(convert(copy.deepcopy(layer), None)(x), original(x))
    close(parametrize.remove_parametrizations(layer, "weight")(x), expected)
    assert type(convert(layer, None)) is nn.Conv2d


def test_a_later_parametrization_is_refused_until_the_model_is_converted_again():
    x, layer = image(), convert(nn.Conv2d(2, 2, 3, padding=1), CYLINDER)
    parametrize.register_parametrization(layer, "weight", Calling(blurred))
    with pytest.raises(RuntimeError, match="convert the model again"):
        layer(x)
    expected = on_a_cylinder(x, convert(copy.deepcopy(layer), None))
    close(convert(layer, CYLINDER)(x), expected)


class Checkpointed(Network):
    def __init__(self, run):
        super().__init__()
        self.run = run
        self.down.extend([nn.ZeroPad2d(1), nn.AvgPool2d(3, 1)])

    def forward(self, x):
        code = self.run(self._smooth, self.run(self.down, x))
        return self.run(lambda code: self.run(self._smooth, self.decode(code)), code)


def gradients(model, x):
    x = x.clone().requires_grad_()
    model(x).square().sum().backward()
    return [x.grad, *[one.grad for one in model.parameters()]]


@pytest.mark.filterwarnings("ignore:None of the inputs have requires_grad")
@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpoints_of_layers_methods_and_closures(reentrant):
    def run(function, x):
        return checkpoint(function, x, use_reentrant=reentrant)

    expected = gradients(convert(Checkpointed(lambda function, x: function(x)), CYLINDER), image())
    close(gradients(convert(Checkpointed(run), CYLINDER), image()), expected)
    whole = convert(Checkpointed(run), CYLINDER)
    close(gradients(Calling(lambda x: run(whole, x)), image())[0], expected[0])


class Blur(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return F.avg_pool2d(x, 3, 1, 1)

    @staticmethod
    def backward(ctx, grad):
        return F.avg_pool2d(grad, 3, 1, 1)


def test_a_backward_pass_that_would_not_follow_is_refused():
    model, x = convert(Calling(lambda x: Blur.apply(x)), CYLINDER), image().requires_grad_()
    with pytest.raises(RuntimeError, match=r"edges inside the autograd function at .*converted"):
        model(x)
    with pytest.raises(Exception, match="cannot change the edges inside"):
        torch.compile(model, fullgraph=True, backend="eager")(x)
    with torch.no_grad():
        close(model(x), on_a_cylinder(x, Blur.apply))


def test_a_backward_pass_by_hand_around_a_layer_is_named():
    class AroundALayer(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, layer):
            return layer(x)

        @staticmethod
        def backward(ctx, grad):
            return 2 * grad, None

    class Model(Calling):
        def forward(self, x):
            return AroundALayer.apply(x, self.function)

    model = Model(nn.AvgPool2d(3, 1, 1))
    with pytest.warns(UserWarning, match="backward pass of the autograd function"):
        convert(model, CYLINDER)(image().requires_grad_())
    torch.compiler.reset()
    with pytest.warns(UserWarning, match="backward pass of an autograd function"):
        torch.compile(model, fullgraph=True, backend="eager")(image().requires_grad_())


def test_an_exempt_autograd_function_may_call_anypad():
    class Padding(Blur):
        @staticmethod
        def forward(ctx, x):
            return anypad.pad(x, {-1: 1}, "edge")

    model = convert(nn.Sequential(Calling(Padding.apply)), CYLINDER)
    convert(model[0], {})
    close(model(image().requires_grad_()), anypad.pad(image(), {-1: 1}, "edge"))


def test_other_threads_and_later_calls_are_not_affected():
    x, other, results = image(), Network(), []

    def fail_after_a_thread(x):
        thread = threading.Thread(target=lambda: results.append(other(x)))
        thread.start()
        thread.join()
        raise KeyboardInterrupt

    expected = other(x)
    with pytest.raises(KeyboardInterrupt):
        convert(Calling(fail_after_a_thread), "wrap")(x)
    assert results[0].equal(expected)
    assert other(x).equal(expected)


def test_other_function_modes_may_lie_on_either_side():
    model, x = Network(), image()

    def inside(x):
        with BaseTorchFunctionMode():
            return model(x)

    with BaseTorchFunctionMode(), torch.device("cpu"):
        close(convert(Calling(inside), CYLINDER)(x), on_a_cylinder(x))


def test_a_pad_in_a_forward_is_converted_under_torch_compile():
    """It does not show `F.pad` to a function mode unless it is told to."""
    torch.compiler.reset()
    model, x = convert(Calling(Network()._smooth), CYLINDER), image()
    close(torch.compile(model, fullgraph=True, backend="eager")(x), model(x))


@pytest.mark.full
@pytest.mark.parametrize("compiler", ["aot_eager", "eager", "inductor"])
def test_it_compiles_to_one_graph_for_all_sizes(compiler):
    torch.compiler.reset()
    model, counter = convert(Network(), CYLINDER), CompileCounterWithBackend(compiler)
    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend=counter)
    for x in (image(8, 12), image(10, 16)):
        close(compiled(x), on_a_cylinder(x))
    # Inductor fixes the sizes of any transposed convolution that has gradients.
    assert counter.frame_count == 1 or compiler == "inductor"
    reference = convert(Network(), CYLINDER)
    close(gradients(compiled, x), gradients(reference, x))
    close(torch.compile(convert(model, "edge"), backend="eager")(x), convert(reference, "edge")(x))


@pytest.mark.full
@pytest.mark.filterwarnings("ignore:The .grad attribute of a Tensor that is not a leaf")
@pytest.mark.parametrize("compiler", ["eager", "inductor"])
def test_compiled_parts_checkpoints_and_graph_breaks(compiler):
    def with_a_break(function, x):
        torch._dynamo.graph_break()
        return function(x)

    torch.compiler.reset()
    x = image()
    expected = gradients(convert(Checkpointed(lambda function, x: function(x)), CYLINDER), x)
    for run in (with_a_break, lambda function, x: checkpoint(function, x, use_reentrant=False)):
        model = torch.compile(Checkpointed(run), backend=compiler)
        close(gradients(convert(model, CYLINDER), x), expected)
    model = Network()
    model.down = torch.compile(model.down, backend=compiler)
    model.ours.compile(backend=compiler)
    close(convert(model, CYLINDER)(x), on_a_cylinder(x))
    reference = convert(Network(), CYLINDER)
    for one in (model, reference):
        convert(one.down.get_submodule("0"), {})
    close(model(x), reference(x))

    compiled = torch.compile(blurred, backend=compiler)
    model = Calling(lambda x: checkpoint(compiled, x, use_reentrant=True))
    with pytest.raises(Exception, match="compiled inside a checkpoint"):
        convert(model, CYLINDER)(x.requires_grad_())


@pytest.mark.full
@pytest.mark.filterwarnings("ignore:.*upsample. is deprecated")
@pytest.mark.filterwarnings("ignore:Using padding='same' with even kernel")
@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_every_layer_compiles_to_what_it_gives_eagerly(rank, dynamic):
    x = torch.randn(2, 2, *[6, 9, 12][:rank])
    others = {
        "channels": nn.LocalResponseNorm(2),
        "indices": getattr(nn, f"MaxPool{rank}d")(3, 2, 1, return_indices=True),
    }
    if rank == 2:
        others["upsample"] = Calling(lambda x: F.upsample(x, scale_factor=2, mode="bilinear"))
        others["unfold"] = nn.Unfold(3, padding=1)
        others["antialias"] = Calling(lambda x: F.interpolate(x, 4, mode="bicubic", antialias=True))
    for name, layer in {**layers(rank), **others}.items():
        print(name)
        torch.compiler.reset()
        model = convert(layer, "wrap")
        close(torch.compile(model, fullgraph=True, dynamic=dynamic, backend="eager")(x), model(x))


TOOLS = ["export", "strict export", "jit.trace", "onnx", "jit onnx"]


# A strict export takes any function mode for a side effect.
@pytest.mark.filterwarnings("ignore:While compiling, we found certain side effects")
@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore:Constant folding")
@pytest.mark.parametrize("tool", briefly(TOOLS, ["jit onnx"]))
def test_it_exports_with_dynamic_sizes(tool, tmp_path):
    model, example = convert(nn.Sequential(Network()).eval(), CYLINDER), (image(8, 12),)
    sizes = [dict.fromkeys((2, 3), torch.export.Dim.AUTO)]
    if tool == "jit.trace":
        exported = torch.jit.trace(model, example)
    elif "export" in tool:
        strict = tool == "strict export"
        exported = torch.export.export(model, example, dynamic_shapes=sizes, strict=strict).module()
    else:
        runtime, path = pytest.importorskip("onnxruntime"), tmp_path / "model.onnx"
        how = {"dynamic_shapes": sizes}
        if tool == "jit onnx":
            how = {"dynamo": False, "dynamic_axes": {"x": {2: "rows", 3: "columns"}}}
        torch.onnx.export(model, example, path, input_names=["x"], **how)
        session = runtime.InferenceSession(path)

        def exported(x):
            return torch.from_numpy(session.run(None, {"x": x.numpy()})[0])

    for x in (*example, image(10, 16)):
        close(exported(x), on_a_cylinder(x))


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
def test_a_traced_resize_is_right_or_refuses_a_size_that_needs_more_taps():
    model = Calling(lambda x: F.interpolate(x, (4, 6), mode="bilinear", antialias=True))
    traced = torch.jit.trace(convert(model, CYLINDER), image(8, 12))
    for x in (image(8, 12), image(9, 7), image(3, 4)):
        close(traced(x), model(x))
    with pytest.raises(RuntimeError):
        traced(image(12, 20))


def test_fx_keeps_layers_and_refuses_calls_and_a_script_is_refused():
    model, x = convert(Network(), CYLINDER), image()
    close(torch.fx.symbolic_trace(model.down)(x), on_a_cylinder(x, Network().down))
    with pytest.raises(TypeError, match="fx cannot trace a call of pad"):
        torch.fx.symbolic_trace(model)
    with pytest.raises(RuntimeError, match="cannot compile a converted model"):
        torch.jit.script(model.down)


def blurred(x):
    return F.avg_pool2d(x, 3, 1, 1)


class Predicting(nn.Conv2d):
    def _doubled(self, x):
        return F.interpolate(x, scale_factor=2, mode="bilinear")

    def predict(self, x):
        return [self._doubled(one) for one in [x]][0]  # noqa: RUF015

    def by_its_layer(self, x):
        return self.upsample(x)


KERNEL = nn.Parameter(torch.ones(1, 1, 1, 1))
OUT_OF_REACH = {
    "align_corners": lambda x: F.interpolate(x, (9, 9), mode="bilinear", align_corners=True),
    "grid_sample": lambda x: F.grid_sample(x, x.movedim(1, -1), align_corners=False),
    "fold": lambda x: F.fold(x.reshape(2, 4, 24), (3, 5), 2, padding=1),
    "convolution": lambda x: torch.convolution(x, x, None, [1], [1], [1], False, [0], 1),
    "avg_pool2d": lambda x: torch.ops.aten.avg_pool2d.default(x, [3], [1], [1]),
    "stft": lambda x: torch.stft(x[0, 0], 4, window=torch.ones(4), return_complex=True),
    "conv1d.*channels or time": lambda x: F.conv1d(x[0], x[0, :, :, :3], padding=1),
    "a parameter": lambda x: F.pad(KERNEL, (1, 1, 1, 1)),
    "too few": lambda x: F.pad(x[0], (1, 1)),
    "a mask": lambda x: F.pad(x > 0, (0, 3)),
    "a value of its own": lambda x: F.pad(x, (0, 1), value=1.0),
    "convolution_backward": lambda x: nn.grad.conv2d_input(x.shape, x[..., :3, :3], x, padding=1),
    "of stft": lambda x: x[0, 0].stft(4, window=torch.ones(4), return_complex=True),
    "channels may be last": lambda x: F.pad(x, (0, 0, 0, 1, 0, 1)),
    "anypad.correlate": lambda x: anypad.correlate(x, [1, 2, 1]),
}


@pytest.mark.parametrize("name", OUT_OF_REACH)
def test_an_edge_that_is_out_of_reach_is_named_at_the_users_line(name):
    model, x = nn.Sequential(nn.MaxPool2d(1), Calling(OUT_OF_REACH[name])), image()
    expected = model(x)
    with pytest.warns(UserWarning, match=name) as caught:
        close(convert(model, CYLINDER)(x), expected)
    assert [one.filename for one in caught] == [__file__]
    convert(model[1], {})
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        close(model(x), expected)


def test_an_edge_is_named_under_torch_compile_too():
    torch.compiler.reset()
    model = convert(Calling(OUT_OF_REACH["grid_sample"]), "wrap")
    with pytest.warns(UserWarning, match="grid_sample"):
        torch.compile(model, fullgraph=True, backend="eager")(image())


def test_the_branches_of_a_cond_are_converted_or_named():
    model, x = Calling(lambda x: torch.cond(x.abs().sum() > 0, blurred, torch.sin, (x,))), image()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = convert(model, CYLINDER)(x)
    is_named = any("given to cond" in str(one.message) for one in caught)
    close(result, blurred(x) if is_named else on_a_cylinder(x, blurred))


def test_scripts_graphs_and_other_methods_are_named():
    with pytest.warns(UserWarning, match=r"model\.0 .* scripted, and calls avg_pool2d"):
        convert(nn.Sequential(torch.jit.script(nn.AvgPool2d(3, 1, 1))), "wrap")
    with pytest.warns(UserWarning, match="blurred .* scripted"):
        convert(Calling(torch.jit.script(blurred)), "wrap")
    model = Predicting(1, 1, 1)
    model.upsample = nn.Upsample(scale_factor=2, mode="bilinear")
    expected = model.predict(image())
    with pytest.warns(UserWarning, match="interpolate in Predicting.predict"):
        close(convert(model, CYLINDER).predict(image()), expected)
    close(model.by_its_layer(image()), on_a_cylinder(image(), model._doubled))
    with pytest.raises(TypeError, match="graph that calls avg_pool2d"):
        convert(torch.fx.symbolic_trace(blurred), "wrap")
    with pytest.raises(TypeError, match="scripted or traced"):
        convert(torch.jit.script(nn.ReLU()), "wrap")
    with pytest.raises(ValueError, match=r"model\.0 is a lazy layer"):
        convert(nn.Sequential(nn.LazyConv2d(1, 3)), "wrap")


@pytest.mark.parametrize(
    ("mode", "options", "message"),
    [
        ("wrapped", {}, "wrapped"),
        ({3: "wrap"}, {}, "from the end"),
        ({-4: "wrap"}, {}, "from the end"),
        (("wrap", "edge"), {}, "sides or axes"),
        ("wrap", {"constant_values": 1}, "constant_values"),
        (None, {"constant_values": 1}, "restores the model"),
    ],
    ids=str,
)
def test_a_bad_mode_changes_nothing(mode, options, message):
    model, x = convert(Network(), CYLINDER), image()
    with pytest.raises(ValueError, match=message):
        convert(model, mode, **options)
    close(model(x), on_a_cylinder(x))
