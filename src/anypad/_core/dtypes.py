"""What each dtype can hold, by name, so that every library is held to the same limits."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal[
    "bool", "int", "uint", "float", "complex", "object", "duration", "date", "opaque"
]


@dataclass(unsafe_hash=True)
class Dtype:
    """A dtype of any library. The digits and limits of a complex one are those of each part."""

    name: str
    kind: Kind
    bits: int
    digits: int = 0  # floats: significant bits; 0 where only the library knows the format
    exponent: int = 0  # floats: the smallest normal number is 2**exponent
    limit: str = "inf"  # `largest` as text, as torch.compile would make a stored float symbolic
    has_infinity: bool = True
    has_nan: bool = True

    @property
    def largest(self) -> float:
        """A float type's highest finite value."""
        return float(self.limit)

    @property
    def ends(self) -> tuple[int, int]:
        """An integer type's lowest and highest value."""
        low = -(1 << (self.bits - 1)) if self.kind == "int" else 0
        return low, low + (1 << self.bits) - 1


# The digits, exponent and limit that a float shares with a complex type.
_HALF = (11, -14, "65504")
_SINGLE = (24, -126, "3.4028234663852886e38")
_DOUBLE = (53, -1022, "1.7976931348623157e308")
_ALL = [
    # name, kind, bits, digits, exponent, limit
    Dtype("bool", "bool", 8),
    *[Dtype(f"int{bits}", "int", bits) for bits in (2, 4, 8, 16, 32, 64)],
    *[Dtype(f"uint{bits}", "uint", bits) for bits in (2, 4, 8, 16, 32, 64)],
    Dtype("float64", "float", 64, *_DOUBLE),
    Dtype("float32", "float", 32, *_SINGLE),
    Dtype("float16", "float", 16, *_HALF),
    Dtype("bfloat16", "float", 16, 8, -126, "3.3895313892515355e38"),
    Dtype("float8_e3m4", "float", 8, 5, -2, "15.5"),
    Dtype("float8_e4m3", "float", 8, 4, -6, "240"),
    Dtype("float8_e4m3fn", "float", 8, 4, -6, "448", has_infinity=False),
    Dtype("float8_e4m3fnuz", "float", 8, 4, -7, "240", has_infinity=False),
    Dtype("float8_e4m3b11fnuz", "float", 8, 4, -10, "30", has_infinity=False),
    Dtype("float8_e5m2", "float", 8, 3, -14, "57344"),
    Dtype("float8_e5m2fnuz", "float", 8, 3, -15, "57344", has_infinity=False),
    Dtype("float8_e8m0fnu", "float", 8, 1, -127, "1.7014118346046923e38", has_infinity=False),
    Dtype("float4_e2m1fn", "float", 4, 2, 0, "6", has_infinity=False, has_nan=False),
    Dtype("complex128", "complex", 128, *_DOUBLE),
    Dtype("complex64", "complex", 64, *_SINGLE),
    Dtype("complex32", "complex", 32, *_HALF),
]
DTYPES = {dtype.name: dtype for dtype in _ALL}

# Sets of kinds
INTEGER = ("int", "uint")
INEXACT = ("float", "complex")
SUMMABLE = (*INTEGER, *INEXACT)
NUMERIC = ("bool", *SUMMABLE)
SIGNED = (*SUMMABLE, "object", "duration")  # These can be negated and subtracted.
ARITHMETIC = ("bool", *SIGNED)
EVERY_KIND = (*ARITHMETIC, "date", "opaque")


def dtype_named(name: str, bits: int = 8) -> Dtype:
    """The dtype of that name. One that is not listed can be copied, but not computed with."""
    if name in DTYPES:
        return DTYPES[name]
    return Dtype(name, "opaque", bits)


def working(dtype: Dtype) -> str | None:
    """The name of the float to compute in, where this one is too narrow for arithmetic."""
    if dtype.kind == "float" and dtype.bits < 32:
        return "float32"
    return "complex64" if dtype.name == "complex32" else None
