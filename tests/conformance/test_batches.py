"""`pad_to`, `pad_stack` and `unpad_stack`."""

import numpy as np
import pytest

import anypad
from anypad._adapters import adapter_for
from anypad._batches import record as _stack

from .. import oracle
from ..batches import random_batch
from ..caches import plan_count
from ..calls import LINEAR, Weighted, everyday, floats
from ..matrix import sample

COPYING = [*oracle.COPYING, "constant", "colour"]
SEQUENCES = [sample(n, seed=n) for n in (3, 6, 2)]


def batches(backend, dtypes, modes, count):
    share = backend.effort * (4 if backend.full else 1)
    return [random_batch(seed, dtypes, modes) for seed in range(max(int(count * share), 2))]


def arrays(backend, items):
    return [backend.array(x) for x in items]


@pytest.mark.parametrize("modes", [COPYING, [*oracle.MODES, "colour"]], ids=["copying", "any"])
def test_a_batch_and_its_mask_are_the_oracles(backend, modes):
    dtypes = backend.dtypes if modes is COPYING else everyday(backend)
    for batch in batches(backend, dtypes, modes, 40):
        result, mask = batch.stack(arrays(backend, batch.items), return_mask=True)
        batch.check(backend, result)
        backend.check(mask, batch.mask())


def test_an_item_of_a_batch_is_pad_to_of_that_item(backend):
    for batch in batches(backend, everyday(backend), [*oracle.MODES, "colour"], 30):
        batch.check(backend, batch.pad_to(backend.array(batch.items[-1])), -1)


@pytest.mark.parametrize(
    ("shape", "keywords", "expected"),
    [
        ((5,), {}, (5,)),
        ((5,), {"size": 6, "multiple": 4}, (8,)),
        ((0,), {"size": 2}, (2,)),
        ((5,), {"size": 0, "larger": "crop"}, (0,)),
        ((3, 5, 6), {"multiple": (4, 3)}, (3, 8, 6)),
        ((3, 5, 6), {"size": 7, "multiple": (4, 3)}, (3, 8, 9)),
        ((3, 5, 6), {"size": (5, 6), "multiple": 4}, (3, 8, 8)),
        ((3, 5, 6), {"size": 4, "axis": (0, -1), "larger": "keep"}, (4, 5, 6)),
        ((3, 5, 6), {"size": np.array([2, 9]), "axis": [2, 0], "larger": "crop"}, (9, 5, 2)),
        ((3, 5), {"axis": ()}, (3, 5)),
        ((), {}, ()),
    ],
    ids=str,
)
def test_which_axes_change_and_to_what(backend, shape, keywords, expected):
    x, padded = sample(shape), np.zeros(expected, "float32")
    corner = tuple(slice(min(pair)) for pair in zip(shape, expected, strict=True))
    padded[corner] = x[corner]
    backend.check(anypad.pad_to(backend.array(x), **keywords), padded)
    backend.check(anypad.pad_stack(arrays(backend, [x, x]), **keywords), np.stack([padded] * 2))


def test_the_mask_of_items_with_no_axis_that_changes(backend):
    mask = anypad.pad_stack(arrays(backend, [sample(2)] * 3), axis=(), return_mask=True)[1]
    backend.check(mask, np.ones(3, bool))


def ones_after(vector, widths, axis, keywords):
    (before, after), xp = widths, keywords["xp"]
    kept = vector[: vector.shape[0] - after]
    return xp.concat([kept, kept[before : before + after] * 0 + 1], axis=0)


@pytest.mark.parametrize("mode", ["rule", "condition", "function"])
def test_rules_and_functions_pad_before_another_axis_is_cropped(backend, mode):
    items = [sample((4, 5)), sample((3, 7), seed=1)]
    rule = {"rule": Weighted(2), "condition": anypad.Dirichlet(3), "function": ones_after}[mode]
    xp = np if backend.name == "dask" else adapter_for(backend.array(items[0]))[0].xp
    keywords = {"xp": xp} if mode == "function" else {}
    known = ("constant", 1) if mode == "function" else (rule,)
    expected = [oracle.pad(x, {0: (0, 6 - len(x))}, *known)[:, :4] for x in items]
    result = anypad.pad_stack(arrays(backend, items), rule, size=(6, 4), larger="crop", **keywords)
    backend.check(result, np.stack(expected), False)


