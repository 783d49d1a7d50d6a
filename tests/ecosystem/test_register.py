"""Types from outside: those that are registered, and the advice that the others get."""

import re
from dataclasses import dataclass
from typing import Any

import array_api_strict
import astropy.table
import astropy.time
import astropy.units
import astropy.utils.masked
import dask.array
import numpy as np
import pandas as pd
import pint
import pytest
import scipy.sparse
import sparse
import torch
import xarray as xr

import anypad
from anypad._adapters.registry import KINDS

from ..matrix import assert_same, sample

HOST = sample((3, 4))


@pytest.fixture(autouse=True)
def forgotten_afterwards():
    known = dict(KINDS)
    yield
    KINDS.clear()
    KINDS.update(known)


@dataclass
class Tagged:
    cells: Any
    tag: str


def unwrap(x):
    return x.cells, lambda cells: type(x)(cells, x.tag)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: anypad.pad(x, 1, "wrap"),
        lambda x: anypad.pad(x, 1, lambda vector, *_: vector + 1),
        lambda x: anypad.unpad(x, 1),
        lambda x: anypad.window(x, (-1, 2), anypad.Dirichlet(2)),
        lambda x: anypad.pad_to(x, (4, 6), constant_values=7),
        lambda x: anypad.fill_halo(x, 1, "edge"),
        lambda x: anypad.pad_adjoint(x, 1, "edge"),
        lambda x: anypad.stencil(lambda p: anypad.unpad(p, (2, 0)), x, 1),
        lambda x: anypad.correlate(x, [1, 2], "wrap"),
    ],
)
def test_a_wrapper_works_in_every_function_also_nested(call):
    class Special(Tagged):
        pass

    anypad.register(Tagged, unwrap=unwrap)
    result = call(Special(Tagged(torch.tensor(HOST), "inner"), "outer"))
    assert (type(result), result.tag, result.cells.tag) == (Special, "outer", "inner")
    assert_same(result.cells.cells.numpy(), call(HOST.copy()), False)


def test_a_wrapper_compiles_as_one_graph():
    anypad.register(Tagged, unwrap=unwrap)

    def function(x):
        return anypad.pad(Tagged(x, "a"), 1, "wrap").cells

    compiled = torch.compile(function, fullgraph=True, backend="eager")
    assert_same(compiled(torch.tensor(HOST)).numpy(), np.pad(HOST, 1, "wrap"))


def test_a_subclass_that_was_padded_before_and_a_type_of_our_own_can_be_registered():
    class Marked(np.ndarray):
        pass

    x = HOST.view(Marked)
    assert type(anypad.pad(x, 1)) is np.ndarray
    anypad.register(Marked, unwrap=lambda x: (x.view(np.ndarray), lambda new: new.view(Marked)))
    assert type(anypad.pad(x, 1)) is Marked
    anypad.register(xr.DataArray, unwrap=lambda x: (x.data, list))
    assert anypad.pad(xr.DataArray([1]), 1) == [0, 1, 0]


def test_a_namespace_serves_arrays_that_name_none(monkeypatch):
    x = array_api_strict.asarray(HOST)
    monkeypatch.delattr(type(x), "__array_namespace__")
    with pytest.raises(TypeError, match=r"anypad\.register"):
        anypad.pad(x, 1)
    anypad.register(type(x), namespace=array_api_strict)
    for mode in ("reflect", "median", anypad.Fold(1)):
        result = anypad.pad(x, {0: 2}, mode)
        assert type(result) is type(x)
        assert_same(np.from_dlpack(result), anypad.pad(HOST, {0: 2}, mode), False)
    assert anypad.pad_stack([x, x[:2, :]], constant_values=x[0, 0]).shape == (2, 3, 4)


def test_patches_are_added_to_an_immutable_array_of_a_registered_namespace(monkeypatch):
    canvas = array_api_strict.zeros(4)
    monkeypatch.delattr(type(canvas), "__setitem__")
    anypad.register(type(canvas), namespace=array_api_strict)
    result = anypad.add_patches(canvas, [[1, 2], [10, 20], [100, 200], [5, 5]], [-1, 1, 2, 9])
    assert np.from_dlpack(result).tolist() == [2, 10, 120, 200]
    assert not np.from_dlpack(canvas).any()


