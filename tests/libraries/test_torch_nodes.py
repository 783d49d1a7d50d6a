"""torch.compile holds a call as one node, and a profiler shows it as one range."""

from collections import OrderedDict, deque
from enum import Enum
from types import MappingProxyType

import numpy as np
import pytest
import torch

import anypad
import anypad.nn
from anypad import compat

from ..matrix import briefly

X, FILL = torch.rand(2, 3, 6, 7), torch.rand(3, 1, 1)
WALLS = {2: (anypad.Dirichlet(FILL), "edge"), 3: anypad.Neumann(2, spacing=0.5)}
CALLS = {
    "pad": lambda x: anypad.pad(x, {2: (1, 2), 3: 4}, "symmetric"),
    "rules": lambda x: anypad.pad(x, 1, WALLS, axis=(2, 3)),
    "a tensor as the fill": lambda x: anypad.pad(x, 1, constant_values=x.mean()),
    "window": lambda x: anypad.window(x, {2: (-1, 3)}, "wrap"),
    "fill_halo": lambda x: anypad.fill_halo(x * 2, {3: 1}, "wrap"),
    "pad_adjoint": lambda x: anypad.pad_adjoint(x, {3: 1}, "reflect"),
    "pad_to": lambda x: anypad.pad_to(x, multiple=(4, 4), mode="edge"),
    "correlate": lambda x: anypad.correlate(x, [[1, 2, 1], [0, 1, 3]], "reflect"),
    "conv": lambda x: anypad.conv(x, FILL[None], mode="wrap", padding=1),
    "torch_pad": lambda x: compat.torch_pad(x, (1, -1), value=2.5),
    "Pad": anypad.nn.Pad(1, "replicate", axis=(2, 3)),
    "Conv2d": anypad.nn.Conv2d(3, 2, 3, padding=1, padding_mode="circular"),
}


@pytest.mark.needs_torch("2.8")
@pytest.mark.parametrize("name", CALLS)
def test_a_call_is_one_node_whose_steps_are_traced_later(name):
    targets = []

    def compiler(graph, inputs):
        targets.extend(n.target.__name__ for n in graph.graph.nodes if n.op == "call_function")
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    torch.compiler.reset()
    x = X.clone().requires_grad_()
    result = torch.compile(CALLS[name], backend=compiler, fullgraph=True)(x)
    expected = CALLS[name](x)
    assert [target for target in targets if target not in ("mul", "getitem")] == ["anypad"]
    torch.testing.assert_close(result, expected)
    gradients = [torch.autograd.grad(y.square().sum(), x) for y in (result, expected)]
    torch.testing.assert_close(*gradients)


@pytest.mark.needs_torch("2.8")
@pytest.mark.parametrize("backend_name", briefly(["eager", "aot_eager"], ["eager"]))
@pytest.mark.filterwarnings("ignore:Dynamo does not know how to trace")  # after it has given up
def test_an_error_in_a_node_is_anypads_own(backend_name):
    torch.compiler.reset()
    compiled = torch.compile(lambda x: anypad.pad_to(x + 1, 5), backend=backend_name, dynamic=True)
    assert compiled(torch.zeros(3)).tolist() == [1, 1, 1, 0, 0]
    with pytest.raises(ValueError, match="more than the size 5"):
        compiled(torch.zeros(8))


