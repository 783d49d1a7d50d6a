"""The oldest version of each library that anypad works with.

pip cannot see these limits, so a library has one only if its earlier versions are known to fail.
"""

import sys

OLDEST = {
    "torch": ("PyTorch", (2, 4)),  # Before it, autocast cannot be asked about a device by name.
    "jax": ("JAX", (0, 4, 35)),  # Before it, an array does not say whether it is committed.
}
# Before this PyTorch, torch.compile cannot follow anypad, and F.pad may lack float16.
TRACED_TORCH = (2, 8)


def is_older(version: str, than: tuple[int, ...]) -> bool:
    """Whether a version, such as "2.5.1+cpu", is known to come before a release."""
    parts = version.partition("+")[0].split(".")
    # The torch.compile of PyTorch 2.8 cannot follow a `zip` of unequal lengths.
    for index in range(min(len(parts), len(than))):
        part = parts[index]
        wanted = than[index]
        if not part.isdecimal():
            return False
        if int(part) != wanted:
            return int(part) < wanted
    return False


def require_recent(package: str) -> None:
    """Refuse a library that is loaded and too old."""
    if package not in OLDEST:
        return
    title, oldest = OLDEST[package]
    version = str(getattr(sys.modules.get(package), "__version__", ""))
    if is_older(version, oldest):
        needed = ".".join(map(str, oldest))
        raise RuntimeError(
            f"anypad needs {title} {needed} or later, and this is {version}; upgrade it"
        )
