"""Run a network over a large image in blended tiles: in memory, and then from store to store."""

import tempfile

import numpy as np
import torch
import zarr

import anypad

SIZE, OVERLAP, MARGIN = (256, 256), 32, 2  # Two 3x3 layers see 2 cells to each side.

torch.manual_seed(0)
layers = torch.nn.Conv2d(3, 8, 3, padding=1), torch.nn.ReLU(), torch.nn.Conv2d(8, 1, 3, padding=1)
network = torch.nn.Sequential(*layers).requires_grad_(False)
image = torch.rand(3, 700, 900)

# The weight is 0 where the network sees its own zeros, and then rises across the overlap.
ramp = anypad.pad(np.ones(SIZE[0] - 2 * OVERLAP, "float32"), OVERLAP - MARGIN, "linear_ramp")
weight = np.outer(*[anypad.pad(ramp, MARGIN)] * 2)

# In memory.
starts = anypad.tile_starts(image.shape, SIZE, overlap=OVERLAP)
tiles = anypad.patches(image, starts, SIZE, "reflect")
in_memory = anypad.stitch(network(tiles), starts, (700, 900), weight=weight)

# From a store, one tile at a time. The result's second channel sums the weights.
with tempfile.TemporaryDirectory() as folder:
    source = zarr.array(image.numpy(), store=f"{folder}/image", chunks=(3, *SIZE))
    sums = zarr.zeros((2, 700, 900), store=f"{folder}/sums", chunks=(2, *SIZE), dtype="float32")
    for start in starts:
        scores = network(torch.from_numpy(anypad.patches(source, [start], SIZE, "reflect")))
        with_ones = anypad.pad(scores.numpy(), {1: (0, 1)}, constant_values=1)
        anypad.add_patches(sums, with_ones * weight, [start])
    from_store = torch.from_numpy(sums[:1] / sums[1:])

border = dict.fromkeys((1, 2), MARGIN)
untiled = anypad.unpad(network(anypad.pad(image, border, "reflect")), border)
for name, result in {"in memory": in_memory, "from a store": from_store}.items():
    error = (result - untiled).abs().max()
    print(f"{name}, the largest difference from the untiled result is {error:.1e}")
    assert error < 1e-5
