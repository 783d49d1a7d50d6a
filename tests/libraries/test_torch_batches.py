"""Batches in PyTorch's data loaders, autograd and tracers."""

import pickle
from functools import partial

import numpy as np
import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

import anypad
from backends.torch import ONE_GRAPH

LIBRARY = "torch"
same = partial(torch.testing.assert_close, atol=0, rtol=0)


def frames(*lengths, **keywords):
    seeded = torch.Generator().manual_seed(0)
    return [torch.rand(n, 2, generator=seeded, **keywords) for n in lengths]


@pytest.mark.filterwarnings("ignore:.*fork", "ignore:This DataLoader will create")
def test_a_collate_function_in_workers():
    samples = frames(3, 1, 4, 2, 5, 0)
    assert pickle.loads(pickle.dumps(anypad.pad_stack)) is anypad.pad_stack
    batches = list(DataLoader(samples, 2, num_workers=2, collate_fn=anypad.pad_stack))
    same(batches, [pad_sequence(samples[i : i + 2], batch_first=True) for i in (0, 2, 4)])


def test_a_reused_buffer_is_seen_to_change(backend):
    items = [backend.array(x.numpy()) for x in frames(3, 1)]
    buffer = items[0].new_ones(4, 8, 2)
    saved = (torch.ones_like(buffer, requires_grad=True) * buffer).sum()
    same(anypad.pad_stack(items, out=buffer[:2, :3]), pad_sequence(items, batch_first=True))
    assert buffer[2:].eq(1).all()
    assert buffer[:, 3:].eq(1).all()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        saved.backward()


@pytest.mark.gpu
@pytest.mark.hardware
@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
def test_a_gpu_is_never_waited_for_and_a_pinned_buffer_is_filled(backend):
    items = frames(3, 1)
    pinned = torch.empty(2, 3, 2, pin_memory=True)
    same(anypad.pad_stack(items, out=pinned), pad_sequence(items, batch_first=True))
    items = [x.cuda() for x in items]
    torch.cuda.set_sync_debug_mode("error")
    try:
        for mode in ("constant", "edge", anypad.Constant([1, 2])):
            batch, _ = anypad.pad_stack(items, mode, axis=0, return_mask=True)
            anypad.unpad_stack(batch, [3, 1], axis=0)
    finally:
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
@pytest.mark.parametrize("layout", [torch.jagged, torch.strided], ids=str)
@pytest.mark.needs_torch("2.5")  # Before it, PyTorch has no gradient for a jagged tensor's items.
def test_a_nested_tensor_is_its_items(layout):
    items = frames(3, 1, 2, requires_grad=True)
    nested = torch.nested.as_nested_tensor(items, layout=layout)
    batch, expected = anypad.pad_stack(nested), pad_sequence(items, batch_first=True)
    same(batch, expected)
    same(*[torch.autograd.grad(result.square().sum(), items) for result in (batch, expected)])
    for function in (partial(anypad.pad, pad_width=1), anypad.pad_to):
        with pytest.raises(TypeError, match=r"nested .* anypad\.pad_stack"):
            function(nested)


def test_an_item_on_another_device_is_named():
    with pytest.raises(ValueError, match="item 1 has device meta, but item 0 has cpu"):
        anypad.pad_stack([torch.ones(2), torch.ones(3, device="meta")])
    batch, mask = anypad.pad_stack([x.to("meta") for x in frames(3, 1)], return_mask=True)
    assert (batch.shape, batch.is_meta, mask.is_meta) == ((2, 3, 2), True, True)


@pytest.mark.parametrize("mode", ["constant", "reflect", "mean"])
def test_second_derivatives_and_an_item_that_needs_none(backend, mode):
    first, *items = frames(2, 5, 3, dtype=torch.float64)

    def function(*items):
        return anypad.pad_stack([first, *items], mode, size=4, axis=0, larger="crop") ** 2

    assert torch.autograd.gradgradcheck(function, [x.requires_grad_() for x in items])


def test_a_later_item_whose_memory_is_not_its_values(backend):
    x = torch.tensor([1 + 2j, 3j])
    same(anypad.pad_stack([x, x.conj()[:1]])[1], torch.tensor([1 - 2j, 0]))
    same(anypad.pad_stack([x.imag, x.conj().imag[:1]])[1], torch.tensor([-2.0, 0]))


def test_a_subclass_comes_back():
    class Tagged(torch.Tensor):
        pass

    items = [x.as_subclass(Tagged) for x in frames(3, 1)]
    batch = anypad.pad_stack(items)
    assert type(batch) is type(anypad.pad_to(items[0], (4, 1), larger="crop")) is Tagged
    same(batch.as_subclass(torch.Tensor), pad_sequence(frames(3, 1), batch_first=True))


