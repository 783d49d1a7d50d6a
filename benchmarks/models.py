"""Converted models beside their originals, and blocks beside `torch.cat`."""

import copy
from functools import partial

import anypad

from .targets import row
from .timing import compare
from .workloads import near

# A chunk's shape, whose axis 2 is time, and the number of frames that it takes from the last one.
STREAMS = {
    "sound": ((1, 64, 480), 6),
    "features": ((8, 256, 2000), 8),
    "video": ((1, 32, 4, 64, 64), 2),
    "large video": ((1, 96, 4, 160, 160), 2),
}


def conversions():
    import torch

    from anypad.nn import convert
    from tests.downstream.architectures import ARCHITECTURES

    x = torch.rand(1, 3, 512, 512)
    for title, make in ARCHITECTURES.items():
        original = make()
        for name, mode in {"one axis": {-1: "wrap"}, "both axes": "wrap"}.items():
            model = convert(copy.deepcopy(original), mode)
            with torch.no_grad():
                times = compare({"anypad": partial(model, x), "own": partial(original, x)})
            yield row(f"{title}, converted", "the original", 1.15, name, times)


def blocks(rng, with_backward):
    import torch

    def by_pad(x, past):
        return anypad.pad(x, {2: (past.shape[2], 0)}, anypad.Constant(past))

    def by_cat(x, past):
        return torch.cat([past, x], 2)

    def run(join, x, past, grad):
        result = join(x, past)
        return torch.autograd.grad(result, (x, past), grad) if with_backward else result

    for name, (shape, frames) in STREAMS.items():
        x = torch.rand(near(rng, shape), requires_grad=with_backward)
        past = torch.rand_like(x[:, :, :frames], requires_grad=with_backward)
        joined = by_cat(x, past).detach()
        assert by_pad(x, past).equal(joined)
        joins = {"anypad": by_pad, "own": by_cat}
        times = compare({key: partial(run, join, x, past, joined) for key, join in joins.items()})
        yield row("a block" + ", with backward" * with_backward, "`torch.cat`", 1, name, times)


def suite(rng):
    yield from blocks(rng, with_backward=False)
    yield from blocks(rng, with_backward=True)
    yield from conversions()
