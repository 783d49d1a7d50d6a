"""PyTorch's autograd, transforms, layouts and tracers."""

import io
import random
import warnings
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch.fx.experimental.proxy_tensor import make_fx

import anypad
from anypad import widths
from anypad._adapters.torch.adapter import ADAPTER
from backends.torch import ONE_GRAPH

from .. import oracle
from ..calls import Weighted
from ..matrix import briefly, sample

LIBRARY = "torch"
WIDTHS = {2: (1, 2), 3: (4, 9)}
SIZES = [(2, 3, n, n + 3) for n in range(4, 16)]


def close(actual, expected):
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)


class Padding(torch.nn.Module):
    def __init__(self, mode):
        super().__init__()
        self.mode = mode

    def forward(self, x):
        return anypad.pad(x, WIDTHS, self.mode)


# PyTorch loads its forward-mode rules with its own deprecated torch.jit.script.
@pytest.mark.filterwarnings("ignore:.*torch.jit.script.*")
@pytest.mark.parametrize("mode", [*oracle.MODES, anypad.Robin(2, 1, 3)], ids=str)
def test_reverse_forward_and_second_order_gradients(backend, mode):
    x = backend.array(sample((3, 4), "float64")).requires_grad_()
    pairs = [(1, 2), (3, 9 if isinstance(mode, str) else 1)]

    def function(x):
        return anypad.pad(x, pairs, mode) ** 2

    assert torch.autograd.gradcheck(function, x, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, x, fast_mode=True)


@pytest.mark.filterwarnings("ignore:.*torch.jit.script.*")
@pytest.mark.parametrize("mode", oracle.MODES)
def test_function_transforms(backend, mode):
    x, function = backend.array(sample((2, 2, 3, 4, 5))), Padding(mode)
    close(torch.func.vmap(function)(x), torch.stack([function(row) for row in x]))
    leaf = x[0].clone().requires_grad_()
    function(leaf).square().sum().backward()
    close(torch.func.grad(lambda x: function(x).square().sum())(x[0]), leaf.grad)
    tangent = torch.autograd.functional.jvp(function, x[0], x[1])[1]
    close(torch.func.jvp(function, (x[0],), (x[1],))[1], tangent)


def test_the_result_of_a_kernel_can_be_changed_in_place_under_autograd(backend):
    x = backend.array(sample((3, 4))).requires_grad_()
    anypad.pad(x, 1, "wrap").mul_(2).sum().backward()
    close(x.grad, anypad.pad_adjoint(torch.full((5, 6), 2.0, device=x.device), 1, "wrap"))


def test_a_cached_call_follows_the_grad_mode(backend):
    x = backend.array(sample(5)).requires_grad_()
    for function in (anypad.pad, anypad.pad_adjoint):
        for enabled in (False, True, False):
            with torch.set_grad_enabled(enabled):
                assert function(x, 1, "wrap").requires_grad == enabled
        with torch.inference_mode():
            function(x, 1, "edge")
        assert not function(x.detach(), 1, "edge").is_inference()


@pytest.mark.parametrize("mode", ["maximum", "wrap"])
def test_gradients_pass_through_buffers(backend, mode):
    x, grad = backend.array(sample((3, 5))).requires_grad_(), backend.array(sample((5, 7)))
    expected = torch.autograd.grad(anypad.pad(x, 1, mode), x, grad)
    buffer = anypad.fill_halo(anypad.pad(x, 1), 1, mode)
    close(buffer, anypad.pad(x, 1, mode))
    close(torch.autograd.grad(buffer, x, grad), expected)
    out = anypad.pad(x, 1, mode, out=torch.empty_like(grad))
    close(torch.autograd.grad(out, x, grad), expected)
    for leaf in (x, x[:, 1:]):
        with pytest.raises(ValueError, match="leaf that requires grad"):
            anypad.fill_halo(leaf, 1)


