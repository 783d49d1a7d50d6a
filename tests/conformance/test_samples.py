"""`pad_stack` on data as it comes: samples with fields, limits and buckets, `dtype` and `like`."""

import numpy as np
import pytest

import anypad

from ..matrix import sample

TOKENS = [[11, 12, 13, 14, 15], [21], [31, 32, 33]]


def ints(rows, dtype="int32"):
    return np.array(rows, dtype)


def tokens(backend):
    return [backend.array(ints(row)) for row in TOKENS]


@pytest.mark.parametrize(
    ("keywords", "length"),
    [
        ({"max_size": 9}, 5),
        ({"max_size": 4, "larger": "crop"}, 4),
        ({"max_size": 4, "larger": "keep"}, 5),
        ({"max_size": 16, "multiple": 4}, 8),
        ({"max_size": 6, "multiple": 4}, 6),
        ({"max_size": 6, "size": 7}, 7),
        ({"buckets": [16, 2, 8]}, 8),
        ({"buckets": range(5, 5000, 5)}, 5),
        ({"buckets": np.array([2, 4]), "larger": "crop"}, 4),
        ({"buckets": [2, 4], "larger": "keep"}, 5),
        ({"buckets": [[5, 7, 9]], "multiple": 2}, 7),
        ({"buckets": (4, 32), "max_size": (10,)}, 10),
        ({"size": (None,), "multiple": 3}, 6),
    ],
    ids=str,
)
def test_a_limit_and_buckets(backend, keywords, length):
    expected = ints([(row + [0] * length)[:length] for row in TOKENS])
    for _ in range(2):  # The second time, the C kernel finds the request by itself.
        batch, mask = anypad.pad_stack(tokens(backend), return_mask=True, **keywords)
        backend.check(batch, expected)
        backend.check(mask, expected != 0)


def test_none_in_a_size_and_a_side_for_each_axis(backend):
    items = [backend.array(ints([[[1, 2, 3]]])), backend.array(ints([[[4], [5]]]))]
    expected = ints([[[[0, 0], [2, 3]]], [[[4, 0], [5, 0]]]])
    for side in [("before", "after"), {-2: "before"}, {"1": "before"}] * 2:
        placing = {"size": (None, 2), "side": side, "crop_side": "before", "larger": "crop"}
        batch, mask = anypad.pad_stack(items, return_mask=True, **placing)
        backend.check(batch, expected)
        backend.check(mask, expected[:, 0] != 0)
        backend.check(anypad.pad_to(items[0], **placing), ints([[[2, 3]]]))
        first, _ = anypad.unpad_stack(batch, [(1, 2), (2, 1)], side=side)
        backend.check(first, ints([[[2, 3]]]))


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"max_size": 4}, ValueError, "item 0 has 5 cells on axis 0, more than the size 4"),
        ({"buckets": [1, 3]}, ValueError, "item 0 has 5 cells"),
        ({"max_size": -1}, ValueError, "max_size is -1"),
        ({"max_size": 8.0}, TypeError, "max_size must be made of integers"),
        ({"buckets": 8}, TypeError, "give a list of sizes"),
        ({"buckets": []}, ValueError, "give a list of sizes"),
        ({"buckets": [8, 9.5]}, TypeError, "buckets must be made of integers"),
        ({"buckets": [[8], [9]], "axis": 0}, ValueError, "buckets has 2 lists"),
        ({"side": ("before", "after")}, ValueError, "side has 2 entries"),
        ({"crop_side": "left"}, ValueError, "crop_side is 'left'"),
        ({"dtype": "int9"}, TypeError, "dtype is 'int9'"),
        ({"dtype": "int8", "constant_values": 200}, OverflowError, "200, outside int8's range"),
        ({"dtype": "uint8", "constant_values": np.nan}, ValueError, "uint8 cannot hold"),
        ({"like": "torch"}, TypeError, "like is 'torch'"),
        ({"like": np}, TypeError, "give any array"),
    ],
    ids=str,
)
def test_errors(backend, keywords, error, message):
    anypad.pad_stack(tokens(backend), max_size=9, buckets=[8])
    with pytest.raises(error, match=message):
        anypad.pad_stack(tokens(backend), **keywords)


