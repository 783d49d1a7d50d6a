"""A call as one node of torch.compile's graph. Importing this module imports PyTorch.

Its front end, Dynamo, is slow to read Python, and guards all that it reads. It reads no node.
A node's steps are traced later, so a compiler still fuses them and autograd still sees them.
"""

from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from typing import Any

import torch
from torch import Tensor

from .._adapters.torch.own_pad import RECENT
from .._adapters.torch.private import is_exporting, node_being_tried
from .._adapters.torch.sizes import inside_a_node, is_traced_numpy
from .._modes.boundary import FIELDS, Boundary, attributes, rule_with
from .door import RECORDS, PublicCall, enter

_RULE = "anypad rule"  # A graph holds a rule as a dict, which has its class's name under this key.
_TENSORS = (Tensor, torch.nn.Parameter)
_SINGLES = (str, int, float, bool, complex, type(None), *_TENSORS)
_PLAIN = (tuple, list, *_SINGLES)
_MAY_BE_DICTS = ("extent", "mode", "options")  # the fields whose keys `hand_over` has guarded
_SYMBOLS = (torch.SymInt, torch.SymFloat, torch.SymBool)


def _for_a_graph(value: object, refused: list[object]) -> object:
    """An argument in a graph's terms. What has none, such as a user's code, is `refused`."""
    if type(value) in _SINGLES or is_traced_numpy(value):
        return value
    if isinstance(value, dict):
        return {key: _for_a_graph(entry, refused) for key, entry in value.items()}
    if isinstance(value, (tuple, list)):
        return tuple([_for_a_graph(entry, refused) for entry in value])
    if type(value) in FIELDS:
        return _for_a_graph({_RULE: type(value).__name__, **attributes(value)}, refused)
    refused.append(value)
    return None


def _restored(value: object) -> object:
    """A field as it was given. A graph has lists and dicts of its own kinds."""
    if isinstance(value, (tuple, list)):
        entries = [_restored(entry) for entry in value]
        return entries if isinstance(value, list) else tuple(entries)
    if not isinstance(value, dict):
        return value
    parts = {key: _restored(entry) for key, entry in value.items()}
    name = parts.pop(_RULE, None)
    if name is None:
        return parts
    return rule_with(next(kind for kind in FIELDS if kind.__name__ == name), parts)


def _singles(value: object) -> list[object]:
    """All that a field holds, at any depth."""
    if isinstance(value, Boundary):
        value = attributes(value)
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, (tuple, list)):
        return [single for entry in value for single in _singles(entry)]
    return [value]


def _suits_a_node(call: PublicCall) -> bool:
    """Whether the call needs nothing that only Dynamo can do.

    It can keep a value symbolic, which a node would fix, with a graph for each. It can read a size
    from a tensor, which is what it makes of a NumPy integer. It guards the keys of a dict that it
    reads. And it takes an enum, which a graph cannot always write as code.
    """
    if not RECENT or (is_exporting() and not call.is_one_node_in_exports):
        return False
    for name, field in vars(call).items():
        if isinstance(field, dict) and name not in _MAY_BE_DICTS:
            return False
        for single in [] if name in call.data_fields else _singles(field):
            if isinstance(single, Enum):
                return False
            if isinstance(single, Tensor) and not (
                single.is_floating_point() or single.is_complex()
            ):
                return False
            if isinstance(single, _SYMBOLS) and name not in call.size_fields:
                return False
    return True


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def anypad(record: str | None, fields: tuple[object, ...]) -> object:
    """The result of the call that has this record.

    Dynamo runs a node once to try it. The node may then give None, and Dynamo reads the call after
    all. It stays in the graph with no record, and does nothing.
    """
    if record is None:
        return None
    make: Callable[..., PublicCall] = RECORDS[record]
    call = make(*map(_restored, fields))
    node = node_being_tried()
    with inside_a_node():
        if node is None or node.target is not anypad:  # A checkpoint's node has others inside.
            return enter(call.array, call)
        # Only if Dynamo meets an error itself does it leave the call to Python, which raises it.
        with suppress(Exception):
            if _suits_a_node(call):
                return enter(call.array, call)
    node.args = (None, ())
    return None


def hand_over(record: str, fields: tuple[Any, ...]) -> object:
    """The result of a call's node, or None. Dynamo reads this, so a plain call takes few steps."""
    array, extent, mode, axis, options, *others = fields
    if type(array) not in _TENSORS:
        return None
    if type(extent) is range and "extent" in RECORDS[record].data_fields:
        extent = list(extent)
        fields = array, extent, mode, axis, options, *others
    if type(extent) is dict:
        # Dynamo guards a length that it reads. Else a dict with more keys would get this graph.
        len(extent)
        is_plain = type(mode) is str
    else:
        is_plain = type(mode) is str and type(extent) in _PLAIN
    for option in options.values():
        is_plain = is_plain and type(option) in _PLAIN
    if is_plain:
        return anypad(record, fields)
    refused: list[object] = []
    extent = _for_a_graph(extent, refused)
    mode = _for_a_graph(mode, refused)
    options = _for_a_graph(options, refused)
    return None if refused else anypad(record, (array, extent, mode, axis, options, *others))
