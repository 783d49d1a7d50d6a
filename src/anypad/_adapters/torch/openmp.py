"""The OpenMP threads of another library, and whether the C kernel may borrow them."""

import ctypes
import multiprocessing
import os
import sys

_FORKED_WITHOUT_EXEC = 0x40  # PF_FORKNOEXEC, among a Linux process's flags
_FLAGS_FIELD = 6  # in /proc/self/stat, among those after the command's name


def _began_with_a_fork() -> bool:
    try:
        with open("/proc/self/stat", "rb") as file:
            status = file.read()
    except OSError:
        return True
    _, _, after_name = status.rpartition(b")")
    flags = int(after_name.split()[_FLAGS_FIELD])
    return bool(flags & _FORKED_WITHOUT_EXEC)


def _runtime_of(path: str) -> int:
    """The loader's handle in which a shared library's OpenMP runtime is found, or 0."""
    # The loader looks in the process first, so a preloaded runtime replaces the linked one.
    for scope in (ctypes.CDLL(None), ctypes.CDLL(path)):
        if hasattr(scope, "GOMP_parallel"):
            return scope._handle
    return 0


class Lender:
    """The runtime that a shared library's parallel loops run on. Only Linux is asked."""

    def __init__(self, path: str | None) -> None:
        self._process = os.getpid()
        self._handle = 0
        if sys.platform == "linux" and path and not _began_with_a_fork():
            self._handle = _runtime_of(path)

    def handle(self) -> int:
        """Where the kernel finds the runtime, or 0. Its threads do not survive a fork."""
        forked = os.getpid() != self._process or multiprocessing.parent_process() is not None
        return 0 if forked else self._handle
