"""The host's share of a launch, with no GPU: `python -m tests.gpu.host_time`.

CPU tensors pass for CUDA ones, and the driver's launch does nothing. So the figures leave out the
driver's own time and that of PyTorch's CUDA allocator, and include a little of the stand-in's.
"""

import itertools
from functools import partial

import numpy as np
import pytest
import torch

import anypad
from benchmarks.calls import PAIRS, small_arrays
from benchmarks.timing import compare

from . import torch_on_host


class IdleDriver(torch_on_host.Driver):
    def cuLaunchKernel(self, *arguments):
        return 0


def main():
    driver = IdleDriver()
    driver.contexts = [torch_on_host.PRIMARY]
    patch = pytest.MonkeyPatch()
    torch_on_host.pretend(patch, driver)
    torch_on_host.without_nvrtc(patch)
    tensors = [torch.from_numpy(x) for x in small_arrays(np.random.default_rng(12))]
    pad = partial(anypad.pad, pad_width=PAIRS, mode="wrap")
    for shapes, arrays in {"one shape": tensors[:1], "a new shape each call": tensors}.items():
        seconds = compare({"anypad": map(pad, itertools.cycle(arrays)).__next__})["anypad"]
        print(f"{shapes}: {seconds * 1e6:.1f} microseconds")


if __name__ == "__main__":
    main()
