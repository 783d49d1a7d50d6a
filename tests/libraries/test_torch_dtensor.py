"""DTensors, in real processes: the values, the gradients, the placements, and what is sent.

A function here whose name does not start with "test" runs in every process of a group.
"""

import itertools
import warnings
from functools import cache, partial

import numpy as np
import pytest
import torch
from hypothesis import Phase
from hypothesis import strategies as st

pytest.importorskip("torch", minversion="2.8")

from torch.distributed.tensor import (
    DeviceMesh,
    DTensor,
    Partial,
    Replicate,
    Shard,
    distribute_tensor,
    init_device_mesh,
)
from torch.utils.checkpoint import checkpoint

import anypad
import anypad.nn
from anypad import compat

from .. import oracle
from ..calls import RULES, Weighted, calls, for_each
from ..conformance.test_stencil import corners
from ..conformance.test_window import windows
from ..matrix import assert_same, briefly, sample
from ..processes import Group, Meter

EVERY = [*oracle.MODES, *RULES, "user"]
mesh_of = cache(partial(init_device_mesh, "cpu"))


@pytest.fixture(scope="module")
def groups(tmp_path_factory):
    made = {count: Group(count, tmp_path_factory) for count in (2, 4)}
    yield made
    for group in made.values():
        group.stop()


