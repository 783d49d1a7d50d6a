"""What launching a CUDA kernel takes: its variant, its by-value argument and its grid.

Each .cu file has a module of the same name, which packs what that file reads.
"""

import struct
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from ..._core.loading import loading
from .levels import Level, bit_for_each

THREADS = 256  # in a block
CELLS = 4  # that one thread of the adjoint or of the filter makes
STORE_BYTES = 16  # that one thread of the pad stores at once, and that hold one fill
MOST_ARGUMENT_BYTES = 4000  # A kernel's arguments may take 4 kB.

Variant: TypeAlias = tuple[tuple[str, int], ...]  # the macros that a source is compiled with


class Launch(NamedTuple):
    variant: Variant
    plan: bytes  # the argument, but for its fills
    slots: list[int]  # of the values of fills 1, 2 and so on
    blocks: int

    def argument(self, fills: Sequence[object]) -> bytes:
        """The whole argument. Each slot that it uses must have the bytes of one item."""
        argument = self.plan
        for slot in self.slots:
            item = fills[slot]
            assert isinstance(item, bytes)
            argument += item * (STORE_BYTES // len(item))
        return argument


def variant_of(own: dict[str, int], levels: list[Level], plan_bytes: int) -> Variant:
    """A kernel's own macros, and those that every kernel has."""
    macros = {
        **own,
        "RANK": len(levels),
        "PADDED": bit_for_each([len(level.axis.spans) > 0 for level in levels]),
        "THREADS": THREADS,
        "PLAN_BYTES": plan_bytes,
    }
    return tuple(sorted([(name, int(value)) for name, value in macros.items()]))


def blocks_for(total: int, per_thread: int) -> int:
    per_block = THREADS * per_thread
    return (total + per_block - 1) // per_block


def _count_bits(big: bool) -> int:
    return 64 if big else 32


def divisor(value: int, big: bool) -> list[int]:
    """A Divisor of indices.cu, for which n // value == (mulhi(n, magic) + n) >> shift."""
    shift = (value - 1).bit_length()
    excess = 2**shift - value
    magic = (excess << _count_bits(big)) // value + 1
    return [value, magic, shift]


def as_counts(numbers: list[int], big: bool) -> bytes:
    """Numbers as the Counts of indices.cu, in which a negative one wraps around."""
    code = "Q" if big else "I"
    modulus = 2 ** _count_bits(big)
    return struct.pack(f"<{len(numbers)}{code}", *[number % modulus for number in numbers])


def _files(variant: Variant) -> list[str]:
    """A variant's sources. Only the adjoint has the macro FLOAT, and only the filter has TAPS."""
    macros = dict(variant)
    if "FLOAT" in macros:
        return ["indices.cu", "adjoint.cu"]
    return ["indices.cu", "sources.cu", "filter.cu" if "TAPS" in macros else "pad.cu"]


def source_text(variant: Variant) -> str:
    """A kernel's source. Only integers are added to the files."""
    with loading:
        import pkgutil  # It is slow to import, and most programs launch nothing.
    assert __package__ is not None
    parts = [f"#define {name} {value:d}\n" for name, value in variant]
    for name in _files(variant):
        text = pkgutil.get_data(__package__, name)
        assert text is not None
        parts.append(text.decode())
    return "".join(parts)
