"""Real processes in a gloo group, which all run the same function, and what they send."""

import gc
import multiprocessing.connection
import traceback
import warnings
from datetime import timedelta

import pytest
import torch
from torch.distributed.tensor import DTensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

PATIENCE = 120  # seconds


def _serve(rank, count, store, pipe):
    gc.freeze()
    torch.set_num_threads(1)
    torch.distributed.init_process_group(
        "gloo", store.as_uri(), timedelta(seconds=PATIENCE), count, rank
    )
    warnings.simplefilter("error")
    warnings.filterwarnings("ignore", "DTensor random operators")  # from PyTorch 2.5, on any use
    for function, arguments in iter(pipe.recv, None):
        try:
            pipe.send((function(*arguments), None))
        except BaseException:
            pipe.send((None, traceback.format_exc()))


class Group:
    """`group(function, *arguments)` gives each process's result, or fails if any of them does."""

    def __init__(self, count, folders):
        self.count, self.folders, self.members = count, folders, []

    def _start(self):
        context, store = multiprocessing.get_context("spawn"), self.folders.mktemp("gloo") / "store"
        for rank in range(self.count):
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(rank, self.count, store, theirs))
            process.start()
            self.members.append((process, ours))

    def __call__(self, function, *arguments):
        if not self.members:
            self._start()
        waiting, results = [pipe for _, pipe in self.members], {}
        for pipe in waiting:
            pipe.send((function, arguments))
        while len(results) < self.count:
            ready = multiprocessing.connection.wait(waiting, PATIENCE)
            result, error = ready[0].recv() if ready else (None, "The processes are deadlocked.")
            if error:
                self.stop()  # The others may be waiting for the one that failed.
                pytest.fail(f"{function.__name__}{arguments}\n{error}", pytrace=False)
            results[ready[0]] = result
        return [results[pipe] for pipe in waiting]

    def stop(self):
        while self.members:
            process, _ = self.members.pop()
            process.kill()
            process.join()


class Meter(TorchDispatchMode):
    """Counts the collectives, the bytes that are handed to them, and the largest tensor made."""

    def __init__(self):
        super().__init__()
        self.collectives = self.sent = self.largest = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if DTensor in types:
            return NotImplemented  # It comes back as operations on plain tensors.
        result, name = func(*args, **(kwargs or {})), func.name()
        if "c10d" in name and not any(word in name for word in ("wait", "wrap")):
            given = args[1] if name == "c10d::alltoall_base_" else args[0]
            self.collectives += 1
            self.sent += sum(tensor.nbytes for tensor in tree_leaves(given))
        for tensor in tree_leaves(result):
            if type(tensor) is torch.Tensor and not tensor.is_meta:
                self.largest = max(self.largest, tensor.untyped_storage().nbytes())
        return result