def test_dtype_casts_the_items_before_they_are_padded(backend):
    items = [backend.array(ints([1, 2], "uint8")), backend.array(ints([255], "uint8"))]
    for keywords, last in [
        ({"dtype": "int16"}, 0),
        ({"dtype": "int16", "mode": "edge"}, 255),
        ({"dtype": np.int16, "constant_values": -100}, -100),
        ({"dtype": "float32", "constant_values": 0.5}, 0.5),
        ({"dtype": "float32", "mode": anypad.Dirichlet(0)}, -255),
    ]:
        expected = np.array([[1, 2], [255, last]], keywords["dtype"])
        backend.check(anypad.pad_stack(items, **keywords), expected)
    items[1] = backend.array(np.array([2.5], "float32"))
    backend.check(anypad.pad_stack(items, dtype="float32"), np.array([[1, 2], [2.5, 0]], "f"))
    with pytest.raises(TypeError, match="the items are complex"):
        anypad.pad_stack([backend.array(sample(2, "complex64"))], dtype="float32")


@pytest.mark.parametrize("cell", [300, -1, np.nan])
def test_a_cell_that_the_dtype_cannot_hold_names_its_item(backend, cell):
    with pytest.raises((OverflowError, ValueError), match="item 1: a cell is"):
        anypad.pad_stack([[1], [2, cell]], dtype="uint8", like=backend.array(sample(1)))


@pytest.mark.parametrize("dtype", ["int32", "uint8", "bool", "float32", "float16", "bfloat16"])
def test_lists_become_arrays_like_another(backend, dtype):
    backend.need(dtype)
    like = backend.array(sample((2, 0)))
    for rows in (TOKENS, [ints(row) for row in TOKENS]):
        batch, mask = anypad.pad_stack(rows, dtype=dtype, like=like, return_mask=True)
        backend.check(batch, anypad.pad_stack(TOKENS).astype(dtype))
        backend.check(mask, anypad.pad_stack(TOKENS) != 0)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "uint32", "int64", "uint64"])
def test_lists_fill_the_range_of_their_dtype(dtype):
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    for _ in range(2):
        assert anypad.pad_stack([[low, 1], [high]], dtype=dtype).tolist() == [[low, 1], [high, 0]]
        assert anypad.pad_stack([[2.75], []], dtype=dtype).tolist() == [[2], [0]]
        for beyond in (low - 1, high + 1):
            with pytest.raises((OverflowError, TypeError)):
                anypad.pad_stack([[1], [beyond]], dtype=dtype)


def test_lists_beyond_int64_keep_their_digits():
    assert anypad.pad_stack([[1], [2**64 - 1]]).tolist() == [[1], [2**64 - 1]]
    for dtype in (None, "uint64"):
        assert anypad.pad_stack([[2**63 + 1, 1]], dtype=dtype).tolist() == [[2**63 + 1, 1]]
    assert anypad.pad_stack([[2**60 + 1, 0.5]], dtype="int64").tolist() == [[2**60 + 1, 0]]
    for items in ([[-1], [2**64 - 1]], [[-1, 2**64 - 1]]):
        with pytest.raises(OverflowError, match="give dtype="):
            anypad.pad_stack(items)


def test_items_cross_to_another_library_before_they_are_cast(backend):
    if backend.name in ("numpy", "strict", "cupy") or "cuda" in backend.variant:
        pytest.skip("NumPy cannot read these arrays, or has them already")
    items = [backend.array(ints([1], "uint8")), backend.array(np.array([300, 2.5], "float32"))]
    batch = anypad.pad_stack(items, dtype="float64", like=np.empty(0), constant_values=0.1)
    assert batch.tolist() == [[1, 0.1], [300, 2.5]]
    assert batch.flags.writeable


@pytest.mark.parametrize("cells", [ints([1, 300]), ints([-1]), ints([np.nan], "float32")], ids=str)
def test_no_cell_wraps_around_wherever_it_lies(backend, cells):
    with pytest.raises((OverflowError, ValueError), match="a cell is"):
        backend.host(anypad.pad_stack([backend.array(cells)], dtype="uint8"))
    nothing = anypad.pad_stack([backend.array(cells[:0])], dtype="uint8", size=1)
    backend.check(nothing, ints([[0]], "uint8"))


