"""`pad_stack`, `unpad_stack` and `pad_to`, each beside the code that it would replace.

Batches of different lengths take turns. The group is the job, and the name is the other code.
"""

import time
from functools import partial

import numpy as np

import anypad

from .calls import in_turn
from .workloads import near

BATCHES = 8


def sequences(rng, count=200, longest=400, features=()):
    """Batches of int64 tokens, or of float32 frames that have features."""
    dtype, batches = "float32" if features else "int64", []
    for items, most in [near(rng, (count, longest)) for _ in range(BATCHES)]:
        lengths = rng.integers(1, most + 1, items)
        batches.append([rng.integers(1, 50_000, (n, *features)).astype(dtype) for n in lengths])
    return batches


def images(rng, dtype, layout):
    """Batches of a dozen RGB images, with sides of 300 to 640."""
    shapes = rng.integers(300, 641, (BATCHES, 12, 2)).tolist()
    return [[rng.integers(0, 256, layout(*s), "u1").astype(dtype) for s in row] for row in shapes]


def by_loop(items, zeros=np.zeros, dtype=None):
    batch = zeros((len(items), max(map(len, items))), dtype=dtype or items[0].dtype)
    for row, x in enumerate(items):
        batch[row, : len(x)] = x
    return batch


def left_by_loop(items):
    length = -(-max(map(len, items)) // 8) * 8
    batch, mask = np.full((len(items), length), 7), np.zeros((len(items), length), bool)
    for row, x in enumerate(items):
        batch[row, -len(x) :], mask[row, -len(x) :] = x, True
    return batch, mask


def by_slices(items, zeros=np.zeros):
    largest = [max(sizes) for sizes in zip(*[x.shape for x in items], strict=True)]
    batch = zeros((len(items), *largest), dtype=items[0].dtype)
    for index, x in enumerate(items):
        batch[index, : x.shape[0], : x.shape[1], : x.shape[2]] = x
    return batch


def by_pads(items):
    height, width = [max(x.shape[axis] for x in items) for axis in (1, 2)]
    gaps = [(0, height - x.shape[1], width - x.shape[2]) for x in items]
    widths = [[(gap // 2, gap - gap // 2) for gap in row] for row in gaps]
    return np.stack([np.pad(x, w, "reflect") for x, w in zip(items, widths, strict=True)])


def same(ours, theirs):
    several = isinstance(ours, (tuple, list))
    for a, b in zip(ours, theirs, strict=True) if several else [(ours, theirs)]:
        np.testing.assert_array_equal(np.asarray(a), np.asarray(b), strict=True)


def row(group, against, cases, ours, own):
    return group, against, "", in_turn(cases, ours, own, same)


def on_numpy(rng):
    tokens, stack, loop = sequences(rng), anypad.pad_stack, "a NumPy loop"
    yield row("200 sequences of up to 400 tokens", loop, tokens, stack, by_loop)
    left = partial(stack, side="before", multiple=8, constant_values=7, return_mask=True)
    yield row("those on the left, to a multiple, with a mask", loop, tokens, left, left_by_loop)
    lists = [[x.tolist() for x in items] for items in tokens]
    yield row("those as Python lists", loop, lists, stack, partial(by_loop, dtype=int))
    yield row("8 sequences of up to 50 tokens", loop, sequences(rng, 8, 50), stack, by_loop)
    yield row("20,000 sequences of up to 40", loop, sequences(rng, 20_000, 40), stack, by_loop)
    yield row(
        "`unpad_stack` of 200 sequences",
        "slices",
        [(stack(items), [len(x) for x in items]) for items in tokens],
        lambda case: anypad.unpad_stack(*case),
        lambda case: [case[0][index, :length] for index, length in enumerate(case[1])],
    )
    planes, slices = images(rng, "float32", lambda *sides: (3, *sides)), "zeros and slices"
    yield row("12 images, float32 CHW", slices, planes, stack, by_slices)
    photos = images(rng, "uint8", lambda *sides: (*sides, 3))
    yield row("12 images, uint8 HWC", slices, photos, stack, by_slices)
    reflected = partial(stack, mode="reflect", side="both")
    yield row("12 images, centred and reflected", "numpy.pad and stack", planes, reflected, by_pads)
    yield row(
        "`pad_to` of a second of audio, with cropping",
        "a slice and numpy.pad",
        [rng.random(*near(rng, (16_000,)), "float32") for _ in range(100)],
        partial(anypad.pad_to, size=16_000, larger="crop"),
        lambda x: np.pad(x[:16_000], (0, max(16_000 - len(x), 0))),
    )


def on_torch(rng):
    import torch

    def tensors(batches):
        return [[torch.from_numpy(x) for x in items] for items in batches]

    def trained(function, items):
        batch = function(items)
        return torch.autograd.grad(batch, items, batch.detach())

    stack, own = anypad.pad_stack, partial(torch.nn.utils.rnn.pad_sequence, batch_first=True)
    for name, batches in [
        ("200 tensors of up to 400 tokens", sequences(rng)),
        ("8 tensors of up to 50 tokens", sequences(rng, 8, 50)),
    ]:
        yield row(name, "pad_sequence", tensors(batches), stack, own)
    frames, name = tensors(sequences(rng, 32, 800, (80,))), "32 tensors of up to 800x80"
    yield row(name, "pad_sequence", frames, stack, own)
    tracked = [[x.requires_grad_() for x in items] for items in frames]
    both = [partial(trained, function) for function in (stack, own)]
    yield row(f"{name}, with backward", "pad_sequence", tracked, *both)
    planes = tensors(images(rng, "float32", lambda *sides: (3, *sides)))
    slices = partial(by_slices, zeros=torch.zeros)
    yield row("12 images, as tensors", "zeros and slices", planes, stack, slices)


def once_each(cases, ours, own):
    """Each case is timed once, since a second call would find JAX's compiled programs."""
    times = {"anypad": [], "own": []}
    for case in cases:
        results = []
        for name, function in [("anypad", ours), ("own", own)]:
            start = time.perf_counter()
            results.append(function(case).block_until_ready())
            times[name].append(time.perf_counter() - start)
        same(*results)
    return {name: np.median(values) for name, values in times.items()}


def on_jax(rng):
    import jax
    import jax.numpy as jnp

    def padded(x, size=16_000):
        return jnp.pad(x, (0, size - len(x)))

    def stacked(items):
        longest = max(map(len, items))
        return jnp.stack([padded(x, longest) for x in items])

    times = once_each(jax.device_put(sequences(rng, 32)), anypad.pad_stack, stacked)
    yield "32 JAX arrays of new lengths, outside `jit`", "jnp.pad and stack", "", times
    sounds = jax.device_put([rng.random(n, "float32") for n in rng.integers(8000, 16_000, 10)])
    ours = partial(anypad.pad_to, size=16_000)
    yield "`pad_to` of a JAX array of a new length", "jnp.pad", "", once_each(sounds, ours, padded)
    times = in_turn(sounds, ours, padded, same, jax.block_until_ready)
    yield "the same, of a length that JAX has compiled", "jnp.pad", "", times


def suite(rng):
    for part in (on_numpy, on_torch, on_jax):
        yield from part(rng)
