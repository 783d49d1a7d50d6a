"""The oldest version of each library that anypad works with."""

import sys

OLDEST = {"numpy": ("NumPy", (1, 26)), "torch": ("PyTorch", (2, 5)), "jax": ("JAX", (0, 5))}
# Before this PyTorch, torch.compile cannot follow anypad, and F.pad may lack float16.
TRACED_TORCH = (2, 8)


def is_older(version: str, than: tuple[int, int]) -> bool:
    """Whether a version, such as "2.5.1+cpu", is known to come before a release."""
    numbers = version.split(".")[:2]
    known = len(numbers) == 2 and numbers[0].isdecimal() and numbers[1].isdecimal()
    return known and (int(numbers[0]), int(numbers[1])) < than


def require_recent(package: str) -> None:
    """Refuse a library that is loaded and too old."""
    version = str(getattr(sys.modules.get(package), "__version__", ""))
    if package in OLDEST and is_older(version, OLDEST[package][1]):
        title, (major, minor) = OLDEST[package]
        raise RuntimeError(
            f"anypad needs {title} {major}.{minor} or later, and this is {version}; upgrade it"
        )
