"""The ways from a request straight to a launch on a GPU, which the C kernel plans."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.cuda import Cuda, CudaKernel, OwnOperator
from .._core.grammar import Pair
from .._core.memory import Locate
from .._core.planner import Request, make_plan
from .._kernels import host
from .._kernels.cuda.launch import STORE_BYTES, THREADS, blocks_for
from .._kernels.cuda.pad import variant_from_c
from .._modes.borders import LONGEST_SUM
from .._modes.copying import copies
from . import around, shortcuts
from .cache import ADJOINTS
from .cuda_kernels import loaded
from .shortcuts import Reporting, Shortcut, Shortcuts

if TYPE_CHECKING:
    from .around import Chooser


def _launcher(lib: Adapter, cuda: Cuda) -> Callable[[Array, Array, bytes, bytes], bool]:
    """The function to which the C kernel hands a launch. It says whether that was made."""
    device_number = cuda.device_number
    kernels: dict[tuple[int, bytes], CudaKernel] = {}

    def launch(result: Array, x: Array, macros: bytes, argument: bytes) -> bool:
        device = device_number(x)
        if device_number(result) != device:
            return False
        kernel = kernels.get((device, macros))
        if kernel is None:
            kernel = loaded(lib, device, variant_from_c(macros))
            if kernel is None:
                return False
            kernels[device, macros] = kernel
        kernel(result, x, argument, blocks_for(result.nbytes, STORE_BYTES), THREADS)
        return True

    return launch


def _library_mode(request: Request) -> str | None:
    """NumPy's name for the mode of a pad that has the same on every side."""
    names = {mode.library_pad for pair in request.sides.values() for mode, _ in pair}
    return names.pop() if request.task == "pad" and len(names) == 1 else None


def _bound(
    lib: Adapter, cuda: Cuda, x: Array, request: Request, locate: Locate, reports: bool = False
) -> Shortcut | None:
    mode = _library_mode(request)
    own_pad = None if mode is None else cuda.own_pad(mode, x)
    on_cuda = host.OnCuda(_launcher(lib, cuda), own_pad)
    return shortcuts.bound(request.task, lib, x, request, locate, reports=reports, on_cuda=on_cuda)


class _Backward:
    """The gradient of one request's pads: by the library's own operator, or else by a plan."""

    def __init__(
        self, lib: Adapter, request: Request, own: OwnOperator | None, choose: "Chooser"
    ) -> None:
        self.lib = lib
        self.request = replace(request, task="adjoint")
        self.own = own
        self.choose = choose

    def __call__(
        self, widths: dict[int, Pair], grad: Array, needed: Sequence[bool]
    ) -> tuple[Array]:
        result = None if self.own is None else self.own(grad, widths)
        if result is not None:
            return (result,)
        lib = self.lib
        signature = lib.signature(grad)
        key = self, signature, tuple(widths.items())
        adjoint = None if signature is None else ADJOINTS.get(key)
        if adjoint is None:
            plan = make_plan(lib.sizes, self.request, lib.shape(grad), widths, None)
            adjoint = around.Adjoint(lib, plan, self.choose)
            if signature is not None:
                ADJOINTS.keep(key, adjoint)
        return adjoint(grad, needed)


def shortcuts_for(lib: Adapter, x: Array, request: Request, choose: "Chooser") -> Shortcuts:
    """Those for a request that only copies. Each declines an array that is not on a GPU."""
    cuda = lib.cuda
    memory = lib.memory
    if cuda is None or memory is None or not shortcuts.may_take(x, request):
        return Shortcuts()
    if request.task not in ("pad", "window"):
        return Shortcuts()
    if not all(copies(mode) for pair in request.sides.values() for mode, _ in pair):
        return Shortcuts()
    direct = _bound(lib, cuda, x, request, cuda.locate_if_free)
    if direct is None:
        return Shortcuts()
    with_out = (partial(shortcuts.writing, memory, direct),)
    if cuda.locate_if_plain is None or request.task != "pad":
        return Shortcuts((direct,), with_out)

    forward = cast(Reporting, _bound(lib, cuda, x, request, cuda.locate_if_plain, reports=True))
    mode = _library_mode(request)
    own_adjoint = None if mode is None else cuda.own_adjoint(mode, x, LONGEST_SUM)
    backward = _Backward(lib, request, own_adjoint, choose)
    return Shortcuts((direct, shortcuts.recording(memory, forward, backward)), with_out)
