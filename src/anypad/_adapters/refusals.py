"""The containers that are refused, because padding them as plain arrays would lose a meaning."""

# An attribute that marks such a container, what would be lost, and the ways to its plain array.
_MARKS = [
    ("nnz", "its sparse storage", ("toarray()", "todense()")),
    ("from_unmasked", "its mask", ("filled(value)",)),
    ("units", "its units", ("magnitude", "value", "data")),
    ("unit", "its unit", ("value", "values", "data")),
    ("data_vars", "its labels", ()),
    ("coords", "its labels", ("data",)),
]
# Marks of a tensor whose device, graph or laziness NumPy would lose.
FOREIGN = {"__dlpack__", "__cuda_array_interface__", "__dask_graph__", "__torch_function__"}


def refusal(array: object, reason: str) -> TypeError:
    kind = type(array)
    return TypeError(f"cannot pad a {kind.__module__}.{kind.__qualname__}: {reason}")


def attribute_names(array: object) -> set[str]:
    """The names on an array and on its class. `hasattr` would also find a label or a field."""
    return set(dir(type(array))) | set(getattr(array, "__dict__", ()))


def _advice(ways: tuple[str, ...], names: set[str]) -> str:
    if "data_vars" in names and "map" in names:
        return "this call takes no Dataset, so give it each array that it holds, as .map does"
    for way in ways:
        attribute = way.partition("(")[0]
        if attribute in names:
            return f"pad its .{way}"
    return "pad each array that it holds"


def check_plain(array: object, names: set[str]) -> None:
    """Refuse an array if the names of its attributes mark it as such a container."""
    if "as_unit" in names:  # pandas's dates call their resolution a unit, and NumPy keeps it.
        return
    for mark, meaning, ways in _MARKS:
        if mark in names:
            raise refusal(array, f"{meaning} would be lost; {_advice(ways, names)}")
