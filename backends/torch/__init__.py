import io
from importlib.util import find_spec

import ml_dtypes
import numpy as np
import pytest
import torch

from tests.matrix import Backend

ONE_GRAPH = torch.__version__ >= "2.8"  # Before that, anypad runs between torch.compile's graphs.


def _skip_without_torchscript(*arguments, **keywords):
    pytest.skip("this PyTorch has no TorchScript")


if not hasattr(torch.jit, "script"):  # PyTorch 2.16 has none.
    torch.jit.script = torch.jit.trace = torch.jit.save = _skip_without_torchscript


class Calling(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return tuple(self.function(x))


def _in_onnx_runtime(model):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    return lambda host: session.run(None, {session.get_inputs()[0].name: host})


def _as_onnx(tool, model, x):
    axes = [x.ndim - 2, x.ndim - 1]
    if tool == "onnx":
        sizes = [dict.fromkeys(axes, torch.export.Dim.DYNAMIC)]
        program = torch.onnx.export(model, (x,), dynamic_shapes=sizes, verbose=False)
        return program.model_proto.SerializeToString()
    file, names = io.BytesIO(), {"x": dict(zip(axes, "hw", strict=True))}
    torch.onnx.export(model, (x,), file, dynamo=False, input_names=["x"], dynamic_axes=names)
    return file.getvalue()


def _as_module(tool, model, x):
    if tool == "jit.trace":
        return torch.jit.trace(model, x, check_trace=False)
    if tool == "fx":
        return torch.fx.symbolic_trace(model)
    if tool in ("aot_eager", "inductor"):
        torch.compiler.reset()
        return torch.compile(model, dynamic=True, backend=tool)
    sizes = [dict.fromkeys([x.ndim - 2, x.ndim - 1], torch.export.Dim.DYNAMIC)]
    return torch.export.export(model, (x,), dynamic_shapes=sizes, strict="strict" in tool).module()


class Library(Backend):
    one_graph = ONE_GRAPH
    hidden_error = "Observed exception" if torch.__version__.startswith("2.8.") else None
    xp, kind, has_views = torch, torch.Tensor, True
    gpu = "cuda"
    tools = ("jit.trace", "fx", "aot_eager", "inductor")
    tools += ("export", "strict export") * ONE_GRAPH
    tools += ("onnx", "jit onnx") * (ONE_GRAPH and find_spec("onnxruntime") is not None)

    def traced(self, tool, function, example):
        model, x = Calling(function).eval(), self.array(example)
        if "onnx" in tool:
            return _in_onnx_runtime(_as_onnx(tool, model, x))
        module = _as_module(tool, model, x)
        return lambda host: [self.host(result) for result in module(self.array(host))]

    def array(self, host):
        host = np.array(host)
        device = self.gpu if self.variant.startswith("cuda") else "cpu"
        if not hasattr(ml_dtypes, host.dtype.name):
            return torch.from_numpy(host).to(device)
        bits = torch.from_numpy(host.view(f"int{8 * host.itemsize}"))
        return bits.view(getattr(torch, host.dtype.name)).to(device)

    def host(self, x):
        x, name = x.detach().cpu().resolve_conj(), str(x.dtype).removeprefix("torch.")
        if not hasattr(ml_dtypes, name):
            return x.numpy()
        return x.view(getattr(torch, f"int{8 * x.itemsize}")).numpy().view(name)

    def context(self):
        return torch.backends.cudnn.flags(enabled=True, allow_tf32=False)

    def compile(self, function):
        torch.compiler.reset()
        compiled = torch.compile(function, fullgraph=ONE_GRAPH, dynamic=True, backend="eager")
        return torch._dynamo.config.patch(error_on_recompile=ONE_GRAPH)(compiled)

    def capture(self, function):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            result = function()
        return result, graph.replay

    def vjp(self, function, arguments, cotangent):
        arguments = [argument.detach().requires_grad_() for argument in arguments]
        return torch.autograd.grad(function(*arguments), arguments, cotangent)
