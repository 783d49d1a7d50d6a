"""Patches, tiles, true ends and packed batches, beside the same jobs by hand.

Rows are as in targets.py. Starts and lengths are arrays of the library, and the time of a job by
hand includes making its indices or its mask.
"""

import itertools
from functools import partial

import numpy as np

import anypad

from .calls import in_turn
from .compiling import median_seconds
from .targets import named, row
from .timing import compare
from .workloads import near

SIDE = 33
# The rows, the longest of them, and the rest of the shape.
BATCHES = {"tokens": (64, 500, ()), "features": (32, 400, (80,)), "sound": (16, 48000, ())}


def centred_starts(rng, shape, count, side=SIDE):
    return rng.integers(0, shape, (count, 2)) - side // 2


def by_sliding_window(x, starts, mode, side=SIDE):
    padded = np.pad(x, side // 2, mode)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (side, side))
    return windows[starts[:, 0] + side // 2, starts[:, 1] + side // 2]


def numpy_patches(rng):
    against = "`numpy.pad` and `sliding_window_view`"

    def timed(shape, count, mode, side=SIDE):
        x = rng.random(near(rng, shape), "float32")
        starts = centred_starts(rng, x.shape, count, side)
        times = in_turn(
            [x],
            lambda x: anypad.patches(x, starts, (side, side), mode),
            lambda x: by_sliding_window(x, starts, mode, side),
        )
        return named(x, mode, count, f"of {side}x{side}"), times

    for mode in ("constant", "edge", "reflect"):
        group = "2,000 patches of 33x33, of about 2000x2000"
        yield row(group, against, 0.33, *timed((2000, 2000), 2000, mode))
    for count in (1, 100, 10_000, 50_000):
        yield row("1 to 50,000 such patches", against, 1, *timed((2000, 2000), count, "reflect"))
    for shape, count, side in [((64, 64), 4, 9), ((500, 500), 200_000, 3), ((300, 300), 500, 129)]:
        yield row("other sizes of patches", against, 1, *timed(shape, count, "reflect", side))


def reflected(xp, positions, size):
    positions = xp.abs(positions)
    return xp.where(positions < size, positions, 2 * (size - 1) - positions)


def best_of(times):
    """The times, with the fastest of the ways by hand as the one to beat."""
    ours = times.pop("anypad")
    return {"anypad": ours, "own": min(times.values())}


def there_and_back(function, x, grad=None):
    import torch

    result = function(x)
    return torch.autograd.grad(result, x, result.detach() if grad is None else grad)[0]


def torch_patches(rng):
    import torch

    for count in (200, 2000):
        x = torch.rand(near(rng, (2000, 2000)), requires_grad=True)
        starts = torch.from_numpy(centred_starts(rng, x.shape, count))

        def indices(x, starts=starts):
            rows, columns = (starts[..., None] + torch.arange(SIDE)).unbind(1)
            rows, columns = (
                reflected(torch, rows, x.shape[0]),
                reflected(torch, columns, x.shape[1]),
            )
            return rows[:, :, None], columns[:, None, :]

        def flat(x, indices=indices):
            rows, columns = indices(x)
            index = rows * x.shape[1] + columns
            return x.view(-1).index_select(0, index.view(-1)).view(index.shape)

        ways = {
            "anypad": partial(anypad.patches, starts=starts, size=(SIDE, SIDE), mode="reflect"),
            "two indices": lambda x, indices=indices: x[indices(x)],
            "one index": flat,
        }
        calls = {name: partial(there_and_back, way, x) for name, way in ways.items()}
        torch.testing.assert_close(calls["anypad"](), calls["one index"]())
        group = "patches of a tensor, with backward"
        yield row(group, "the best gather by hand", 1, named(x, count), best_of(compare(calls)))


def jax_patches(rng):
    import jax
    import jax.numpy as jnp

    def indices(x, starts):
        rows, columns = jnp.unstack(starts[..., None] + jnp.arange(SIDE), axis=1)
        rows, columns = reflected(jnp, rows, x.shape[0]), reflected(jnp, columns, x.shape[1])
        return rows[:, :, None], columns[:, None, :]

    def flat(x, starts):
        rows, columns = indices(x, starts)
        return x.ravel().at[rows * x.shape[1] + columns].get(mode="promise_in_bounds")

    def sliced(x, starts):
        padded = jnp.pad(x, SIDE // 2, "reflect")
        cut = partial(jax.lax.dynamic_slice, padded, slice_sizes=(SIDE, SIDE))
        return jax.vmap(cut)(starts + SIDE // 2)

    ways = {
        "anypad": lambda x, starts: anypad.patches(x, starts, (SIDE, SIDE), "reflect"),
        "two indices": lambda x, starts: x[indices(x, starts)],
        "one index": flat,
        "slices": sliced,
    }
    for count in (200, 2000):
        x = jnp.asarray(rng.random(near(rng, (2000, 2000)), "float32"))
        starts = jnp.asarray(centred_starts(rng, x.shape, count))
        calls = {name: partial(jax.jit(way), x, starts) for name, way in ways.items()}
        np.testing.assert_array_equal(calls["anypad"](), calls["slices"]())
        times = best_of(compare(calls, jax.block_until_ready))
        yield row("patches under `jax.jit`", "the best gather by hand", 1, named(x, count), times)


def stitches(rng):
    for shape, size, overlap, axes in [
        ((2000, 2000), (256, 256), 32, (0, 1)),
        ((3, 1500, 1500), (128, 128), 64, (1, 2)),
        ((1500, 1500, 3), (224, 224), 24, (0, 1)),
        ((150, 150, 150), (64, 64, 64), 16, (0, 1, 2)),
        ((2_000_000,), (1024,), 768, (0,)),
    ]:
        shape = [near(rng, (n,))[0] if n > 3 else n for n in shape]
        starts = np.array(anypad.tile_starts(shape, size, overlap=overlap, axis=axes))
        tiles = anypad.patches(rng.random(shape, "float32"), starts, size, axis=axes)
        weight = 1 + rng.random([n if i in axes else 1 for i, n in enumerate(tiles.shape[1:])], "f")
        stitch = partial(anypad.stitch, tiles, starts, shape, axis=axes, weight=weight)
        times = compare({"anypad": stitch, "own": tiles.copy})
        yield row("`stitch`, with weights", "a copy of the patches", 1.5, named(tiles), times)


def jobs_with_masks(xp, batch, lengths):
    """Each job's name, its input, anypad's way, and the way by a boolean mask."""
    width = batch.shape[1]
    values, offsets = anypad.pack(batch, lengths)

    def mask_of(lengths):
        return xp.arange(width) < lengths[:, None]

    def repad(batch):
        mask = mask_of(lengths)
        return xp.where(mask[..., None] if batch.ndim == 3 else mask, batch, 0)

    def pad_packed(values):
        padded = xp.zeros(batch.shape, dtype=batch.dtype)
        padded[mask_of(offsets[1:] - offsets[:-1])] = values
        return padded

    def pack(batch):
        ends = xp.concatenate([xp.zeros(1, dtype=lengths.dtype), lengths.cumsum(0)])
        return batch[mask_of(lengths)], ends

    yield "repad", batch, lambda batch: anypad.repad(batch, lengths), repad
    yield "pad_packed", values, lambda values: anypad.pad_packed(values, offsets), pad_packed
    yield "pack", batch, lambda batch: anypad.pack(batch, lengths)[0], lambda batch: pack(batch)[0]


def masks(rng):
    import torch

    for kind, (count, longest, rest) in BATCHES.items():
        count, width = near(rng, (count, longest))
        lengths = rng.integers(width // 5, width, count)
        lengths[0] = width
        batch = rng.random((count, width, *rest), "float32")
        for name, x, ours, own in jobs_with_masks(np, batch, lengths):
            times = in_turn([x], ours, own)
            yield row(f"`{name}`, NumPy", "a boolean mask", 1, named(batch, kind), times)
        tensors = torch.tensor(batch), torch.tensor(lengths)
        for name, x, ours, own in jobs_with_masks(torch, *tensors):
            times = in_turn([x], ours, own)
            yield row(f"`{name}`, tensors", "a boolean mask", 1, named(batch, kind), times)
            both = [partial(there_and_back, way) for way in (ours, own)]
            times = in_turn([x.clone().requires_grad_()], *both)
            yield row(f"`{name}`, with backward", "a boolean mask", 1, named(batch, kind), times)


def compile_times(rng):
    import jax
    import torch

    def there_and_back_again(x, starts):
        tiles = anypad.patches(x, starts, (SIDE, SIDE), "reflect")
        return anypad.stitch(tiles, starts, x.shape)

    sizes = itertools.count(int(rng.integers(300, 400)))  # A new shape is found in no cache.

    def by_jax(count):
        x = jax.ShapeDtypeStruct((next(sizes), 300), "float32")
        starts = jax.ShapeDtypeStruct((count, 2), "int32")
        jax.jit(there_and_back_again).lower(x, starts).compile()

    def by_export(count):
        model = torch.nn.Module()
        model.forward = there_and_back_again
        torch.export.export(model, (torch.rand(300, 300), torch.zeros(count, 2, dtype=int)))

    for name, trace in {"jax.jit": by_jax, "torch.export": by_export}.items():
        times = median_seconds({"anypad": partial(trace, 5000), "own": partial(trace, 50)})
        yield row("compiling `patches` and `stitch` for 5,000", "the same for 50", 1, name, times)


def suite(rng):
    for part in (numpy_patches, torch_patches, jax_patches, stitches, masks, compile_times):
        yield from part(rng)
