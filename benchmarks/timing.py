"""Fair timing: warm, in alternating order, and with the allocator as it comes."""

import statistics
import time

ROUNDS, GPU_ROUNDS = 15, 7
TURN = 0.004  # seconds that one contender's timed calls should last together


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
