"""Which of PyTorch's tracers is reading this code. Asking imports nothing."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from types import FunctionType

from .._core.loading import loading

_is_dynamo_compiling: Callable[[], bool] = bool  # PyTorch's own function, once it has been found


def compiling() -> bool:
    """Whether torch.compile is reading this code. It must not see a cache.

    It takes a tenth of a second to read `sys.modules`, for every function that it compiles. So once
    PyTorch has been found there, this function takes the code of the next.
    """
    global _is_dynamo_compiling
    compiler = sys.modules.get("torch.compiler")
    if compiler is None:
        return False
    ask = getattr(compiler, "is_dynamo_compiling", None)
    if not isinstance(ask, FunctionType):  # PyTorch is half imported, too old, or a mock.
        return False
    if ask():
        return True
    _is_dynamo_compiling = ask
    compiling.__code__ = _compiling_with_torch.__code__
    return False


def _compiling_with_torch() -> bool:
    return _is_dynamo_compiling()


compiling()  # If PyTorch is there already, torch.compile never sees the change.


def importing() -> AbstractContextManager[None]:
    """The context for an import inside a function that torch.compile may be reading."""
    return nullcontext() if compiling() else loading


def fx_may_be_tracing() -> bool:
    """Whether an argument may be a proxy of torch.fx. Without PyTorch's private names, it may."""
    module = sys.modules.get("torch.fx._symbolic_trace")
    if module is None:
        return "torch.fx.proxy" in sys.modules
    names = vars(module)  # `getattr` takes a microsecond to miss a name.
    ask = names.get("_get_is_fx_tracing")  # PyTorch 2.14 has it in place of the flag.
    if ask is not None:
        return ask() is True
    return names.get("_is_fx_tracing_flag", True) is True
