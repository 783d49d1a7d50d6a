"""Batches outside `jit`, where JAX compiles each operation for each shape."""

import jax
import jax.monitoring
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import NamedSharding, PartitionSpec

import anypad
from anypad._adapters.jax.adapter import ADAPTER

from ..matrix import assert_same, sample

LIBRARY = "jax"
COMPILED = []
jax.monitoring.register_event_duration_secs_listener(
    lambda event, *_, **__: COMPILED.append(event) if "backend_compile" in event else None
)


def round_trip(lengths, mode):
    """How many programs are compiled for a batch, its mask and its items."""
    hosts = [sample((n, 5), "int16", n) for n in lengths]
    items, before = jax.device_put(hosts), len(COMPILED)
    batch, mask = anypad.pad_stack(items, mode, axis=0, side="both", return_mask=True)
    expected = anypad.pad_stack(hosts, mode, axis=0, side="both", return_mask=True)
    found = [batch, mask, *anypad.unpad_stack(batch, lengths, axis=0, side="both")]
    for result, wanted in zip(found, [*expected, *hosts], strict=True):
        assert isinstance(result, jax.Array)
        assert_same(np.asarray(result), wanted)
    return len(COMPILED) - before


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="the arrays must be in host memory")
@pytest.mark.parametrize("mode", ["constant", "reflect", "linear_ramp", "maximum"])
def test_on_the_host_no_length_is_compiled(mode):
    assert round_trip([5, 2], mode) <= 1
    assert round_trip([31, 17, 23], mode) == 0


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="the arrays must be in host memory")
@pytest.mark.parametrize("mode", ["constant", "reflect", "linear_ramp"])
def test_on_the_host_pad_to_compiles_no_length(mode):
    hosts = [sample(length) for length in range(50, 70, 2)]
    items = jax.device_put(hosts)
    before = len(COMPILED)
    with jax.transfer_guard("disallow_explicit"):
        results = [anypad.pad_to(x, 64, mode, larger="crop") for x in items]
    assert len(COMPILED) <= before + 1
    for result, host in zip(results, hosts, strict=True):
        assert isinstance(result, jax.Array)
        assert_same(np.asarray(result), anypad.pad_to(host, 64, mode, larger="crop"))


def test_pad_to_keeps_the_device_and_leaves_its_input_free_to_be_donated():
    x = jax.device_put(sample(5), jax.devices()[-1]) + 1
    result = anypad.pad_to(x, 8)
    assert (result.devices(), result.committed) == (x.devices(), True)
    assert not anypad.pad_to(jnp.ones(5), 8).committed
    jax.jit(jnp.negative, donate_argnums=0)(x)
    assert x.is_deleted()


@pytest.mark.parametrize("mode", ["constant", "reflect"])
def test_on_a_device_a_new_combination_of_known_lengths_compiles_nothing(monkeypatch, mode):
    monkeypatch.setattr(ADAPTER.compiler, "without_compiling", lambda *_: None)
    assert round_trip([44, 3, 9], mode) + round_trip([42, 20, 7], mode) > 0
    for lengths in ([3, 20, 44], [9, 42, 3], [42, 44, 7]):
        assert round_trip(lengths, mode) == 0


SIZED = [anypad.pad_to, lambda x, size: anypad.pad_stack([x], size=size)]


@pytest.mark.parametrize("call", SIZED, ids=["pad_to", "pad_stack"])
def test_under_a_trace_an_outside_array_is_padded_by_the_program(call):
    x = jnp.ones((2, 3))
    traced = jax.make_jaxpr(lambda: call(x, (200, 200)))()
    assert [constant.size for constant in traced.consts if constant.size > x.size] == []
    assert jax.eval_shape(lambda: call(x, (400_000, 500_000))).size == 400_000 * 500_000


@pytest.mark.skipif(jax.device_count() < 2, reason="needs two devices")
@pytest.mark.parametrize("call", SIZED, ids=["pad_to", "pad_stack"])
def test_a_result_lies_where_that_of_pad_does(call):
    x = jnp.ones((2, 3))
    contexts = [lambda: jax.default_device(jax.devices()[1])]
    if hasattr(jax, "set_mesh"):
        contexts.append(lambda: jax.set_mesh(jax.sharding.Mesh(jax.devices()[:2], ("x",))))
    for context in contexts:
        with context():
            assert call(x, (4, 4)).devices() == anypad.pad(x, 1).devices()


def test_weak_types_stay_weak():
    weak, strong = jnp.full(2, 1.0), jnp.ones(3, "float32")
    assert anypad.pad_stack([weak, jnp.full(1, 2.0)]).weak_type
    assert not anypad.pad_stack([weak, strong]).weak_type
    assert anypad.pad_to(weak, 3).weak_type


@pytest.mark.skipif(jax.device_count() < 2, reason="needs two devices")
def test_devices():
    first, second = [jax.device_put(sample(3), device) for device in jax.devices()[:2]]
    for items in ([second, second[:1]], [jnp.ones(2), second]):
        assert all(
            x.devices() == second.devices() for x in anypad.pad_stack(items, return_mask=True)
        )
    with pytest.raises(ValueError, match=r"item 2 has device .*, but item 1 has"):
        anypad.pad_stack([jnp.ones(2), first, second])


@pytest.mark.skipif(jax.device_count() < 2, reason="needs two devices")
def test_items_that_are_sharded_on_an_axis_that_does_not_change():
    mesh = jax.sharding.Mesh(np.array(jax.devices()[:2]), ("x",))
    hosts = [sample((n, 4)) for n in (3, 1)]
    items = jax.device_put(hosts, NamedSharding(mesh, PartitionSpec(None, "x")))
    batch = anypad.pad_stack(items, "edge", axis=0)
    assert_same(np.asarray(batch), anypad.pad_stack(hosts, "edge"))
    assert batch.addressable_shards[0].data.shape == (2, 3, 2)


def test_traced_lengths_are_refused():
    with pytest.raises(TypeError, match="item 0: its shape holds a traced value"):
        jax.jit(anypad.unpad_stack)(jnp.ones((2, 3)), jnp.array([1, 2]))
