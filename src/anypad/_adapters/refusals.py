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
    """They are looked up where a label or a field of the same name cannot answer."""
    return set(dir(type(array))) | set(getattr(array, "__dict__", ()))


def check_plain(array: object, names: set[str]) -> None:
    if "as_unit" in names:  # pandas's dates call their resolution a unit, and NumPy keeps it.
        return
    for mark, meaning, ways in _MARKS:
        if mark in names:
            advice = [f"pad its .{way}" for way in ways if way.partition("(")[0] in names]
            advice += ["pad each array that it holds"]
            raise refusal(array, f"{meaning} would be lost; {advice[0]}")