def test_pad_to_keeps_channels_last():
    x = torch.rand(2, 3, 5, 6).contiguous(memory_format=torch.channels_last)
    for size in [(8, 8), (8, 4)]:
        result = anypad.pad_to(x, size, "edge", larger="crop")
        assert result.is_contiguous(memory_format=torch.channels_last)


class Collate(torch.nn.Module):
    def forward(self, x, y):
        clip = anypad.pad_to(x, 6, "edge", axis=0, side="both", larger="crop")
        return anypad.pad_stack([clip, y], axis=0, multiple=4, return_mask=True)


@pytest.mark.parametrize("tracer", ["fx", "vmap", "export"])
def test_tracers(tracer):
    model, example = Collate(), tuple(frames(5, 7))
    if tracer == "fx":
        traced = torch.fx.symbolic_trace(model)
    elif tracer == "vmap":

        def traced(x, y):
            return [result[0] for result in torch.vmap(model)(x[None], y[None])]

    elif not ONE_GRAPH:
        pytest.skip("export is promised from a later PyTorch")
    else:
        sizes = [{0: torch.export.Dim.DYNAMIC}] * 2
        traced = torch.export.export(model, example, dynamic_shapes=sizes).module()
    for given in (example, frames(9, 3), frames(2, 13)):
        same(tuple(traced(*given)), model(*given))


SIZED = {
    "unpad": lambda x: anypad.unpad(x, ((1, 0), (1, 2))),
    "pad_to": lambda x: anypad.pad_to(x, mode="edge", multiple=(4, 4)),
    "pad_stack": lambda x: anypad.pad_stack([x, x[:2]]),
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("name", SIZED)
def test_a_call_that_the_kernel_knows_is_still_seen_by_tracers_and_transforms(name):
    call = SIZED[name]
    example = torch.rand(5, 6)
    x = torch.rand(7, 9)
    expected = call(x)
    torch.testing.assert_close(torch.jit.trace(call, example)(x), expected)
    torch.testing.assert_close(make_fx(call)(x * 0)(x), expected)
    torch.testing.assert_close(torch.vmap(call)(torch.stack([x * 2, x]))[1], expected)
    torch.testing.assert_close(torch.func.jvp(call, (x * 0,), (x,))[1], expected)
    assert call(x.requires_grad_()).requires_grad


class Tagged(torch.Tensor):
    """It gathers its items' tags when they are stacked, and otherwise keeps the first one's."""

    @classmethod
    def __torch_function__(cls, function, types, arguments=(), keywords=None):
        result = super().__torch_function__(function, types, arguments, keywords)
        if isinstance(result, Tagged) and function is torch.stack:
            result.tag = [getattr(x, "tag", None) for x in arguments[0]]
        elif isinstance(result, Tagged):
            first = arguments[0][0] if isinstance(arguments[0], list) else arguments[0]
            result.tag = getattr(first, "tag", None)
        return result


@pytest.mark.parametrize("keywords", [{}, {"mode": "mean"}, {"dtype": "float64"}], ids=str)
def test_a_subclass_sees_torch_stack(keywords):
    items = [torch.ones(n).as_subclass(Tagged) for n in (2, 3)]
    items[0].tag, items[1].tag = "a", "b"
    batch = anypad.pad_stack(items, **keywords)
    assert type(batch) is Tagged
    assert batch.tag == ["a", "b"]
    assert anypad.pad_stack([torch.ones(3), *items], **keywords).tag == [None, "a", "b"]


def test_a_subclass_is_checked_against_the_dtype():
    with pytest.raises(OverflowError, match="item 0: a cell is 300"):
        anypad.pad_stack([torch.tensor([1, 300]).as_subclass(Tagged)], dtype="uint8")


def test_like_moves_a_batch_between_libraries_and_devices():
    items = [torch.ones(2), torch.ones(1)]
    batch, mask = anypad.pad_stack(items, like=torch.empty(0, device="meta"), return_mask=True)
    assert batch.is_meta and mask.is_meta
    assert anypad.pad_stack(items, like=np.empty(0)).dtype == np.float32
    with pytest.raises(TypeError, match="gradients would be lost"):
        anypad.pad_stack([torch.ones(2, requires_grad=True)], like=np.empty(0))
    with pytest.raises(TypeError, match="masks would be lost"):
        anypad.pad_stack([np.ma.ones(2)], like=items[0])
