"""The one door. Each public function makes a record of its call, and hands that to `enter`.

It tells what the call's array is: a tracer's, a container, a store, a tensor subclass, a masked
array or an ordinary one. A record says only what its function does with each.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, NoReturn, TypeVar, cast

from .._adapters import BY_TYPE, adapter_for, is_masked, is_store, is_wrapper, watcher_of
from .._adapters.tracing import compiling, fx_may_be_tracing, importing
from .._adapters.versions import TRACED_TORCH, is_older
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.values import may_hold_none
from .._engine.call import Call

if TYPE_CHECKING:
    from typing_extensions import TypeVarTuple, Unpack

    Fields = TypeVarTuple("Fields")

FunctionT = TypeVar("FunctionT", bound=Callable[..., object])

_ROOT = __name__.removesuffix("._padding.door")  # The package may be vendored under another name.

RECORDS: "dict[str, type[PublicCall]]" = {}  # by name, which is how a graph holds them

# Once a model has been converted, this has a function. While such a model runs, that gives what
# to hand each call to.
DIVERSIONS: "list[Callable[[], Callable[[PublicCall], object] | None]]" = []


class Written(NamedTuple):
    """The arguments of a call, as a user would write them."""

    arguments: tuple[object, ...]
    keywords: dict[str, object]


def unless_none(**keywords: object) -> dict[str, object]:
    return {name: value for name, value in keywords.items() if value is not None}


@dataclass
class PublicCall(Call):
    """A call of a public function that takes an array. Each function has a subclass."""

    function: ClassVar[Callable[..., object]]  # `public` sets it, once its file has loaded.
    name: ClassVar[str] = "pad"  # It sets this too, which is what a profiler shows.
    takes_containers: ClassVar[bool] = False  # Otherwise `adapter_for` refuses them, with advice.
    knows_stores: ClassVar[bool] = False  # Otherwise a store is read whole, as any array-like.
    hides_from_subclasses: ClassVar[bool] = False  # They may be shown it as one function.
    # The fields that hold sizes. In a node of torch.compile's graph, only these may be symbolic.
    size_fields: ClassVar[tuple[str, ...]] = ("extent",)
    # The fields that hold cells. In such a node, only these may be tensors of integers.
    data_fields: ClassVar[tuple[str, ...]] = ("array", "out")
    is_one_node_in_exports: ClassVar[bool] = True

    def __init_subclass__(cls) -> None:
        RECORDS[cls.__name__] = cls

    def written(self) -> Written:
        """Every argument, so that a tracer can make the same call again."""
        raise NotImplementedError

    def keywords(self) -> dict[str, object]:
        """The keywords that the functions have in common."""
        return {**unless_none(axis=self.axis, out=self.out), **self.options}

    def accepted(self, known: Adapter | None) -> tuple[Adapter, Array]:
        """The library that does the work, and the array as it has it. The type may tell which."""
        if known is None:
            return adapter_for(self.array)
        return known, known.accept(self.array)

    def run(self, lib: Adapter, x: Array) -> object:
        """The result for an ordinary array. This runs in the library's scope."""
        raise NotImplementedError

    def on_masked(self, lib: Adapter, x: Array) -> object:
        """By default, a mask is left to the pads that `run` makes."""
        return self.run(lib, x)

    def has_container(self, array: object) -> bool:
        """Whether the arrays of the call are inside something else, which `in_container` opens."""
        return self.takes_containers and is_wrapper(array)

    def in_container(self) -> object:
        raise NotImplementedError

    def again(self) -> Any:
        """The result, once the record has been rewritten for the array in its container."""
        return enter(self.array, self)

    def on_store(self) -> object:
        raise NotImplementedError

    def as_one_function(self, lib: Adapter) -> Callable[[Array], Array] | None:
        """The call as a function of its array alone, unless that would hide another from it."""
        raise NotImplementedError

    def for_tracer(self) -> object:
        return _hand_over(type(self).function, self.written())


def enter_or_be_a_node(
    record: "Callable[[Unpack[Fields]], PublicCall]", *fields: "Unpack[Fields]"
) -> Any:
    """`enter`, for a call that torch.compile may hold as one node.

    The fields are given in the order of `Call`'s, at least as far as `options`. The record is made
    only if there is no node, since torch.compile is slow to read even that much.
    """
    if compiling() and not (DIVERSIONS and DIVERSIONS[0]()):
        from .dynamo import hand_over

        result = hand_over(record.__name__, fields)
        if result is not None:
            return result
    call = record(*fields)
    return enter(call.array, call)


