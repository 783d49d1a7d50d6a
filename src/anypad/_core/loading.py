"""Keeping a fork out of the middle of the imports that a first call makes.

The child would have a half-loaded module, locked by a thread that no longer exists. Imports do not
wait for each other here, since they could then deadlock with Python's own locks.
"""

import os
import time
from _thread import RLock, get_ident

# A fork does not wait for ever, as its thread may hold something that an import needs.
_PATIENCE_SECONDS = 30
_POLL_SECONDS = 0.001


class _Loading:
    """The context for an import inside a function. torch.compile cannot enter it."""

    def __init__(self) -> None:
        self._gate = RLock()  # A thread holds it while it forks.
        self._threads: list[int] = []  # one entry for each import under way

    def __enter__(self) -> None:
        if get_ident() in self._threads:  # A fork may be waiting for this thread's outer import.
            self._threads.append(get_ident())
        else:
            with self._gate:
                self._threads.append(get_ident())

    def __exit__(self, *error: object) -> None:
        self._threads.remove(get_ident())

    def before_fork(self) -> None:
        """Let no new import start, and wait for those of other threads to end."""
        self._gate.acquire()
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while set(self._threads) - {get_ident()} and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)

    def after_fork(self) -> None:
        self._gate.release()


loading = _Loading()

if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(
        before=loading.before_fork,
        after_in_parent=loading.after_fork,
        after_in_child=loading.after_fork,
    )
