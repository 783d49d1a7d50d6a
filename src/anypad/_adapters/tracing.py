"""Which of PyTorch's tracers is reading this code. Asking imports nothing."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from types import FunctionType

from .._core.loading import loading


def _compiling_if_loaded() -> bool:
    compiler = sys.modules.get("torch.compiler")
    if compiler is None:
        return False
    ask = getattr(compiler, "is_dynamo_compiling", None)
    return ask is not None and ask() is True


# Whether torch.compile is reading this code, and so must not see a cache. It is slow to read
# `sys.modules`, so PyTorch's own function is taken if that has been loaded.
_own = getattr(sys.modules.get("torch.compiler"), "is_dynamo_compiling", None)
compiling: Callable[[], bool] = _own if isinstance(_own, FunctionType) else _compiling_if_loaded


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
