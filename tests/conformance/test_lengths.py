"""`repad`, `pad_packed` and `pack` continue each row from its own cells, and read no others."""

import numpy as np
import pytest

import anypad

from .. import oracle
from ..boxes import (
    gradient,
    need_a_tracer,
    random_packed,
    random_rows,
    reads_its_own,
    seeds,
    spelled,
)
from ..calls import floats
from ..matrix import briefly, sample

BATCH = sample((3, 4, 2))


def test_repad_continues_each_row_from_its_true_end(backend):
    for seed in seeds(backend, 80):
        case = random_rows(seed, backend.dtypes)
        result = case.repad(backend.array(case.batch), spelled(backend, seed, case.lengths))
        backend.check(result, case.expected())


def test_pad_packed_is_pad_stack_of_the_rows(backend):
    for seed in seeds(backend, 80):
        case = random_packed(seed, backend.dtypes)
        offsets = spelled(backend, seed, case.offsets, reads_its_own(backend))
        results = case.pad(backend.array(case.values), offsets, return_mask=True)
        for result, expected in zip(results, case.expected(), strict=True):
            backend.check(result, expected)


def test_offsets_on_the_host_take_every_mode(backend):
    for seed in seeds(backend, 20):
        case = random_packed(seed, floats(backend), ["linear_ramp", "median", "edge"])
        results = case.pad(backend.array(case.values), case.offsets, return_mask=True)
        for result, expected in zip(results, case.expected(), strict=True):
            backend.check(result, expected, False)


def test_a_fill_may_be_a_colour(backend):
    colour, lengths = np.float32([7, 8]), [2, 0, 4]
    expected = np.where(np.arange(4)[:, None] < np.array(lengths)[:, None, None], BATCH, colour)
    batch, rule = backend.array(BATCH), anypad.Constant(colour)
    backend.check(anypad.repad(batch, lengths, 0, rule), expected)
    values, _ = anypad.pack(batch, lengths)
    backend.check(anypad.pad_packed(values, [0, 2, 2, 6], rule), expected)


def packed(batch, lengths, side, total):
    rows = [
        row[len(row) - n :] if side == "before" else row[:n]
        for row, n in zip(batch, lengths, strict=True)
    ]
    spare = np.zeros((total - sum(lengths), *batch.shape[2:]), batch.dtype)
    return np.concatenate([*rows, spare])


def check_offsets(backend, offsets, expected):
    assert backend.host(offsets).dtype.kind == "i"
    backend.check(offsets, np.array(expected, backend.host(offsets).dtype))


def test_pack_keeps_the_real_cells(backend):
    for seed in seeds(backend, 50):
        rng = np.random.default_rng(seed)
        shape = (*rng.integers(0 if seed % 5 == 4 else 1, 5, 2), *[(), (3,)][seed % 2])
        batch = sample(shape, rng.choice(backend.dtypes), seed)
        lengths = rng.integers(0, shape[1] + 1, shape[0])
        side, spare = rng.choice(["before", "after"]), int(rng.choice([0, 0, 3]))
        total = int(lengths.sum()) + spare
        given = spelled(backend, seed, lengths, reads_its_own(backend) or spare > 0)
        values, offsets = anypad.pack(
            backend.array(batch), given, side=side, total=total if spare else None
        )
        backend.check(values, packed(batch, lengths, side, total))
        check_offsets(backend, offsets, np.cumsum([0, *lengths]))


def test_no_rows(backend):
    values = backend.array(BATCH[0])
    for mode in ("edge", "mean"):
        batch, mask = anypad.pad_packed(values, [0], mode, size=4, return_mask=True)
        backend.check(batch, BATCH[:0])
        backend.check(mask, np.zeros((0, 4), bool))
    backend.check(anypad.repad(backend.array(BATCH[:0]), [], 0, "wrap"), BATCH[:0])


def test_gradients(backend):
    if backend.vjp is None:
        pytest.skip("no gradients")

    def check(function, copy, x):
        cotangent = sample(copy(x).shape, x.dtype, 1)
        (result,) = backend.vjp(function, [backend.array(x)], backend.array(cotangent))
        backend.check(result, gradient(copy, x.shape, cotangent), False, 100)

    for seed in seeds(backend, 15):
        rows, case = random_rows(seed, floats(backend)), random_packed(seed, floats(backend))
        check(lambda x, rows=rows: rows.repad(x, rows.lengths), rows.expected, rows.batch)
        check(
            lambda x, case=case: case.pad(x, case.offsets),
            lambda x, case=case: case.expected(x)[0],
            case.values,
        )
    check(
        lambda x: anypad.pack(x, [2, 0, 4], side="before", total=8)[0],
        lambda x: packed(x, [2, 0, 4], "before", 8),
        BATCH,
    )


@pytest.mark.parametrize("seed", briefly(range(8), [3]))
def test_lengths_and_offsets_may_be_traced(backend, seed):
    need_a_tracer(backend)
    rows, case = random_rows(seed, ["float32"]), random_packed(seed, ["float32"], traced=True)
    given = [rows.batch, rows.lengths, case.values, case.offsets, BATCH, np.array([2, 0, 4])]

    def all_three(batch, lengths, values, offsets, other, its_lengths):
        padded = case.pad(values, offsets, return_mask=True)
        joined = anypad.pack(other, its_lengths, side=rows.side, total=7)
        return rows.repad(batch, lengths), *padded, *joined

    arrays = [backend.array(x if x.dtype.kind == "f" else x.astype("int32")) for x in given]
    *results, offsets = backend.compile(all_three)(*arrays)
    wanted = [rows.expected(), *case.expected(), packed(BATCH, [2, 0, 4], rows.side, 7)]
    for result, expected in zip(results, wanted, strict=True):
        backend.check(result, expected)
    check_offsets(backend, offsets, [0, 2, 2, 6])


