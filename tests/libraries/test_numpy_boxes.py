"""Starts, lengths and offsets with NumPy's own kinds of arrays, and the grid of tiles."""

import tracemalloc

import numpy as np
import pytest

import anypad

from ..matrix import assert_same, sample

X = sample((4, 5))


def test_the_tiles_cover_each_cell():
    assert anypad.tile_starts((5, 4), (3, 4), overlap=(1, 0), axis=(1, 0)) == [
        (0, 0), (0, 4), (2, 0), (2, 4),
    ]  # fmt: skip
    assert anypad.tile_starts((None, 0, 10**30), (2, 2)) == []
    for cells, size in np.ndindex(9, 6):
        for overlap in range(size):
            starts = [start for (start,) in anypad.tile_starts((cells,), size, overlap=overlap)]
            step = size - overlap
            assert starts == [i * step - overlap // 2 for i in range(-(-cells // step))]
            assert anypad.add_patches(np.zeros(cells), np.ones((len(starts), size)), starts).all()


@pytest.mark.parametrize(
    ("shape", "size", "overlap", "message"),
    [
        ((9,), 3, 3, "less than the size"),
        ((9,), 0, 0, "at least 1"),
        ((9,), 3, -1, "at least 0"),
        ((9, 9), 3, 0, "name them with axis="),
        ((10**6, 10**6), (2, 2), 0, "give a larger step"),
    ],
)
def test_tile_errors(shape, size, overlap, message):
    with pytest.raises(ValueError, match=message):
        anypad.tile_starts(shape, size, overlap=overlap)


def test_spellings_of_starts():
    rows = [[1, 2], [0, 3]]
    for starts in [
        tuple(map(tuple, rows)),
        [np.array(row) for row in rows],
        [[np.int8(1), np.array(2)], range(0, 4, 3)],
        np.array(rows, ">u2"),
        np.asfortranarray(rows),
        np.ma.array(rows),
    ]:
        assert_same(anypad.patches(X, starts, (1, 2)), np.stack([X[1:2, 2:4], X[:1, 3:]]))
    assert_same(anypad.patches(X[0], range(0, 4, 2), 2), X[0, :4].reshape(2, 2))
    with pytest.raises(ValueError, match="masked"):
        anypad.patches(X, np.ma.masked_equal(rows, 0), (1, 2))


def test_a_mask_goes_with_its_cells():
    x = np.ma.masked_greater(X, 1)
    for call in [
        lambda x: anypad.patches(x, [[-1, 3], [2, 0]], (3, 3), "reflect"),
        lambda x: anypad.repad(x, [1, 5, 2, 3], 1, "wrap"),
        lambda x: anypad.pad_packed(x, [0, 1, 4]),
        lambda x: anypad.pack(x, [1, 5, 0, 3], total=10)[0],
    ]:
        assert_same(call(x).data, call(x.data))
        assert_same(call(x).mask, call(x.mask))
    for call in (
        lambda: anypad.stitch(x, [0] * 4, (5,)),
        lambda: anypad.add_patches(X[0], x, [0] * 4),
    ):
        with pytest.raises(ValueError, match="mask"):
            call()


@pytest.mark.parametrize("dtype", ["U2", "O", "M8[D]", ">i4"])
def test_any_dtype_is_copied(dtype):
    values = np.array([11, 12, 13]).astype(dtype)
    batch = anypad.pad_packed(values, [0, 2, 3])
    assert_same(batch, anypad.pad_stack([values[:2], values[2:]]))
    assert_same(anypad.pack(batch, [2, 1], total=4)[0], anypad.pad(values, (0, 1)))


def test_patches_that_are_views_of_the_canvas_are_read_first():
    canvas = np.arange(4.0)
    assert anypad.add_patches(canvas, canvas.reshape(2, 2), [2, 0]).tolist() == [2, 4, 2, 4]


def test_a_canvas_that_cannot_be_written_is_refused():
    with pytest.raises(ValueError, match="canvas cannot be written to"):
        anypad.add_patches(np.broadcast_to(0.0, (3,)), [[1.0]], [0])


def test_a_list_of_values_holds_its_fill():
    assert anypad.pad_packed([1, 2, 3], [0, 2, 3], constant_values=0.5).tolist() == [
        [1, 2],
        [3, 0.5],
    ]


@pytest.mark.parametrize(
    ("mode", "dtype", "count"),
    [
        ("reflect", "float32", 200),
        ("extrapolate", "float32", 2),
        (anypad.Constant([1, 2, 3]), "float32", 200),
        ("constant", ">f2", 200),
    ],
    ids=str,
)
@pytest.mark.parametrize("columns", [2000, 1999])
def test_memory_follows_the_patches_and_not_the_image(mode, dtype, count, columns):
    image = np.zeros((2000, 2000, 3), dtype)[:, :columns]
    starts = np.linspace([-2, 5], [1997, 1998], count).astype(int)
    anypad.patches(image, starts, (5, 5), mode, axis=(0, 1))  # It imports what it needs.
    tracemalloc.start()
    try:
        patches = anypad.patches(image, starts, (5, 5), mode, axis=(0, 1))
        anypad.add_patches(image, patches, starts, axis=(0, 1))
        assert tracemalloc.get_traced_memory()[1] < image.nbytes / 20
    finally:
        tracemalloc.stop()