def test_autograd_notices_a_kernels_write(backend):
    weight, out = backend.array(sample(5)).requires_grad_(), backend.array(sample(5))
    loss = (weight * out).sum()
    anypad.pad(backend.array(sample(3)), 1, out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("mode", oracle.MODES)
def test_meta_tensors_and_channels_last(backend, mode):
    x = backend.array(sample((2, 3, 4, 5))).contiguous(memory_format=torch.channels_last)
    for tensor in (x, x.to("meta"), x.clone().requires_grad_()):
        result = Padding(mode)(tensor)
        assert (result.shape, result.device) == ((2, 3, 7, 18), tensor.device)
        assert result.is_contiguous(memory_format=torch.channels_last)
    backend.check(Padding(mode)(x), oracle.pad(sample(x.shape), WIDTHS, mode), False)


def test_lazy_views_are_read_by_value(backend):
    host = sample((2, 3), "complex64")
    x = backend.array(host)
    anypad.pad(x, 1, "edge")
    backend.check(anypad.pad(x.conj(), 1, "edge"), np.pad(host.conj(), 1, "edge"))
    backend.check(anypad.pad(x.conj().imag, 1, "edge"), np.pad(-host.imag, 1, "edge"))
    backend.check(anypad.pad(x[:1].expand(4, 3), 1), np.pad(host[[0] * 4], 1))


@pytest.mark.parametrize("rank", [2, 3, 4, 5])
def test_any_layout_gives_the_strides_that_python_would_choose(backend, rank):
    rng = random.Random(rank)
    for _ in range(150):
        x = backend.array(sample([rng.choice([1, 2, 3, 4]) for _ in range(rank)]))
        x = x.movedim(-1, 1) if rng.random() < 0.7 else x.permute(rng.sample(range(rank), rank))
        x = rng.choice([x, x, x[..., ::2], x[0][None], x[:1].expand(3, *x.shape[1:])])
        result = anypad.pad(x, 1, "wrap")
        backend.check(result, np.pad(backend.host(x), 1, "wrap"))
        assert result.stride() == anypad.pad(x, deque([1]), "wrap").stride(), (
            x.shape,
            x.stride(),
        )
        assert result.stride() == ADAPTER.memory.empty(x, result.shape).stride()


def test_the_gradient_needs_neither_the_input_nor_the_callers_widths(backend):
    leaf, pairs = backend.array(sample((3, 4))).requires_grad_(), [[1, 2], [0, 3]]
    x = leaf * 1
    padded = anypad.pad(x, pairs, "reflect")
    expected = anypad.pad_adjoint(torch.ones_like(padded), pairs, "reflect")
    x.zero_()
    pairs.reverse()
    for grad in (torch.ones_like(padded), torch.ones_like(padded.T.contiguous()).T, None):
        output = padded.sum() if grad is None else padded
        close(torch.autograd.grad(output, leaf, grad, retain_graph=True)[0], expected)


def test_tensors_that_have_no_memory(backend):
    x = backend.array(sample(3)).requires_grad_()
    for _ in range(2):
        close(torch.autograd.grad(anypad.pad(x, 1, "edge").sgn().sum(), x)[0], torch.zeros_like(x))
    zeros = torch._efficientzerotensor(5, device=x.device)  # as the gradient of `sgn` is
    for view in (zeros[:3], zeros[2:]):
        backend.check(anypad.pad(view, 1, "edge"), np.zeros(5, "float32"))
    assert anypad.pad(torch._to_functional_tensor(x.detach()), 1, "edge").shape == (5,)


@pytest.mark.filterwarnings("ignore:The .grad attribute")  # PyTorch's own tracer reads it.
@pytest.mark.needs_torch("2.8")
def test_compiled_autograd_follows_the_backward_of_an_eager_pad(backend):
    torch.compiler.reset()
    x = backend.array(sample(9)).requires_grad_()
    padded = anypad.pad(x, 1, "edge")
    with torch._dynamo.compiled_autograd._enable(
        torch.compile(backend="eager", fullgraph=ONE_GRAPH)
    ):
        (padded * padded).sum().backward()
    close(x.grad, anypad.pad_adjoint(2 * padded.detach(), 1, "edge"))


class Labelled(torch.Tensor):
    """Passes a label on, as MONAI's MetaTensor does its metadata, and lists what it is shown."""

    label, shown = None, None

    @classmethod
    def __torch_function__(cls, function, types, arguments=(), keywords=None):
        result = super().__torch_function__(function, types, arguments, keywords)
        if isinstance(result, cls) and isinstance(arguments[0], cls):
            result.label = arguments[0].label
        if cls.shown is not None:
            cls.shown.append(function.__name__)
        return result


@pytest.mark.parametrize("mode", [*oracle.MODES, anypad.Robin(2, 1, 3)], ids=str)
def test_a_subclass_sees_one_call_and_keeps_its_kind(backend, monkeypatch, mode):
    host, pairs = sample((3, 4)), {0: (1, 2), 1: (3, 1)}
    leaf = backend.array(host).requires_grad_()
    x, shown = leaf.as_subclass(Labelled), []
    x.label = "scan"
    monkeypatch.setattr(Labelled, "shown", shown)
    result = anypad.pad(x, pairs, mode)
    assert (shown, type(result), result.label) == (["anypad"], Labelled, "scan")
    backend.check(result.as_subclass(torch.Tensor), oracle.pad(host, pairs, mode), False)
    expected = torch.autograd.grad(anypad.pad(leaf, pairs, mode).sum(), leaf)
    close(torch.autograd.grad(result.as_subclass(torch.Tensor).sum(), leaf), expected)


def test_a_subclass_in_the_other_functions_and_arguments(backend):
    def labelled(host):
        return backend.array(host).as_subclass(Labelled)

    class Checked(Weighted):
        def border(self, array, *where):
            assert type(array) is Labelled
            return super().border(array, *where)

    host, out = sample((3, 4)), labelled(sample((5, 6)))
    x, wrapped = labelled(host), np.pad(host, 1, "wrap")
    for result, expected in [
        (anypad.window(x, (-1, 2), "wrap"), wrapped[:3, :3]),
        (anypad.pad(x, 1, "wrap", out=out), wrapped),
        (anypad.fill_halo(labelled(np.pad(host, 1)), 1, "wrap"), wrapped),
        (anypad.pad_adjoint(labelled(wrapped), 1), host),
        (anypad.pad(x, 1, Checked(2)), oracle.pad(host, {0: (1, 1), 1: (1, 1)}, Weighted(2))),
        (anypad.pad(x, 1, anypad.Constant(x[0, 0])), np.pad(host, 1, constant_values=host[0, 0])),
        (anypad.compat.torch_pad(x, (1, 1, 1, 1), "circular"), wrapped),
    ]:
        assert type(result) is Labelled
        backend.check(result.as_subclass(torch.Tensor), expected)
    with pytest.raises(ValueError, match="negative width"):
        anypad.pad(x, -1)


def test_a_subclass_that_knows_only_pytorchs_functions_gets_operators(backend):
    class Wary(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, *arguments, **keywords):
            if function.__name__ == "anypad":
                return NotImplemented
            return super().__torch_function__(function, *arguments, **keywords)

    result = anypad.pad(backend.array(sample(3)).as_subclass(Wary), 4, "reflect")
    assert type(result) is Wary
    backend.check(result.as_subclass(torch.Tensor), np.pad(sample(3), 4, "reflect"))


def test_a_subclass_may_pad_while_it_handles_another_function(backend):
    class Padded(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, arguments=(), keywords=None):
            with torch._C.DisableTorchFunctionSubclass():
                return function(anypad.pad(arguments[0], 1, "edge"))

    result = torch.neg(backend.array(sample(3)).as_subclass(Padded))
    backend.check(result, -np.pad(sample(3), 1, "edge"))


def test_torch_size_is_a_width_and_sparse_is_refused(backend):
    x = backend.array(sample(3))
    assert anypad.pad(x, torch.Size([1, 2])).shape == (6,)
    with pytest.raises(TypeError, match="sparse"):
        anypad.pad(x.to_sparse(), 1)
    with pytest.raises(ValueError, match="out is on meta"):
        anypad.pad(x, 0, out=x.to("meta"))


def check_compiled(function, backend_name="aot_eager", sizes=SIZES, device="cpu"):
    """torch.compile gives the right result at each size, and where that is promised, one graph."""
    torch.compiler.reset()
    counter = CompileCounterWithBackend(backend_name)
    compiled = torch.compile(function, fullgraph=ONE_GRAPH, dynamic=True, backend=counter)
    counts = set()
    for shape in sizes:
        x = torch.tensor(sample(shape), device=device)
        close(compiled(x), function(x))
        counts.add(counter.frame_count)
    if ONE_GRAPH:
        assert counter.op_count > 0, "nothing was compiled"
        assert len(counts) == 1


@pytest.mark.parametrize(
    "mode", [*briefly(["constant", "reflect", "mean"], ["mean"]), Weighted(2)], ids=str
)
def test_one_graph_serves_every_size(mode):
    """The matrix holds every other mode to one graph over two sizes."""
    sizes = SIZES if isinstance(mode, str) else SIZES[3:]
    check_compiled(lambda x: anypad.pad(x, WIDTHS, mode), sizes=sizes)


@pytest.mark.parametrize(
    "helper",
    [
        pytest.param(lambda s: widths.to_size(s, (40, 41), side="both"), marks=pytest.mark.full),
        pytest.param(lambda s: widths.to_multiple(s, (8, 4), side="both"), marks=pytest.mark.full),
        lambda shape: widths.same(shape, (3, 4), stride=2),
    ],
    ids=["to_size", "to_multiple", "same"],
)
def test_width_helpers_make_no_graph_per_size(helper):
    mode = {2: "constant", 3: "reflect"}
    check_compiled(lambda x: anypad.pad(x, helper(x.shape), mode))


@pytest.mark.filterwarnings("ignore:.*torch.jit.script_method.*")  # inductor's own import
def test_inductor_and_a_cold_start(backend):
    if backend.variant.endswith(("pure", "large")):
        pytest.skip("the same graph as the other variant's")
    if backend.variant == "kernel" and not backend.full:
        pytest.skip("Inductor is slow to start on a new machine")
    mode = {2: (anypad.Constant(np.float32(0.5)), "wrap"), 3: ("reflect", "symmetric")}
    device = backend.array(sample(1)).device
    check_compiled(lambda x: anypad.pad(x, WIDTHS, mode), "inductor", device=device)


@pytest.mark.needs_torch("2.13")
def test_numpy_values_and_widths_compile():
    colour, width = anypad.Constant(np.array([[[1.0]], [[2.0]], [[3.0]]])), np.int64(2)
    check_compiled(lambda x: anypad.pad(x, {3: (width, 1)}, colour), sizes=SIZES[:3])


def test_compiled_channels_last_is_kept():
    torch.compiler.reset()
    compiled = torch.compile(
        Padding("wrap"), fullgraph=ONE_GRAPH, dynamic=True, backend="aot_eager"
    )
    x = torch.rand(2, 3, 5, 7).contiguous(memory_format=torch.channels_last)
    assert compiled(x).is_contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize("mode", briefly(oracle.MODES, ["reflect", "mean"]))
@pytest.mark.needs_torch("2.8")
def test_export_and_symbolic_tracing_with_dynamic_sizes(mode):
    module, x = Padding(mode), torch.rand(2, 3, 6, 7)
    sizes = {
        0: torch.export.Dim("n"),
        2: torch.export.Dim("h", min=2),
        3: torch.export.Dim("w", min=2),
    }
    exported = torch.export.export(module, (x,), dynamic_shapes=[sizes]).module()
    traced = make_fx(module, tracing_mode="symbolic")(x)
    for other in (torch.rand(4, 3, 2, 3), torch.rand(3, 3, 20, 30)):
        close(exported(other), module(other))
        close(traced(other), module(other))


@pytest.mark.parametrize("mode", oracle.MODES)
def test_jit_trace_follows_the_size(mode):
    module, file = Padding(mode), io.BytesIO()
    module(torch.rand(2, 3, 6, 7))  # a cached kernel must not be what is traced
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*torch.jit.* deprecated")
        torch.jit.save(torch.jit.trace(module, torch.rand(2, 3, 6, 7)), file)
        traced = torch.jit.load(io.BytesIO(file.getvalue()))
    for other in (torch.rand(2, 3, 6, 7), torch.rand(1, 2, 3, 20)):
        close(traced(other), module(other))


@pytest.mark.gpu
def test_a_backward_pass_and_a_fill_on_the_cpu_can_be_captured(backend):
    host, fill = sample((3, 7)), torch.tensor([[1.0], [2.0], [3.0]], dtype=torch.float64)
    x = backend.array(np.zeros_like(host))

    def gradient(x):
        leaf = x.detach().requires_grad_()
        padded = anypad.pad(anypad.pad(leaf, {1: 2}, "reflect"), {1: 1}, anypad.Constant(fill))
        return torch.autograd.grad(padded.cumsum(1).square().sum(), leaf)[0]

    gradient(x)
    result, replay = backend.capture(lambda: gradient(x))
    x.copy_(backend.array(host))
    replay()
    close(result.cpu(), gradient(torch.from_numpy(host)))


@pytest.mark.gpu
def test_the_cuda_kernel_runs_in_a_thread_that_has_no_context_yet(backend):
    host = sample((70, 90))
    x = backend.array(host)
    with ThreadPoolExecutor(1) as pool:
        backend.check(pool.submit(anypad.pad, x, 5, "wrap").result(), np.pad(host, 5, "wrap"))


class Tiles(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, i):
        x = sample((1024, 1024), seed=i)
        expected = np.pad(x, 3, "reflect")
        results = [anypad.pad(x, 3, "reflect"), anypad.pad(torch.from_numpy(x), 3, "reflect")]
        return all(np.array_equal(np.asarray(result).data, expected) for result in results)


@pytest.mark.filterwarnings("ignore:.*fork.*", "ignore:This DataLoader will create")
def test_forked_workers_after_a_threaded_call():
    assert Tiles()[0]
    loader = torch.utils.data.DataLoader(
        Tiles(), num_workers=2, multiprocessing_context="fork", timeout=60
    )
    assert [bool(right) for right in loader] == [True] * 4


def test_the_kernel_shares_pytorchs_threads():
    host, before = sample((9, 500, 500)), torch.get_num_threads()
    x = torch.from_numpy(host).requires_grad_()
    torch.set_num_threads(3)
    try:
        assert ADAPTER.memory.threads(8)[0] == 3
        padded = anypad.pad(x, 2, "reflect")
        padded.backward(padded.detach())
    finally:
        torch.set_num_threads(before)
    expected = np.pad(host, 2, "reflect")
    np.testing.assert_array_equal(padded.detach().numpy(), expected)
    np.testing.assert_array_equal(x.grad.numpy(), anypad.pad_adjoint(expected, 2, "reflect"))


@pytest.mark.full
def test_a_users_code_may_break_the_graph():
    class Breaking(anypad.Boundary):
        def border(self, array, axis, side, width):
            torch._dynamo.graph_break()
            return 2 * array[:width]

    def difference(p):
        torch._dynamo.graph_break()
        return p[2:] - p[:-2]

    def function(x):
        smooth = anypad.stencil(difference, anypad.pad(x, 1, Breaking()), 1, "reflect")
        return anypad.pad_stack([x, smooth], Breaking())

    torch.compiler.reset()
    compiled = torch.compile(function, dynamic=True, backend="eager")
    for x in (torch.rand(5), torch.rand(8)):
        close(compiled(x), function(x))


@pytest.mark.full
def test_float_coefficients_compile():
    rule = anypad.Robin(2.0, 1.5, 5.0, spacing=0.5)

    def function(x):
        return anypad.pad(x, {3: 2}, (rule, anypad.Neumann(1, spacing=1 / x.shape[3])))

    check_compiled(function, sizes=SIZES[:3])


def test_autocast_leaves_the_other_half_type_alone(backend):
    host = sample(5, "float16")
    x = backend.array(host).requires_grad_()
    with torch.autocast(x.device.type, torch.bfloat16):
        backend.check(anypad.pad(x, 1, "maximum"), np.pad(host, 1, "maximum"))


@pytest.mark.full
def test_a_compiled_window_may_have_symbolic_bounds_under_a_condition():
    def function(x, width):
        return anypad.window(x, (-width, width), anypad.Dirichlet(1))

    torch.compiler.reset()
    compiled, x = (
        torch.compile(function, fullgraph=ONE_GRAPH, backend="aot_eager"),
        torch.arange(4.0),
    )
    for width in (2, 3):
        close(compiled(x, width), function(x, width))


@pytest.mark.filterwarnings("ignore:.*nested tensors.*", "ignore:.*quantize.*")
@pytest.mark.parametrize("mode", ["edge", "mean"])
def test_other_storage_is_refused_by_name_after_an_ordinary_call(backend, mode):
    x = torch.ones(2, 3)
    for kind, tensor in [
        ("nested", torch.nested.nested_tensor([x[0], x[1, :2]])),
        ("quantized", torch.quantize_per_tensor(x, 1, 0, torch.qint8)),
        ("sparse", x.to_sparse()),
    ]:
        for other_mode in (mode, "wrap"):
            anypad.pad(x, 1, mode)
            with pytest.raises(TypeError, match=kind):
                anypad.pad(tensor, 1, other_mode)


def test_a_trainable_stencil_takes_an_input_from_inference_mode(backend):
    with torch.inference_mode():
        x = backend.array(sample((8, 8))) + 0
    scale = torch.tensor(2.0, device=x.device, requires_grad=True)
    anypad.stencil(lambda p: p[2:] * scale, x, {0: (0, 2)}, "wrap").sum().backward()
    close(scale.grad, x.sum())


@pytest.mark.filterwarnings("ignore:.*MaskedTensors is in prototype")
def test_a_masked_or_an_mkldnn_tensor_is_refused_by_name():
    x = torch.ones(2, 3)
    with pytest.raises(TypeError, match="MaskedTensor: its mask would be lost"):
        anypad.pad(torch.masked.masked_tensor(x, x > 0), 1)
    if torch.backends.mkldnn.is_available():
        with pytest.raises(TypeError, match=r"mkldnn torch.Tensor; pad its .to_dense"):
            anypad.pad(x.to_mkldnn(), 1)


def test_vmap_over_channels_last():
    x = torch.rand(2, 4, 5, 6).contiguous(memory_format=torch.channels_last)
    close(torch.vmap(Padding("reflect"))(x[None])[0], Padding("reflect")(x))


@pytest.mark.filterwarnings("ignore:.*torch.jit.* deprecated")
def test_traced_widths_to_a_size_do_not_crop_in_another_pad():
    def to_six(x):
        return torch.nn.functional.pad(x, anypad.widths.to_size(x.shape, (6,))[-1])

    traced = torch.jit.trace(to_six, torch.ones(5))
    assert traced(torch.ones(3)).tolist() == [1, 1, 1, 0, 0, 0]
    with pytest.raises(RuntimeError, match="index out of range"):
        traced(torch.ones(8))


def test_a_stencil_of_torchs_own_functions_is_called_once_on_a_stand_in():
    x, rate, calls = torch.rand(2, 900, 1000), torch.rand(2, 1, 1), []

    def fn(p):
        calls.append(p)
        flux = torch.where(p[:, 2:] > 0.5, (rate * p)[:, :-2], torch.diff(p.tanh(), n=2, dim=1))
        return torch.stack([torch.nn.functional.relu(flux[1]), flux[0].clamp(min=0.2)], dim=0)

    result = anypad.stencil(fn, x, {1: 1}, "wrap")
    assert [type(p).__name__ for p in calls] == ["StandIn"]
    close(result, fn(anypad.pad(x, {1: 1}, "wrap")))


def test_a_stencil_that_asks_whether_it_has_a_tensor_gets_one():
    def fn(p):
        return (torch.tensor(2.0) * (p - p.mean() if torch.is_tensor(p) else p))[2:]

    x = torch.rand(1800, 1000)
    close(anypad.stencil(fn, x, {0: 1}), fn(anypad.pad(x, {0: 1})))
