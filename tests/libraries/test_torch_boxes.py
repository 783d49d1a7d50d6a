"""Starts, lengths and offsets under each of PyTorch's tools."""

import io

import numpy as np
import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

import anypad

from ..matrix import briefly, sample

pytestmark = [
    pytest.mark.needs_torch("2.8"),
    pytest.mark.filterwarnings(
        "ignore::FutureWarning",
        "ignore::DeprecationWarning",
        "ignore::UserWarning",
        "ignore:torch.tensor results are registered as constants",
        "ignore:Converting a tensor to a Python integer",  # A trace fixes the length of a start.
    ),
]


class Everything(torch.nn.Module):
    def forward(self, x, starts, lengths, offsets):
        tiles, mask = anypad.patches(x, starts, (3, 4), "reflect", return_mask=True)
        canvas = x + 0
        anypad.add_patches(canvas if torch.jit.is_tracing() else canvas[:], tiles, starts)
        values, ends = anypad.pack(x, lengths, side="before", total=12)
        return (
            tiles,
            mask,
            canvas,
            anypad.stitch(tiles, starts, x.shape, weight=[1, 2, 3, 4]),
            anypad.repad(x, lengths, (1, 2), "symmetric"),
            anypad.repad(x, lengths, side="before", constant_values=3),
            values,
            ends,
            anypad.pad_packed(x[0], offsets, "wrap", size=4, larger="crop", side="both"),
        )


def inputs(seed):
    """Each seed has its own sizes, and its own number of patches and of rows."""
    rng = np.random.default_rng(seed)
    x = sample((2, 7 + seed, 6 + 2 * seed), seed=seed)
    offsets = np.sort(rng.choice(x.shape[1] + 1, 4 + seed, replace=False))
    arrays = x, rng.integers(-3, 6, (5 + seed, 2)), rng.integers(1, 7, 2), offsets
    return tuple(map(torch.from_numpy, arrays))


OPEN_AXES = {"x": [1, 2], "starts": [0], "lengths": [], "offsets": [0]}


def in_onnx_runtime(model):
    session = pytest.importorskip("onnxruntime").InferenceSession(model)

    def run(*arrays):
        results = session.run(None, dict(zip(OPEN_AXES, [x.numpy() for x in arrays], strict=True)))
        return tuple(map(torch.from_numpy, results))

    return run


def traced(tool):
    model, example = Everything().eval(), inputs(0)
    sizes = [dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for axes in OPEN_AXES.values()]
    if tool in ("aot_eager", "inductor"):
        torch.compiler.reset()
        return torch.compile(model, fullgraph=True, dynamic=True, backend=tool)
    if tool.endswith("export"):
        strict = "strict" in tool
        return torch.export.export(model, example, dynamic_shapes=sizes, strict=strict).module()
    if tool == "onnx":
        pytest.importorskip("onnxscript")
        program = torch.onnx.export(model, example, dynamic_shapes=sizes, verbose=False)
        return in_onnx_runtime(program.model_proto.SerializeToString())
    if tool == "jit onnx":
        pytest.importorskip("onnx")
        file = io.BytesIO()
        names = {"input_names": list(OPEN_AXES), "dynamic_axes": OPEN_AXES}
        torch.onnx.export(model, example, file, dynamo=False, **names)
        return in_onnx_runtime(file.getvalue())
    if tool == "jit.trace":
        return torch.jit.trace(model, example, check_trace=False)
    return torch.fx.symbolic_trace(model)


TOOLS = ["aot_eager", "inductor", "export", "strict export", "onnx", "jit onnx", "jit.trace", "fx"]


@pytest.mark.parametrize("tool", briefly(TOOLS, ["jit onnx", "fx"]))
def test_one_graph_serves_any_numbers_and_sizes(tool):
    graph = traced(tool)
    with torch._dynamo.config.patch(error_on_recompile=True):
        for seed in range(3):
            assert_close(graph(*inputs(seed)), Everything()(*inputs(seed)))


@pytest.mark.full
def test_torch_compile_can_also_read_a_call_that_is_no_node(monkeypatch):
    monkeypatch.setattr("anypad._padding.dynamo._suits_a_node", lambda call: False)
    graph = traced("aot_eager")
    for seed in range(2):
        assert_close(graph(*inputs(seed)), Everything()(*inputs(seed)))


@pytest.mark.parametrize(
    "write",
    [
        lambda view: anypad.add_patches(view, torch.ones(1, 1, 1), [[0, 0]]),
        lambda view: anypad.fill_halo(view, 1, "wrap"),
        lambda view: anypad.window(view + 1, {1: (-1, 5)}, "edge", out=view),
    ],
)
def test_the_old_onnx_exporter_is_refused_a_write_that_it_would_lose(write):
    class Writing(torch.nn.Module):
        def forward(self, x):
            buffer = x + 1
            write(buffer[0])
            return buffer

    with pytest.raises(ValueError, match="loses a write"):
        torch.onnx.export(Writing(), inputs(0)[:1], io.BytesIO(), dynamo=False)


