"""Every name that PyTorch does not promise to keep, each with a safe answer for when it is gone.

The safe answer is the slower way: ordinary operators, or more graphs. A converted model has no
such way, and raises an error.
Importing this module does not import PyTorch.
"""

import sys
from collections.abc import Callable
from functools import partial
from types import CodeType, FrameType, ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import torch
    from torch import SymInt, Tensor
    from torch.autograd import Function
    from torch.autograd.graph import Node
    from torch.utils._sympy.value_ranges import ValueRanges

_ASSUMED_LEAST_SIZE = 2  # of an axis for which a tracer is told no larger minimum


def _find(module: str, name: str, otherwise: object) -> Any:
    return getattr(sys.modules.get(module), name, otherwise)


def _yes(*arguments: object) -> bool:
    return True


def _no(*arguments: object) -> bool:
    return False


def is_exporting() -> bool:
    """The public function of this name is also true under the torch.compile of PyTorch 2.8. It is
    right in the releases that no longer have the flag."""
    flag = _find("torch.compiler", "_is_exporting_flag", None)
    if flag is None:
        return bool(_find("torch.compiler", "is_exporting", _yes)())
    return bool(flag)


def assert_in_graph(condition: "Tensor", message: str) -> None:
    _find("torch", "_assert_async", _yes)(condition, message)


def is_making_a_graph() -> bool:
    """Whether `make_fx` is at work. It may trace tensors that have cells."""
    if "torch.fx.experimental.proxy_tensor" not in sys.modules:
        return False
    return _find("torch.fx.experimental.proxy_tensor", "get_proxy_mode", _yes)() is not None


def is_functional(x: "Tensor") -> bool:
    """Whether `torch.func.functionalize` has wrapped x, whose storage then has no cells."""
    return bool(_find("torch", "_is_functional_tensor", _yes)(x))


def node_being_tried() -> "torch.fx.Node | None":
    """The node that Dynamo is running on tensors with no cells, to learn what it gives."""
    return _find("torch._dynamo.utils", "get_current_node", lambda: None)()


class Internals:
    """The functions that eager calls use. They are looked up once, when PyTorch has loaded."""

    def __init__(self, torch: ModuleType) -> None:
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
        self.is_profiling = partial(getattr, torch.autograd.profiler, "_is_profiler_enabled", False)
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
        levels = self.transforms()
        return levels is None or all(level.key().name == "Vmap" for level in levels)

    def only_default_device(self) -> bool:
        """Whether the active function modes just set a default device, and so watch nothing."""
        if self.function_modes is None:
            return False
        return all(type(mode).__name__ == "DeviceContext" for mode in self.function_modes())


def direct_apply(function: "type[Function]") -> Callable[..., "Tensor"]:
    """An autograd function's `apply`, without its first step of looking for function transforms."""
    beyond_function = super(function.__base__, function)
    apply: Callable[..., Tensor] = getattr(beyond_function, "apply", function.apply)
    return apply


def base_of(x: "Tensor") -> "Tensor":
    """The tensor that x is a view of, or else x."""
    base = getattr(x, "_base", None)
    return x if base is None else base


def next_node_number() -> int:
    """The number that autograd will give the next node that it records in this thread, or 0."""
    return int(_find("torch.autograd", "_get_sequence_nr", lambda: 0)())


def is_recorded_since(node: "Node", first: int) -> bool:
    """Whether an autograd node may be one of those from that number on."""
    own_number = getattr(node, "_sequence_nr", None)
    following = next_node_number()
    if own_number is None or following == 0:
        return True
    return bool(first <= own_number() < following)


def take_unchecked(x: "Tensor", index: "Tensor", axis: int) -> "Tensor":
    """A gather whose indices a compiler need not check, as in PyTorch's own reflection."""
    gather = getattr(sys.modules["torch"].ops.aten, "_unsafe_index", None)
    if gather is None:
        return x.index_select(axis, index)
    return gather(x, [None] * axis + [index])


def function_modes() -> list[object]:
    """The function modes that will see this thread's next call."""
    import torch

    is_traced = torch.compiler.is_dynamo_compiling()  # The Dynamo of PyTorch 2.8 cannot ask more.
    if not is_traced and not torch._C._is_torch_function_mode_enabled():
        return []
    return list(torch.overrides._get_current_function_mode_stack())


def rerun_function_in(frame: FrameType) -> tuple[object, str] | None:
    """If a frame runs a checkpoint, the object and the attribute that hold what it will rerun."""
    if frame.f_code.co_name == "forward":  # Other libraries' checkpoints copy this one's names.
        context = frame.f_locals.get("ctx")
        return (context, "run_function") if hasattr(context, "run_function") else None
    if frame.f_globals.get("__name__") != "torch.utils.checkpoint":
        return None
    steps = frame.f_locals.get("gen")  # Only a checkpoint that is not reentrant has this.
    return None if steps is None else (steps.gi_frame.f_locals["new_frame"], "recompute_fn")


def is_inside_a_function() -> bool:
    """Whether an autograd function may be running. Unlike `no_grad`, it disables forward mode."""
    return not sys.modules["torch._C"]._is_fwd_grad_enabled()


