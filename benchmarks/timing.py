"""Fair timing: warm, in alternating order, and with the allocator's page faults left out."""

import ctypes
import statistics
import sys
import time

ROUNDS = 15
TURN = 0.004  # seconds that one contender's timed calls should last together


def keep_freed_memory():
    """Make glibc reuse pages. Otherwise a large output costs mostly the faults that map it."""
    if sys.platform == "linux":
        trim_threshold, mmap_max, arena_max = -1, -4, -8
        for option, value in ((trim_threshold, 2**31 - 1), (mmap_max, 0), (arena_max, 1)):
            ctypes.CDLL(None).mallopt(option, value)


def _turn(function, calls, wait):
    wait(function())  # takes the cold caches that the last contender left
    start = time.perf_counter()
    for _ in range(calls - 1):
        function()
    wait(function())
    return (time.perf_counter() - start) / calls


def compare(contenders, wait=lambda result: None):
    """The median seconds per call of each contender. `wait` finishes asynchronous work."""
    calls = {}
    for name, function in contenders.items():
        wait(function())
        calls[name] = max(1, min(int(TURN / _turn(function, 2, wait)), 5000))
    times, names = {name: [] for name in contenders}, list(contenders)
    for i in range(ROUNDS):
        order = names[i % len(names) :] + names[: i % len(names)]
        for name in order[::-1] if i % 2 else order:
            times[name].append(_turn(contenders[name], calls[name], wait))
    return {name: statistics.median(values) for name, values in times.items()}
