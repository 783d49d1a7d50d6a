"""Dask stays lazy, keeps its chunks, and reads only what it needs."""

import dask
import dask.array as da
import numpy as np
import pytest

import anypad

from .. import oracle
from ..matrix import assert_same, sample
from .test_numpy_stencils import NOT_LOCAL

HOST = sample((40, 60))


class Source:
    """An array on disk, as far as Dask can tell, that notes which chunks are read."""

    shape, dtype, ndim = HOST.shape, HOST.dtype, 2

    def __init__(self):
        self.reads = set()

    def __getitem__(self, index):
        if HOST[index].size:
            self.reads.add(tuple((part.start or 0) // 10 for part in index))
        return HOST[index]


def refuse(*arguments, **keywords):
    raise AssertionError("something was computed")


@pytest.mark.parametrize("mode", [*oracle.MODES, "odd"])
def test_padding_is_lazy_and_keeps_the_chunks(mode):
    options = {"mode": "symmetric", "reflect_type": "odd"} if mode == "odd" else {"mode": mode}
    widths = {0: (3, 95), 1: (131, 0)}
    with dask.config.set(scheduler=refuse):
        result = anypad.pad(da.from_array(HOST, chunks=10), widths, **options)
    assert result.chunks[0][:5] == (3, 10, 10, 10, 10)
    assert result.chunks[1][-6:] == (10,) * 6
    assert max(result.chunksize) == 10
    assert result.npartitions < 4 * result.size / 100
    assert_same(result.compute(), anypad.pad(HOST, widths, **options), False, 1000)


def test_a_window_touches_only_its_chunks():
    source = Source()
    x = da.from_array(source, chunks=10, name=False)
    result = anypad.window(x, [(-3, 4), (6012, 6025)], "wrap").compute(scheduler="synchronous")
    assert_same(result, anypad.window(HOST, [(-3, 4), (12, 25)], "wrap"))
    assert source.reads == {(3, 1), (3, 2), (0, 1), (0, 2)}


def test_a_stencil_exchanges_only_halos():
    source, shapes = Source(), []

    def diagonal(p):
        shapes.append(p.shape)
        return p[2:, 2:] - p[:-2, :-2]

    x = da.from_array(source, chunks=10, name=False)
    with dask.config.set(scheduler=refuse):
        result = anypad.stencil(diagonal, x, 1, "edge", multiple=1)
    assert result.chunks == x.chunks
    result.blocks[0, 2].compute(scheduler="synchronous")
    assert source.reads == {(i, j) for i in (0, 1) for j in (1, 2, 3)}
    assert max(shapes) == (12, 12)
    assert_same(result.compute(), diagonal(np.pad(HOST, 1, "edge")))


@pytest.mark.parametrize("mode", ["constant", "reflect", "mean", "median", "linear_ramp"])
def test_unknown_chunk_sizes(mode):
    x = da.from_array(HOST, chunks=10)
    some = x[x[:, 0] > 0]
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        anypad.pad(some, 1, mode)
    expected = np.pad(HOST[HOST[:, 0] > 0], [(0, 0), (2, 13)], mode)
    assert_same(anypad.pad(some, {1: (2, 13)}, mode).compute(), expected, False)


@pytest.mark.full
def test_an_array_larger_than_the_workers_memory(tmp_path):
    from distributed import Client, LocalCluster

    side, limit = 10_500, 400e6
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, memory_limit=limit, host="127.0.0.1",
        dashboard_address=None, local_directory=tmp_path, scheduler_kwargs={"dashboard": False},
    )  # fmt: skip
    with cluster, Client(cluster):
        x = da.fromfunction(lambda i, j: i + side * j, shape=(side, side), chunks=750, dtype=float)
        assert x.nbytes > 2 * limit
        padded = anypad.pad(x, (700, 1500), "reflect")
        line = np.pad(np.arange(side), (700, 1500), "reflect")
        assert padded.sum().compute() == line.sum() * line.size * (1 + side)
        slope = anypad.stencil(lambda p: p[2:, 1:-1] - p[:-2, 1:-1], x, 1, "extrapolate")
        assert (slope == 2).all().compute()


def test_masked_chunks_stay_lazy():
    with dask.config.set(scheduler=refuse):
        x = da.ma.masked_greater(da.from_array(HOST, 10), 1)
        result = anypad.pad(x, 1, constant_values=np.ma.masked)
    assert result.compute().count() == (HOST <= 1).sum()


@pytest.mark.parametrize("mode", ["constant", "wrap", "mean", anypad.Dirichlet(1)], ids=str)
def test_an_axis_of_one_chunk_stays_one_after_a_thin_border(mode):
    x, widths = da.from_array(HOST, chunks=(10, -1)), {0: 1, 1: (2, 3)}
    padded = anypad.pad(x, widths, mode)
    assert padded.chunks == ((1, 10, 10, 10, 10, 1), (65,))
    sums = da.apply_gufunc(lambda row: row.sum(-1), "(i)->()", padded, output_dtypes="float32")
    assert_same(sums.compute(), anypad.pad(HOST, widths, mode).sum(-1), False)
    for result in [
        anypad.window(x, (-2, 9), mode),
        anypad.fill_halo(x, widths, mode),
        anypad.pad_adjoint(x, widths, mode),
        anypad.pad_to(x, 64, mode, axis=1),
    ]:
        assert len(result.chunks[1]) == 1


def test_a_wide_border_is_not_joined_into_one_huge_chunk():
    assert anypad.pad(da.ones(10**6, chunks=-1), 10**7, "wrap").chunksize == (10**6,)


def test_extrapolate_continues_dates():
    days = np.array([3, 5, 6], "M8[D]")
    result = anypad.pad(da.from_array(days, 2), 2, "extrapolate").compute()
    assert_same(result, np.array([-1, 1, 3, 5, 6, 7, 8], "M8[D]"))


def test_a_batch_is_lazy_and_its_chunks_do_not_multiply():
    hosts = [HOST[:rows] for rows in (40, 33, 27, 14)]
    with dask.config.set(scheduler=refuse):
        items = [da.from_array(x, (10, 30)) for x in hosts]
        batch, mask = anypad.pad_stack(items, "reflect", side="both", return_mask=True)
        back = anypad.unpad_stack(batch, [x.shape for x in hosts], side="both")
    assert batch.npartitions <= 2 * len(items) * items[0].npartitions
    assert_same(batch.compute(), anypad.pad_stack(hosts, "reflect", side="both"))
    assert mask.sum().compute() == sum(x.size for x in hosts)
    assert_same(back[2].compute(), hosts[2])


@pytest.mark.parametrize("name", NOT_LOCAL)
def test_chunks_are_joined_for_a_function_that_may_not_be_local(name):
    x, fn = sample((24, 9), "float64"), NOT_LOCAL[name]
    with pytest.warns(UserWarning, match=r"along axes \[0\].* multiple=1"):
        result = anypad.stencil(fn, da.from_array(x, (7, -1)), 1)
    np.testing.assert_array_equal(result.compute(), fn(np.pad(x, 1)))
    result = anypad.stencil(fn, da.from_array(x, -1), 1)
    np.testing.assert_array_equal(result.compute(), fn(np.pad(x, 1)))


@pytest.mark.parametrize("name", ["pooled", "reshaped"])
def test_a_multiple_aligns_the_chunks(name):
    x, fn = sample((24, 5), "float64"), NOT_LOCAL[name]
    result = anypad.stencil(fn, da.from_array(x, (7, 2)), 1, multiple=(4, 1))
    assert result.chunks[0] == (4, 8, 8, 4)
    np.testing.assert_array_equal(result.compute(), fn(np.pad(x, 1)))


def test_a_function_of_slices_keeps_the_chunks_and_sees_its_variables_as_they_were():
    u = da.zeros(8, chunks=2)
    for rate in (1.0, 2.0, 3.0):
        u = anypad.stencil(lambda p: p[1:-1] + rate, u, 1, "edge")  # noqa: B023
    assert u.chunks == ((2,) * 4,)
    assert u.compute().tolist() == [6.0] * 8


def test_a_function_that_chooses_its_dtype_by_all_cells_is_not_taken_for_local():
    x = da.from_array(np.array([4.0, -4.0, 9.0, 1.0]), 2)
    with pytest.warns(UserWarning, match="joins"):
        result = anypad.stencil(lambda p: np.emath.sqrt(p[1:] + 0j), x, (1, 0))
    assert result.compute().tolist() == [2, 2j, 3, 1]


def test_a_stencil_may_add_noise_to_chunks():
    rng = np.random.default_rng(0)
    noise = anypad.stencil(lambda p: rng.normal(p[2:]), da.zeros(4000, chunks=1000), 1, multiple=1)
    assert 0.9 < noise.std().compute() < 1.1


def test_patches_read_and_write_only_their_chunks():
    source = Source()
    x = da.from_array(source, chunks=10, meta=np.empty((0, 0), "float32"))
    starts = [[-2, 3], [33, 48]]
    patches = anypad.patches(x, starts, (4, 4), "reflect")
    stitched = anypad.stitch(patches, starts, HOST.shape)
    added = anypad.add_patches(x, patches, starts)
    assert not source.reads and added.chunks == x.chunks
    expected = anypad.patches(HOST, starts, (4, 4), "reflect")
    assert_same(stitched.compute(), anypad.stitch(expected, starts, HOST.shape))
    assert source.reads == {(0, 0), (3, 4), (3, 5)}
    assert_same(added.compute(), anypad.add_patches(HOST.copy(), expected, starts))


def test_a_write_in_place_gives_a_new_array_for_a_subclass_too():
    class Own(da.Array):
        pass

    x = da.arange(4, chunks=2)
    own = Own(x.dask, x.name, x.chunks, meta=x._meta)
    assert anypad.add_patches(own, [[5]], [0]).compute().tolist() == [5, 1, 2, 3]
    assert anypad.fill_halo(own, 1, "edge").compute().tolist() == [1, 1, 2, 2]


def test_lazy_patches_that_may_not_fit_the_canvas_are_refused():
    with pytest.raises(TypeError, match="may not fit a canvas of uint8"):
        anypad.add_patches(da.zeros(3, dtype="uint8"), da.from_array(np.array([[300, -1]])), [0])
