"""Under a tracer, a pad is PyTorch's own wherever that is right at every size of the trace."""

import random

import pytest
import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.testing import CompileCounter
from torch.export import Dim
from torch.overrides import TorchFunctionMode

import anypad
import anypad.nn
from anypad import compat, widths
from backends.torch import ONE_GRAPH

from .. import oracle
from ..matrix import assert_same, briefly, sample
from .test_torch import SIZES, check_compiled, close

LIBRARY = "torch"
PAD = torch.ops.aten.pad.default
OWN = ["constant", "edge", "reflect", "wrap"]

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.* deprecated")


class Calling(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class Watching(TorchFunctionMode):
    """Stands for a tracer at fixed sizes, and counts F.pad's calls."""

    count = 0

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        self.count += function is torch.nn.functional.pad
        return function(*arguments, **keywords or {})


@pytest.mark.own_size
@pytest.mark.parametrize("mode", OWN)
def test_its_own_pad_is_right_up_to_its_limits_and_unused_beyond(backend, mode):
    rng, watcher = random.Random(0), Watching()
    for _ in range(300):
        shape = rng.choices([0, 1, 2, 3, 4], [1, 4, 6, 9, 9], k=rng.randint(1, 6))
        host = sample(shape, rng.choice([*backend.dtypes, *["float32"] * 10]))
        axes = [a for a, size in enumerate(shape) if rng.random() < 0.5 and size]
        pairs = {a: (rng.choice([0, 1, 1, 2]), rng.choice([0, 1, 1, 2, 3, 4])) for a in axes}
        fill = rng.choice([sample(1, host.dtype)[0], host.dtype.type(-0.0)])
        options = {"constant_values": fill} if mode == "constant" else {}
        x = backend.array(host)
        if host.ndim == 4 and rng.random() < 0.5:
            x = x.contiguous(memory_format=torch.channels_last)
        with watcher:
            result = anypad.pad(x, pairs, mode, **options)
        backend.check(result, oracle.pad(host, pairs, mode, **options))
        assert result.is_contiguous() == anypad.pad(x, pairs, mode, **options).is_contiguous()
    assert 20 < watcher.count < 250 if ONE_GRAPH else watcher.count == 0


def exported(function, sizes, shape=(2, 3, 21, 22), **keywords):
    """The operators that make tensors, and the module."""
    program = torch.export.export(
        Calling(function), (torch.rand(shape),), dynamic_shapes=[sizes], **keywords
    )
    calls = [node for node in program.graph.nodes if node.op == "call_function"]
    made = [node.target for node in calls if isinstance(node.meta.get("val"), torch.Tensor)]
    return made, program.module()


EXTENTS = {
    "fixed": lambda shape: {2: (1, 2), 3: (7, 0)},
    "same": lambda shape: widths.same(shape, (3, 3), stride=2),
    "to_multiple": lambda shape: widths.to_multiple(shape, (8, 8), side="both"),
}


@pytest.mark.needs_torch("2.8")
@pytest.mark.parametrize("extent", briefly(EXTENTS, ["fixed", "to_multiple"]))
@pytest.mark.parametrize("mode", OWN)
def test_an_export_with_dynamic_sizes_is_one_operator(mode, extent):
    def function(x):
        return anypad.pad(x, EXTENTS[extent](x.shape), mode)

    least = 8 if mode in ("reflect", "wrap") else 1
    sizes = {0: Dim("n"), 2: Dim("h", min=least), 3: Dim("w", min=least)}
    made, module = exported(function, sizes)
    assert (made == [PAD]) == (mode != "wrap" or extent == "fixed")
    for shape in [(int(extent != "fixed"), 3, least, least), (1, 3, 16, 9), (3, 3, 9, 32)]:
        x = torch.rand(shape)
        close(module(x), function(x))


@pytest.mark.needs_torch("2.8")
@pytest.mark.parametrize("strict", briefly([False, True], [False]))
@pytest.mark.parametrize("mode", ["reflect", "wrap"])
def test_an_export_stays_right_below_the_size_that_it_assumes(mode, strict):
    """It takes a size to be at least 2, and then accepts 1."""
    width = 1 if mode == "reflect" else 2

    def function(x):
        grown = x if strict else torch.cat([x, x + 1], 1)
        return anypad.pad(x, {1: width}, mode), anypad.pad(grown, {1: width + 1}, mode)

    made, module = exported(function, {1: Dim("n")}, (2, 9), strict=strict)
    assert PAD not in made
    for size in (1, 2, 5):
        x = torch.rand(2, size)
        close(module(x), function(x))


@pytest.mark.needs_torch("2.8")
def test_an_exported_edge_takes_an_empty_batch_of_any_rank():
    for shape in [(4, 5), (4, 5, 6)]:
        pairs = dict.fromkeys(range(1, len(shape)), 2)
        made, module = exported(lambda x, p=pairs: anypad.pad(x, p, "edge"), {0: Dim("n")}, shape)
        assert made.count(PAD) == 1
        assert module(torch.ones(0, *shape[1:])).shape == (0, *[n + 4 for n in shape[1:]])


@pytest.mark.needs_torch("2.8")
def test_an_export_fills_an_empty_axis():
    def function(x):
        return [
            anypad.pad(x, (0, 8 - x.shape[0])),
            anypad.pad(x, widths.to_size(x.shape, 8, side="both"), constant_values=(1, 2)),
            anypad.pad(x, (8 - x.shape[0], 0), anypad.Constant(torch.tensor(3.0))),
            anypad.window(x, (-1, 4), constant_values=(1, 2)),
        ]

    _, module = exported(function, {0: Dim.DYNAMIC}, (3,))
    for size in (0, 1, 4, 7, 8):
        close(module(torch.arange(size) + 5.0), function(torch.arange(size) + 5.0))


@pytest.mark.needs_torch("2.8")
@pytest.mark.parametrize("mode", ["constant", "edge"])
def test_jit_trace_leaves_one_operator(mode):
    def function(x):
        return anypad.pad(x, widths.to_multiple(x.shape, (4, 4)), mode)

    traced = torch.jit.trace(function, torch.rand(2, 3, 5, 6))
    kinds = [node.kind() for node in traced.graph.nodes()]
    assert kinds.count("aten::pad") == 1
    assert not {"aten::cat", "aten::index_select"} & set(kinds)
    x = torch.rand(1, 2, 8, 1)
    close(traced(x), function(x))


@pytest.mark.parametrize("mode", [*OWN, "symmetric", "mean"])
def test_a_trace_keeps_float16_under_bfloat16_autocast(mode):
    def function(x):
        return anypad.pad(x, {2: (1, 2)}, mode)

    host = sample((2, 3, 5), "float16")
    x, expected = torch.from_numpy(host), oracle.pad(host, {2: (1, 2)}, mode)
    with torch.autocast("cpu", torch.bfloat16):
        traced = torch.jit.trace(function, x)
        with Watching():
            results = [function(x)]
        results += [traced(x) for _ in range(3)]  # It optimises after the first runs.
    for result in results:
        assert_same(result.numpy(), expected, mode != "mean")


def test_jit_trace_of_a_fill_for_each_channel():
    colour = anypad.Constant(torch.tensor([[[1.0]], [[2.0]], [[3.0]]]))

    def function(x):
        return anypad.pad(x, {2: 1, 3: (0, 2)}, colour)

    traced, x = torch.jit.trace(function, torch.rand(2, 3, 4, 5)), torch.rand(1, 3, 6, 2)
    close(traced(x), function(x))


@pytest.mark.needs_torch("2.8")
@pytest.mark.parametrize(
    ("mode", "width"),
    [
        ("constant", 5),
        ("edge", 5),
        ("reflect", 1),
    ],
)
def test_torch_compile_is_handed_one_operator(mode, width):
    seen = []

    def compiler(graph, inputs):
        seen.append([n.target.__name__ for n in graph.graph.nodes if n.op == "call_function"])
        return make_boxed_func(graph)

    torch.compiler.reset()
    backend = aot_autograd(fw_compiler=compiler)
    compiled = torch.compile(anypad.nn.Pad(width, mode, axis=(2, 3)), backend=backend, dynamic=True)
    for shape in SIZES[:2]:
        x = torch.rand(shape)
        close(compiled(x), anypad.pad(x, width, mode, axis=(2, 3)))
    assert [sum("pad" in name for name in names) for names in seen] == [1]


@pytest.mark.parametrize("tracked", briefly([False, True], [True]))
@pytest.mark.parametrize("mode", briefly(OWN, ["constant"]))
def test_widths_that_may_be_zero_make_one_graph_also_with_gradients(mode, tracked):
    scale = torch.ones((), requires_grad=tracked)

    def function(x):
        return anypad.pad(x * scale, widths.to_multiple(x.shape, (4, 2), side="both"), mode)

    check_compiled(function)


@pytest.mark.needs_torch("2.8")
@pytest.mark.parametrize("dtype", [torch.int64, torch.float32])
@pytest.mark.full
def test_a_changing_whole_fill_makes_no_graph_per_value(dtype):
    def function(x, fill):
        return anypad.pad(x, 1, constant_values=fill)

    torch.compiler.reset()
    counter, x = CompileCounter(), torch.ones(2, 3, dtype=dtype)
    compiled = torch.compile(function, fullgraph=True, backend=counter)
    for fill in range(2, 7):
        close(compiled(x, fill), function(x, fill))
    assert counter.frame_count == 2


@pytest.mark.parametrize("mode", OWN)
def test_vmap_takes_an_empty_batch(mode):
    assert torch.vmap(lambda x: anypad.pad(x, 1, mode))(torch.rand(0, 3, 4)).shape == (0, 5, 6)


def test_torch_pad_with_symbolic_widths_compiles():
    def function(x):
        return compat.torch_pad(x, (0, -x.shape[3] % 4, 1, 0), value=2.5)

    check_compiled(function)


@pytest.mark.filterwarnings("ignore:.*torch.jit.script_method.*")  # Inductor's own import
@pytest.mark.full  # Inductor is slow to start on a new machine.
@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize("mode", [*oracle.MODES, anypad.Robin(2, 1, 5)], ids=str)
def test_the_layers_on_inductor(mode, last):
    torch.compiler.reset()
    model = torch.nn.Sequential(
        anypad.nn.Conv2d(3, 4, 3, padding=1, padding_mode=mode),
        anypad.nn.Pad({2: 2, 3: (1, 9 if mode in oracle.COPYING else 2)}, mode),
    )
    compiled, weight = torch.compile(model, dynamic=True), model[0].weight
    order = torch.channels_last if last else torch.contiguous_format
    for shape in [(2, 3, 5, 7), (3, 3, 12, 6)]:
        x = torch.from_numpy(sample(shape)).contiguous(memory_format=order).requires_grad_()
        result, expected = compiled(x), model(x)
        close(result, expected)
        assert result.is_contiguous(memory_format=order)
        close(*[torch.autograd.grad(y.square().sum(), [x, weight]) for y in (result, expected)])
