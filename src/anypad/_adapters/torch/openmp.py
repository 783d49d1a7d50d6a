"""The OpenMP threads of another library, and whether the C kernel may borrow them."""

import ctypes
import multiprocessing
import os
import sys

_FORKED_WITHOUT_EXEC = 0x40  # PF_FORKNOEXEC, among a Linux process's flags


def _began_with_a_fork() -> bool:
    try:
        with open("/proc/self/stat", "rb") as file:
            flags = int(file.read().rpartition(b")")[2].split()[6])
    except OSError:
        return True
    return bool(flags & _FORKED_WITHOUT_EXEC)


class Lender:
    """The runtime that a shared library's parallel loops run on. Only Linux is asked."""

    def __init__(self, path: str | None) -> None:
        self._handle, self._process = 0, os.getpid()
        if sys.platform == "linux" and path and not _began_with_a_fork():
            # The loader looks in the process first, so a preloaded runtime replaces the linked one.
            scopes = [ctypes.CDLL(None), ctypes.CDLL(path)]
            self._handle = next((s._handle for s in scopes if hasattr(s, "GOMP_parallel")), 0)

    def handle(self) -> int:
        """Where the kernel finds the runtime, or 0. Its threads do not survive a fork."""
        forked = os.getpid() != self._process or multiprocessing.parent_process() is not None
        return 0 if forked else self._handle