def test_a_profile_has_the_length_that_its_axis_had_before_the_crop(backend):
    x, profile = sample((2, 5)), sample(5, seed=1)
    keywords = {"size": (3, 3), "side": "both", "larger": "crop"}
    result = anypad.pad_stack([backend.array(x)], anypad.Constant(profile), **keywords)
    backend.check(result, np.vstack([x, profile])[None, :, 1:4])
    with pytest.raises(ValueError, match=r"item 0: .* does not broadcast"):
        anypad.pad_stack([backend.array(x)], anypad.Constant(profile[:3]), **keywords)


def test_each_item_is_cut_back_out(backend):
    for batch in batches(backend, everyday(backend), ["constant"], 12):
        placing = {name: batch.sizing[name] for name in ("axis", "side", "odd")}
        stacked = anypad.pad_stack(arrays(backend, batch.items), **placing)
        if max(placing["axis"]) < len(placing["axis"]):  # Sizes could pass for a whole shape.
            if not isinstance(placing["side"], str):
                placing["side"] = dict(zip(placing["axis"], placing["side"], strict=True))
            placing["axis"] = sorted(placing["axis"])
        own = [[x.shape[axis] for axis in placing["axis"]] for x in batch.items]
        for shapes in [own, [x.shape for x in batch.items]]:
            items = anypad.unpad_stack(stacked, shapes, **placing)
            for item, expected in zip(items, batch.items, strict=True):
                backend.check(item, expected)


def test_items_are_cut_out_of_an_output_with_other_channels(backend):
    output, shapes = sample((2, 7, 4, 5)), [(3, 4, 2), (3, 1, 5)]
    expected = [output[0, :, :, 1:3], output[1, :, 1:2]]
    for given, axis in [(shapes, (1, 2)), (shapes, (-1, -2)), ([s[1:] for s in shapes], None)]:
        items = anypad.unpad_stack(backend.array(output), iter(given), axis=axis, side="both")
        for item, wanted in zip(items, expected, strict=True):
            backend.check(item, wanted)
    labels = anypad.unpad_stack(backend.array(output[:, 0]), shapes, axis=(-2, -1), side="both")
    backend.check(labels[0], expected[0][0])
    lengths = backend.array(np.array([2, 0], "int32"))
    items = anypad.unpad_stack(backend.array(output), lengths, axis=0)
    backend.check(items[0], output[0, :2])
    backend.check(items[1], output[1, :0])


def test_a_batch_is_new_and_its_items_are_views(backend):
    if not backend.has_views:
        pytest.skip("the library promises no views")
    x = backend.array(sample(3))
    batch = anypad.pad_stack([x])
    anypad.unpad_stack(batch, [2])[0][...] = 7
    anypad.pad_to(x, 2, larger="crop")[...] = 7
    backend.check(batch, np.array([[7, 7, sample(3)[2]]], "float32"))
    backend.check(x, sample(3))


def test_gradients_reach_each_item(backend):
    if backend.vjp is None:
        pytest.skip("the library has no gradients")
    for modes in (["constant", "reflect", "edge"], [*LINEAR, "colour"]):
        for seed in range(12 if backend.effort == 1 or backend.full else 2):
            batch = random_batch(seed, floats(backend)[:1], modes, longest=4)
            grad = sample(batch.expected().shape, batch.items[0].dtype, 9)
            given = arrays(backend, batch.items)
            found = backend.vjp(lambda *items, b=batch: b.stack(items), given, backend.array(grad))
            for x, own, result in zip(batch.items, grad, found, strict=True):
                zero, units = batch.expected([0.0 * x]), np.eye(x.size, dtype=x.dtype)
                columns = [np.vdot(batch.expected([u.reshape(x.shape)]) - zero, own) for u in units]
                backend.check(result, np.reshape(columns, x.shape).astype(x.dtype), False, 2000)


def test_a_result_that_is_all_fill_has_a_gradient_of_zero(backend):
    if backend.vjp is None:
        pytest.skip("the library has no gradients")
    grad = backend.array(sample((2, 4)))
    for shape, function in [
        ((4, 0), lambda x: anypad.pad_to(x, (2, 4), larger="crop")),
        ((4, 3), lambda x: anypad.window(x, {0: (1, 3), 1: (5, 9)})),
        ((4, 3), lambda x: anypad.window(x, {0: (-4, -2), 1: (0, 4)})),
    ]:
        (found,) = backend.vjp(function, [backend.array(sample(shape))], grad)
        backend.check(found, np.zeros(shape, "float32"))


def test_the_rows_of_one_array_are_items(backend):
    x = sample((3, 2, 2))
    backend.check(anypad.pad_stack(backend.array(x), size=(3,)), anypad.pad_to(x, (3,)))