@pytest.mark.parametrize(
    ("kind", "keywords", "error", "message"),
    [
        (Tagged(1, ""), {"unwrap": unwrap}, TypeError, "give the class"),
        (Tagged, {}, TypeError, "either unwrap"),
        (Tagged, {"unwrap": unwrap, "namespace": np}, TypeError, "not both"),
        (Tagged, {"unwrap": "cells"}, TypeError, "give a function"),
        (Tagged, {"namespace": "numpy"}, TypeError, "give an array API namespace"),
        (np.ndarray, {"unwrap": unwrap}, ValueError, "takes as they are"),
        (Tagged, {"unwrap": lambda x: x.cells}, TypeError, r"must return \(array, rewrap\)"),
        (Tagged, {"unwrap": lambda x: (x, abs)}, TypeError, "the array inside"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_registration_is_named(kind, keywords, error, message):
    def register_and_use():
        anypad.register(kind, **keywords)
        anypad.pad(Tagged(HOST, ""), 1)

    with pytest.raises(error, match=message):
        register_and_use()


EYE = np.eye(2, dtype="float32")
REFUSED = {
    "scipy": lambda: scipy.sparse.csr_array(EYE),
    "pydata COO": lambda: sparse.COO(np.array([[0, 1], [0, 1]]), EYE[0, 0], (2, 2), sorted=True),
    "pydata DOK": lambda: sparse.DOK((2, 2), {(0, 0): 1, (1, 1): 1}),
    "sparse tensor": lambda: torch.tensor(EYE).to_sparse(),
    "quantized tensor": lambda: torch.quantize_per_tensor(torch.tensor(EYE), 1, 0, torch.qint8),
    "astropy's mask": lambda: astropy.utils.masked.Masked(EYE),
    "a masked quantity": lambda: astropy.utils.masked.Masked(EYE * astropy.units.one),
    "a table's column": lambda: astropy.table.Column(EYE, unit="m"),
    "DataArray": lambda: xr.DataArray(EYE),
    "pint": lambda: pint.Quantity(EYE, "m"),
    "astropy": lambda: EYE * astropy.units.m,
}


@pytest.mark.filterwarnings("ignore:.*(quantize|[sS]parse)")
@pytest.mark.parametrize("name", REFUSED)
def test_the_advice_of_a_refusal_works(name):
    x, taken = REFUSED[name](), name in ("DataArray", "pint", "astropy")
    call = (lambda x: anypad.compat.torch_pad(x, [1] * 4)) if taken else lambda x: anypad.pad(x, 1)
    with pytest.raises(TypeError, match="pad its") as caught:
        call(x)
    way = re.search(r"pad its (\S+)$", str(caught.value))[1]
    np.testing.assert_array_equal(call(eval(f"x{way}", {"x": x, "value": 0})), np.pad(EYE, 1))


def test_dates_are_not_mistaken_for_units_or_masks():
    days = pd.date_range("2020-01-02", periods=2)
    assert anypad.pad(days, 1, "extrapolate")[0] == np.datetime64("2020-01-01")
    assert anypad.pad(days - days[0], 1, "extrapolate")[0] == np.timedelta64(-1, "D")
    times = astropy.time.Time(["2020-01-02", "2020-01-03"])
    assert anypad.pad(times, 1, "wrap")[0] == times[1]


def test_the_advice_for_collections_and_chunks_works():
    both = xr.Dataset({"u": ("x", [1, 2])})
    with pytest.raises(TypeError, match=r"each array that it holds, as \.map does"):
        anypad.correlate(both, [1, 1], dtype=int)
    assert both.map(anypad.correlate, kernel=[1, 1], dtype=int).u.values.tolist() == [3, 2]
    chunked = dask.array.from_array(EYE).map_blocks(scipy.sparse.csr_array)
    with pytest.raises(TypeError, match=r"csr_array chunks.*map_blocks"):
        anypad.pad(chunked, 1)
    dense = chunked.map_blocks(lambda chunk: chunk.toarray(), meta=EYE)
    assert_same(anypad.pad(dense, 1).compute(), np.pad(EYE, 1))
