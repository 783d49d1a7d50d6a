"""`correlate` beside OpenCV and SciPy, and depthwise `conv` beside PyTorch's zero-padded one."""

import itertools
import os
from functools import partial

import numpy as np

import anypad

from .timing import compare
from .workloads import near

PLANES = [(32, 32), (64, 64), (256, 256), (1000, 1000), (3000, 3000)]
IMAGES = [(224, 224, 3), (1080, 1920, 3)]
# The batch, the channels and the side of the depthwise layers in image models.
SMALL, LARGE = [(1, 32, 14), (8, 512, 7), (8, 256, 14)], [(8, 128, 28), (8, 64, 56), (4, 32, 112)]
LAYERS = [("depthwise 3x3, sides of 7 to 14", "", sizes) for sizes in SMALL]
LAYERS += [("depthwise 3x3, sides of 28 to 112", "", sizes) for sizes in LARGE]
LAYERS += [("depthwise 3x3", ", channels last", sizes) for sizes in SMALL + LARGE]
LAYERS += [("depthwise 7x7", ", channels last", sizes) for sizes in SMALL + LARGE]
LAYERS += [("3x3 on one or three channels", "", sizes) for sizes in [(1, 3, 512), (1, 1, 1024)]]


def row(group, against, x, mode, ours, own):
    name = "x".join(map(str, x.shape)) + ("" if x.dtype == np.float32 else f" {x.dtype}")
    np.testing.assert_allclose(ours(), own(), atol=1e-3, rtol=1e-4)
    return group, name, mode, {**compare({"anypad": ours, "own": own}), "against": against}


def beside_opencv(rng):
    import cv2

    if os.environ.get("OMP_NUM_THREADS") == "1":
        cv2.setNumThreads(1)
    borders = {"reflect": cv2.BORDER_REFLECT_101, "edge": cv2.BORDER_REPLICATE}
    borders["constant"] = cv2.BORDER_CONSTANT
    modes = itertools.cycle(borders)
    shapes = [(shape, "float32") for shape in PLANES + IMAGES] + [(PLANES[3], "float64")]
    for shape, dtype in shapes:
        x = rng.random((*near(rng, shape[:2]), *shape[2:]), dtype)
        for size, mode in itertools.product((3, 5), borders):
            kernel = rng.random((size, size), dtype)
            ours = partial(anypad.correlate, x, kernel, mode, axis=(0, 1))
            own = partial(cv2.filter2D, x, -1, kernel, borderType=borders[mode])
            yield row(f"{size}x{size}", "cv2.filter2D", x, mode, ours, own)
        for size, mode in zip((7, 11, 19, 31), modes, strict=False):
            taps = cv2.getGaussianKernel(size, 0).astype(dtype).ravel()
            ours = partial(anypad.correlate, x, {0: taps, 1: taps}, mode)
            own = partial(cv2.sepFilter2D, x, -1, taps, taps, borderType=borders[mode])
            yield row("separable, 7 to 31 taps", "cv2.sepFilter2D", x, f"{size} {mode}", ours, own)


def beside_scipy(rng):
    from scipy import ndimage

    for group, shapes, sizes in [
        ("1-D, 3 to 101 taps", [(10_000,), (2_000_000,)], (3, 15, 101)),
        ("3-D, 3x3x3 and 5x5x5", [(24, 24, 24), (128, 128, 128)], (3, 5)),
        ("31x31", [(256, 256)], (31,)),
    ]:
        for shape, size, dtype in itertools.product(shapes, sizes, ("float32", "float64")):
            x, kernel = rng.random(near(rng, shape), dtype), rng.random([size] * len(shape), dtype)
            ours, own = [partial(f.correlate, x, kernel, mode="wrap") for f in (anypad, ndimage)]
            yield row(group, "ndimage.correlate", x, f"{size} wrap", ours, own)


def beside_numpy(rng):
    x, taps = rng.random(near(rng, (100_000,))), rng.random(10_001)
    own = partial(np.correlate, x, taps, "same")
    ours = lambda: anypad.conv(x[None, None], taps[None, None])[0, 0]  # noqa: E731
    yield row("`conv` with 10,001 taps", "numpy.correlate", x, "constant", ours, own)
    x = rng.random(near(rng, (3000, 3000)), "float32")
    laplacian = [[0, 1, 0], [1, -4, 1], [0, 1, 0]]
    for name, mode in [("wrap", "wrap"), ("Dirichlet", anypad.Dirichlet(1))]:
        times = compare({"anypad": partial(anypad.correlate, x, laplacian, mode), "own": x.copy})
        size = "x".join(map(str, x.shape))
        yield f"a Laplacian, {name}", size, name, {**times, "against": "a copy"}


def numpy_suite(rng):
    for part in (beside_opencv, beside_scipy, beside_numpy):
        yield from part(rng)


def depthwise_suite(rng):
    import torch
    import torch.nn.functional as F

    def trained(convolve, x, weight, grad):
        return torch.autograd.grad(convolve(x, weight), (x, weight), grad)

    for kind, suffix, (batch, channels, side) in LAYERS:
        layout = torch.channels_last if suffix else torch.contiguous_format
        x = torch.rand(batch, channels, *near(rng, (side, side))).contiguous(memory_format=layout)
        taps = 7 if "7x7" in kind else 3
        weight, name = torch.rand(channels, 1, taps, taps), "x".join(map(str, x.shape))
        zeros = partial(F.conv2d, padding=taps // 2, groups=channels)
        tracked = x.clone().requires_grad_(), weight.clone().requires_grad_(), x
        for mode, own in (("wrap", "circular"), ("reflect", "reflect"), ("edge", "replicate")):
            ours = partial(anypad.conv, mode=mode, groups=channels)
            expected = F.conv2d(F.pad(x, [taps // 2] * 4, own), weight, groups=channels)
            torch.testing.assert_close(ours(x, weight), expected)
            ways = {"anypad": ours, "own": zeros}
            forward = {key: partial(f, x, weight) for key, f in ways.items()}
            both = {key: partial(trained, f, *tracked) for key, f in ways.items()}
            for ending, calls in (("", forward), (", with backward", both)):
                times = {**compare(calls), "against": "F.conv2d with zeros"}
                yield f"{kind}{suffix}{ending}", name, mode, times