def test_samples_that_are_tuples_of_fields_are_refused(backend):
    x = backend.array(sample(2))
    lists = [] if isinstance(x, np.ndarray) else [[x, x]]  # A list of NumPy rows is one item.
    for fields in [(x, x), (x, 1), *lists]:
        with pytest.raises(TypeError, match=r"item 0 .* stack each field"):
            anypad.pad_stack([fields, fields])


def test_gradients_reach_the_fill(backend):
    if backend.vjp is None:
        pytest.skip("the library has no gradients")
    items, grad = arrays(backend, [sample((n, 2)) for n in (3, 1)]), sample((2, 3, 2))

    def function(colour):
        return anypad.pad_stack(items, anypad.Constant(colour), axis=0)

    (found,) = backend.vjp(function, [backend.array(sample(2))], backend.array(grad))
    backend.check(found, grad[1, 1:].sum(0), False)


def test_out_is_written_in_any_mode_or_refused_as_immutable(backend):
    if not backend.mutable:
        with pytest.raises(TypeError, match="immutable"):
            anypad.pad_stack(arrays(backend, SEQUENCES), out=backend.array(sample((3, 6))))
        return
    for i, batch in enumerate(batches(backend, floats(backend), [*COPYING, *oracle.MODES], 30)):
        expected = batch.expected()
        buffer = backend.array(np.full(np.add(expected.shape, 1), 99, expected.dtype))
        out = backend.array(np.full_like(expected, 99))
        if backend.has_views and i % 2:  # a part of a larger buffer, as a data loader reuses
            out = buffer[tuple(map(slice, expected.shape))]
        assert batch.stack(arrays(backend, batch.items), out=out) is out
        batch.check(backend, out)
        assert (backend.host(buffer) == 99).sum() >= np.add(
            expected.shape, 1
        ).prod() - expected.size
        out = backend.array(np.full_like(expected[0], 99))
        assert batch.pad_to(backend.array(batch.items[0]), out=out) is out
        batch.check(backend, out, 0)


@pytest.mark.parametrize(
    ("last", "keywords", "error", "message"),
    [
        (sample((2, 1, 2)), {}, ValueError, "item 2 has rank 3, but item 0 has 2"),
        (sample((2, 2), "int32"), {}, TypeError, "item 2 has dtype .*int32"),
        (sample((5, 2)), {"size": 4}, ValueError, "item 2 has 5 cells on axis 0, .* larger='crop'"),
        (sample((2, 3)), {}, ValueError, "item 2 has 3 cells on axis 1, but item 0 has 2"),
        (sample((0, 2)), {"mode": "edge"}, ValueError, "item 2: cannot extend empty axis 0"),
        (sample((1, 2)), {"mode": anypad.Dirichlet()}, ValueError, "item 2: .*Dirichlet"),
        (None, {}, TypeError, "item 2 is None"),
        ({"ids": [1]}, {}, TypeError, "item 2 is .* each field"),
        ([[1.0], [1.0, 2.0]], {}, ValueError, "item 2: cannot pad a ragged list"),
        (sample((2, 2)), {"mode": "replicate"}, ValueError, "^Unknown mode"),
        (sample((2, 2)), {"constant_values": 1e99}, OverflowError, "^constant_values"),
        (sample((2, 2)), {"size": 2**61}, ValueError, "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_item_is_named_before_anything_is_written(backend, last, keywords, error, message):
    items = arrays(backend, [sample((4, 2)), sample((3, 2))])
    anypad.pad_stack(items, axis=0)  # A kind of call that is known must be checked too.
    items.append(backend.array(last) if isinstance(last, np.ndarray) else last)
    out = backend.array(np.full((3, 4, 2), 7, "float32"))
    for given in [None, out] if backend.mutable else [None]:
        with pytest.raises(error, match=message):
            anypad.pad_stack(items, axis=0, out=given, **keywords)
    backend.check(out, np.full((3, 4, 2), 7, "float32"))


def test_an_item_of_another_library_is_named(backend):
    other = np.ma.array(sample(2)) if backend.name == "numpy" else sample(2)
    with pytest.raises(TypeError, match=r"item 1 has library .*NumPy, but item 0 has"):
        anypad.pad_stack([backend.array(sample(3)), other])


def test_an_out_that_does_not_fit_is_refused(backend):
    if not backend.has_views:
        pytest.skip("the library promises no views")
    items, out = arrays(backend, SEQUENCES), backend.array(np.full((3, 6), 7, "float32"))
    for given, buffer, error, message in [
        (items, out[:2], ValueError, r"out has shape \(2, 6\); .* \(3, 6\)"),
        (items, backend.array(sample((3, 6), "int32")), TypeError, "out has dtype"),
        ([*items[:2], out[0, :2]], out, ValueError, "out shares memory with item 2"),
    ]:
        with pytest.raises(error, match=message):
            anypad.pad_stack(given, out=buffer)
    backend.check(out, np.full((3, 6), 7, "float32"))
    out[0, 0] = 5
    anypad.pad_stack(items, anypad.Constant(out[0, :1]), out=out)  # It may hold the fill.
    backend.check(out, anypad.pad_stack(SEQUENCES, constant_values=5))


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"size": 4}, ValueError, "size is one number"),
        ({"multiple": 4}, ValueError, "multiple is one number"),
        ({"size": {0: 4}}, TypeError, "give a tuple, and its axes"),
        ({"size": (4, 4, 4)}, ValueError, "size has 3 entries"),
        ({"size": (4, 4), "axis": 0}, ValueError, "size has 2 entries"),
        ({"size": (4,), "multiple": (2, 2)}, ValueError, "multiple has 2 entries"),
        ({"size": (4, -1)}, ValueError, "size is -1"),
        ({"size": (4, 4.0)}, TypeError, "size must be made of integers"),
        ({"multiple": (0,)}, ValueError, "multiple is 0"),
        ({"axis": 2}, ValueError, "axis names axis 2"),
        ({"side": "left"}, ValueError, "side is 'left'"),
        ({"odd": "both"}, ValueError, "odd is 'both'"),
        ({"larger": "truncate"}, ValueError, "larger is 'truncate'"),
        ({"size": (2,)}, ValueError, "has 3 cells on axis 1, more than the size 2"),
        ({"value": 1}, ValueError, "Unknown option 'value'"),
        ({"size": (4, 4), "mode": ("edge", "wrap")}, ValueError, "could mean sides or axes"),
        ({"size": (4, 4), "mode": {0: "constant"}}, ValueError, "does not name axis 1"),
    ],
    ids=str,
)
def test_bad_arguments(backend, keywords, error, message):
    x = backend.array(sample((2, 3)))
    for function, given in [(anypad.pad_to, x), (anypad.pad_stack, [x, x])]:
        with pytest.raises(error, match=message):
            function(given, **keywords)


