"""Choosing the modules of a model that get a conversion."""

import inspect
import re
from dataclasses import replace

import torch
from torch.jit import ScriptFunction, ScriptModule
from torch.nn import Module
from torch.nn.modules.lazy import LazyModuleMixin
from torch.nn.utils.parametrize import ParametrizationList

from .. import Pad
from .classes import class_of, is_pytorchs, restore, set_conversion
from .conversion import read_conversion
from .notices import has_an_edge, name_unconverted

# The files of torch.nn and torch.ao whose layers have edges.
_FILES_WITH_EDGES = ("conv", "conv_fused", "conv_relu", "fold", "padding", "pooling", "upsampling")
_RANK_IN_A_NAME = re.compile(r"(?:Conv|ConvTranspose|Pool|Pad)([123])d")


def _may_have_edges(module: Module) -> bool:
    """PyTorch's other layers keep their classes, which some tools compare by identity."""
    kind = class_of(module)
    if not is_pytorchs(kind) or isinstance(module, torch.nn.Sequential):
        return True
    return kind.__module__.rpartition(".")[2] in _FILES_WITH_EDGES


def _is_a_pad_layer(module: Module) -> bool:
    return isinstance(module, Pad) or class_of(module).__module__ == "torch.nn.modules.padding"


def _rank(model: Module) -> int | None:
    """The most spatial axes that one of the model's layers has."""
    kinds = {kind for module in model.modules() for kind in type(module).__mro__}
    names = " ".join(kind.__name__ for kind in kinds if is_pytorchs(kind))
    return max(map(int, _RANK_IN_A_NAME.findall(names)), default=None)


def _refuse_unwatched_graphs(module: Module) -> None:
    """A graph rewrites its own class, so only a module around it can turn the watcher on."""
    if isinstance(module, torch.fx.GraphModule):
        calls = [node.target for node in module.graph.nodes if node.op == "call_function"]
        for call in calls:
            if has_an_edge(call.__name__):
                raise TypeError(
                    f"the model is a graph that calls {call.__name__}, which cannot be converted "
                    "there; convert the model that it was made from"
                )
    if not _may_have_edges(module):
        for child in module.children():
            _refuse_unwatched_graphs(child)


def _scripts_of(name: str, module: Module) -> dict[str, ScriptFunction | ScriptModule]:
    """The scripted code that a module is, holds, or calls from its forward. No watcher sees it."""
    if isinstance(module, ScriptModule):
        return {name: module} if hasattr(module, "forward") else {}
    forward = inspect.unwrap(type(module).forward)
    used = list(vars(module).values())
    if inspect.isfunction(forward):
        used += [forward.__globals__.get(one) for one in forward.__code__.co_names]
    return {f"{one.name} in {name}": one for one in used if isinstance(one, ScriptFunction)}


def _edges_in(script: ScriptFunction | ScriptModule) -> list[str]:
    operators = re.findall(r"::(\w+)", str(script.inlined_graph))
    return sorted(set(filter(has_an_edge, operators)))


def _check(model: Module) -> None:
    """Refuse or name what is out of reach, before anything is changed."""
    if isinstance(model, ScriptModule):
        raise TypeError("a scripted or traced model cannot be converted; convert it before that")
    _refuse_unwatched_graphs(model)
    for name, module in model.named_modules(prefix="model"):
        if isinstance(module, LazyModuleMixin) and module.has_uninitialized_params():
            raise ValueError(
                f"{name} is a lazy layer, which will change its class; run the model once, and "
                "then convert it"
            )
        for title, script in _scripts_of(name, module).items():
            edges = _edges_in(script)
            if edges:
                name_unconverted(title, f"it is scripted, and calls {', '.join(edges)}")


def convert_modules(model: Module, mode: object, options: dict[str, object]) -> None:
    if not isinstance(model, Module):
        raise TypeError(
            f"model is a {type(model).__name__}; give a torch.nn.Module, such as each of its parts"
        )
    if mode is None:
        if options:
            raise ValueError(f"a mode of None restores the model, and takes no {min(options)}=")
        for module in model.modules():
            restore(module)
        return

    conversion = read_conversion(mode, options, _rank(model))
    for_pad_layers = replace(conversion, is_for_a_pad_layer=True)
    _check(model)
    for module in filter(_may_have_edges, model.modules()):
        set_conversion(module, for_pad_layers if _is_a_pad_layer(module) else conversion)

    # A parametrization computes a weight, which has no boundary.
    unchanged = read_conversion({}, {}, None)
    for module in model.modules():
        if isinstance(module, ParametrizationList):
            for part in filter(_may_have_edges, module.modules()):
                set_conversion(part, unchanged)