def test_a_trace_of_real_tensors_keeps_none_of_their_values():
    x, *numbers = inputs(0)
    others = [(array - 1).abs() for array in numbers[:2]] + [numbers[2] // 2 + torch.arange(4)]
    others[1] += 1
    assert_close(make_fx(Everything())(x, *numbers)(x, *others), Everything()(x, *others))


def test_vmap_maps_the_numbers_too():
    x, *numbers = inputs(0)
    mapped = [torch.stack([array, array.flip(0)]) for array in numbers[:2]]
    mapped.append(torch.tensor([[0, 1, 3], [2, 6, 7]]))
    xs = torch.stack([x, -x])
    expected = [Everything()(*arrays) for arrays in zip(xs, *mapped, strict=True)]
    wanted = tuple(map(torch.stack, zip(*expected, strict=True)))
    assert_close(torch.vmap(Everything())(xs, *mapped), wanted)
    crops = torch.vmap(lambda starts: anypad.patches(x, starts, (3, 4), "reflect"))(mapped[0])
    assert_close(crops[0], wanted[0][0])


def test_a_mode_or_a_transform_that_makes_no_graph_leaves_the_numbers_readable():
    values, offsets = torch.arange(3.0), torch.tensor([0, 2, 3])
    with FlopCounterMode(display=False):
        assert anypad.pad_packed(values, offsets).tolist() == [[0, 1], [2, 0]]
    grad = torch.func.grad(lambda values: anypad.pad_packed(values, offsets, "edge").sum())
    assert grad(values).tolist() == [1, 1, 2]


def floats_of(x, *numbers):
    return tuple(y for y in Everything()(x, *numbers) if y.is_floating_point())


def test_gradients_of_gradients():
    x, *numbers = inputs(0)
    arguments = (x.double().requires_grad_(), *numbers)
    assert torch.autograd.gradcheck(floats_of, arguments, fast_mode=True, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(floats_of, arguments, fast_mode=True)


def test_the_backward_pass_reads_no_argument_again():
    x, *numbers = inputs(0)
    x.requires_grad_()

    def gradient(results):
        return torch.autograd.grad(sum((y * y).sum() for y in results), x)

    expected = gradient(floats_of(x, *numbers))
    with FlopCounterMode(display=False):  # It watches only the first of a checkpoint's two runs.
        checkpointed = checkpoint(floats_of, x, *numbers, use_reentrant=False)
    assert_close(gradient(checkpointed), expected)
    results = Everything()(x, *numbers)
    for array in [*numbers, results[7]]:
        array.zero_()
    assert_close(gradient([y for y in results if y.is_floating_point()]), expected)


@pytest.mark.parametrize("spelling", [list, np.array])
def test_numbers_on_the_host_are_constants_of_a_graph(spelling):
    x, starts = inputs(0)[0], spelling([[-1, 2], [3, 4]])
    torch.compiler.reset()

    def cut(x):
        return anypad.patches(x, starts, (3, 4), "edge")

    assert_close(torch.compile(cut, fullgraph=True, backend="aot_eager")(x), cut(x))


def test_a_compiled_call_reads_and_checks_each_list_of_lengths():
    torch.compiler.reset()
    x = torch.ones(2, 4)
    whole = torch.compile(lambda x, n: anypad.pack(x, n)[0], backend="aot_eager", fullgraph=True)
    assert [len(whole(x, lengths)) for lengths in ([2, 3], [4, 2], [3, 4])] == [5, 6, 7]
    repad = torch.compile(lambda x, n: anypad.repad(x, n), backend="aot_eager")
    repad(x, [2, 3])
    repad(x, [3, 2])
    with pytest.raises(ValueError, match="item 1 has the length 9"):
        repad(x, [2, 9])


def test_a_range_of_starts_is_compiled():
    torch.compiler.reset()
    frames = torch.compile(
        lambda x: anypad.patches(x, range(0, 4, 2), 3), backend="eager", fullgraph=True
    )
    assert frames(torch.arange(4)).tolist() == [[0, 1, 2], [2, 3, 0]]


def test_a_traced_start_of_a_window_points_to_patches():
    with pytest.raises(TypeError, match=r"anypad\.patches takes traced starts"):
        torch.vmap(lambda start: anypad.window(torch.zeros(4), (start, start + 2)))(torch.arange(2))


def test_no_step_waits_for_a_device_or_builds_an_index_for_each_axis():
    """A meta tensor has no values to wait for."""
    Everything()(*[array.to("meta") for array in inputs(0)])
    x, starts = torch.zeros(9, 9, 9, device="meta"), torch.zeros(50, 3, dtype=int, device="meta")
    graph = make_fx(lambda x, starts: anypad.patches(x, starts, (4, 5, 6), "wrap"))(x, starts).graph
    made = [node.meta["val"] for node in graph.nodes if not getattr(node.target, "is_view", True)]
    large = [y for y in made if y.numel() >= 50 * 4 * 5 * 6]
    assert [y.dtype for y in large] == [torch.int64, torch.float32]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.uint16, torch.float8_e4m3fn])
