"""pandas's frames and series, and `numpy.matrix`, are read as the arrays that they hold."""

import numpy as np
import pandas as pd
import pytest
import torch

import anypad

from ..matrix import assert_same, sample

HOST, ROWS = sample((2, 2), "float64"), [[2, 3], [4, 1]]
CALLS = {
    "widths": lambda x, rows: anypad.pad(x, rows),
    "values": lambda x, rows: anypad.pad(x, 1, constant_values=rows),
    "bounds": lambda x, rows: anypad.window(x, rows.T.cumsum(axis=1), "wrap"),
    "kernel": lambda x, rows: anypad.correlate(x, rows),
    "profile": lambda x, rows: anypad.pad(x[..., None], {2: 1}, anypad.Constant(rows[:1].T)),
    "starts": lambda x, rows: anypad.patches(x, rows, (2, 3), "wrap"),
    "batch": lambda x, rows: anypad.pad_stack(rows, size=3),
    "shapes": lambda x, rows: anypad.unpad_stack(anypad.pad_stack([x, x], size=(4, 4)), rows)[1],
}


@pytest.mark.filterwarnings("ignore:the matrix subclass")
@pytest.mark.parametrize("make", [np.asarray, torch.tensor], ids=["NumPy", "PyTorch"])
@pytest.mark.parametrize("kind", [pd.DataFrame, np.matrix])
@pytest.mark.parametrize("name", CALLS)
def test_a_table_is_its_rows(name, kind, make):
    result, expected = [CALLS[name](make(HOST), rows) for rows in (kind(ROWS), np.array(ROWS))]
    assert_same(np.asarray(result), np.asarray(expected))


@pytest.mark.parametrize("make", [np.asarray, torch.tensor], ids=["NumPy", "PyTorch"])
def test_a_series_is_its_values(make):
    for call in [
        lambda x, row: anypad.correlate(x, row),
        lambda x, row: anypad.correlate(x, {0: row}),
        lambda x, row: anypad.pad(x, 1, constant_values=row),
        lambda x, row: anypad.pad(x, {0: 1}, anypad.Robin(row, 1, row, spacing=row)),
    ]:
        result = call(make(HOST), pd.Series([0.5, 3], [1, 0]))
        assert_same(np.asarray(result), np.asarray(call(make(HOST), [0.5, 3])), False)


@pytest.mark.parametrize("fill", [pd.NaT, pd.Timestamp("2020-01-01 00:00:00.000000001")])
def test_a_date_of_pandas_as_a_fill(fill):
    result = anypad.pad(np.zeros(1, "M8[ns]"), 1, constant_values=fill)
    assert result.view("i8")[0] == fill.value


def test_lists_of_dates_hold_a_finer_fill():
    noon = np.datetime64("2020-01-05T12")
    assert anypad.pad_stack([[np.datetime64("2020-01-01")], []], constant_values=noon)[1, 0] == noon
