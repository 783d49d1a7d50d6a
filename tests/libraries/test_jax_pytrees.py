"""The built-in rules are pytrees."""

import pickle
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import anypad
from anypad import Constant, Dirichlet, Fold, Neumann, Pole, Robin

from ..matrix import assert_same, sample

HOST = sample((3, 4))


def padded(x, rule):
    return anypad.pad(x, {0: 2}, rule)


@pytest.mark.parametrize(
    "rule",
    [
        Constant([1, 2, 3, 4]),
        Dirichlet(2, centering="node"),
        Neumann(1, spacing=HOST[0] + 2),
        Robin(2, 1, 5, spacing=0.5),
        Pole(1, sign=np.array([1, -1, 1, 1])),
        Fold(-1, sign=[-1], shift=1),
    ],
    ids=lambda rule: type(rule).__name__,
)
def test_a_rule_may_be_a_traced_argument_or_a_static_one(rule):
    for function in (jax.jit(padded), jax.jit(padded, static_argnums=1)):
        assert_same(np.asarray(function(HOST, rule)), padded(HOST, rule), False, 20)
    again = jax.tree.map(lambda leaf: leaf, rule)
    assert again == rule or isinstance(rule, Constant), "only a list comes back as an array"
    assert_same(padded(HOST, pickle.loads(pickle.dumps(again))), padded(HOST, rule))


def test_new_numbers_are_not_traced_again_but_new_settings_are():
    traces = []
    function = jax.jit(lambda x, rule: traces.append(rule) or padded(x, rule))
    for rule in (Robin(2, 1, 5), Robin(1.5, 3, 0, spacing=2), Robin(1, 1, 1, centering="node")):
        assert_same(np.asarray(function(HOST, rule)), padded(HOST, rule), False, 20)
    assert [rule.centering for rule in traces] == ["cell", "node"]


def test_grad_gives_a_rule_of_gradients():
    x = jnp.array([1.0, 2.0, 4.0])
    grads = jax.grad(lambda rule: anypad.pad(x, (2, 0), rule).sum())(Neumann(3))
    assert (type(grads), grads.gradient, grads.spacing) == (Neumann, 4, pytest.approx(12))
    leaves = jax.tree_util.tree_leaves_with_path(Robin(1, 2, 3))
    paths = [jax.tree_util.keystr(path) for path, _ in leaves]
    assert paths == [".a", ".b", ".value", ".spacing"]
    assert jax.tree.leaves(Pole(1, sign=-1)) == []


def test_a_rule_as_a_scans_carry_and_under_vmap():
    x = jnp.array([1.0, 2.0])

    def step(rule, _):
        return Dirichlet(rule.value + 1), anypad.pad(x, 1, rule)[0]

    last, ghosts = jax.lax.scan(step, Dirichlet(0), length=3)
    assert (last.value, ghosts.tolist()) == (3, [-1, 1, 3])
    ghosts = jax.vmap(lambda rule: anypad.pad(x, 1, rule)[0])(Dirichlet(jnp.arange(3.0)))
    assert ghosts.tolist() == [-1, 1, 3]


def test_a_rule_is_registered_when_it_is_made_unpickled_or_used():
    code = f"""
import pickle, anypad
early = anypad.Constant(1)
import jax
from anypad import *
def is_pytree(kind):
    return not jax.tree_util.all_leaves([object.__new__(kind)])
assert not any(map(is_pytree, (Constant, Dirichlet, Neumann, Robin, Pole, Fold)))
pad([1], 1, early)
stored = pickle.loads({pickle.dumps(Neumann(3))})
assert jax.tree.leaves([early, Dirichlet(2), stored]) == [1, 2, 3, 1]
jax.tree_util.register_static(Robin)
assert jax.tree.leaves(Robin(1, 2, 3)) == []
"""
    subprocess.run([sys.executable, "-c", code], check=True)