def is_differentiated_by_hand(frame: FrameType) -> bool:
    """Whether a frame is an autograd function's `forward`, with a tensor that needs a gradient."""
    code = frame.f_code
    if code.co_name != "forward" or code.co_varnames[:1] in [(), ("self",)]:
        return False
    first = frame.f_locals.get(code.co_varnames[0])
    by_context = getattr(first, "needs_input_grad", ())
    return any(by_context) or any(
        getattr(one, "requires_grad", False) is True for one in frame.f_locals.values()
    )


def is_tracing_a_function(frame: FrameType) -> bool:
    """Whether a frame is that in which Dynamo traces both passes of an autograd function."""
    is_call = frame.f_code.co_name == "call_function"
    return is_call and type(frame.f_locals.get("self")).__name__ == "AutogradFunctionApplyVariable"


def code_traced_in(frame: FrameType) -> CodeType | None:
    """If a frame is one in which Dynamo reads a function, that function's code."""
    is_reading = frame.f_globals.get("__name__") == "torch._dynamo.symbolic_convert"
    return getattr(frame.f_locals.get("self"), "f_code", None) if is_reading else None


def runs_a_graph(frame: FrameType) -> bool:
    """Whether a frame calls a graph that Dynamo has made."""
    if frame.f_globals.get("__name__") != "torch._dynamo.eval_frame":
        return False
    reason = getattr(frame.f_locals.get("self"), "msg", None)
    return reason == "do not trace Dynamo-compiled graph"


def is_higher_order(function: object) -> bool:
    """Whether it is an operator that takes functions."""
    import torch

    return isinstance(function, torch._ops.HigherOrderOperator)


def inner_pad() -> Callable[..., "Tensor"]:
    """What `F.pad` calls. Under torch.compile, a function mode sees this in its place."""
    pad: Callable[..., Tensor] = sys.modules["torch._C._nn"].pad
    return pad


def show_to_traced_modes(is_wanted: Callable[[str], bool]) -> None:
    """Make Dynamo hand the functions with such names to function modes, as eager calls do.

    As of PyTorch 2.14, it leaves out `F.pad`, `F.upsample` and the operators' inner forms.
    """
    from torch._dynamo.variables.torch import get_overridable_functions

    shown = get_overridable_functions()  # Dynamo keeps this set, and asks it about each call.
    for module in ("torch", "torch.nn.functional", "torch._C._nn"):
        functions = vars(sys.modules[module])
        shown.update(functions[name] for name in list(functions) if is_wanted(name))


def _about_symbols(name: str, otherwise: Callable[[Any], float]) -> Callable[[object], float]:
    from torch.fx.experimental import symbolic_shapes  # It takes a second to load.

    return getattr(symbolic_shapes, name, otherwise)


def _is_true(condition: object) -> bool:
    return condition is True


def is_known(condition: object) -> bool:
    """Whether a condition on symbols follows from what the tracer assumes of them."""
    return bool(_about_symbols("statically_known_true", _is_true)(condition))


def guard(condition: object) -> bool:
    """A condition's value in this trace, which then requires it. False if that depends on data."""
    return bool(_about_symbols("guard_or_false", is_known)(condition))


def pinned_float(number: float) -> float:
    """A float's value in this trace, which then requires it."""
    return float(_about_symbols("guard_scalar", float)(number))


def assume(condition: object) -> None:
    """Tell the tracer that a condition on symbols holds. Without this, it only knows less."""
    _find("torch", "_check", _yes)(condition)


def has_static_value(size: object) -> bool:
    """Under torch.compile a symbol passes for an int. Taking it for one only costs more graphs."""
    return bool(_about_symbols("has_static_value", _yes)(size))


def _is_bounded_by_zero(size: "SymInt", accepted: Callable[["ValueRanges"], "ValueRanges"]) -> bool:
    """Whether a size is at least 0, with each symbol in the range that `accepted` gives for it."""
    environment = getattr(size.node, "shape_env", None)
    assumed_ranges = getattr(environment, "var_to_range", None)
    bounds_of = _find("torch.utils._sympy.value_ranges", "bound_sympy", None)
    if assumed_ranges is None or bounds_of is None:
        return False
    ranges = {symbol: accepted(assumed) for symbol, assumed in assumed_ranges.items()}
    return bool(bounds_of(size.node.expr, ranges).lower >= 0)


def _range_in_onnx(assumed: "ValueRanges") -> "ValueRanges":
    if not assumed.is_int:
        return assumed
    ranges = type(assumed)
    any_integer = ranges.unknown_int()
    return ranges(0, any_integer.upper) if assumed.lower >= 0 else any_integer


def _range_in_export(assumed: "ValueRanges") -> "ValueRanges":
    if assumed.lower == _ASSUMED_LEAST_SIZE:
        return type(assumed)(0, assumed.upper)
    return assumed


def holds_at_any_size(margin: "SymInt") -> bool:
    """Whether it is at least 0 by arithmetic alone. ONNX forgets a size's declared range."""
    return _is_bounded_by_zero(margin, _range_in_onnx)


def is_never_negative(size: "SymInt") -> bool:
    """Whether a symbolic size is at least 0 for every input that an exported graph accepts.

    Export assumes that a size with no larger minimum is at least 2, yet accepts 0 and 1.
    """
    return _is_bounded_by_zero(size, _range_in_export)
