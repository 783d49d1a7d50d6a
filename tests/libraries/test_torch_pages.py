"""A large new tensor asks Linux for huge pages, whichever function makes it."""

import re
import sys
from collections import deque
from pathlib import Path

import pytest
import torch

import anypad

LIBRARY = "torch"
pytestmark = [
    pytest.mark.skipif(
        sys.platform != "linux" or not Path("/sys/kernel/mm/transparent_hugepage").exists(),
        reason="the system has no transparent huge pages",
    ),
    pytest.mark.usefixtures("no_caches"),
]
SIDE = 3000  # A plane of this side is so large that glibc gives it a mapping of its own.


def is_advised(x):
    middle = x.data_ptr() + x.nbytes // 2
    mappings = re.findall(
        r"(?ms)^([0-9a-f]+)-([0-9a-f]+) .*?^VmFlags:([^\n]*)", Path("/proc/self/smaps").read_text()
    )
    (flags,) = [flags for low, high, flags in mappings if int(low, 16) <= middle < int(high, 16)]
    return "hg" in flags.split()


def gradient(x):
    padded = anypad.pad(x.requires_grad_(), 1, "reflect")
    return torch.autograd.grad(padded, x, torch.ones_like(padded))[0]


CALLS = {
    "pad": lambda x: anypad.pad(x, 1, "reflect"),
    "transposed": lambda x: anypad.pad(x.T, 1, "edge"),
    "planned in Python": lambda x: anypad.pad(x, deque([1, 2]), "wrap"),
    "gradient": gradient,
    "batch": lambda x: anypad.pad_stack([x, x[:5]]),
    "mask": lambda x: anypad.pad_stack([x, *[x[:1, :1]] * 3], return_mask=True)[1],
    "filter": lambda x: anypad.correlate(x, [1.0, 2, 1], "wrap"),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_large_result_is_advised(name):
    assert is_advised(CALLS[name](torch.ones(SIDE, SIDE)))


def test_the_memory_of_out_is_left_as_it_is():
    out = torch.empty(SIDE + 2, SIDE + 2)
    was_advised = is_advised(out)
    anypad.pad(torch.ones(SIDE, SIDE), 1, out=out)
    assert is_advised(out) == was_advised
