"""Other libraries, with anypad in place of their padding: `nox -s downstream`."""

import multiprocessing
import time
import types
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module

import numpy as np
import pytest
import torch

import anypad
from anypad import compat
from anypad._engine.cache import REQUESTS

from ..caches import forget_all
from ..documents import migrations


def swap_functional(*names):
    """In these modules, `F.pad` becomes `torch_pad`."""
    functional = types.ModuleType("functional")
    vars(functional).update(vars(torch.nn.functional), pad=compat.torch_pad)
    for name in names:
        import_module(name).F = functional


def kornia_calls(swapped):
    from kornia import filters, morphology

    if swapped:
        swap_functional("kornia.filters.filter", "kornia.morphology.morphology")
    x, kernel = torch.rand(2, 3, 9, 11), torch.rand(1, 3, 4)
    for mode in ("constant", "reflect", "replicate", "circular"):
        yield filters.filter2d, (x, kernel, mode), False
        yield morphology.dilation, (x, torch.ones(3, 4), None, None, mode), True
    yield filters.filter3d, (x[:, None], kernel[None], "replicate"), False
    yield filters.GaussianBlur2d((5, 3), (1.5, 0.8)), (x,), False


def timm_calls(swapped):
    import timm
    from timm import layers

    if swapped:
        swap_functional("timm.layers.padding", "timm.layers.blur_pool")
    x = torch.rand(2, 3, 33, 40)
    yield timm.create_model("tf_mobilenetv3_small_minimal_100").eval(), (x,), True
    yield layers.Conv2dSame(3, 4, 4, stride=2), (x,), True
    yield layers.create_pool2d("max", 3, stride=2, padding="same"), (x,), True
    yield layers.BlurPool2d(3, filt_size=5), (x,), True
    yield torch.fx.symbolic_trace(layers.BlurPool2d(3)), (x,), True


def monai_calls(swapped):
    from monai import transforms
    from monai.data import MetaTensor

    def pad_nd(img, to_pad, mode="constant", value=None, **options):
        names = {"replicate": "edge", "circular": "wrap"}
        fill = {} if value is None else {"constant_values": value}
        return anypad.pad(img, to_pad, names.get(mode, mode), **fill, **options)

    functional = import_module("monai.transforms.croppad.functional")
    if swapped:
        functional.pad_nd = pad_nd
    x = torch.rand(2, 5, 6, 7)
    for mode in ("constant", "replicate", "circular", "reflect", "symmetric", "mean"):
        yield transforms.SpatialPad((8, 9, 7), mode=mode), (MetaTensor(x),), False
    yield transforms.DivisiblePad(4, value=2.5), (MetaTensor(x),), False
    yield functional.pad_nd, (x, [(0, 0), (1, 2), (0, 3), (2, 0)], "reflect"), False


def ptwt_calls(swapped):
    import ptwt
    import pywt

    def padder(count):
        def pad(data, wavelet, *, mode=None, padding=None):
            width = len(wavelet) - 2
            widths = {i: (width, width + data.shape[i] % 2) for i in range(-count, 0)}
            return anypad.pad(data, widths, **compat.mode_from("pywt", mode or "reflect"))

        return pad

    if swapped:
        import_module("ptwt.conv_transform")._fwt_pad = padder(1)
        import_module("ptwt.conv_transform_2")._fwt_pad2 = padder(2)
        swap_functional("ptwt.stationary_transform")
    x, wavelet = torch.rand(2, 23, 32), pywt.Wavelet("db3")
    for mode in ("reflect", "zero", "constant", "periodic", "symmetric"):
        yield lambda x, mode=mode: ptwt.wavedec(x, wavelet, mode=mode, level=2), (x,), False
        yield lambda x, mode=mode: ptwt.wavedec2(x, wavelet, mode=mode, level=1), (x,), False
    yield lambda x: ptwt.swt(x, wavelet, 2), (x,), False


def as_arrays(result):
    if isinstance(result, torch.Tensor):
        return [torch.as_tensor(result).detach().numpy()]
    return [array for part in result for array in as_arrays(part)]


def results(calls, swapped):
    """Each call's result: eager, scripted if it scripts, and compiled (the last by Inductor)."""
    torch.manual_seed(0)
    found, made = {}, list(calls(swapped))
    for i, (function, arguments, scripts) in enumerate(made):
        forget_all()
        found[i, "eager"] = as_arrays(function(*arguments))
        assert bool(REQUESTS) == swapped, f"call {i} does not show the swap"
        if scripts:
            script = torch.jit.script(function)
            assert ("torchscript.py" in str(script.inlined_graph)) == swapped
            found[i, "scripted"] = as_arrays(script(*arguments))
        torch.compiler.reset()
        compiled = torch.compile(function, backend="inductor" if i == len(made) - 1 else "eager")
        found[i, "compiled"] = as_arrays(compiled(*arguments))
    return found


def before_and_after(measure, calls):
    both = []
    for swapped in (False, True):  # Each needs its own process, as TorchScript keeps what it made.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            both.append(pool.submit(measure, calls, swapped).result())
    return both


@pytest.mark.parametrize("calls", [kornia_calls, timm_calls, monai_calls, ptwt_calls])
def test_results_are_the_same_after_the_swap(calls):
    torch.testing.assert_close(*before_and_after(results, calls), atol=1e-5, rtol=1e-5)


def costs(calls, swapped):
    """The seconds that it takes to compile all calls, and the ONNX nodes of each layer."""
    torch.manual_seed(0)
    made = list(calls(swapped))
    rounds = []
    for _ in range(2):  # The first round also loads the compiler.
        start = time.process_time()
        for function, arguments, _ in made:
            torch.compiler.reset()
            torch.compile(function, backend="aot_eager")(*arguments)
        rounds.append(time.process_time() - start)
    nodes = {}
    for i, (function, arguments, _) in enumerate(made):
        is_small_module = (
            isinstance(function, torch.nn.Module) and len(list(function.modules())) < 9
        )
        if is_small_module:
            sizes = [dict.fromkeys((2, 3), torch.export.Dim.AUTO)]
            program = torch.onnx.export(function.eval(), arguments, dynamic_shapes=sizes)
            nodes[i] = Counter(node.op_type for node in program.model_proto.graph.node)
    return min(rounds), nodes


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("calls", [kornia_calls, timm_calls, ptwt_calls])
def test_the_swap_adds_no_onnx_node(calls, capsys):
    """It also shows the time to compile, which is too noisy for a test to judge."""
    (before, nodes_before), (after, nodes_after) = before_and_after(costs, calls)
    with capsys.disabled():
        print(
            f"\n{calls.__name__}: compiled in {before:.1f} s before the swap, {after:.1f} s after"
        )
    assert nodes_after == nodes_before


@pytest.mark.parametrize("row", migrations("librosa", "MONAI"), ids=str)
@pytest.mark.parametrize("shape", [(5, 6), (9, 2), (4, 7)])
def test_a_row_of_the_migration_table(row, shape):
    import librosa
    from monai import transforms

    x = np.random.default_rng(0).random((2, 3, *shape), "float32")
    names = {**vars(transforms), "anypad": anypad, "librosa": librosa}
    names |= {"x": x, "signal": x[0, 0, 0]}
    np.testing.assert_array_equal(eval(row[2], names), np.asarray(eval(row[1], names)), strict=True)
