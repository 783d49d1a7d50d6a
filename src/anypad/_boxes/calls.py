"""The record of a call whose extent is data: starts, lengths or offsets."""

from dataclasses import dataclass, replace
from typing import ClassVar

from .._adapters import adapter_for
from .._core.adapter import Adapter
from .._core.array import Array
from .._padding.door import PublicCall
from .._padding.pad_to import suits_host_views
from .numbers import Numbers, read_numbers


@dataclass
class BoxesCall(PublicCall):
    extent_name: ClassVar[str]  # what messages call the extent
    operand_fields: ClassVar[tuple[str, ...]] = ()  # that may hold more of the library's arrays
    is_in_place: ClassVar[bool] = False
    data_fields: ClassVar[tuple[str, ...]] = ("array", "extent", "out")

    def with_numbers(self, lib: Adapter, x: Array, numbers: Numbers) -> object:
        """The result, once the extent has been read."""
        raise NotImplementedError

    def run(self, lib: Adapter, x: Array) -> object:
        x = lib.unsharded(x)
        numbers = read_numbers(lib, self.extent_name, self.extent, x)
        if numbers.on_host:
            result = self._without_compiling(lib, x, numbers)
            if result is not None:
                return result
        return self.with_numbers(lib, x, numbers)

    def _without_compiling(self, lib: Adapter, x: Array, numbers: Numbers) -> object:
        """The result by NumPy's way, if all arrays are on the CPU. No new count is compiled."""
        if lib.compiler is None or not suits_host_views(lib, self.mode, self.options, self.out):
            return None
        names = [name for name in self.operand_fields if lib.owns(getattr(self, name))]

        def on_views(views: "list[Array]") -> object:
            numpy, view = adapter_for(views[0])
            call = replace(self)
            vars(call).update(zip(names, views[1:], strict=True))
            return call.with_numbers(numpy, numpy.copy(view) if self.is_in_place else view, numbers)

        operands = [getattr(self, name) for name in names]
        return lib.compiler.without_compiling(on_views, [x, *operands])
