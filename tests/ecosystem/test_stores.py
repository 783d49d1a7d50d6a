"""`window` reads only what it needs from zarr and h5py."""

import h5py
import numpy as np
import pytest
import zarr
from astropy.io import fits

import anypad

from .. import oracle
from ..calls import RULES, calls, for_each
from ..conformance.test_window import windows
from ..matrix import assert_same, sample


class Store:
    """An array in a file, as far as anypad can tell, that counts the cells that are read."""

    def __init__(self, cells):
        self.cells, self.count = cells, 0
        self.shape, self.dtype, self.chunks = cells.shape, cells.dtype, None

    def __getitem__(self, index):
        self.count += self.cells[index].size
        return self.cells[index]


@pytest.mark.parametrize(
    "modes", [oracle.COPYING, [*RULES, *[mode for mode in oracle.MODES if mode != "linear_ramp"]]]
)
def test_a_window_of_a_store_is_that_of_its_array(modes):
    @for_each(None, windows(calls(["float64", "int16"], modes, corners=False)), 200)
    def _(example):
        call, bounds = example
        expected = anypad.window(call.x, bounds, call.mode, **call.options)
        result = anypad.window(Store(call.x), bounds, call.mode, **call.options)
        assert_same(result, expected, call.copies)
        assert not np.shares_memory(result, call.x)


@pytest.mark.parametrize(
    ("bounds", "keywords", "count"),
    [
        ((40, 48), {}, 64),
        ((-3, 5), {}, 25),
        ((-30, -22), {}, 0),
        ((-3, 5), {"mode": "wrap"}, 64),
        ((10**9 + 96, 10**9 + 104), {"mode": "wrap"}, 64),
        ((-50, -42), {"mode": "reflect"}, 64),
        ((97, 105), {"mode": "edge"}, 9),
        ((97, 105), {"mode": anypad.Dirichlet(1)}, 25),
        ((97, 105), {"mode": "reflect", "reflect_type": "odd"}, 36),
        ((-30, -22), {"mode": "extrapolate"}, 4),
        ((-3, 5), {"mode": "mean", "stat_length": 7}, 49),
        ((-3, 5), {"mode": {0: anypad.Pole(1), 1: "wrap"}}, 500),
        ((40, 48), {"mode": {0: anypad.Pole(1), 1: "wrap"}}, 64),
    ],
    ids=str,
)
def test_the_cells_that_are_read(bounds, keywords, count):
    store = Store(sample((100, 100)))
    expected = anypad.window(store.cells, bounds, **keywords)
    assert_same(anypad.window(store, bounds, **keywords), expected, False)
    assert store.count == count


@pytest.mark.parametrize("library", ["zarr", "h5py"])
def test_a_store_far_larger_than_memory(library, tmp_path):
    layout = {"shape": (10**7, 10**7, 3), "chunks": (16, 16, 3), "dtype": "uint8"}
    with h5py.File(tmp_path / "big.h5", "w") as file:
        if library == "zarr":
            store = zarr.create_array(tmp_path / "big.zarr", **layout)
        else:
            store = file.create_dataset("cells", **layout)
        first, last = sample((4, 4, 3), "uint8"), sample((4, 4, 3), "uint8", 1)
        store[:4, :4], store[-4:, -4:] = first, last
        wrapped = anypad.window(store, (-4, 4), "wrap", axis=(0, 1))
        framed = anypad.window(store, (-1, 4), anypad.Constant([1, 2, 3]), axis=(0, 1))
    assert type(wrapped) is np.ndarray
    assert_same(wrapped[4:, 4:], first)
    assert_same(wrapped[:4, :4], last)
    assert_same(framed, anypad.pad(first, {0: (1, 0), 1: (1, 0)}, anypad.Constant([1, 2, 3])))


def test_a_section_of_a_fits_file_is_a_store(tmp_path):
    cells = sample((5, 6), "uint16")  # FITS stores these as signed, with an offset.
    fits.writeto(tmp_path / "image.fits", cells)
    with fits.open(tmp_path / "image.fits") as file:
        section = file[0].section
        assert_same(anypad.window(section, (-2, 3), "wrap"), anypad.window(cells, (-2, 3), "wrap"))
        assert_same(anypad.pad(section, 1), np.pad(cells, 1))


def test_the_cells_of_an_array_dtype_have_axes_of_their_own(tmp_path):
    cells = sample((5, 3))
    with h5py.File(tmp_path / "points.h5", "w") as file:
        store = file.create_dataset("points", (5,), np.dtype(("float32", (3,))))
        store[...] = cells
        for bounds in ({0: (-2, 3)}, (-1, 2)):
            assert_same(anypad.window(store, bounds, "wrap"), anypad.window(cells, bounds, "wrap"))


def test_a_store_is_not_asked_for_its_chunks():
    class Rectilinear(Store):  # as in zarr 3.5
        @property
        def chunks(self):
            raise NotImplementedError

        @chunks.setter
        def chunks(self, value):
            pass

    assert anypad.window(Rectilinear(np.arange(3)), (-1, 1), "wrap").tolist() == [2, 0]


def test_fill_halo_refuses_a_store_that_it_would_leave_unwritten():
    with pytest.raises(TypeError, match=r"cannot write to a Array.*store\[...\] = "):
        anypad.fill_halo(zarr.ones(5), 1)


def test_patches_read_only_their_boxes():
    store, starts = Store(sample((3, 100, 100))), [[-3, 40], [50, 50], [96, 96]]
    for batch_axis, count in [(None, 3 * (40 + 64 + 16)), (0, 40 + 64 + 16)]:
        store.count = 0
        keywords = {"batch_axis": batch_axis, "return_mask": True, "constant_values": 2}
        results = anypad.patches(store, starts, (8, 8), **keywords)
        np.testing.assert_equal(results, anypad.patches(store.cells, starts, (8, 8), **keywords))
        assert store.count == count
    out = np.empty((3, 3, 8, 8), "float32")
    assert anypad.patches(store, starts, (8, 8), "wrap", out=out) is out
    assert_same(out, anypad.patches(store.cells, starts, (8, 8), "wrap"))
    first = out[0]
    assert anypad.window(store, (4, 12), axis=(1, 2), out=first) is first
    assert_same(first, store.cells[:, 4:12, 4:12])


def test_patches_are_added_to_a_store(tmp_path):
    cells, patches, starts = sample((9, 7)), sample((4, 3, 4)), [[-1, 5], [2, 2], [3, 1], [20, 0]]
    with h5py.File(tmp_path / "canvas.h5", "w") as file:
        for store in (zarr.array(cells, chunks=(4, 4)), file.create_dataset("x", data=cells)):
            with pytest.raises(ValueError, match="4 patches but 3 starts"):
                anypad.add_patches(store, patches, starts[:3])
            assert anypad.add_patches(store, patches, starts) is store
            assert_same(store[...], anypad.add_patches(cells.copy(), patches, starts))


def test_no_patch_is_added_to_a_store_if_one_meets_a_masked_cell():
    class Writable(Store):
        def __setitem__(self, index, cells):
            self.cells[index] = cells

    store = Writable(np.ma.masked_equal([1.0, 2, 3, -9], -9))
    with pytest.raises(ValueError, match="its mask would be lost"):
        anypad.add_patches(store, [[10, 10], [20, 20]], [0, 2])
    assert store.cells.tolist() == [1, 2, 3, None]
    anypad.add_patches(store, [[10, 10]], [1])
    assert store.cells.tolist() == [1, 12, 13, None]