def test_a_strided_canvas_of_any_dtype_is_written_in_place(dtype):
    canvas = torch.zeros(3, 2, dtype=dtype)
    anypad.add_patches(canvas.T, torch.ones(2, 1, 2).to(dtype), [[1, 0], [1, 1]])
    assert canvas.float().tolist() == [[0, 1], [0, 2], [0, 1]]


def test_a_transform_sums_a_long_edge_of_narrow_floats_in_wider_ones():
    gradient = torch.func.grad(lambda x: anypad.repad(x, [1], 0, "edge").sum())
    assert gradient(torch.ones(1, 1024, dtype=torch.bfloat16))[0, 0] == 1024


@pytest.mark.parametrize(
    "trace",
    [
        lambda module, x: torch.export.export(module, (x,)).module(),
        lambda module, x: torch.export.export(module, (x,), strict=True).module(),
        lambda module, x: torch.export.export(
            module, (x,), dynamic_shapes=[{1: torch.export.Dim.AUTO}]
        ).module(),
        torch.jit.trace,
    ],
    ids=["static", "strict", "dynamic", "jit.trace"],
)
@pytest.mark.parametrize(
    "call",
    [
        lambda x: anypad.pad(x, (0, 1023), "edge", axis=1),
        lambda x: anypad.pad(x, (0, 2046), "wrap", axis=1),
        lambda x: anypad.repad(x, [2], (0, 1023), "edge"),
    ],
    ids=["edge", "wrap", "repad"],
)
def test_so_does_a_graph_whose_example_had_no_gradient(trace, call):
    class Padding(torch.nn.Module):
        def forward(self, x):
            return call(x)

    x = torch.ones(1, 2, dtype=torch.bfloat16)
    graph = trace(Padding(), x)
    graph(x.requires_grad_()).sum().backward()
    assert x.grad[0, 1] == 1024


def test_integer_patches_that_may_not_fit_are_refused_unless_they_can_be_read():
    def added(patches, dtype=torch.uint8):
        return anypad.add_patches(torch.zeros(3, dtype=dtype), patches, [0])

    patches = torch.tensor([[200, 1]], dtype=torch.int16)
    assert added(patches).tolist() == [200, 1, 0]
    assert added(patches[:, :0]).tolist() == [0, 0, 0]
    with pytest.raises(TypeError, match="may not fit a canvas of uint8"):
        make_fx(lambda patches: added(patches))(patches)
    widening = make_fx(lambda patches: added(patches, torch.int32))(patches)
    assert widening(-patches).tolist() == [-200, -1, 0]


def test_tracked_patches_are_added_to_a_strided_canvas():
    canvas, patches = torch.zeros(4, 3), torch.ones(2, 2, requires_grad=True)
    anypad.add_patches(canvas[:, 0], patches, [0, 1])
    assert canvas[:, 0].tolist() == [1, 2, 1, 0]
    (canvas * torch.arange(4)[:, None]).sum().backward()
    assert patches.grad.tolist() == [[0, 1], [1, 2]]


def test_a_vectorised_jacobian():
    def edged(x):
        return anypad.repad(x, [1], 0, "edge")

    jacobian = torch.autograd.functional.jacobian(edged, torch.ones(1, 2), vectorize=True)
    assert jacobian.view(2, 2).tolist() == [[1, 0], [1, 0]]


def test_an_export_puts_no_bound_on_a_named_size():
    class Repad(torch.nn.Module):
        def forward(self, x, lengths):
            return anypad.repad(x, lengths)

    batch, x = {0: torch.export.Dim("batch")}, torch.ones(3, 2)
    program = torch.export.export(Repad(), (x, torch.tensor([1, 2, 0])), dynamic_shapes=[batch] * 2)
    assert program.module()(x[:2], torch.tensor([0, 1])).tolist() == [[0, 0], [1, 0]]


def test_repad_keeps_channels_last():
    x = torch.rand(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    result = anypad.repad(x, [[1, 2], [4, 5]], 1, "edge", axis=(2, 3))
    assert result.is_contiguous(memory_format=torch.channels_last)
