"""The real pad of other libraries, as plain functions of NumPy arrays."""

import numpy as np
import onnxruntime
import torch
from onnx import helper, numpy_helper


def torch_pad(x, *arguments, **keywords):
    return torch.nn.functional.pad(torch.from_numpy(x), *arguments, **keywords).numpy()


def run_onnx(model, x):
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    return session.run(None, {session.get_inputs()[0].name: x})[0]


def onnx_pad(x, pads, constant_value=None, axes=None, mode="constant"):
    given = {"pads": (pads, "int64"), "value": (constant_value, x.dtype), "axes": (axes, "int64")}
    tensors = {
        name: numpy_helper.from_array(np.array(value, dtype), name)
        for name, (value, dtype) in given.items()
        if value is not None
    }
    node = helper.make_node(
        "Pad", ["x", *[n if n in tensors else "" for n in given]], ["y"], mode=mode
    )
    kind = helper.np_dtype_to_tensor_dtype(x.dtype)
    ends = [[helper.make_tensor_value_info(name, kind, None)] for name in "xy"]
    graph = helper.make_graph([node], "pad", *ends, list(tensors.values()))
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 19)])
    return run_onnx(model.SerializeToString(), x)
