"""Draw the manual's pictures: `python docs/pictures.py`."""

from pathlib import Path

import numpy as np

import anypad
import anypad.nn

DOCS = Path(__file__).parent
OWN, BORDER = "#1f6fb2", "#d9822b"
MODES = {
    **{mode: {"mode": mode} for mode in ("constant", "edge", "reflect", "symmetric", "wrap")},
    **{f"{mode}, odd": {"mode": mode, "reflect_type": "odd"} for mode in ("reflect", "symmetric")},
    **{mode: {"mode": mode} for mode in ("antisymmetric", "extrapolate", "linear_ramp")},
    **{mode: {"mode": mode} for mode in ("maximum", "mean", "median", "minimum")},
}


def letter(height, width):
    """A picture of the letter F."""
    y, x = np.mgrid[0:1:48j, 0:1:48j]
    image = np.stack([0.25 + 0.5 * x, 0.35 + 0.3 * y, 0.8 - 0.45 * x], -1)
    image[5:43, 8:15] = image[5:12, 8:41] = image[21:27, 8:30] = (1, 0.85, 0.3)
    return image[np.arange(height) * 48 // height][:, np.arange(width) * 48 // width]


def draw_modes():
    import matplotlib.pyplot as plt

    signal, cells = np.array([1.0, 1.6, 3.2, 2.6, 1.8, 2.0, 2.7]), np.arange(-9, 16)
    image = letter(48, 48)
    figure, grid = plt.subplots(
        4, 7, figsize=(11, 6), layout="constrained", height_ratios=[1, 1.5] * 2
    )
    for i, (title, keywords) in enumerate(MODES.items()):
        line, picture = grid[i // 7 * 2, i % 7], grid[i // 7 * 2 + 1, i % 7]
        line.plot(cells, anypad.pad(signal, 9, **keywords), ".-", color=BORDER, lw=1, ms=4)
        line.plot(cells[9:-9], signal, ".-", color=OWN, lw=1.8, ms=5)
        line.set_title(title, fontsize=11)
        picture.imshow(anypad.pad(image, 36, axis=(0, 1), **keywords).clip(0, 1))
        picture.add_patch(plt.Rectangle((35.5, 35.5), 48, 48, fill=False, color="white", lw=0.8))
        line.axis("off")
        picture.axis("off")
    figure.savefig(DOCS / "images/modes.png", dpi=100)


def draw_cells(cell, numbers, is_real):
    """A table of numbers, with the real cells in one colour and the others in another."""
    from matplotlib.colors import ListedColormap

    cell.pcolormesh(is_real, cmap=ListedColormap([BORDER, OWN]), vmin=0, vmax=1, ec="white")
    for (row, column), number in np.ndenumerate(numbers):
        cell.text(column + 0.5, row + 0.55, number, color="white", ha="center", va="center")
    cell.set(ylim=(len(numbers), 0), aspect=1)


def draw_batches():
    import matplotlib.pyplot as plt

    rows = [np.arange(1, n + 1) for n in (5, 2, 7, 3)]
    sequences = [{}, {"side": "before", "multiple": 4}, {"size": 4, "larger": "crop"}]
    images = [letter(*shape) for shape in [(60, 36), (30, 54), (42, 42)]]
    pictures = [{}, {"side": "both", "constant_values": 0.7}, {"side": "both", "mode": "reflect"}]
    figure, grid = plt.subplots(2, 3, figsize=(11, 3.6), layout="constrained")
    for cell, keywords in zip(grid[0], sequences, strict=True):
        draw_cells(cell, *anypad.pad_stack(rows, return_mask=True, **keywords))
    for cell, keywords in zip(grid[1], pictures, strict=True):
        batch = anypad.pad_stack(images, axis=(0, 1), **keywords)
        cell.imshow(np.hstack(anypad.pad(batch, {2: 2}, constant_values=1)))
    for cell, keywords in zip(grid.flat, sequences + pictures, strict=True):
        title = ", ".join(f"{name}={value!r}" for name, value in keywords.items())
        cell.set_title(title or "by default", fontsize=11)
        cell.axis("off")
    figure.savefig(DOCS / "images/batches.png", dpi=100)


def draw_patches():
    import matplotlib.pyplot as plt

    image, size = letter(48, 72), (32, 32)
    starts = anypad.tile_starts(image.shape, size, overlap=8, axis=(0, 1))
    tiles = anypad.patches(image, starts, size, "reflect", axis=(0, 1))
    figure, grid = plt.subplots(2, 3, figsize=(11, 4.4), layout="constrained", height_ratios=[2, 1])
    grid[0, 0].imshow(image)
    for top, left in starts:
        outline = plt.Rectangle((left - 0.5, top - 0.5), *size, fill=False, color=BORDER, lw=1.5)
        grid[0, 0].add_patch(outline)
    grid[0, 0].set(xlim=(-6, 81), ylim=(57, -6))
    framed = anypad.pad(tiles, 1, axis=(1, 2), constant_values=1)
    grid[0, 1].imshow(np.vstack([np.hstack(framed[:3]), np.hstack(framed[3:])]))
    shades = np.linspace(0.55, 1, len(tiles))[:, None, None, None]
    taper = np.hanning(size[0] + 2)[1:-1]
    weight = np.outer(taper, taper)[..., None]
    grid[0, 2].imshow(
        anypad.stitch(tiles * shades, starts, image.shape, axis=(0, 1), weight=weight)
    )

    values, offsets = np.arange(1, 10), np.array([0, 4, 6, 9])
    batch, mask = anypad.pad_packed(values, offsets, return_mask=True)
    draw_cells(grid[1, 0], values[None], np.ones((1, 9)))
    grid[1, 0].vlines(offsets, -0.2, 1.2, color="black")
    grid[1, 0].set(xlim=(-0.1, 9.1), ylim=(2, -1))
    draw_cells(grid[1, 1], batch, mask)
    continued = anypad.repad(batch, np.diff(offsets), 2, "reflect")
    draw_cells(grid[1, 2], continued, anypad.pad(mask, {1: 2}))
    titles = [
        "tile_starts, with an overlap", "patches, in reflect", "stitch, of tiles in other shades",
        "values and offsets, as from pack", "pad_packed", "repad by 2, in reflect",
    ]  # fmt: skip
    for cell, title in zip(grid.flat, titles, strict=True):
        cell.set_title(title, fontsize=11)
        cell.axis("off")
    figure.savefig(DOCS / "images/patches.png", dpi=100)


def draw_seam():
    import matplotlib.pyplot as plt
    import torch
    from torch import nn

    torch.manual_seed(3)
    generator = nn.Sequential()
    for _ in range(4):
        generator.append(nn.Upsample(scale_factor=2, mode="bicubic"))
        generator.append(nn.Conv2d(16, 16, 3, padding=1))
        generator.append(nn.InstanceNorm2d(16))
        generator.append(nn.Tanh())
    generator.append(nn.Conv2d(16, 1, 1))
    noise = torch.randn(1, 16, 6, 8)
    figure, grid = plt.subplots(1, 2, figsize=(11, 2.7), layout="constrained")
    for cell, mode in zip(grid, [None, {-1: "wrap"}], strict=True):
        texture = anypad.nn.convert(generator, mode)(noise)[0, 0].detach()
        cell.imshow(texture.repeat(1, 2), cmap="magma")
        cell.plot(texture.shape[1] - 0.5, texture.shape[0] + 4, "^", color="black")
        cell.set_title("the original" if mode is None else f"converted with {mode}", fontsize=11)
        cell.axis("off")
    figure.savefig(DOCS / "images/seam.png", dpi=100)


if __name__ == "__main__":
    draw_modes()
    draw_batches()
    draw_patches()
    draw_seam()
