"""What JAX has moved between releases, or added late."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any


def _moved(*homes: str) -> Any:
    """Something from the newest home that has it, or None."""
    for home in homes:
        module, _, name = home.rpartition(".")
        if find_spec(module) and hasattr(import_module(module), name):
            return getattr(import_module(module), name)
    return None


Inconclusive = _moved(
    "jax.errors.InconclusiveDimensionOperation", "jax.core.InconclusiveDimensionOperation"
)
type_of = _moved("jax.typeof", "jax.core.get_aval")
enable_x64 = _moved("jax.enable_x64", "jax.experimental.enable_x64")
reshard = _moved("jax.sharding.reshard", "jax.experimental.shard.reshard")
shard_map = _moved("jax.shard_map")