@pytest.mark.parametrize(
    ("shapes", "axis", "error", "message"),
    [
        ([(1, 1)], None, ValueError, "shapes has 1 entries"),
        ([(1, 1), (4, 1)], None, ValueError, "item 1: its shape has 4 cells on axis 0"),
        ([(1, 1), (1, -1)], None, ValueError, "item 1: its shape is -1"),
        ([1, 1], None, ValueError, "item 0: its shape is one number"),
        ([(1,), (1,)], (0, 1), ValueError, "item 0: .* whole shape"),
        ([(1, 2)] * 2, (-1, -2), ValueError, "item 0: .* ascending order"),
        (np.ones((2, 3), bool), 0, TypeError, "shapes is a mask"),
        ([1, 1.5], 0, TypeError, "item 1: .* integers"),
        ([1, 1], 2, ValueError, "^axis names axis 2"),
        (3, 0, TypeError, "shapes is 3"),
    ],
    ids=str,
)
def test_bad_shapes(backend, shapes, axis, error, message):
    with pytest.raises(error, match=message):
        anypad.unpad_stack(backend.array(sample((2, 3, 4))), shapes, axis=axis)


@pytest.mark.parametrize(
    "keywords",
    [
        {"constant_values": -1, "side": "before", "multiple": 8},
        {"mode": "reflect", "side": "both", "size": 4, "larger": "crop"},
        {"mode": anypad.Constant((1, 2)), "size": 9, "larger": "keep"},
        {"mode": "linear_ramp"},
    ],
    ids=str,
)
def test_on_the_host_a_batch_and_its_mask_are_one_call_of_the_kernel(
    backend, monkeypatch, keywords
):
    if backend.name not in ("numpy", "torch", "jax") or backend.variant.endswith(("pure", "cuda")):
        pytest.skip("no C kernel")
    items = [sample((n, 2)) for n in (3, 6, 2, *[0] * ("mode" not in keywords))]
    monkeypatch.setattr(_stack, "stacked", None)
    result, mask = anypad.pad_stack(arrays(backend, items), axis=0, return_mask=True, **keywords)
    assert result.shape[:2] == mask.shape
    assert not plan_count()
