"""The rows of the migration table for Flax."""

import jax
import numpy as np
import pytest
from flax import nnx

import anypad

from ..documents import migrations
from ..matrix import sample


@pytest.mark.parametrize("row", migrations("Flax"), ids=str)
@pytest.mark.parametrize("sides", [(6, 8), (7, 5)])
def test_a_row_of_the_migration_table(row, sides):
    _, theirs, ours = row
    layer = eval(theirs, {"nnx": nnx, "rngs": nnx.Rngs(0)})
    spatial = len(layer.kernel_size)
    y = jax.numpy.asarray(sample((2, *sides[:spatial], 3)))
    w = layer.kernel[...].transpose(-1, -2, *range(spatial))  # as the manual says
    layer.bias[...] = b = jax.numpy.arange(4.0)
    result = eval(ours, {"anypad": anypad, "y": y, "w": w, "b": b})
    np.testing.assert_allclose(result, layer(y), atol=1e-5, strict=True)
