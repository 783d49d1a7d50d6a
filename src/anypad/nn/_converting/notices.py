"""Naming the edges that a conversion cannot reach."""

import re
import sys
import warnings
from functools import lru_cache
from types import FrameType

import torch

_ROOT = __name__.removesuffix(".nn._converting.notices")  # The package may be vendored.

# The operators that have an edge, as PyTorch, its graphs and its extensions name them.
_EDGES = re.compile(
    r"""_? (
        (\w+_)? conv (_transpose)? [123]d (_\w+)? | (\w+_)? convolution (_mode|_backward)?
        | conv_tbc | (quantized_)? (max|avg|lp)_pool[123]d (_with_indices)?
        | pad | constant_pad_nd | (reflection|replication)_pad[123]d
        | interpolate | upsample (_ (bi|tri)? (linear|cubic|lanczos) \w*)?
        | grid_sample \w* | fold | im2col | col2im | gradient | (ps_)? roi_align
    )""",
    re.VERBOSE,
)


# torch.compile calls a function with this mark while it traces, and does not read it.
@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def has_an_edge(operator: str) -> bool:
    return _is_listed(operator)


@lru_cache(maxsize=1024)  # The watcher asks about every call.
def _is_listed(operator: str) -> bool:
    without_overload = operator.partition(".")[0]
    return _EDGES.fullmatch(without_overload) is not None


def _levels_to_the_user() -> int:
    """The `stacklevel` of the nearest code that is neither PyTorch's nor anypad's."""
    level = 1
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        module = frame.f_globals.get("__name__", "") + "."
        if not module.startswith(("torch.", f"{_ROOT}.", "contextlib.")):
            break
        frame = frame.f_back
        level += 1
    return level


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def name_unconverted(name: str, reason: str) -> None:
    message = f"anypad.nn.convert leaves the edges of {name} as they are: {reason}"
    warnings.warn(message, stacklevel=_levels_to_the_user())
