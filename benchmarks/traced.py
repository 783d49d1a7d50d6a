"""anypad beside F.pad, with dynamic sizes, under Inductor and in ONNX Runtime."""

from functools import partial

import anypad
from anypad import widths

from .timing import compare

NAMES = {"constant": "constant", "edge": "replicate", "reflect": "reflect", "wrap": "circular"}


def by_three(shape):
    return {-2: (3, 3), -1: (3, 3)}, (3, 3, 3, 3)


def same(shape):
    rows, columns = 2 - (shape[-2] + 1) % 2, 2 - (shape[-1] + 1) % 2
    flat = (columns // 2, (columns + 1) // 2, rows // 2, (rows + 1) // 2)
    return widths.same(shape, (3, 3), stride=2), flat


def suite(rng):
    import onnxruntime
    import torch
    from torch.export import Dim

    class Ours(torch.nn.Module):
        def __init__(self, extent, mode):
            super().__init__()
            self.extent, self.mode = extent, mode

        def forward(self, x):
            return anypad.pad(x, self.extent(x.shape)[0], self.mode)

    class Own(Ours):
        def forward(self, x):
            return torch.nn.functional.pad(x, self.extent(x.shape)[1], NAMES[self.mode])

    def inductor(model, x):
        compiled = torch.compile(model, dynamic=True, fullgraph=True)
        if not x.requires_grad:
            return partial(compiled, x)
        grad = model(x).detach()
        return lambda: torch.autograd.grad(compiled(x), x, grad)[0]

    def runtime(model, x, least):
        sizes = {0: Dim("n"), 2: Dim("h", min=least), 3: Dim("w", min=least)}
        if least < 3:
            sizes = dict.fromkeys(sizes, Dim.DYNAMIC)
        program = torch.onnx.export(model.eval(), (x,), dynamic_shapes=[sizes], verbose=False)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(program.model_proto.SerializeToString(), options)
        return lambda: session.run(None, {"x": x.numpy()})[0]

    x = torch.rand(8, 32, *rng.integers(80, 120, 2).tolist())
    last, tracked = x.contiguous(memory_format=torch.channels_last), x.clone().requires_grad_()
    for group, name, extent, start in [
        ("Inductor", "by 3", by_three, partial(inductor, x=x)),
        ("Inductor", "by 3, channels last", by_three, partial(inductor, x=last)),
        ("Inductor", "by 3, with backward", by_three, partial(inductor, x=tracked)),
        ("Inductor", "by 3, 2x3x8x9", by_three, partial(inductor, x=torch.rand(2, 3, 8, 9))),
        ("ONNX Runtime", "by 3, minimum declared", by_three, partial(runtime, x=x, least=4)),
        ("ONNX Runtime", "by 3, no minimum", by_three, partial(runtime, x=x, least=0)),
        (
            "ONNX Runtime",
            "`same`, stride 2, minimum declared",
            same,
            partial(runtime, x=x, least=4),
        ),
    ]:
        for mode in NAMES:
            if (extent, mode) == (same, "wrap"):  # F.pad cannot be exported with such widths.
                continue
            torch.compiler.reset()
            contenders = {"anypad": start(Ours(extent, mode)), "own": start(Own(extent, mode))}
            torch.testing.assert_close(contenders["anypad"](), contenders["own"]())
            yield group, name, mode, compare(contenders)
