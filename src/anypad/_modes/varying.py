"""A boundary condition whose coefficients vary along the boundary."""

from dataclasses import dataclass

from .._core.adapter import Adapter
from .._core.array import Array, Operand
from .._core.dtypes import Dtype
from .._core.mode import CastValue, lined_up
from .._core.operations import cast, computable
from .._core.plan import Plan, Span
from .._core.values import as_arrays, cast_value
from . import scaling
from .coefficients import Terms, is_zero, terms_of_arrays
from .conditions import Condition
from .corners import as_layers
from .ranges import times_fraction


@dataclass(unsafe_hash=True)
class VaryingCondition(Condition):
    """A condition whose coefficients are None where they are arrays.

    Those arrays follow its value in a tuple. `fit` makes them the layers of one array along the
    padded axis, so that executors treat them as any other value.
    """

    singular: int  # the first ghost cell that is known to be singular, or 0

    value_per_side = True
    lanes_alike = False

    @property
    def _coefficients(self) -> dict[str, complex | None]:
        """Each one, by what messages call it."""
        owner = f"{self.label}'s"
        return {f"{owner} a": self.a, f"{owner} b": self.b, f"{owner} spacing": self.spacing}

    @property
    def _names(self) -> list[str]:
        """Those of the parts of its value."""
        arrays = [name for name, number in self._coefficients.items() if number is None]
        return [self.value_name, *arrays]

    def _singular_layer(self) -> int:
        return self.singular

    def _check_factor(self, multiplied_in: Dtype, computed_in: Dtype) -> None:
        """Only `cast` has the coefficients."""

    def formula(self, dtype: Dtype) -> None:
        return None

    def cast(self, lib: Adapter, value: object, x: Array, dtype: Dtype) -> CastValue:
        assert isinstance(value, tuple)
        given: dict[str, object] = {self.value_name: value[0], **self._coefficients}
        for index, name in enumerate(self._names):
            given[name] = value[index]
        if not dtype.digits:
            return self._cast_parts(lib, given, x, dtype)
        wider = scaling.wider_dtype(lib, value, dtype)
        if wider is None and not self._is_extreme(given, dtype):
            return self._cast_parts(lib, given, x, dtype)

        readable = [scaling.on_host(name, part, dtype) for name, part in given.items()]
        on_host = [part for part in readable if part is not None]
        if len(on_host) == len(given):
            cells, a, b, spacing = on_host
            parts = scaling.scaled_terms(cells, a, b, spacing, dtype)
            if parts is not None:
                return scaling.cast_scaled(lib, self.value_name, parts, x, dtype)

        # They cannot be scaled on the host, so each must fit the dtype that they are scaled in.
        computed_in = scaling.computed_in(dtype) if wider is None else wider
        like = scaling.cell_like(lib, x, computed_in)
        for name, part in given.items():
            cast_value(lib, name, part, like, computed_in)
            scaling.refuse_underflow(name, part, computed_in)
        return self._cast_parts(lib, given, like, computed_in)

    def _is_extreme(self, given: dict[str, object], dtype: Dtype) -> bool:
        """Whether a cast, or a product of three coefficients, may leave the normal floats."""
        (value_name, value), *coefficients = given.items()
        if scaling.leaves_range(value_name, value, dtype):
            return True
        cube_root = 2.0 ** (scaling.computed_in(dtype).exponent // 3)
        least = max(cube_root, 2.0**dtype.exponent)
        most = min(1 / cube_root, dtype.largest)
        for name, coefficient in coefficients:
            if scaling.has_number_outside(name, coefficient, least, most):
                return True
        return False

    def _cast_parts(
        self, lib: Adapter, given: dict[str, object], like: Array, dtype: Dtype
    ) -> tuple[Array, ...]:
        parts = [cast_value(lib, name, given[name], like, dtype) for name in self._names]
        return tuple(as_arrays(lib, parts, like))

    def fit(
        self, lib: Adapter, value: tuple[Array, ...], x: Array, span: Span, earlier: Plan
    ) -> CastValue:
        if isinstance(value[0], str):  # It is `scaling.SCALED`.
            return super().fit(lib, value, x, span, earlier)
        names = enumerate(self._names)
        parts = [lined_up(lib, name, value[index], x, span, earlier) for index, name in names]
        return as_layers(lib, parts, lib.shape(x), span.axis, earlier)

    def _unpacked(self, lib: Adapter, span: Span, value: Array, x: Array) -> tuple[Array, Terms]:
        value = computable(lib, value)
        parts = scaling.scaled_parts(lib, value, x)
        if parts:
            scaled, of_cell, of_slope = parts
            if is_zero(self.b):
                return scaled, Terms(1, 0, 1)
            if is_zero(self.a):
                return scaled, Terms(0, 1, 1)
            return scaled, Terms(of_cell, of_slope, 1)

        def size(coefficient: "Operand") -> "Operand":
            if isinstance(coefficient, (int, float, complex)):
                return abs(coefficient)
            return cast(lib, abs(coefficient), value)

        layers = [lib.cut(value, span.axis, i, i + 1) for i in range(len(self._names))]
        proper = layers.pop(0)
        a, b, spacing = [layers.pop(0) if n is None else n for n in (self.a, self.b, self.spacing)]
        terms = terms_of_arrays(a, b, spacing, size)
        like = computable(lib, lib.convert(0, x))
        scaled = times_fraction(lib, proper, terms.numerator, terms.denominator)

        def narrowed(term: "Operand") -> "Operand":
            return term if isinstance(term, (int, float, complex)) else cast(lib, term, like)

        return cast(lib, scaled, like), Terms(narrowed(terms.of_cell), narrowed(terms.of_slope), 1)
