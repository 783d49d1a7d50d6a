"""Asking Linux to back a large new tensor with huge pages, as NumPy does for its own arrays.

New memory is handed out one page at a time, when it is first written. With small pages that takes
several times as long as the pad itself.
"""

import ctypes
import mmap
import sys

if sys.platform == "linux":
    _madvise = ctypes.CDLL(None).madvise
    _madvise.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int

_MADV_HUGEPAGE = 14  # Python has this constant only if it was built with recent headers.


def ask_for_huge_pages(address: int, nbytes: int) -> None:
    """Advise the pages that lie wholly in a block. A system that has no huge pages declines."""
    if sys.platform != "linux":
        return
    skipped = -address % mmap.PAGESIZE
    whole_pages = max(nbytes - skipped, 0) // mmap.PAGESIZE
    _madvise(address + skipped, whole_pages * mmap.PAGESIZE, _MADV_HUGEPAGE)
