"""What other libraries call the modes."""

from typing import Any

from .._core.grammar import integer, show

_OPENCV_FLAGS = ("constant", "replicate", "reflect", "wrap", "reflect_101")
_OPENCV_ISOLATED = 16  # "do not read outside the view", which is never done here

# Each library's title, and its names. "odd" is reflect with reflect_type="odd".
_LIBRARIES = {
    "torch": ("PyTorch", {
        "constant": "constant", "zeros": "constant", "replicate": "edge", "reflect": "reflect",
        "circular": "wrap",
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


def translate(library: Any, name: Any) -> dict[str, Any]:
    """The keywords of `pad` for a library's mode."""
    if not isinstance(library, str) or library not in _LIBRARIES:
        raise ValueError(f"Unknown library {show(library)}: choose from {', '.join(_LIBRARIES)}")
    title, names = _LIBRARIES[library]
    key = name.decode("latin-1") if isinstance(name, bytes) else name
    if library == "opencv" and not isinstance(key, str):
        flag = integer("OpenCV's border type", key) & ~_OPENCV_ISOLATED
        key = _OPENCV_FLAGS[flag] if 0 <= flag < len(_OPENCV_FLAGS) else None
    if isinstance(key, str) and library in ("opencv", "tensorflow"):
        key = key.lower().removeprefix("border_")
    if not isinstance(key, str) or key not in names:
        raise ValueError(f"Unknown {title} mode {show(name)}: choose from {', '.join(names)}")
    return (
        {"mode": "reflect", "reflect_type": "odd"} if names[key] == "odd" else {"mode": names[key]}
    )


def hint(name: str) -> str | None:
    """What a mode that is unknown here is called here, if it is another library's."""
    key = name.lower()
    for library in ["opencv"] if key.startswith("border_") else _LIBRARIES:
        title, names = _LIBRARIES[library]
        ours = names.get(key.removeprefix("border_"))
        if ours is not None:
            spelled = "'reflect' with reflect_type='odd'" if ours == "odd" else repr(ours)
            return f"{title}'s {name!r} is {spelled} here"
    return None
