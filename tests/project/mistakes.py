"""Wrong uses of the private protocols, for mypy alone. Nothing here is ever run.

Each line has one mistake, and silences only the error that it must cause. Strict mypy reports an
unused `type: ignore`, so the lint session fails if the types stop catching any of them.
"""

from anypad._core.adapter import Adapter, Chunks, Compiler
from anypad._core.array import Array
from anypad._core.cuda import Cuda
from anypad._core.memory import Memory
from anypad._core.shards import Shards, Work
from anypad._engine import running
from anypad._engine.job import Job


def with_arrays(lib: Adapter, x: Array, index: Array, axis: int) -> None:
    print(x.nonsense)  # type: ignore[attr-defined]
    lib.xp.tkae(x, index, axis=axis)  # type: ignore[attr-defined]
    lib.xp.take(axis, index, axis=x)  # type: ignore[arg-type]
    lib.xp.take(x, index)  # type: ignore[call-arg]


def with_an_adapter(lib: Adapter, x: Array, axis: int) -> None:
    lib.cut(axis, x, 0, 1)  # type: ignore[arg-type]
    lib.convert(x, 0)  # type: ignore[arg-type]
    lib.widest("integer", x)  # type: ignore[arg-type]
    lib.own_pad(x, "constant", 0, [(1, 1)])  # type: ignore[arg-type]
    lib.shards(x, axis, (), x.shape)  # type: ignore[arg-type]
    lib.memory.place(x)  # type: ignore[union-attr]


def with_memory(memory: Memory, x: Array) -> None:
    def backward(needed: list[bool], grad: Array) -> list[Array]:
        return [grad]

    memory.new(x.shape, x)  # type: ignore[arg-type]
    memory.record(lambda: x, backward, (), x)  # type: ignore[arg-type]


def with_cuda(cuda: Cuda, x: Array) -> None:
    kernel = cuda.load("", 0)
    if not isinstance(kernel, str):
        kernel(x, x, b"", 1)  # type: ignore[call-arg]


def with_a_compiler(compiler: Compiler, x: Array) -> None:
    compiler.surround(x, [(1, 1)], x)  # type: ignore[arg-type]
    compiler.compile(abs, [0], x.nbytes)  # type: ignore[arg-type]
    program = compiler.compile(lambda x, values: x, [0], x.nbytes)
    program(x)  # type: ignore[call-arg]


def with_pieces(chunks: Chunks, shards: Shards, work: Work, x: Array, axis: int) -> None:
    chunks.piece_length(axis, x)  # type: ignore[arg-type]
    shards.map_then(work, x, [], [axis], abs)  # type: ignore[arg-type]
    work(shards, x, [])  # type: ignore[call-arg]


def with_the_engine(lib: Adapter, x: Array) -> None:
    running.run("pad", lib, x)  # type: ignore[call-arg]
    Job("pad", lib, x)  # type: ignore[call-arg]
