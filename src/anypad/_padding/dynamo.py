"""A call as one node of torch.compile's graph. Importing this module imports PyTorch.

Its front end, Dynamo, is slow to read Python, and guards all that it reads. It reads no node.
A node's steps are traced later, so a compiler still fuses them and autograd still sees them.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from .._adapters.torch.own_pad import RECENT
from .._adapters.torch.private import is_exporting, is_faking
from .._adapters.torch.sizes import inside_a_node
from .._modes.boundary import FIELDS, Boundary, attributes, rule_with
from .door import RECORDS, PublicCall, enter

_RULE = "anypad rule"  # A graph holds a rule as a dict, which has its class's name under this key.
_SINGLES = (str, int, float, bool, complex, type(None), Tensor, torch.nn.Parameter)


def _for_a_graph(mode: object, refused: list[object]) -> object:
    """A mode in the terms that a graph can hold. What has none, as a user's code, is `refused`."""
    if type(mode) in _SINGLES:
        return mode
    if isinstance(mode, dict):
        return {key: _for_a_graph(entry, refused) for key, entry in mode.items()}
    if isinstance(mode, (tuple, list)):
        return tuple([_for_a_graph(entry, refused) for entry in mode])
    if type(mode) in FIELDS:
        return _for_a_graph({_RULE: type(mode).__name__, **attributes(mode)}, refused)
    refused.append(mode)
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


def _has_symbol(value: object) -> bool:
    if isinstance(value, Boundary):
        return _has_symbol(attributes(value))
    if isinstance(value, dict):
        return any(map(_has_symbol, value.values()))
    if isinstance(value, (tuple, list)):
        return any(map(_has_symbol, value))
    return isinstance(value, (torch.SymInt, torch.SymFloat, torch.SymBool))


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def anypad(record: str, fields: tuple[object, ...], named: dict[str, object]) -> object:
    """The result of the call that has this record, or None if Dynamo must read the call after all.

    Only Dynamo can keep a value symbolic, which a node would fix and so need a graph for each. And
    only if Dynamo meets an error itself does it leave the call to Python, which raises that error.
    """
    make: Callable[..., PublicCall] = RECORDS[record]
    call = make(*map(_restored, fields), **{name: _restored(named[name]) for name in named})
    values = [field for name, field in vars(call).items() if name not in call.size_fields]
    if not RECENT or _has_symbol(values):
        return None
    if not call.is_one_node_in_exports and is_exporting():
        return None
    try:
        with inside_a_node():
            return enter(call.array, call)
    except Exception:
        if not is_faking():
            raise
        return None


def hand_over(record: str, fields: tuple[object, ...], named: dict[str, object]) -> object:
    """The result of a call's node, or None. Dynamo reads this, so it takes few steps."""
    if type(fields[0]) is not Tensor:
        return None
    if type(fields[2]) is str:
        return anypad(record, fields, named)
    array, extent, mode, *others = fields
    refused: list[object] = []
    with_mode = (array, extent, _for_a_graph(mode, refused), *others)
    return None if refused else anypad(record, with_mode, named)