def test_a_traced_cast_that_could_wrap_around_is_refused(backend):
    if backend.compile is None:
        pytest.skip("the library has no compiler")
    compiled = backend.compile(lambda x: anypad.pad_stack([x], dtype="uint8"))
    message = "cast the items yourself" if backend.one_graph else "outside uint8's range"
    # Each compiler has its own type of error.
    with pytest.raises(Exception, match=backend.hidden_error or message):
        compiled(backend.array(ints([1, 300])))


def test_a_cell_that_is_cropped_need_not_suit_the_dtype(backend):
    items = [[1, 300], [2]]
    for given in (items, [backend.array(ints(row)) for row in items]):
        batch = anypad.pad_stack(
            given, dtype="uint8", size=1, larger="crop", like=tokens(backend)[0]
        )
        backend.check(batch, ints([[1], [2]], "uint8"))


def test_text_that_may_be_missing_and_lists_of_mappings_stay_lists():
    samples = [{"note": None, "boxes": []}, {"note": "a", "boxes": [{"id": 1}]}]
    assert anypad.pad_stack(samples) == {"note": [None, "a"], "boxes": [[], [{"id": 1}]]}
    with pytest.raises(TypeError, match="takes no out"):
        anypad.pad_stack(samples, out={"note": np.zeros(2)})
    with pytest.raises(TypeError, match="return_mask is"):
        anypad.pad_stack(samples, return_mask=["note"])


def test_lists_of_floats_are_rounded_and_never_overflow():
    for _ in range(2):
        batch = anypad.pad_stack([[0.1, 2], [np.inf]], dtype="float32", constant_values=-0.5)
        assert batch.tobytes() == np.array([[0.1, 2], [np.inf, -0.5]], "float32").tobytes()
        with pytest.raises(OverflowError, match="item 1"):
            anypad.pad_stack([[0.1], [1e39]], dtype="float32", constant_values=-0.5)


def test_like_gives_no_dtype_but_the_widest_that_its_device_has(backend):
    like = backend.array(sample(1, "uint8"))
    batch = anypad.pad_stack([[1, 2], [3]], like=like)
    backend.check(batch, ints([[1, 2], [3, 0]], "int64" if backend.has("int64") else "int32"))
    assert backend.host(anypad.pad_stack([[0.5], []], like=like)).tolist() == [[0.5], [0]]
    backend.check(
        anypad.pad_stack(tokens(backend), like=like), anypad.pad_stack(TOKENS, dtype="i4")
    )
    if not backend.has("int64"):
        with pytest.raises(OverflowError, match="item 0"):
            anypad.pad_stack([[2**40]], like=like)


def test_out_has_the_library_and_the_dtype_that_are_asked_for(backend):
    if not backend.mutable:
        pytest.skip("the library's arrays are immutable")
    out = backend.array(np.ones((2, 2), "int16"))
    with pytest.raises(TypeError, match="out has dtype"):
        anypad.pad_stack([[1, 2], [3]], dtype="int32", like=out, out=out)
    assert anypad.pad_stack([[1, 2], [3]], dtype="int16", like=out, out=out) is out
    backend.check(out, ints([[1, 2], [3, 0]], "int16"))


def test_gradients_pass_a_cast_and_a_crop_on_the_other_side(backend):
    if backend.vjp is None:
        pytest.skip("the library has no gradients")
    items = [backend.array(sample(n)) for n in (4, 1)]
    for dtype in (None, "float16"):
        placing = {"max_size": 2, "larger": "crop", "crop_side": "before", "dtype": dtype}
        grad = backend.array(np.array([[1, 2], [3, 4]], dtype or "float32"))
        long, short = backend.vjp(lambda *x: anypad.pad_stack(x, **placing), items, grad)  # noqa: B023
        backend.check(long, np.array([0, 0, 1, 2], "float32"))
        backend.check(short, np.array([3], "float32"))