def enter(array: object, call: PublicCall) -> Any:
    """The result of a call, which is of its array's own kind.

    The call's array is also given apart. After a graph break, torch.compile does not read a
    function unless it finds a tensor among the arguments, and it does not look into a record.
    """
    for diversion in DIVERSIONS:
        divert = diversion()
        if divert is not None:
            return divert(call)

    traced = compiling()
    if (traced or fx_may_be_tracing()) and _is_for_a_tracer(call.written):
        return call.for_tracer()
    if traced:
        has_host_numbers = "extent" in call.data_fields and _is_for_numpy(call.extent)
        if has_host_numbers or _is_for_numpy(array):
            return _hand_over(type(call).function, call.written())

    if call.options and call.options.get("constant_values", 0) is None and not may_hold_none(array):
        call.options = {
            name: one for name, one in call.options.items() if name != "constant_values"
        }

    known = None if traced else BY_TYPE.get(type(array))
    if known is None:
        if call.has_container(array):
            return call.in_container()
        if call.knows_stores and not traced and is_store(array):
            return call.on_store()
        if call.hides_from_subclasses and not traced:
            result = _as_one_function(call)
            if result is not None:
                return result

    lib, x = call.accepted(known)
    is_ordinary = not traced and type(x) in BY_TYPE
    if not is_ordinary and is_masked(x):
        return call.on_masked(lib, x)  # No library with masks has a scope.
    scope = lib.scope(x, call.name)
    if scope is None:
        return call.run(lib, x)
    with scope:
        return call.run(lib, x)


def _as_one_function(call: PublicCall) -> Array | None:
    """Show a tensor's class the whole call as one function, which runs on an ordinary tensor."""
    lib = watcher_of(call.array)
    if lib is None or lib.memory is None:
        return None
    function = call.as_one_function(lib)
    return None if function is None else lib.memory.as_one_call(cast(Array, call.array), function)


def _is_for_a_tracer(written: Callable[[], Written]) -> bool:
    """Whether the tracer that is at work cannot follow a call, and so must be handed it whole."""
    if compiling():
        return is_older(sys.modules["torch.version"].__version__, TRACED_TORCH)
    with importing():
        from .fx import proxy_in
    return proxy_in(written()) is not None


def _is_for_numpy(array: object) -> bool:
    """Whether it is, or becomes, a NumPy array. torch.compile would trace that as a tensor."""
    while type(array) in (list, tuple) and array:
        array = cast("Sequence[object]", array)[0]
    return isinstance(array, (int, float)) or type(array).__module__ == "numpy"


def _hand_over(function: Callable[..., object], written: Written) -> object:
    """Run a public function outside torch.compile's graph, or make it one torch.fx node."""
    if compiling():
        outside = sys.modules["torch.compiler"].disable(function)
        return outside(*written.arguments, **written.keywords)
    with importing():
        from .fx import record
    return record(function, written.arguments, written.keywords)


def declared(function: FunctionT) -> FunctionT:
    """Give a public function its public module, and what other tools look for on it."""

    def refuse_to_script() -> NoReturn:
        raise RuntimeError(
            f"torch.jit.script cannot compile anypad's {function.__name__}; use "
            "anypad.compat.torch_pad or a layer of anypad.nn there, or torch.jit.trace, "
            "torch.export or torch.compile instead"
        )

    # Without the first, TensorFlow's autograph would spend many seconds rewriting all of anypad.
    vars(function).update(autograph_info__=None, __prepare_scriptable__=refuse_to_script)
    package = function.__module__.rpartition(".")[0]
    if package != _ROOT:  # A stored graph names a function by its module.
        function.__module__ = _ROOT
    return function


def public(record: type[PublicCall]) -> Callable[[FunctionT], FunctionT]:
    """Declare the public function whose calls have that record."""

    def declare(function: FunctionT) -> FunctionT:
        record.function = declared(function)
        record.name = function.__name__
        return function

    return declare


def public_without_array(function: FunctionT) -> FunctionT:
    """Declare a function of sizes alone. Of all that the door knows, only tracers concern it."""

    @wraps(function)
    def entry(*arguments: object, **keywords: object) -> object:
        if compiling() or fx_may_be_tracing():
            written = partial(Written, arguments, keywords)
            if _is_for_a_tracer(written):
                return _hand_over(entry, written())
        return function(*arguments, **keywords)

    return declared(cast(FunctionT, entry))
