"""The switches, and the sizes at which an executor treats an array as large.

No setting changes a result. The conformance matrix also runs with each size at its least.
"""

import os


def _switch(name: str) -> bool:
    return os.environ.get(name, "0") not in ("", "0")


PURE = _switch("ANYPAD_PURE")  # Use no kernel.
UNPROVEN = _switch("ANYPAD_UNPROVEN_KERNELS")  # Use the kernels that have never run on a GPU.

THREAD_BYTES = 1 << 20  # Below this for each, waking threads costs more than it saves.
STARTED_BYTES = 4 << 20  # the same, for threads that must be started first
HUGE_PAGE_BYTES = 4 << 20  # From here up, a new tensor asks for huge pages, as NumPy's arrays do.
OWN_PAD_BYTES = 64 << 20  # On a GPU, the host's time decides below this.
STREAMED_BYTES = 4 << 20  # A smaller output is never written around the cache.
SLAB_BYTES = 1 << 18  # The C kernel writes the borders of this much while it is still in cache.
TILE_BYTES = 1 << 17  # The C kernel pads about this much at a time, and then filters it.
TILE_RUN = 1 << 14  # bytes; a tile with shorter runs of memory would defeat the prefetcher
VECTOR_BYTES = 64  # the widest vectors that the C kernel filters with, if the machine has them
# A separable filter takes its axes in turn if padding all at once would make more than FEW_CELLS,
# and over MOST_GROWTH times as many as padding any one. The C kernel then declines it.
MOST_GROWTH = 4
FEW_CELLS = 1 << 18
# It also does if the product of its halos, times their sum, is over this. Ctrl-C waits for a tile.
MOST_HALO_WORK = 1 << 26
STRIP_BYTES = 1 << 19  # A strip or slab of this size stays in one core's cache.
STRIP_HALOS = 4  # A strip is this many halos long, so that few cells are read twice.
STRIP_ROW = 1024  # cells; a library's inner loop is slow on fewer
SHORT_ROW = 128  # cells; up to here, XLA gathers single cells faster than it writes columns
SHORT_WRAPPED_ROW = 96  # the same for a row that wraps, whose columns are written faster
SMALL_PIXEL = 8  # items; up to here, XLA joins fills to pixels faster than it places the interior
PIECE_CELLS = 1 << 16  # A larger computed border is made in pieces, which bounds its temporaries.
PIECE_LAYERS = 64  # No piece is thinner than this.
CALL_CELLS = 1 << 12  # One more call for a box takes about as long as gathering this many cells.
PRODUCT_BYTES = 1 << 21  # of the taps that one matrix product of `conv` reads on the host
PRODUCT_TAPS = 128  # A larger kernel is taken in parts, or its strips would be too short.
PRODUCT_POSITIONS = 64  # A thinner matrix product is slow.
