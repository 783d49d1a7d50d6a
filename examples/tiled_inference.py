"""Run a network over a large image tile by tile, with no seams and no padded copy of the image."""

import itertools

import torch

import anypad

TILE, MARGIN = 256, 2  # two 3x3 layers see 2 cells to each side

torch.manual_seed(0)
network = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.ReLU(), torch.nn.Conv2d(8, 1, 3))
image = torch.rand(3, 700, 900)
result = torch.empty(1, 700, 900)

with torch.no_grad():
    for top, left in itertools.product(range(0, 700, TILE), range(0, 900, TILE)):
        # Every tile has the same size, also where it hangs over the image's edge.
        bounds = [(start - MARGIN, start + TILE + MARGIN) for start in (top, left)]
        tile = network(anypad.window(image, bounds, "reflect", axis=(1, 2)))
        target = result[:, top : top + TILE, left : left + TILE]
        target[...] = tile[:, : target.shape[1], : target.shape[2]]
    whole = network(anypad.pad(image, MARGIN, "reflect", axis=(1, 2)))

error = (result - whole).abs().max()
print(f"largest difference from the untiled result: {error:.1e}")
assert error < 1e-5
