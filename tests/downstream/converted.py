"""`convert` on real architectures: `nox -s downstream`."""

import copy
import pickle

import onnxruntime
import pytest
import torch

from anypad.nn import convert

from .architectures import ARCHITECTURES, image_from, vae

CYLINDER = {-1: "wrap"}
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
each_model = pytest.mark.parametrize("make", ARCHITECTURES.values(), ids=lambda make: make.__name__)

NORMS_OF_A_WHOLE_IMAGE = (torch.nn.GroupNorm, torch.nn.InstanceNorm2d)


def without_global_steps(model):
    """Through these, the far ends of the copies would reach their middle."""
    for module in list(model.modules()):
        for name, child in module.named_children():
            if isinstance(child, NORMS_OF_A_WHOLE_IMAGE):
                setattr(module, name, torch.nn.Identity())
        if hasattr(module, "attentions"):
            module.attentions = torch.nn.ModuleList([None] * len(module.attentions))
    return model


def error(actual, expected):
    return ((actual - expected).norm() / expected.norm()).item()


def images(rows=32, columns=64):
    return torch.rand(1, 3, rows, columns, generator=torch.Generator().manual_seed(1))


@each_model
def test_it_is_the_original_in_the_middle_of_copies(make):
    original, x = without_global_steps(make()).double(), images().double().requires_grad_()
    model = convert(copy.deepcopy(original), CYLINDER)
    expected = image_from(original(x.repeat(1, 1, 1, 11))).chunk(11, -1)[5]
    result = image_from(model(x))
    assert error(result, expected) < 1e-10
    assert error(image_from(original(x)), expected) > 1e-3

    grad = torch.randn_like(result)
    gradients = [
        torch.cat([one.flatten() for one in torch.autograd.grad(y, inputs, grad)])
        for y, inputs in [
            (result, [x, *model.parameters()]),
            (expected, [x, *original.parameters()]),
        ]
    ]
    assert error(*gradients) < 1e-10


@each_model
def test_the_whole_model_has_no_seam(make):
    """With its norms and attention too, to roll the input is to roll the result."""
    original, x = make(), images(64, 128)

    def seam(model):
        result = image_from(model(x))
        return error(image_from(model(x.roll(64, -1))), result.roll(result.shape[-1] // 2, -1))

    model = convert(copy.deepcopy(original), CYLINDER)
    model.load_state_dict(original.state_dict())
    assert seam(original) > 1e-2
    assert seam(model) < 1e-4
    assert seam(pickle.loads(pickle.dumps(model))) < 1e-4


@each_model
def test_it_compiles_to_one_graph_and_exports_to_onnx(make, tmp_path):
    model, x = convert(make(), CYLINDER), images()
    with torch.no_grad():
        expected = image_from(model(x))
        assert error(image_from(torch.compile(model, fullgraph=True)(x)), expected) < 1e-4

    class Image(torch.nn.Sequential):
        def forward(self, x):
            return image_from(self[0](x))

    torch.onnx.export(Image(model).eval(), (x,), tmp_path / "model.onnx")
    (result,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"x": x.numpy()})
    assert error(torch.from_numpy(result), expected) < 1e-4


def test_a_vae_decodes_checkpoints_and_saves(tmp_path):
    model, code = convert(vae(), "wrap").train(), torch.randn(1, 4, 4, 6, requires_grad=True)
    result = model.decode(code).sample
    assert error(model.decode(code.roll(1, -2)).sample, result.roll(8, -2)) < 1e-4

    model.enable_gradient_checkpointing()
    both = result, model.decode(code).sample
    assert error(*[torch.autograd.grad(y.square().sum(), code)[0] for y in both]) < 1e-5

    model.save_pretrained(tmp_path)
    loaded = type(vae()).from_pretrained(tmp_path)
    assert error(convert(loaded, "wrap").decode(code).sample, result) < 1e-5
