"""The `backend` fixture, which runs a test on every variant of every chosen library."""

import gc
import os
import random
from collections import defaultdict
from importlib import import_module

import numpy
import pytest
from hypothesis import HealthCheck, settings

from anypad._adapters import adapter_for
from anypad._core import settings as thresholds
from anypad._kernels import host
from backends import FACTS

from . import caches, old_numpy
from .gpu import gpus

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # libraries share one GPU here
# With every library loaded, collecting garbage at Python's own pace takes a tenth of the time.
gc.set_threshold(100_000)
old_numpy.mend_pad()
pytest.register_assert_rewrite("tests.matrix")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

WITH_ADJOINTS_OR_FILTERS = (
    "test_conv", "test_correlate", "test_cupy", "test_executors", "test_gradients", "test_graphs",
    "test_correlate_data", "test_torch_checkpoints", "test_torch_filters",
)  # fmt: skip


def pytest_addoption(parser):
    main = [name for name, facts in FACTS.items() if facts["environment"] == "main"]
    parser.addoption("--backends", default=",".join(main), help="the libraries to test")
    parser.addoption("--full", action="store_true", help="also run the slow, exhaustive cases")
    parser.addoption("--shuffle", type=int, metavar="SEED", help="run in a random order")
    parser.addoption("--gpu", action="store_true", help="run only, and require, the GPU variants")
    parser.addoption("--rehearse", action="store_true", help="with --gpu, stand the CPU in for it")


def chosen(config):
    names = config.getoption("--backends").split(",")
    if not set(names) <= set(FACTS):
        raise pytest.UsageError(f"--backends takes some of {','.join(FACTS)}")
    return names


def pytest_ignore_collect(collection_path, config):
    """tests/libraries/test_<name>*.py runs only if that library was chosen."""
    if collection_path.parent.name == "libraries" and collection_path.name.startswith("test_"):
        return collection_path.stem.split("_")[1] not in chosen(config) or None
    return None


def pytest_generate_tests(metafunc):
    if "backend" not in metafunc.fixturenames:
        return
    gpu, only = metafunc.config.getoption("--gpu"), getattr(metafunc.module, "LIBRARY", None)
    no_gpu = pytest.mark.skipif(not gpu and not gpus(), reason="CuPy needs a GPU")
    about_values = metafunc.module.__name__.endswith(("test_modes", "test_arguments"))
    reaches_unproven_kernels = metafunc.module.__name__.endswith(WITH_ADJOINTS_OR_FILTERS)
    full = metafunc.config.getoption("--full")
    variants = []
    for name in [only] if only else chosen(metafunc.config):
        facts = FACTS[name]
        on_gpu = gpu or not facts["variants"]
        for variant in facts["gpu_variants" if on_gpu else "variants"]:
            if variant in facts.get("brief_variants", ()) and not (only or about_values or full):
                continue
            if variant in facts.get("full_variants", ()) and not full:
                continue
            if variant.endswith("unproven") and not reaches_unproven_kernels:
                continue
            if variant.startswith("large") and metafunc.definition.get_closest_marker("own_size"):
                continue
            marks = [no_gpu] if on_gpu else []
            variants.append(pytest.param((name, variant), id=f"{name}-{variant}", marks=marks))
    metafunc.parametrize("backend", variants, indirect=True)


def thinned(items):
    """The tests, less some cases of the matrix on a slow library or on a library's later variants.

    There, a test with many cases runs every third, and its name decides where that starts. NumPy
    is quick, and runs every case in every variant.
    """
    cases = defaultdict(list)
    for item in items:
        if "backend" in item.fixturenames and item.path.parent.name == "conformance":
            name, variant = item.callspec.params["backend"]
            is_later = name != "numpy" and variant in FACTS[name]["variants"][1:]
            if FACTS[name].get("slow") or is_later:
                cases[item.originalname, name, variant].append(item)
    left_out = set()
    for (test, _, _), own in cases.items():
        if len(own) >= 6:
            left_out |= set(own) - set(own[len(test) % 3 :: 3])
    return [item for item in items if item not in left_out]


def pytest_collection_modifyitems(config, items):
    left_out = {name for name in ("full", "gpu") if not config.getoption(name)}
    left_out |= {"hardware"} if config.getoption("--rehearse") else set()
    items[:] = [item for item in items if not any(map(item.get_closest_marker, left_out))]
    if not config.getoption("--full") and not config.getoption("--gpu"):
        items[:] = thinned(items)
    if config.getoption("--shuffle") is not None:
        random.Random(config.getoption("--shuffle")).shuffle(items)
    if config.getoption("--gpu"):
        items[:] = [item for item in items if "backend" in item.fixturenames]


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs_torch"):
        pytest.importorskip("torch", minversion=mark.args[0])


def pytest_configure(config):
    """A library that was asked for must load, in each process that runs tests."""
    if config.getoption("numprocesses", None) and not hasattr(config, "workerinput"):
        return
    for name in chosen(config):
        if config.getoption("--rehearse") and FACTS[name]["gpu_variants"]:
            import_module(f"tests.gpu.{name}_on_host").install()
        import_module(f"backends.{name}")


@pytest.fixture
def no_caches():
    """Nothing prepared under one test's settings may serve another."""
    caches.forget_all()
    yield
    caches.forget_all()


@pytest.fixture
def as_if_large(monkeypatch, no_caches):
    """Put every size threshold at its least, so that small arrays take the paths of large ones."""
    for name, value in vars(thresholds).items():
        if name.isupper() and type(value) is int:
            monkeypatch.setattr(thresholds, name, 0 if name == "STRIP_HALOS" else 1)
    monkeypatch.setattr(host, "last_cache", lambda: 0)
    if host.kernel:
        monkeypatch.setattr(host.kernel, "streaming_pays", lambda: True)
    monkeypatch.setattr(host, "_MOST_THREADS", 3)


@pytest.fixture
def backend(request, monkeypatch, no_caches):
    name, variant = request.param
    backend = import_module(f"backends.{name}").Library(name, variant)
    monkeypatch.setattr(thresholds, "PURE", variant.endswith("pure"))
    if variant.endswith("unproven"):  # Every other variant has the kernels that users get.
        monkeypatch.setattr(thresholds, "UNPROVEN", True)
    backend.full = request.config.getoption("--full")
    if variant.startswith("large"):
        request.getfixturevalue("as_if_large")
        memory = adapter_for(backend.array(numpy.zeros(1)))[0].memory
        if memory is not None:
            monkeypatch.setattr(
                memory, "threads", lambda most, own=memory.threads: (3, own(most)[1])
            )
    with backend.context():
        yield backend
