"""A block as the border. The random cases of the other files draw blocks too."""

import numpy as np
import pytest

import anypad
from anypad import Constant, Dirichlet

from ..matrix import sample
from .test_conv import correlate

FRAMES = {2: (2, 0)}


def test_a_block_is_joined_to_the_array(backend):
    x, earlier, later = sample((2, 3, 4, 5)), sample((2, 3, 2, 5), seed=1), sample((3, 5), seed=2)
    mode = Constant(backend.array(earlier)), Constant(backend.array(later))
    joined = np.concatenate([earlier, x, np.broadcast_to(later, (2, 3, 3, 5))], axis=2)
    array = backend.array(x)
    backend.check(anypad.pad(array, {2: (2, 3)}, mode), joined)
    backend.check(anypad.fill_halo(anypad.pad(array, {2: (2, 3)}), {2: (2, 3)}, mode), joined)
    backend.check(anypad.pad_to(array, 9, mode, axis=2, side="both"), joined)
    backend.check(mode[0].border(array, 2, "before", 2), earlier)


def test_a_stream_of_chunks_gives_the_convolution_of_the_whole(backend):
    signal, weight = sample((1, 2, 14)), sample((3, 2, 3), seed=1)
    whole = np.concatenate([np.zeros((1, 2, 2), "float32"), signal], axis=2)
    for start, stop in [(0, 5), (5, 6), (6, 14)]:
        chunk = backend.array(signal[..., start:stop].copy())
        past = Constant(backend.array(whole[..., start : start + 2].copy()))
        result = anypad.conv(chunk, weight, padding="causal", mode=past)
        backend.check(result, correlate(whole, weight)[..., start:stop], False, 50)


def test_a_block_receives_its_gradient(backend):
    if backend.vjp is None:
        pytest.skip("the library has no autograd")
    hosts, grad = [sample((2, 3, 4)), sample((3, 2), seed=1)], sample((2, 3, 6), seed=2)
    of_x, of_block = backend.vjp(
        lambda x, block: anypad.pad(x, FRAMES, Constant(block)),
        [backend.array(host) for host in hosts],
        backend.array(grad),
    )
    backend.check(of_x, grad[..., 2:])
    backend.check(of_block, grad[..., :2].sum(0), False)


def test_a_block_that_is_part_of_the_buffer_is_read_before_it_is_written(backend):
    buffer = backend.array(np.arange(7, dtype="int32"))
    mode = Constant(buffer[5:7]), Constant(buffer[1:3])
    backend.check(anypad.fill_halo(buffer, 2, mode), np.array([5, 6, 2, 3, 4, 1, 2], "int32"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda x, block: anypad.pad(x, {2: (3, 0)}, Constant(block)),
            "for a block",
        ),
        (lambda x, block: anypad.pad(x, {2: (1, 0)}, Constant(block)), "at length 1;"),
        (lambda x, block: anypad.pad(x, FRAMES, Dirichlet(block)), "at length 1;"),
        (lambda x, block: anypad.window(x, {2: (-2, 4)}, Constant(block)), "call with widths"),
        (lambda x, block: anypad.patches(x, [[-2]], (3,), Constant(block)), "call with widths"),
    ],
)
def test_a_block_needs_a_constant_border_of_its_own_width(backend, call, message):
    with pytest.raises(ValueError, match=message):
        call(backend.array(sample((2, 3, 4))), backend.array(sample((2, 3, 2))))
