"""The oldest version of each library that anypad works with."""

import sys

OLDEST = {"numpy": ("NumPy", (1, 26)), "torch": ("PyTorch", (2, 5)), "jax": ("JAX", (0, 5))}
# Before this PyTorch, torch.compile cannot follow anypad, and F.pad may lack float16.
TRACED_TORCH = (2, 8)


def is_older(version: str, than: tuple[int, int]) -> bool:
    """Whether a version, such as "2.5.1+cpu", is known to come before a release."""
    major, _, rest = version.partition(".")
    minor = rest.partition(".")[0]
    if not major.isdecimal() or not minor.isdecimal():
        return False
    return (int(major), int(minor)) < than


def require_recent(package: str) -> None:
    """Refuse a library that is loaded and too old."""
    if package not in OLDEST:
        return
    title, oldest = OLDEST[package]
    version = str(getattr(sys.modules.get(package), "__version__", ""))
    if is_older(version, oldest):
        major, minor = oldest
        raise RuntimeError(
            f"anypad needs {title} {major}.{minor} or later, and this is {version}; upgrade it"
        )