def spread(host, axes):
    """A DTensor with one of its axes, or None, on each dimension of a mesh of all processes."""
    count = torch.distributed.get_world_size()
    mesh = mesh_of((count,) if len(axes) == 1 else (2, count // 2))
    placements = [Replicate() if axis is None else Shard(axis % host.ndim) for axis in axes]
    return distribute_tensor(torch.as_tensor(np.array(host)), mesh, placements)


def whole(x):
    return (x.full_tensor() if isinstance(x, DTensor) else x).detach().numpy()


def like_one_tensor(function, host, axes, *others):
    """Check a function of a DTensor and plain tensors, and its gradients, against a plain call."""
    found = []
    for x in (torch.tensor(host), spread(host, axes)):
        inputs = [x, *map(torch.tensor, others)]
        for one in inputs:
            one.requires_grad_(one.is_floating_point())
        result = function(*inputs)
        found.append([whole(result)])
        if result.requires_grad:
            grad = torch.tensor(sample(result.shape, host.dtype, 7))
            if isinstance(x, DTensor):
                grad = distribute_tensor(grad, x.device_mesh, x.placements)
            grads = torch.autograd.grad(result, inputs, grad, allow_unused=True)
            assert not any(isinstance(one, DTensor) for one in grads[1:])
            found[-1] += [
                0 * whole(y) if g is None else whole(g) for g, y in zip(grads, inputs, strict=True)
            ]
    assert result.placements == x.placements
    expected = distribute_tensor(torch.tensor(found[0][0]), x.device_mesh, x.placements)
    assert result.to_local().shape == expected.to_local().shape
    for expected, actual in zip(*found, strict=True):
        assert_same(
            actual, expected, expected.dtype.kind != "f", 20 * np.abs(expected * 1.0).max(initial=1)
        )


def random_call(call, axes, bounds):
    fn, how = corners(call.widths), {"mode": call.mode, **call.options}
    if bounds is not None:
        return like_one_tensor(lambda x: anypad.window(x, bounds, **how), call.x, axes)
    like_one_tensor(call.pad, call.x, axes)
    if call.x.dtype.kind == "f":
        stencil = lambda x, a: anypad.stencil(lambda p: a * fn(p), x, call.widths, **how)  # noqa: E731
        like_one_tensor(stencil, call.x, axes, np.float64(0.5))
    padded = call.expected()
    like_one_tensor(lambda x: anypad.unpad(x, call.widths), padded, axes)
    like_one_tensor(lambda x: anypad.fill_halo(x.clone(), call.widths, **how), padded, axes)


def layouts(count):
    axis = st.sampled_from([0, -1, 1, None])
    return st.lists(axis, min_size=1, max_size=count // 2)


COUNTS = pytest.mark.parametrize("count", briefly([2, 4], [2]))


@pytest.mark.full
@COUNTS
def test_random_pads_and_stencils_on_uneven_shards(groups, count):
    cases = calls(["float64", "float64", "int32"], EVERY, sizes=range(1, 10))

    @for_each(None, st.tuples(cases, layouts(count)), 320, phases=[Phase.generate])
    def _(example):
        groups[count](random_call, *example, None)


@COUNTS
@pytest.mark.full
def test_random_windows(groups, count):
    modes = [mode for mode in EVERY if mode not in ("linear_ramp", "user")]
    cases = windows(calls(["float64", "bool"], modes, 12, False, range(1, 10)))

    @for_each(None, st.tuples(cases, layouts(count)), 320, phases=[Phase.generate])
    def _(example):
        (call, bounds), axes = example
        groups[count](random_call, call, axes, bounds)


def doubled(vector, widths, axis, keywords):
    vector[: widths[0]] = keywords["factor"] * vector[widths[0]].clone()


def layer(x, weight, bias):
    conv = anypad.nn.Conv2d(4, 6, 3, padding=(2, 1), padding_mode={2: "reflect", 3: "circular"})
    return torch.func.functional_call(conv, {"weight": weight, "bias": bias}, x)


def into_out(function, x):
    with torch.no_grad():
        out = torch.zeros_like(function(x, None))
        assert function(x, out) is out
    return out


class Tripled(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: 3 * x)
    backward = staticmethod(lambda ctx, grad: 3 * grad)


class Scaled(torch.autograd.Function):
    forward = staticmethod(lambda ctx, p, scale: p[:, :, 1:] * scale)


def learned(x, logarithm):
    rate = logarithm.exp()
    fn = lambda p: torch.stack([Tripled.apply(LAPLACE(p) * rate).sin(), p[..., 2:, 2:]]).sum(0)  # noqa: E731
    return anypad.stencil(fn, x, BOTH, "edge", multiple=1)


def reusing(x, logarithm):
    """The second call uses a tensor that the first one made."""
    rate = cache(logarithm.exp)
    for _ in range(2):
        x = anypad.stencil(lambda p: rate() * LAPLACE(p), x, BOTH, "wrap")
    return x


def mixed_channels(x, logarithm):
    def fn(p):
        return (LAPLACE(p) - p.mean(1, True)[..., 2:, 2:]) * logarithm.exp()

    return anypad.stencil(fn, x, BOTH, GLOBE, multiple=1)


def nested(x, kernel):
    return anypad.stencil(
        lambda p: anypad.correlate(p, kernel)[..., 1:-1, 1:-1], x, BOTH, "edge", multiple=1
    )


SIDES = {2: (anypad.Dirichlet(1), "wrap"), 3: ("reflect", anypad.Neumann(2))}
GLOBE = {2: anypad.Pole(3, sign=-1), 3: "wrap"}
LAPLACE, BOTH = corners({2: (1, 1), 3: (1, 1)}), {2: 1, 3: 1}
# Each takes an array of shape (3, 4, 7, 10), and plain tensors of the shapes that follow it.
FUNCTIONS = {
    "conv": (lambda x, w, b: anypad.conv(x, w, b, mode=SIDES), (6, 4, 3, 3), (6,)),
    "conv with zeros": (lambda x, w: anypad.conv(x, w, groups=4), (4, 1, 3, 2)),
    "strided conv": (
        lambda x, w: anypad.conv(x, w, mode="edge", stride=(3, 2), dilation=(1, 4)),
        (2, 4, 2, 3),
    ),
    "valid conv": (lambda x, w: anypad.conv(x, w, padding="valid"), (2, 4, 7, 2)),
    "channels last": (lambda x, w: anypad.conv(x, w, mode="mean", channel_axis=-1), (3, 10, 3, 3)),
    "conv by a function": (lambda x, w: anypad.conv(x, w, mode=doubled, factor=2), (2, 4, 3, 3)),
    "correlate": (lambda x, k: anypad.correlate(x, k, GLOBE), (3, 4)),
    "separable": (lambda x, a, b: anypad.correlate(x, {2: a, 0: b}, "wrap"), (19,), (1,)),
    "skip_nan": (lambda x, k: anypad.correlate(x, k * k, "maximum", skip_nan=True), (3, 2)),
    "rounded": (lambda x: x + anypad.correlate(x.detach(), [[9, 2]], "wrap", dtype="uint8"),),
    "one channel": (
        lambda x: anypad.stencil(lambda p: LAPLACE(p).sum(1, True), x, BOTH, multiple=1),
    ),
    "more channels": (lambda x: anypad.stencil(lambda p: torch.cat([LAPLACE(p)] * 2, 1), x, BOTH),),
    "layer": (layer, (6, 4, 3, 3), (6,)),
    "Pad": (lambda x, v: anypad.nn.Pad(BOTH, anypad.Constant(v))(x), (3, 4, 1, 1)),
    "profile": (lambda x, v: anypad.pad(x, BOTH, {2: "edge", 3: anypad.Dirichlet(v)}), (9, 1)),
    "Robin": (lambda x, a, v: anypad.pad(x, {2: 2}, anypad.Robin(a * a + 9, 1, v)), (10,), ()),
    "function": (lambda x, a: anypad.pad(x, (2, 1), doubled, axis=2, factor=a), ()),
    "stencil by a function": (lambda x: anypad.stencil(LAPLACE, x, BOTH, doubled, factor=2),),
    "mixed channels": (mixed_channels, (4, 1, 1)),
    "learned": (learned, ()),
    "reusing": (reusing, ()),
    "nested": (nested, (3, 3)),
    "adjoint": (lambda x: anypad.pad_adjoint(x, BOTH, SIDES),),
    "pad_to": (lambda x: anypad.pad_to(x, (12, 3), "linear_ramp", side="both", larger="crop"),),
    "far window": (lambda x: anypad.window(x, {2: (10**12, 10**12 + 9)}, "reflect"),),
    "nothing": (lambda x: anypad.pad(x, 0),),
    "crop": (lambda x: compat.torch_pad(x, (2, -1, -2, 1), "replicate"),),
    "stack": (
        lambda x: anypad.pad_stack([x, anypad.unpad(x, {3: 2})], "wrap", return_mask=True)[0][1],
    ),
    "unstack": (lambda x: anypad.unpad_stack(x[None], [(2, 4, 5, 3)], side="both")[0],),
    "pad into out": (partial(into_out, lambda x, out: anypad.pad(x, 1, out=out)),),
    "stencil into out": (
        partial(into_out, lambda x, out: anypad.stencil(LAPLACE, x, BOTH, out=out)),
    ),
}


def named_call(name, axes):
    function, *shapes = FUNCTIONS[name]
    others = [sample(shape, "float64", 3 + i) for i, shape in enumerate(shapes)]
    like_one_tensor(function, sample((3, 4, 7, 10), "float64"), axes, *others)


LAYOUTS = {2: [[0], [1], [2], [3]], 4: [[2], [2, 3], [0, 2], [3, None], [2, 2]]}


@COUNTS
def test_every_function_on_each_kind_of_axis(groups, count):
    for name, axes in itertools.product(FUNCTIONS, LAYOUTS[count]):
        groups[count](named_call, name, axes)


@pytest.mark.full
def test_a_mesh_of_two_dimensions(groups):
    for name in ("conv", "correlate", "profile", "mixed channels", "nested"):
        groups[4](named_call, name, [2, 3])
        groups[4](named_call, name, [0, 2])
    groups[4](distributed_parameters, [0, 3])
    check_the_cost(groups[4], "stencil", [2, 3], 8)


def cost(name, shape, axes):
    """What a call sends and makes, forward and backward."""
    weight = torch.ones(2, 2, 3, 3, dtype=torch.float64)
    function = {
        "stencil": lambda x: anypad.stencil(LAPLACE, x, BOTH, SIDES),
        "globe": lambda x: anypad.stencil(LAPLACE, x, BOTH, GLOBE),
        "conv": lambda x: anypad.conv(x, weight, mode="wrap"),
        "correlate": lambda x: anypad.correlate(x, weight[0, 0], "reflect"),
        "pad": lambda x: anypad.pad(x, BOTH, "linear_ramp"),
        "unpad": lambda x: anypad.unpad(x, BOTH),
    }[name]
    x = spread(np.ones(shape), axes).requires_grad_()
    grad = torch.ones_like(function(x))
    with Meter() as meter:
        torch.autograd.grad(function(x), x, grad)
    return meter.sent // 8, meter.largest / x.to_local().nbytes


def check_the_cost(group, name, axes, rows):
    shapes = (1, 2, 47, 48), (1, 2, 471, 48), (1, 2, 471, 480)
    small, long, large = [np.max(group(cost, name, shape, axes), 0) for shape in shapes]
    assert (name not in ("pad", "unpad")) <= small[0] <= rows * 2 * 52
    assert large[0] <= 10 * small[0]
    assert len(axes) > 1 or long[0] == small[0], "longer shards send no more"
    assert large[1] < 1.05, "no tensor is much larger than a shard"


@COUNTS
def test_only_the_halo_travels_at_ten_times_the_size(groups, count):
    for name in ("stencil", "globe", "conv", "correlate", "pad", "unpad"):
        check_the_cost(groups[count], name, [2], 4)
        if count == 4:
            check_the_cost(groups[count], name, [2, 3], 8)


def collectives_of_unsharded_axes():
    x, weight = spread(sample((5, 2, 4, 6)), [0]), torch.ones(2, 2, 3, 3)
    fill = anypad.Constant(spread(sample((5, 1, 1, 1)), [0]))
    scale = spread(sample((5, 1, 1, 1)), [0])
    with Meter() as meter:
        for mode in [*oracle.MODES, SIDES, GLOBE, fill, Weighted(2.0)]:
            padded = anypad.pad(x, {2: 3, 3: 2}, mode)
            anypad.unpad(anypad.fill_halo(padded, {2: 3, 3: 2}, mode), BOTH)
            anypad.stencil(lambda p: LAPLACE(p) * scale, x, BOTH, mode)
            anypad.conv(x, weight, mode=mode)
            anypad.correlate(x, weight[0, 0], mode)
        anypad.pad(x, 20, doubled, axis=2, factor=2)
        anypad.window(x, {2: (-30, 9)}, "symmetric")
        anypad.pad_adjoint(x, BOTH, "mean")
        anypad.unpad_stack(anypad.pad_stack([x, x[..., 1:]], "edge"), [6, 5], axis=-1)
    with Meter() as control:
        x.full_tensor()
    return meter.collectives, control.collectives


def test_nothing_is_sent_where_the_padded_axes_are_not_sharded(groups):
    assert groups[2](collectives_of_unsharded_axes) == [(0, 1)] * 2


def distributed_parameters(axes):
    """A layer and a coefficient whose parameters are DTensors, and a second derivative."""
    found = []
    for wrap in (lambda host, _: torch.tensor(host), spread):
        x = wrap(sample((2, 4, 5, 6), "float64"), axes).requires_grad_()
        shapes = {(6, 4, 3, 3): 0, (6,): None, (6, 1, 1): 0, (1,): None}
        given = [
            wrap(sample(s, "float64", 1), [i] * len(axes)).requires_grad_()
            for s, i in shapes.items()
        ]
        weight, bias, scale, value = given
        y = layer(x, weight, bias)
        y = anypad.stencil(
            lambda p, a=scale: (a * LAPLACE(p)).sin(), y, BOTH, anypad.Dirichlet(value)
        )
        grads = torch.autograd.grad(y.sum(), [x, *given], create_graph=True)
        found.append([*map(whole, grads)])
        if torch.__version__ >= "2.13":  # An older DTensor has no second derivative.
            found[-1].append(whole(torch.autograd.grad(grads[0].square().sum(), x)[0]))
    assert [grad.placements for grad in grads[1:]] == [one.placements for one in given]
    for expected, actual in zip(*found, strict=True):
        assert_same(actual, expected, False, 100 * np.abs(expected).max())


@COUNTS
def test_parameters_may_be_dtensors(groups, count):
    groups[count](distributed_parameters, [2, 3][: count // 2])


def assigning(index, p):
    result = torch.zeros_like(p[..., 1:])
    result[index] = p[..., :-1][index]
    return result


def odd_tensors():
    host, widths = sample((2, 3, 5, 4)), {2: (2, 1), 3: (1, 1)}
    x, expected = spread(host, [2]), oracle.pad(host, widths, "wrap")
    for dtype in (torch.complex64, torch.bfloat16, torch.int16, torch.float8_e5m2):
        own = anypad.pad(x.to(dtype), widths, "wrap").to_local()
        assert own.dtype == dtype
        assert own.to(torch.complex64).equal(
            spread(expected, [2]).to_local().to(dtype).to(torch.complex64)
        )
    last = anypad.pad(x.contiguous(memory_format=torch.channels_last), widths, "wrap")
    assert last.stride(1) == last.to_local().stride(1) == 1
    assert_same(whole(last), expected)
    halves = DTensor.from_local(torch.tensor(host / 2), x.device_mesh, [Partial()])
    assert_same(whole(anypad.pad(halves, 1, constant_values=3)), np.pad(host, 1, constant_values=3))
    with pytest.raises(TypeError, match=r"out is a Tensor; it must be .* DTensor"):
        anypad.pad(x, 0, out=torch.empty(x.shape))
    with pytest.raises(ValueError, match="must shrink each padded axis"):
        anypad.stencil(lambda p: p, x, widths, multiple=1)
    assert_same(whole(anypad.stencil(partial(assigning, 0), x, {3: (0, 1)}))[0, 1], host[0, 1])
    with pytest.raises(ValueError, match="assigns to a part of a sharded axis"):
        anypad.stencil(partial(assigning, (0, 1, 2)), x, {3: (0, 1)})
    hidden = torch.ones(4, requires_grad=True)
    with pytest.raises(ValueError, match=r"shape \(4,\) .* cannot be summed"):
        anypad.stencil(lambda p: Scaled.apply(p, hidden), x, {2: (0, 1)}, multiple=1)


def test_other_dtypes_layouts_and_placements(groups):
    groups[2](odd_tensors)


def square(p: torch.Tensor) -> torch.Tensor:
    return p[1:-1] * p[1:-1]


def scaled(p: torch.Tensor, c: torch.Tensor) -> torch.Tensor:
    return p[1:-1] * c


def added_in_place(p, c):
    t = c * torch.ones(len(p) - 2, dtype=p.dtype)
    t += p[2:]
    return t * t


def outside_tensors(size):
    """The gradient of each function's coefficient is right, or the function is refused."""
    scripted_square, scripted_scaled = square, None
    if hasattr(torch.jit, "script"):  # The processes of a group have PyTorch as it comes.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*torch.jit.* deprecated")
            scripted_square, scripted_scaled = torch.jit.script(square), torch.jit.script(scaled)
    kept, mask = [], torch.tensor([1.0, 0.0]).double()

    def keeping(p, c):
        kept[:] = [c * mask]  # as pruning does, with a penalty outside
        return kept[0].sum() * p[2:]

    def gradient(fn, x, start):
        c = torch.tensor(start, dtype=torch.float64, requires_grad=True)
        y = anypad.stencil(lambda p: fn(p, c), x, 1, "wrap", multiple=1)
        y = y.full_tensor() if isinstance(y, DTensor) else y
        (y.sin().sum() + (kept.pop().sum() if kept else 0)).backward()
        return c.grad.numpy()

    host = sample(size, "float64")
    for tracked in (False, True):
        plain, x = torch.tensor(host), spread(host, [0]).requires_grad_(tracked)
        for fn, start in itertools.product(
            [
                lambda p, c: p[2:] + c * scripted_square(p),
                lambda p, c: p[2:] + c.exp() * torch.from_numpy(p.detach().numpy()[2:] ** 2),
                lambda p, c: checkpoint(scaled, p, c, use_reentrant=False),
                lambda p, c: c * torch.ones(len(p) - 2, dtype=p.dtype),
                added_in_place,
                keeping,
            ],
            [0.0, 0.5],
        ):
            assert_same(gradient(fn, x, start), gradient(fn, plain, start), False, 20)
        if scripted_scaled is not None:
            with pytest.raises(ValueError, match="inside a script"):
                gradient(lambda p, c: p[2:] + scripted_scaled(p, c), x, 0.0)
    with pytest.raises(ValueError, match="reentrant checkpoint"):
        gradient(lambda p, c: checkpoint(lambda p: c * p[2:], p, use_reentrant=True), x, 0.5)
    if size % 2:
        with pytest.raises(ValueError, match="differs between the processes"):
            gradient(lambda p, c: c.expand(len(p) - 2) * p[2:], x, 0.5)


@pytest.mark.parametrize("size", [8, 9])
def test_a_tensor_from_outside_gets_its_gradient_or_is_refused(groups, size):
    groups[2](outside_tensors, size)


def pooling():
    def fn(p):
        return p[1:-1].reshape(-1, 2).sum(1).repeat_interleave(2)

    like_one_tensor(lambda x: anypad.stencil(fn, x, 1, multiple=2), sample(8, "float64"), [0])
    with pytest.raises(ValueError, match=r"shards start at \[0, 3\]"):
        anypad.stencil(fn, spread(sample(6), [0]), 1, multiple=2)
    for other in (lambda p: p[2:] / p.norm(), lambda p: p[2:].cumsum(0)):
        with pytest.warns(UserWarning, match="joins the array's chunks or shards"):
            like_one_tensor(
                lambda x, c, other=other: anypad.stencil(lambda p: c * other(p), x, 1),
                sample(15, "float64"),
                [0],
                np.float64(0.5),
            )
    noisy = anypad.stencil(lambda p: torch.rand_like(p[2:]), spread(sample(16), [0]), 1, multiple=1)
    assert noisy.shape == (16,)


def test_a_function_that_pools_gets_the_whole_axis_or_shards_that_suit_its_multiple(groups):
    groups[2](pooling)


def with_starts():
    with pytest.raises(TypeError, match=r"give its \.full_tensor"):
        anypad.patches(spread(sample((4, 4)), [0]), [[0, 1]], (2, 2))


def test_starts_and_lengths_are_refused(groups):
    groups[2](with_starts)


def on_a_smaller_mesh():
    x = distribute_tensor(torch.ones(2, 2, 6), DeviceMesh("cpu", [0]), [Shard(2)])
    results = [
        anypad.pad(x, {2: 1}, "wrap"),
        anypad.pad(x, {2: 1}, anypad.Constant([[1], [2]])),
        anypad.unpad(x, {2: 1}),
        anypad.window(x, {2: (-1, 2)}),
        anypad.stencil(lambda p: p[..., 2:], x, {2: 1}),
        anypad.correlate(x, [1, 2]),
        anypad.conv(x, torch.ones(3, 2, 3), mode="edge"),
        anypad.pad_adjoint(x, {2: 1}, "edge"),
        anypad.fill_halo(x, {2: 1}, "edge"),
    ]
    return [tuple(y.shape) for y in results], {y.to_local().numel() > 0 for y in results}


def test_a_process_outside_the_mesh_gets_the_shape_and_no_cells(groups):
    inside, outside = groups[2](on_a_smaller_mesh)
    assert (inside[0], inside[1], outside[1]) == (outside[0], {True}, {False})


def compiled(name, axes):
    function, *shapes = FUNCTIONS[name]
    torch.compiler.reset()
    function = torch.compile(function, fullgraph=name != "learned", backend="aot_eager")
    function = torch.no_grad()(function) if name == "mixed channels" else function
    others = [sample(shape, "float64", 3) for shape in shapes]
    with warnings.catch_warnings():  # PyTorch's compiler sets off warnings of PyTorch's own.
        warnings.filterwarnings("ignore", ".*(should not be instantiated|.grad attribute of)")
        like_one_tensor(function, sample((3, 4, 7, 10), "float64"), axes, *others)


@pytest.mark.needs_torch("2.13")
@pytest.mark.parametrize(
    "name", briefly(["conv", "mixed channels", "learned", "stencil into out"], [])
)
def test_under_torch_compile(groups, name):
    """It is one graph, but for a stencil's function where gradients are recorded."""
    groups[2](compiled, name, [2])
