"""How public functions meet the tracers that cannot follow their Python."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, NoReturn, TypeVar, cast

from .._adapters.tracing import compiling, fx_may_be_tracing
from .._adapters.versions import TRACED_TORCH, is_older
from . import fx as _fx

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


def is_diverted(*arguments: Any) -> bool:
    """Whether a call with these arguments must go to `divert`."""
    if compiling():
        return is_older(sys.modules["torch.version"].__version__, TRACED_TORCH)
    return fx_may_be_tracing() and _fx.proxy_in(arguments) is not None


def divert(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Run a public function outside an old torch.compile's graph, or make it one torch.fx node."""
    if compiling():
        return sys.modules["torch.compiler"].disable(function)(*arguments, **keywords)
    return _fx.record(function, arguments, keywords)


def public_as_it_is(function: FunctionT) -> FunctionT:
    """Declare a public function that asks `is_diverted` itself, as one must to save a call."""

    def refuse_to_script() -> NoReturn:
        raise RuntimeError(
            f"torch.jit.script cannot compile anypad's {function.__name__}; use "
            "anypad.compat.torch_pad or a layer of anypad.nn there, or torch.jit.trace, "
            "torch.export or torch.compile instead"
        )

    # Without the first, TensorFlow's autograph would spend many seconds rewriting all of anypad.
    vars(function).update(autograph_info__=None, __prepare_scriptable__=refuse_to_script)
    package, private, _ = function.__module__.rpartition("._")
    if private:  # A stored graph names the function by its module.
        function.__module__ = package
    return function


def public(function: FunctionT) -> FunctionT:
    """Declare a public function."""

    @wraps(function)
    def entry(*arguments: Any, **keywords: Any) -> Any:
        if is_diverted(arguments, keywords):
            return divert(entry, *arguments, **keywords)
        return function(*arguments, **keywords)

    return public_as_it_is(cast(FunctionT, entry))
