"""The steps that a stencil's function takes with a stand-in, which can be repeated on any piece.

Along a padded axis only local steps are allowed: a slice, and arithmetic cell by cell. Any other
ends the trial. The function sees the whole array's sizes, and runs once, as in `fn(pad(...))`.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Number
from types import FrameType
from typing import Any, NamedTuple, NoReturn

from .._adapters import is_instance
from .._core.adapter import Adapter
from .._core.values import is_quantity

# Their code hands a step on to a stand-in. The step itself is taken by whoever called them.
_LIBRARIES = ("numpy", "torch", "jax", "array_api_compat")
_OURS = (__name__, f"{__package__}.stand_in")


@dataclass(frozen=True)
class Earlier:
    """The result of an earlier step. Number 0 is the function's argument."""

    number: int


class Recorded(NamedTuple):
    function: Callable[..., object]
    arguments: list[object]  # A list among them holds the arrays of a stack.
    keywords: dict[str, object]


def _value_of(operand: object, held: dict[int, object]) -> object:
    if type(operand) is Earlier:
        return held[operand.number]
    return [_value_of(entry, held) for entry in operand] if type(operand) is list else operand


@dataclass
class Steps:
    """A function of one piece, which repeats a trial's steps."""

    steps: list[Recorded]
    result: Earlier
    spent: dict[int, list[int]]  # by a step's number, the slots that no later step reads

    def __call__(self, piece: object) -> object:
        held = {0: piece}
        for number, (function, arguments, keywords) in enumerate(self.steps, 1):
            named = {name: _value_of(operand, held) for name, operand in keywords.items()}
            held[number] = function(*[_value_of(operand, held) for operand in arguments], **named)
            for slot in self.spent.get(number, ()):  # Its memory is used again while in cache.
                del held[slot]
        return held[self.result.number]


def _caller() -> FrameType:
    """The nearest frame that is neither a stand-in's nor an array library's."""
    frame = sys._getframe(1)
    while frame.f_back is not None:
        module = str(frame.f_globals.get("__name__"))
        if module not in _OURS and module.partition(".")[0] not in _LIBRARIES:
            break
        frame = frame.f_back
    return frame


def _settings() -> object:
    """What a `with` block in the function could change about a step."""
    numpy = sys.modules.get("numpy")
    torch = sys.modules.get("torch")
    of_numpy = None if numpy is None else numpy.geterr()
    if torch is None:
        return of_numpy
    autocasts = [torch.is_autocast_enabled(device) for device in ("cpu", "cuda")]
    return of_numpy, torch.is_grad_enabled(), torch.is_inference_mode_enabled(), autocasts


class Trial:
    """One call of a function on a stand-in."""

    def __init__(self, lib: Adapter, kind: type, least: Mapping[int, int]) -> None:
        self.lib = lib
        self.kind = kind  # of the array
        self.least = least  # for each padded axis, the size of the result
        self.has_ended = False
        self._steps: list[Recorded] = []
        self._last_uses: dict[int, int] = {}  # for each slot, the last step that reads it
        self._settings = _settings()
        self._type_checks: set[tuple[object, int]] = set()  # the code and place of each
        self._forgiven: set[tuple[object, int]] = set()

    def end(self) -> NoReturn:
        self.has_ended = True  # The function may catch the error.
        raise TypeError("anypad.stencil's stand-in for an array does not take this step")

    def note_type_check(self) -> None:
        """The function might take another branch for a real array."""
        caller = _caller()
        self._type_checks.add((caller.f_code, caller.f_lasti))

    def forgive_type_checks(self) -> None:
        """Those made at this very place are a library's, which hands a step on."""
        caller = _caller()
        self._forgiven.add((caller.f_code, caller.f_lasti))

    def run(self, fn: Callable[[Any], object], stand_in: object) -> object:
        """The function's result. `type(p)` asks a stand-in nothing, so each call is looked at."""

        def on_call(frame: FrameType, event: str, argument: object) -> None:
            is_ours = frame.f_globals.get("__name__") in _OURS
            may_ask = not is_ours and "type" in frame.f_code.co_names
            if may_ask and type(stand_in) in map(type, frame.f_locals.values()):
                self.note_type_check()

        previous = sys.gettrace()
        sys.settrace(on_call)
        try:
            return fn(stand_in)
        finally:
            sys.settrace(previous)

    def constant(self, value: Any) -> tuple[object, tuple[int, ...]]:
        """A value from outside as it is now, since it may change later, and its shape."""
        is_dtype = isinstance(value, type) or "dtype" in type(value).__name__.lower()
        if value is None or is_dtype or isinstance(value, (Number, str)):
            return value, ()
        if is_instance(value, "numpy", "generic"):
            return value, ()
        if type(value) is getattr(sys.modules.get("numpy"), "ndarray", None):
            return value.copy(), value.shape
        if is_quantity(type(value)) and getattr(value, "shape", ()) == ():
            return value * 1, ()
        if self.lib.owns(value) and not is_instance(value, "numpy", "ndarray"):
            return self.lib.copy(value), tuple(value.shape)
        self.end()

    def record(
        self,
        function: Callable[..., object],
        arguments: Sequence[object],
        keywords: Mapping[str, object],
    ) -> Earlier:
        """Add a step, whose operands are slots and constants."""
        self.forgive_type_checks()
        if _settings() != self._settings:
            self.end()
        self._steps.append(Recorded(function, list(arguments), dict(keywords)))
        for given in (*arguments, *keywords.values()):
            for operand in given if type(given) is list else [given]:
                if type(operand) is Earlier:
                    self._last_uses[operand.number] = len(self._steps)
        return Earlier(len(self._steps))

    def steps_to(self, result: Earlier) -> Steps | None:
        if self.has_ended or self._type_checks - self._forgiven:
            return None
        spent: dict[int, list[int]] = {}
        for slot, last_use in self._last_uses.items():
            if slot != result.number:
                spent.setdefault(last_use, []).append(slot)
        return Steps(self._steps, result, spent)
