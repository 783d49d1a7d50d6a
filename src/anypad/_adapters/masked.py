"""NumPy's masked arrays: the data and the mask are padded side by side."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from .._core.convolution import Convolution
from .._core.ops import Array
from .._core.plan import Plan, values, with_values
from .._core.planner import describe
from .._core.rules import FILLED, INDEXED
from .base import Adapter, Call
from .numpy import NUMPY, NumpyLike


def _refuse(what: str) -> NoReturn:
    raise ValueError(f"{what} has no meaning for a masked array's mask; use array.filled() first")


def _for_mask(plan: Plan) -> Plan:
    for rule in [rule for axis in plan for rule in axis.rules]:
        if rule.mode not in INDEXED and rule.mode not in FILLED:
            _refuse(describe(rule))
    return with_values(plan, [None if value is None else False for value in values(plan)])


class MaskedAdapter(NumpyLike, Adapter):
    name = "masked NumPy"

    def owns(self, value: object) -> bool:
        return NUMPY.owns(value)

    def convert(self, value: Any, like: Array) -> Array:
        return NUMPY.convert(value, like)

    def prepare(self, x: Array, plan: Plan) -> Call:
        for_mask = _for_mask(plan)

        def call(x: Array) -> Array:
            data, mask = np.asarray(x), np.ma.getmask(x)
            if mask is not np.ma.nomask:
                mask = NUMPY.prepare(mask, for_mask)(mask)
            result = np.ma.MaskedArray(NUMPY.prepare(data, plan)(data), mask, hard_mask=x.hardmask)
            result._fill_value = x._fill_value  # reading `fill_value` would set x's default
            return result

        return call

    def store(self, out: Array, result: Array) -> None:
        np.asarray(out)[...] = np.asarray(result)
        if np.ma.getmask(out) is np.ma.nomask:
            out.mask = np.ma.getmask(result)
        else:
            np.ma.getmask(out)[...] = np.ma.getmask(result)  # also where the mask is hard

    def prepare_halo(self, padded: Array, plan: Plan) -> Call:
        for_mask = _for_mask(plan)

        def call(x: Array) -> Array:
            data, mask = np.asarray(x), np.ma.getmask(x)
            NUMPY.prepare_halo(data, plan)(data)
            if mask is not np.ma.nomask:
                NUMPY.prepare_halo(mask, for_mask)(mask)
            return x

        return call

    def prepare_adjoint(self, grad: Array, plan: Plan) -> Call:
        _refuse("pad_adjoint")

    def prepare_conv(self, x: Array, plan: Plan, spec: Convolution) -> Call:
        _refuse("conv")

    def map_rows(self, function: Callable[[Array], Array], x: Array) -> Array:
        _refuse("a function as mode")

    def same_device(self, a: Array, b: Array) -> bool:
        return True

    def unwritable(self, x: Array) -> str | None:
        return NUMPY.unwritable(x)

    def overlap(self, a: Array, b: Array) -> bool:
        return NUMPY.overlap(a, b)


MASKED = MaskedAdapter(np)