@pytest.mark.needs_torch("2.8")
@pytest.mark.parametrize("taps", briefly([(3, 3), (2, 7), (9, 1)], [(2, 7)]), ids=str)
def test_one_graph_filters_every_size(taps):
    kernel, graphs = torch.rand(taps), []

    def compiler(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    def blur(x):
        return anypad.correlate(x, kernel, "reflect")

    torch.compiler.reset()
    torch._dynamo.mark_static(kernel)
    compiled = torch.compile(blur, backend=compiler, dynamic=True, fullgraph=True)
    for shape in [(11, 13), (2, 3), (4, 2), (20, 5)]:
        x = torch.rand(shape)
        torch.testing.assert_close(compiled(x), blur(x))
    assert len(graphs) == 1


@pytest.mark.filterwarnings("ignore:.*torch.jit.script_method.*")  # Inductor's own import
@pytest.mark.full  # Inductor is slow to start on a new machine.
@pytest.mark.needs_torch("2.8")
def test_inductor_pads_every_size_to_a_multiple_in_one_graph():
    modes = ["constant", "edge", "reflect", "symmetric", "wrap"]

    def function(x):
        padded = [anypad.pad_to(x, None, mode, multiple=(4, 3), side="both") for mode in modes]
        return [one + 1 for one in padded]

    torch.compiler.reset()
    compiled = torch.compile(function, dynamic=True, fullgraph=True)
    with torch._dynamo.config.patch(error_on_recompile=True):
        for rows, columns in [(9, 11), (2, 3), (4, 4), (7, 2), (16, 9), (6, 25)]:
            x = torch.rand(5, rows, columns)
            torch.testing.assert_close(compiled(x), function(x))


TAPS = [1.0, 2.0, 4.0]
# A call that takes a dict, and an entry for each of two axes.
BY_AXIS = {
    "widths": (lambda x, given: anypad.pad(x, given, "edge"), (1, 2)),
    "fills": (lambda x, given: anypad.pad(x, 1, constant_values=given), 3.0),
    "lengths": (lambda x, given: anypad.pad(x, 1, "maximum", stat_length=given), 1),
    "bounds": (lambda x, given: anypad.window(x, given, "wrap"), (1, 9)),
    "halos": (lambda x, given: anypad.fill_halo(x * 1, given, "wrap"), 1),
    "kernels": (lambda x, given: anypad.correlate(x, given, "edge"), TAPS),
    "padding": (lambda x, given: anypad.conv(x, FILL[None], padding=given), 1),
    "with a rule": (lambda x, given: anypad.pad(x, given, anypad.Dirichlet(1.0)), 1),
}


@pytest.mark.parametrize("name", briefly(BY_AXIS, ["widths", "fills"]))
def test_a_graph_is_not_reused_for_a_dict_with_other_keys(name):
    call, entry = BY_AXIS[name]
    torch.compiler.reset()
    compiled = torch.compile(call, backend="eager", dynamic=False)
    for axes in [(2,), (2, 3), (3,)]:
        given = dict.fromkeys(axes, entry)
        torch.testing.assert_close(compiled(X, given), call(X, given))


def test_a_graph_is_not_reused_for_a_layer_that_pads_more_axes():
    torch.compiler.reset()
    for widths in [{2: 1}, {2: 1, 3: 2}]:
        layer = anypad.nn.Pad(widths, "edge")
        assert torch.equal(torch.compile(layer, backend="eager")(X), layer(X))


Word = Enum("Word", {"ODD": "odd"}, type=str)
Number = Enum("Number", {"TWO": 2}, type=int)
FILLS = {2: 1.0, 3: 2.0}
ORDERED_FILLS = OrderedDict(FILLS)
FROZEN_FILLS = MappingProxyType(FILLS)
CONFIGURED = {
    "an enum as an option": lambda x: anypad.pad(x, 1, "reflect", reflect_type=Word.ODD),
    "an enum in an option": lambda x: anypad.pad(x, 1, constant_values=(Number.TWO, 1)),
    "an enum in a dict": lambda x: anypad.pad(x, {2: (Number.TWO, 1)}),
    "an enum as a key": lambda x: anypad.pad(x, {Number.TWO: 1}),
    "an ordered dict": lambda x: anypad.pad(x, 1, constant_values=ORDERED_FILLS),
    "a frozen dict": lambda x: anypad.pad(x, 1, constant_values=FROZEN_FILLS),
}


@pytest.mark.needs_torch("2.8")
@pytest.mark.parametrize("name", briefly(CONFIGURED, ["an enum in a dict", "an ordered dict"]))
def test_the_types_of_a_configuration_stay_in_one_graph(name):
    torch.compiler.reset()
    compiled = torch.compile(CONFIGURED[name], backend="eager", fullgraph=True)
    assert torch.equal(compiled(X), CONFIGURED[name](X))


def with_halo(x, width):
    anypad.fill_halo(x, width, "wrap")
    return x


def into_out(x, width):
    out = torch.zeros(7)
    anypad.pad(x, width, "edge", out=out)
    return out


ONE = np.int64(1)
SPELLINGS = {
    "a halo by NumPy's integer": lambda x: with_halo(x * 1, ONE),
    "out by NumPy's integer": lambda x: into_out(x, ONE),
    "a tensor among the widths": lambda x: compat.torch_pad(x, (0, torch.tensor(1))),
    "NumPy's integer as the axis": lambda x: anypad.pad_to(x, 7, axis=ONE - 1),
    "a deque": lambda x: anypad.pad(x, deque([1, 2]), "edge"),
    "an ordered dict": lambda x: anypad.pad(x, OrderedDict({0: (1, 2)}), "edge"),
}


@pytest.mark.parametrize("name", briefly(list(SPELLINGS), list(SPELLINGS)[:1]))
def test_a_call_that_suits_no_node_is_read_instead(name):
    torch.compiler.reset()
    x = torch.arange(1.0, 6.0)
    assert torch.equal(torch.compile(SPELLINGS[name], backend="aot_eager")(x), SPELLINGS[name](x))


@pytest.mark.needs_torch("2.8")
def test_the_array_may_be_a_parameter():
    def function(weight):
        return anypad.pad(weight, 1, "edge"), anypad.unpad(weight, 1)

    torch.compiler.reset()
    weight = torch.nn.Parameter(torch.rand(4))
    compiled = torch.compile(function, backend="aot_eager", fullgraph=True)
    torch.testing.assert_close(compiled(weight), function(weight))


def test_a_numpy_array_under_torch_compile_stays_one():
    def function(x):
        padded = anypad.pad(x * 2, 1, "reflect") + 1
        return padded, anypad.pad_stack([x, x[1:]]), anypad.stencil(np.diff, x, (1, 0))

    torch.compiler.reset()
    x = np.arange(3.0)
    for result, expected in zip(
        torch.compile(function, backend="eager")(x), function(x), strict=True
    ):
        assert type(result) is np.ndarray
        assert result.tolist() == expected.tolist()


@pytest.mark.parametrize("tracked", [False, True])
def test_a_profiler_shows_each_call_once(tracked):
    x = X.clone().requires_grad_(tracked)
    calls = {
        "pad": lambda: anypad.pad(x, 1, "edge"),
        "window": lambda: anypad.window(x, {2: (-1, 3)}),
        "pad_to": lambda: anypad.pad_to(x, (9,)),
        "pad_stack": lambda: anypad.pad_stack([x, x]),
        "torch_pad": lambda: compat.torch_pad(x, (1, 1)),
        "correlate": lambda: anypad.correlate(x, [1, 2], "wrap"),
    }
    for name, call in calls.items():
        expected = call()  # The C index now knows it.
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            assert torch.equal(call(), expected)
        assert [event.name for event in profile.events()].count(f"anypad::{name}") == 1


@pytest.mark.needs_torch("2.8")
@pytest.mark.parametrize("compiler", briefly(["eager", "aot_eager", "inductor"], ["aot_eager"]))
@pytest.mark.parametrize("make", [np.int64, torch.tensor], ids=["NumPy", "tensor"])
@pytest.mark.filterwarnings("ignore:.*torch.jit.* deprecated")
def test_a_traced_fill_does_not_wrap_around(compiler, make):
    torch.compiler.reset()
    compiled = torch.compile(
        lambda x, fill: anypad.pad(x, 1, constant_values=fill), backend=compiler, fullgraph=True
    )
    x = torch.ones(1, dtype=torch.uint8)
    for fill in (0, 255):
        assert compiled(x, make(fill)).tolist() == [fill, 1, fill]
    for fill in (-1, 256):
        with pytest.raises(RuntimeError, match="outside uint8's range"):
            compiled(x, make(fill))
