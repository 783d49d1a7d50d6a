"""Which of PyTorch's tracers is reading this code. Asking imports nothing."""

import sys
from contextlib import AbstractContextManager, nullcontext

from .._core.loading import loading


def compiling() -> bool:
    """Whether torch.compile is reading this code. It must not see a cache."""
    compiler = sys.modules.get("torch.compiler")
    if compiler is None:
        return False
    ask = getattr(compiler, "is_dynamo_compiling", None)
    return ask is not None and ask() is True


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