def test_samples_with_fields(backend):
    samples = [
        {"ids": row, "image": backend.array(sample((2, n))), "y": n, "name": f"no. {n}"}
        for n, row in enumerate(TOKENS, 1)
    ]
    batches, masks = anypad.pad_stack(
        iter(samples),
        {"image": "edge"},
        axis=-1,
        multiple=2,
        side={"ids": "before"},
        constant_values={"ids": -1},
        dtype={"ids": "int16", "y": "float32"},
        like=samples[0]["image"],
        return_mask=True,
    )
    assert list(batches) == ["ids", "image", "y", "name"]
    backend.check(batches["ids"], ints([[-1] * (6 - len(row)) + row for row in TOKENS], "int16"))
    images = [np.pad(sample((2, n)), [(0, 0), (0, 4 - n)], "edge") for n in (1, 2, 3)]
    backend.check(batches["image"], np.stack(images))
    backend.check(batches["y"], np.array([1, 2, 3], "float32"))
    assert batches["name"] == ["no. 1", "no. 2", "no. 3"]
    assert list(masks) == ["ids", "image"]
    backend.check(masks["image"], np.arange(4) < ints([[1], [2], [3]]))


def test_fields_within_fields_and_dicts_by_axis(backend):
    x, single = backend.array(ints([1, 2])), backend.array(ints(7))
    samples = [{"a": {"x": x, "words": ["to", "be"]}, "n": single}] * 2
    for mode in ({0: "wrap"}, {"-1": "wrap"}, {"a": {"x": "wrap"}}, {"a": {"x": {0: "wrap"}}}):
        batches, masks = anypad.pad_stack(samples, mode, size=3, return_mask={"a": True})
        backend.check(batches["a"]["x"], ints([[1, 2, 1]] * 2))
        backend.check(batches["n"], ints([7, 7]))
        assert batches["a"]["words"] == [["to", "be"]] * 2
        assert {name: list(inner) for name, inner in masks.items()} == {"a": ["x"]}


def test_no_field_is_written_before_all_are_checked(backend):
    if not backend.mutable:
        pytest.skip("the library's arrays are immutable")
    samples = [{"a": x, "b": x} for x in tokens(backend)]
    out = {"a": backend.array(np.ones((3, 5), "int32")), "b": backend.array(ints([[1]]))}
    with pytest.raises(ValueError, match="field 'b': out has shape"):
        anypad.pad_stack(samples, out=out)
    backend.check(out["a"], np.ones((3, 5), "int32"))
    assert anypad.pad_stack(samples, out={"a": out["a"]})["a"] is out["a"]
    backend.check(out["a"], anypad.pad_stack(TOKENS, dtype="int32"))


@pytest.mark.parametrize(
    ("second", "keywords", "error", "message"),
    [
        ({"x": [1, 2]}, {}, ValueError, "sample 1 lacks the field 'y', which sample 0 has"),
        ({"x": [1], "y": 1, "z": 1}, {}, ValueError, "sample 0 lacks the field 'z'"),
        ([1], {}, TypeError, r"sample 1 is \[1\], but sample 0 is a mapping"),
        ({"x": None, "y": 1}, {}, TypeError, "field 'x': sample 1 is None"),
        ({"x": [[1]], "y": 1}, {}, ValueError, "field 'x': sample 1 has rank 2, but sample 0"),
        ({"x": [1], "y": [1]}, {}, ValueError, "field 'y': sample 1 has rank 1"),
        ({"x": [1, 2], "y": 1}, {"size": 1}, ValueError, "field 'x': sample 1 has 2 cells"),
        ({"x": [1], "y": 999}, {"dtype": "int8"}, OverflowError, "field 'y': sample 1: a cell"),
        ({"x": [1], "y": 1}, {"size": {"X": 1}}, ValueError, "size names the field 'X'"),
        ({"x": [1], "y": 1}, {"constant_values": {"z": 1}}, ValueError, "names the field 'z'"),
        ({"x": [1], "y": 1}, {"out": np.zeros(2)}, TypeError, "give a dict"),
    ],
    ids=str,
)
def test_an_error_names_the_sample_and_the_field(second, keywords, error, message):
    with pytest.raises(error, match=message):
        anypad.pad_stack([{"x": [3], "y": 0}, second], **keywords)
