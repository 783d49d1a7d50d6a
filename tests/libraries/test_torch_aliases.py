"""A call that writes reads its arguments first, also where it cannot see that they share memory."""

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

import anypad

from ..matrix import briefly


def halo_from_its_own_cells(buffer, seen):
    anypad.fill_halo(buffer, 2, constant_values=(seen(buffer[8]), seen(buffer[0])))


def walls_from_their_own_cells(buffer, seen):
    walls = anypad.Dirichlet(seen(buffer[8])), anypad.Dirichlet(seen(buffer[0]))
    anypad.fill_halo(buffer, 2, walls)


def fill_within_out(buffer, seen):
    fills = seen(buffer[3]), seen(buffer[0])
    anypad.pad(buffer[:3] * 2, 2, constant_values=fills, out=buffer[:7])


def mirror_within_out(buffer, seen):
    anypad.pad(seen(buffer[1:4]), 2, "reflect", out=buffer[:7])


def edge_within_out(buffer, seen):
    anypad.pad(seen(buffer[1:4]), 2, "edge", out=buffer[:7])


def filter_within_out(buffer, seen):
    anypad.correlate(seen(buffer[1:8]), [1.0, 2.0, 4.0], "edge", out=buffer[2:])


def stencil_within_out(buffer, seen):
    anypad.stencil(lambda p: p[:-2] * 2, seen(buffer[1:8]), 1, "edge", out=buffer[2:])


def stencil_that_gives_a_view(buffer, seen):
    anypad.stencil(lambda p: p[2:], seen(buffer[1:8]), 1, "edge", out=buffer[2:])


def stencil_that_gives_a_strided_view(buffer, seen):
    square = seen(buffer[:4]).view(2, 2)
    anypad.stencil(lambda p: p[2:, 1:3].T, square, 1, "edge", out=buffer[2:6].view(2, 2))


def columns_within_out(buffer, seen):
    columns = seen(buffer[:4]).view(2, 2).T
    anypad.pad(columns, (1, 0), "reflect", out=buffer.view(3, 3))


def halo_of_a_view(buffer, seen):
    anypad.fill_halo(buffer[1:], 2, constant_values=(seen(buffer[8]), seen(buffer[1])))


def items_within_out(buffer, seen):
    items = [seen(buffer[4:8]), seen(buffer[1:3])]
    anypad.pad_stack(items, "edge", out=buffer[:8].view(2, 4))


# An eager call refuses those whose input lies in `out`. These tools hide the addresses from it.
WRITERS = [
    halo_from_its_own_cells,
    walls_from_their_own_cells,
    fill_within_out,
    mirror_within_out,
    edge_within_out,
    filter_within_out,
    stencil_within_out,
    stencil_that_gives_a_view,
    stencil_that_gives_a_strided_view,
    columns_within_out,
    halo_of_a_view,
    items_within_out,
]


class Writing(torch.nn.Module):
    def __init__(self, writer):
        super().__init__()
        self.writer = writer

    def forward(self, buffer):
        self.writer(buffer, lambda view: view)
        return buffer


def cells():
    return torch.arange(9.0) ** 2 + 1


def under_a_mode(model):
    with FlopCounterMode(display=False):
        return model(cells())


def exported(model):
    return torch.export.export(model, (cells(),)).module()


TOOLS = {
    "a dispatch mode": under_a_mode,
    "vmap": lambda model: torch.vmap(model)(cells()[None])[0],
    "jit.trace": lambda model: torch.jit.trace(model, cells(), check_trace=False)(cells()),
    "export": lambda model: exported(model)(cells()),
    "aot_eager": lambda model: torch.compile(model, backend="aot_eager")(cells()),
    "Inductor": lambda model: torch.compile(model)(cells()),
    "Inductor, dynamic": lambda model: torch.compile(model, dynamic=True)(cells()),
    "Inductor after export": lambda model: torch.compile(exported(model))(cells()),
}


@pytest.mark.filterwarnings("ignore:.*torch.jit.*")  # Inductor's own import, and the trace
@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
@pytest.mark.needs_torch("2.8")
@pytest.mark.parametrize("tool", briefly(TOOLS, ["a dispatch mode", "vmap"]))
@pytest.mark.parametrize("writer", WRITERS)
def test_views_of_the_target_give_what_their_copies_give(writer, tool):
    expected = cells()
    writer(expected, torch.clone)
    torch.compiler.reset()
    assert torch.equal(TOOLS[tool](Writing(writer)), expected)


@pytest.mark.filterwarnings("ignore:.*torch.jit.*")  # Inductor's own import
@pytest.mark.full  # Inductor is slow to start on a new machine.
@pytest.mark.needs_torch("2.8")
def test_a_graph_for_separate_tensors_is_right_for_two_views_of_one():
    torch.compiler.reset()
    compiled = torch.compile(lambda x, out: anypad.pad(x, 2, "reflect", out=out))
    compiled(torch.zeros(3), torch.zeros(7))
    buffer = cells()
    expected = anypad.pad(buffer[1:4], 2, "reflect")
    assert torch.equal(compiled(buffer[1:4], buffer[:7]), expected)
