"""Starts, lengths and offsets under JAX's transforms."""

import jax
import jax.export
import jax.numpy as jnp
import numpy as np
import pytest

import anypad

from ..matrix import assert_same, briefly, sample
from .test_jax_batches import COMPILED
from .test_jax_sharding import sharded

X, STARTS = sample((4, 6, 5)), np.int32([[-1, 2], [3, 3], [0, -2], [2, 1]])
LENGTHS = np.int32([1, 6, 3, 2])


def everything(x, starts, lengths):
    tiles = anypad.patches(x, starts, (3, 4), "reflect")
    values, offsets = anypad.pack(x, lengths, total=16)
    return [
        tiles,
        *anypad.patches(x, starts, (3, 4), batch_axis=0, return_mask=True),
        anypad.add_patches(x + 0, tiles, starts),
        anypad.stitch(tiles, starts, x.shape, weight=x.max() + np.float32([1, 2, 3, 4])),
        anypad.repad(x, lengths, 1, "symmetric", side="before"),
        anypad.pad_packed(values, offsets, "edge", size=4, larger="crop"),
    ]


def check(results, *arguments):
    for result, expected in zip(results, everything(*arguments), strict=True):
        assert isinstance(result, jax.Array)
        assert_same(np.asarray(result), expected, False, 10)


def test_vmap_maps_the_numbers_too():
    arguments = [np.stack([array, array[::-1]]) for array in (X, STARTS, LENGTHS)]
    results = jax.jit(jax.vmap(everything))(*arguments)
    check([result[1] for result in results], *[array[1] for array in arguments])


def test_an_export_takes_any_count_and_size():
    n, h, w = jax.export.symbolic_shape("n, h, w")
    shapes = [((n, h, w), "float32"), ((n, 2), "int32"), ((n,), "int32")]
    exported = jax.export.export(jax.jit(everything))(*[jax.ShapeDtypeStruct(*s) for s in shapes])
    check(exported.call(X, STARTS, LENGTHS), X, STARTS, LENGTHS)


@pytest.mark.parametrize("kind", briefly(["auto", "explicit"], ["explicit"]))
def test_sharded_arrays(kind):
    arrays = [
        sharded(X, ("a", "b"), kind),
        sharded(STARTS, ("a",), kind),
        sharded(LENGTHS, ("b",), kind),
    ]
    check(jax.jit(everything)(*arrays), X, STARTS, LENGTHS)
    if kind == "auto":
        check(everything(*arrays), X, STARTS, LENGTHS)


def test_the_program_does_not_grow_with_the_number_of_patches():
    def steps(count):
        starts = [(i, -i) for i in range(count)]
        cut = lambda x: anypad.stitch(anypad.patches(x, starts, (3, 4)), starts, x.shape)  # noqa: E731
        return len(jax.make_jaxpr(cut)(X).eqns)

    assert steps(3) == steps(500)


def test_a_list_may_hold_traced_starts_but_a_window_may_not():
    crop = jax.jit(lambda x, top: anypad.patches(x, [[top, 1]], (3, 4), "edge"))
    assert_same(np.asarray(crop(X, -2)), anypad.patches(X, [[-2, 1]], (3, 4), "edge"))
    with pytest.raises(TypeError, match=r"anypad\.patches takes traced starts"):
        jax.jit(lambda x, top: anypad.window(x, {1: (top, top + 3)}))(X, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, n: anypad.pad_packed(x, n, size=9), "give size= and larger='crop'"),
        (lambda x, n: anypad.pack(x, n), "give total="),
        (lambda x, n: anypad.patches(x, n.astype("uint32"), 2, axis=1), "a signed type"),
        (lambda x, n: anypad.patches(x, n, 2, "mean", axis=1), "need a mode that copies"),
        (lambda x, n: anypad.repad(x, [1, 2, 3, 9]), "item 3 has the length 9"),
        (lambda x, n: anypad.patches(x, [2**31], 2, axis=1), r"within 2\*\*31"),
    ],
)
def test_errors_under_jit(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        jax.jit(call)(X, LENGTHS)


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="the arrays must be in host memory")
def test_on_the_host_no_count_is_compiled():
    x = jnp.asarray(X)
    anypad.patches(x, STARTS, (2, 2))
    before = len(COMPILED)
    tiles, _ = anypad.patches(x, STARTS[:3], (3, 2), "wrap", return_mask=True)
    anypad.add_patches(x, tiles, STARTS[:3])
    anypad.stitch(tiles, STARTS[:3], X.shape)
    anypad.pad_packed(*anypad.pack(anypad.repad(x, LENGTHS), LENGTHS))
    assert len(COMPILED) == before
    assert_same(np.asarray(x), X)