def test_traced_numbers_that_are_wrong_reach_no_other_cell(backend):
    """A length is clipped to its row, a row that falls is empty, and an empty row is zeros."""
    need_a_tracer(backend)
    if backend.name == "torch":
        pytest.importorskip("torch", minversion="2.8")  # Before that, the call is not traced.

    def all_three(batch, lengths, offsets):
        padded = anypad.pad_packed(batch[0], offsets, "wrap", size=3, larger="crop")
        return (
            anypad.repad(batch, lengths, 0, "reflect"),
            padded,
            *anypad.pack(batch, lengths, total=5),
        )

    x = BATCH[..., 0]
    numbers = [np.int32([-(2**31), 2**31 - 1, 2]), np.int32([-9, 2, 1, 2**31 - 1, 4])]
    *results, offsets = backend.compile(all_three)(*map(backend.array, [x, *numbers]))
    zeros = np.zeros(4, "float32")
    wanted = [
        [zeros, x[1], x[2, [0, 1, 0, 1]]],
        [x[0, [0, 1, 0]], zeros[:3], x[0, 1:], zeros[:3]],
        [*x[1], x[2, 0]],
    ]
    for result, expected in zip(results, wanted, strict=True):
        backend.check(result, np.array(expected))
    check_offsets(backend, offsets, [0, 0, 4, 5])


ERRORS = [
    (lambda x: anypad.repad(x, [1, 5, 2]), ValueError, "item 1 has the length 5.* only 4"),
    (lambda x: anypad.repad(x, [1, 2, -1]), ValueError, "item 2 has the length -1"),
    (lambda x: anypad.repad(x, [1, 0, 2], 0, "edge"), ValueError, "item 1 is empty"),
    (lambda x: anypad.repad(x, [1, 2]), ValueError, r"must have shape \(3,\)"),
    (lambda x: anypad.repad(x, np.ones((3, 4), int)), ValueError, "For a mask, give its sum"),
    (lambda x: anypad.repad(x, [1, 2.0, 2]), TypeError, r"lengths\[1\] holds 2.0"),
    (lambda x: anypad.repad(x, [1, 2, 2], 0, "mean"), ValueError, "a mode that copies"),
    (lambda x: anypad.repad(x, [1, 2, 2], axis=0), ValueError, "not axis 0"),
    (lambda x: anypad.repad(x, [1, 2, 2], side="both"), ValueError, "'before' or 'after'"),
    (lambda x: anypad.pad_packed(x, [0, 2, 1]), ValueError, "item 1 ends at the offset 1, before"),
    (lambda x: anypad.pad_packed(x, [0, 2, 4]), ValueError, "item 1 reaches the offset 4"),
    (lambda x: anypad.pad_packed(x, [-1, 2]), ValueError, "item 0 starts at the offset -1"),
    (lambda x: anypad.pad_packed(x, [0, 1, 3], size=1), ValueError, "item 1 has 2 cells"),
    (lambda x: anypad.pad_packed(x, [0, 2, 2], "wrap"), ValueError, "item 1 is empty"),
    (lambda x: anypad.pad_packed(x, []), ValueError, "give a vector"),
    (lambda x: anypad.pack(x, [1, 5, 2]), ValueError, "item 1 has the length 5"),
    (lambda x: anypad.pack(x, [1, 3, 2], total=3), ValueError, "item 1 ends at 4, beyond total=3"),
    (
        lambda x: anypad.repad(
            x, [[1, 1]] * 3, 0, {1: "edge", 2: anypad.Constant(BATCH[..., :1])}, axis=(1, 2)
        ),
        ValueError,
        "a fill varies along axis 1",
    ),
]


def test_errors_name_the_row(backend):
    for call, kind, message in ERRORS:
        with pytest.raises(kind, match=message):
            call(backend.array(BATCH))


def test_an_empty_row_needs_cells_only_on_the_side_that_is_padded(backend):
    result = anypad.pad_packed(backend.array(BATCH[0, 0]), [0, 0, 2], ("edge", "constant"))
    backend.check(result, np.stack([np.zeros(2, "float32"), BATCH[0, 0]]))


def test_an_error_leaves_out_as_it_was(backend):
    if not backend.mutable:
        pytest.skip("immutable")
    out, values = backend.array(BATCH), backend.array(sample((5, 2), seed=1))
    with pytest.raises(ValueError, match="item 2 is empty"):
        anypad.pad_packed(values, [0, 2, 5, 5], "edge", size=4, out=out)
    backend.check(out, BATCH)
    assert anypad.pad_packed(values, [0, 2, 4, 5], "edge", size=4, out=out) is out
    rows = np.split(backend.host(values), [2, 4])
    backend.check(out, np.stack([oracle.pad(x, {0: (0, 4 - len(x))}, "edge") for x in rows]))
