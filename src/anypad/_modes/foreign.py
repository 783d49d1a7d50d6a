"""What other libraries call the modes."""

from collections.abc import Sequence

from .._core.grammar import integer, show

_OPENCV_FLAGS = ("constant", "replicate", "reflect", "wrap", "reflect_101")
_OPENCV_ISOLATED = 16  # "do not read outside the view", which is never done here

# Each library's title, and its names. "odd" is reflect with reflect_type="odd".
_LIBRARIES = {
    "torch": ("PyTorch", {
        "constant": "constant", "zeros": "constant", "replicate": "edge", "reflect": "reflect",
        "circular": "wrap", "symmetric": "symmetric",  # The last is torchvision's.
    }),
    "tensorflow": ("TensorFlow", {
        "constant": "constant", "reflect": "reflect", "symmetric": "symmetric",
    }),
    "onnx": ("ONNX", {name: name for name in ("constant", "edge", "reflect", "wrap")}),
    "opencv": ("OpenCV", {
        "constant": "constant", "replicate": "edge", "reflect": "symmetric", "wrap": "wrap",
        "reflect_101": "reflect", "reflect101": "reflect", "default": "reflect",
    }),
    "ndimage": ("scipy.ndimage", {
        "constant": "constant", "grid-constant": "constant", "nearest": "edge",
        "reflect": "symmetric", "grid-mirror": "symmetric", "mirror": "reflect", "wrap": "wrap",
        "grid-wrap": "wrap",
    }),
    "pywt": ("PyWavelets", {
        "zero": "constant", "constant": "edge", "symmetric": "symmetric", "periodic": "wrap",
        "reflect": "reflect", "antireflect": "odd", "antisymmetric": "antisymmetric",
        "smooth": "extrapolate",
    }),
}  # fmt: skip
TORCH_NAMES = _LIBRARIES["torch"][1]


def _key(library: str, name: object) -> str | None:
    """A library's name or flag for a mode, as the table above would spell it."""
    if isinstance(name, bytes):
        name = name.decode("latin-1")
    if isinstance(name, str):
        if library in ("opencv", "tensorflow"):
            return name.lower().removeprefix("border_")
        return name
    if library != "opencv":
        return None
    flag = integer("OpenCV's border type", name) & ~_OPENCV_ISOLATED
    return _OPENCV_FLAGS[flag] if 0 <= flag < len(_OPENCV_FLAGS) else None


def translate(library: object, name: object, ours: Sequence[str] = ()) -> dict[str, str]:
    """The keywords of `pad` for a library's mode, or else for one of `ours`."""
    if not isinstance(library, str) or library not in _LIBRARIES:
        raise ValueError(f"Unknown library {show(library)}: choose from {', '.join(_LIBRARIES)}")
    title, names = _LIBRARIES[library]
    key = _key(library, name)
    if key not in names and isinstance(name, str) and name in ours:
        return {"mode": ours[ours.index(name)]}
    if key is None or key not in names:
        raise ValueError(f"Unknown {title} mode {show(name)}: choose from {', '.join(names)}")
    if names[key] == "odd":
        return {"mode": "reflect", "reflect_type": "odd"}
    return {"mode": names[key]}


def hint(name: str) -> str | None:
    """What a mode that is unknown here is called here, if it is another library's."""
    key = name.lower()
    libraries = ["opencv"] if key.startswith("border_") else list(_LIBRARIES)
    for library in libraries:
        title, names = _LIBRARIES[library]
        ours = names.get(key.removeprefix("border_"))
        if ours is not None:
            spelled = "'reflect' with reflect_type='odd'" if ours == "odd" else repr(ours)
            return f"{title}'s {name!r} is {spelled} here"
    return None
