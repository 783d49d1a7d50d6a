"""Every name that PyTorch does not promise to keep, each with a safe answer for when it is gone.

The safe answer is always the slower way: ordinary operators, or more graphs.
Importing this module does not import PyTorch.
"""

import math
import sys
from collections.abc import Callable
from functools import partial
from typing import Any


def _find(module: str, name: str, otherwise: Any) -> Any:
    return getattr(sys.modules.get(module), name, otherwise)


def _yes(*arguments: Any) -> bool:
    return True


def _no(*arguments: Any) -> bool:
    return False


def is_exporting() -> bool:
    """The public function of this name is also true under the torch.compile of PyTorch 2.8."""
    return bool(_find("torch.compiler", "_is_exporting_flag", True))


class Internals:
    """The functions that eager calls use. They are looked up once, when PyTorch has loaded."""

    def __init__(self, torch: Any) -> None:
        core = partial(_find, "torch._C")
        self.has_storage = core("_has_storage", _no)
        self.is_transformed = core("_are_functorch_transforms_active", _yes)
        self.transforms = _find("torch._C._functorch", "get_interpreter_stack", None)
        self.outside_transforms = _find(
            "torch._functorch.pyfunctorch", "temporarily_clear_interpreter_stack", None
        )
        self.saving_hooks = _find("torch._C._autograd", "_top_saved_tensors_default_hooks", _yes)
        self.is_jit_tracing = core("_is_tracing", torch.jit.is_tracing)
        self.has_dispatch_mode = core("_len_torch_dispatch_stack", _yes)
        self.has_function_mode = core("_is_torch_function_mode_enabled", _yes)
        self.function_modes = _find("torch.overrides", "_get_current_function_mode_stack", None)
        self.dual_level = partial(getattr, torch.autograd.forward_ad, "_current_level", 0)
        self.is_zero_tensor = getattr(torch.Tensor, "_is_zerotensor", _yes)
        self.subclasses_see_calls = core("_is_torch_function_enabled", _yes)
        self.hide_from_subclasses = core("DisableTorchFunctionSubclass", None)
        self.cuda_stream = core(
            "_cuda_getCurrentRawStream", lambda index: torch.cuda.current_stream(index).cuda_stream
        )
        self.empty_strided = _find(  # as in Inductor's own code
            "torch._C._dynamo.guards",
            "_empty_strided_cpu",
            lambda shape, strides, kind: torch.empty_strided(
                shape, strides, dtype=kind, device="cpu"
            ),
        )
        self.library_file = core("__file__", None)

    def only_vmap(self) -> bool:
        """Whether each active function transform is vmap, and `outside_transforms` can be used."""
        if self.transforms is None or self.outside_transforms is None:
            return False
        return all(level.key().name == "Vmap" for level in self.transforms() or ())

    def only_default_device(self) -> bool:
        """Whether the active function modes just set a default device, and so watch nothing."""
        if self.function_modes is None:
            return False
        return all(type(mode).__name__ == "DeviceContext" for mode in self.function_modes())


def direct_apply(function: Any) -> Callable[..., Any]:
    """An autograd function's `apply`, without its first step of looking for function transforms."""
    return getattr(super(function.__base__, function), "apply", function.apply)  # type: ignore[no-any-return]


def base_of(x: Any) -> Any:
    """The tensor that x is a view of, or else x."""
    base = getattr(x, "_base", None)
    return x if base is None else base


def next_node_number() -> int:
    """The number that autograd will give the next node that it records in this thread."""
    return int(_find("torch.autograd", "_get_sequence_nr", _no)())


def is_recorded_since(node: Any, first: int) -> bool:
    """Whether an autograd node may be one of those from that number on."""
    number, following = getattr(node, "_sequence_nr", None), next_node_number()
    return number is None or following == 0 or bool(first <= number() < following)


def take_unchecked(x: Any, index: Any, axis: int) -> Any:
    """A gather whose indices a compiler need not check, as in PyTorch's own reflection."""
    gather = getattr(sys.modules["torch"].ops.aten, "_unsafe_index", None)
    return x.index_select(axis, index) if gather is None else gather(x, [None] * axis + [index])


def _about_symbols(name: str, otherwise: Callable[[Any], bool]) -> Callable[[Any], bool]:
    from torch.fx.experimental import symbolic_shapes  # It takes a second to load.

    return getattr(symbolic_shapes, name, otherwise)


def _is_true(condition: Any) -> bool:
    return condition is True


def is_known(condition: Any) -> bool:
    """Whether a condition on symbols follows from what the tracer assumes of them."""
    return bool(_about_symbols("statically_known_true", _is_true)(condition))


def guard(condition: Any) -> bool:
    """A condition's value in this trace, which then requires it. False if that depends on data."""
    return bool(_about_symbols("guard_or_false", is_known)(condition))


def assume(condition: object) -> None:
    """Tell the tracer that a condition on symbols holds. Without this, it only knows less."""
    _find("torch", "_check", _yes)(condition)


def has_static_value(size: Any) -> bool:
    """Under torch.compile a symbol passes for an int. Taking it for one only costs more graphs."""
    return bool(_about_symbols("has_static_value", _yes)(size))


def _lowest(size: Any, accepted: Callable[[Any], Any]) -> Any:
    """A bound below a symbolic size, with each symbol in the range that `accepted` gives for it."""
    ranges = getattr(getattr(size.node, "shape_env", None), "var_to_range", None)
    bounds = _find("torch.utils._sympy.value_ranges", "bound_sympy", None)
    if ranges is None or bounds is None:
        return -math.inf
    return bounds(size.node.expr, {symbol: accepted(own) for symbol, own in ranges.items()}).lower


def holds_at_any_size(margin: Any) -> bool:
    """Whether it is at least 0 by arithmetic alone. ONNX forgets a size's declared range."""

    def any_size(own: Any) -> Any:
        unbounded = type(own).unknown_int() if own.is_int else own
        return type(own)(0, unbounded.upper) if own.is_int and own.lower >= 0 else unbounded

    return bool(_lowest(margin, any_size) >= 0)


def is_never_negative(size: Any) -> bool:
    """Whether a symbolic size is at least 0 for every input that an exported graph accepts.

    Export assumes that a size with no larger minimum is at least 2, yet accepts 0 and 1.
    """
    return bool(_lowest(size, lambda own: type(own)(0, own.upper) if own.lower == 2 else own) >= 0)
