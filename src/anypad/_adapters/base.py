"""What an adapter adds to the core's operations: ways to run a plan, and facts about arrays."""

import os
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, TypeAlias

from .._core.adjoint import fold
from .._core.blocks import refresh
from .._core.convolution import Convolution
from .._core.ops import Array, Ops
from .._core.plan import Plan
from .._core.portable import extend, rebuild
from .._core.values import is_number

# A plan made ready for arrays of one signature. It must not hold on to any array.
Call: TypeAlias = Callable[[Array], Array]


class Adapter(Ops):
    """Runs everything through the portable executor."""

    pure = os.environ.get("ANYPAD_PURE", "0") not in ("", "0")  # use no kernel or other shortcut
    product_bytes = 1 << 21  # of the taps that one matrix product of `conv` reads

    def cacheable(self, kind: type) -> bool:
        """Whether `signature` may be asked about arrays of exactly that type."""
        return False

    def elsewhere(self, x: Array) -> Any:
        """A context that makes x's device the current one, if that is needed and it is not."""
        return None

    def accept(self, array: Any) -> Array:
        """The input as an array of this library, or an error."""
        return array

    def signature(self, x: Array) -> Hashable | None:
        """All that a Call depends on in x, or None if it must not be cached."""
        return None

    def prepare(self, x: Array, plan: Plan) -> Call:
        """A function that runs the plan on x, or on any array with its signature."""
        return partial(extend, self, plan=plan)

    def write(self, x: Array, plan: Plan, out: Array) -> None:
        """Run the plan into a checked `out`."""
        self.store(out, self.prepare(x, plan)(x))

    def store(self, out: Array, result: Array) -> None:
        out[...] = result

    def prepare_halo(self, padded: Array, plan: Plan) -> Call:
        """A function that rewrites the borders of a padded buffer, and returns it."""
        return partial(refresh if self.mutable else rebuild, self, plan=plan)

    def prepare_adjoint(self, grad: Array, plan: Plan) -> Call:
        return partial(fold, self, plan=plan)

    def prepare_conv(self, x: Array, plan: Plan, spec: Convolution) -> Callable[..., Array] | None:
        """A function of x, weight and bias that uses the library's own convolution, if any."""
        return None

    def map_local(self, function: Call, padded: Array, plan: Plan) -> Array:
        """Apply a stencil's function to a whole padded array."""
        return function(padded)

    def on_host(self, value: Any) -> bool:
        """Whether a fill value is a single one, that can be read and kept without a device."""
        return is_number(value)

    def arrange(self, result: Array, like: Array) -> Array:
        """A new result, in the memory order that it keeps from `like`."""
        return result

    def same_device(self, a: Array, b: Array) -> bool:
        return bool(a.device == b.device)

    def unwritable(self, x: Array) -> str | None:
        """Why x cannot be written to, if so."""
        return None

    def overlap(self, a: Array, b: Array) -> bool:
        return a is b

    def overlaps_itself(self, x: Array) -> bool:
        return False
