"""Run the suites, each in a process of its own, and print their tables."""

import argparse
import json
import os
import platform
import random
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np

from . import (
    batches,
    calls,
    collators,
    compiling,
    features,
    filters,
    gpu,
    images,
    models,
    pads,
    places,
    report,
    targets,
    timing,
    traced,
)

ON_HOST = {
    "numpy": pads.numpy_suite,
    "pure": pads.numpy_suite,
    "torch": pads.torch_suite,
    "jax": pads.jax_suite,
    "features": features.numpy_suite,
    "conv": features.conv_suite,
    "filters": filters.numpy_suite,
    "images": images.suite,
    "depthwise": filters.depthwise_suite,
    "batches": batches.suite,
    "targets": targets.suite,
    "places": places.suite,
}
# These are about the cost of a call, so they run on one thread only.
CALLS = {
    "numpy-calls": calls.numpy_suite,
    "torch-calls": calls.torch_suite,
    "jax-calls": calls.jax_suite,
}
ON_GPU = {
    "cupy": gpu.cupy_suite,
    "cupy-kernels": gpu.cupy_kernels_suite,
    "torch-cuda": gpu.torch_suite,
    "torch-kernels": gpu.torch_kernels_suite,
    "jax-cuda": gpu.jax_suite,
}
# These compile for some minutes, so they run only by name.
TRACED = {"traced": traced.suite, "compiling": compiling.suite}
# These have environments of their own, so they run only by name.
APART = {
    "tensorflow-calls": calls.tensorflow_suite,
    "models": models.suite,
    "collators": collators.suite,
}
SUITES = {**CALLS, **APART, **ON_HOST, **TRACED, **ON_GPU}
HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage/enabled")


def measure(suite, threads, seed, folder):
    """Each row is saved at once. Only a suite that has finished gets a file that the docs read."""
    if threads == "one" and hasattr(os, "sched_setaffinity"):  # the one limit that JAX obeys
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    if suite in ON_GPU:
        timing.ROUNDS = timing.GPU_ROUNDS
        warnings.filterwarnings("error", "anypad could not")  # Operators must not pass for kernels.
    rows, partial = [], folder / f"{suite}.{threads}.partial"
    folder.mkdir(parents=True, exist_ok=True)
    for group, name, mode, times in SUITES[suite](np.random.default_rng(seed)):
        rows.append({"group": group, "name": name, "mode": mode, "seed": seed, **times})
        print(f"{suite}, {threads}: {report.line(rows[-1])}", flush=True)
        partial.write_text(json.dumps(rows))
    partial.replace(partial.with_suffix(".json"))


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"of: {' '.join(SUITES)}")
    parser.add_argument("--gpu", action="store_true", help="run the GPU suites")
    parser.add_argument("--threads", choices=["one", "all"], help="both by default")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the sizes")
    parser.add_argument("--docs", action="store_true", help="only put the last results in the docs")
    parser.add_argument("--results", type=Path, default=Path("build/benchmarks"), help="a folder")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.here:
        return measure(options.suites[0], options.threads, options.seed, options.results)
    usual = ON_GPU if options.gpu else [*CALLS, *ON_HOST]
    suites = [] if options.docs else options.suites or usual
    print(f"Sizes are drawn with --seed {options.seed}")
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    if HUGE_PAGES.exists():
        print(f"Transparent huge pages: {HUGE_PAGES.read_text().strip()}")
    for suite in suites:
        only = (
            "all"
            if suite in ON_GPU
            else "one"
            if suite.endswith(("-calls", *TRACED))
            else options.threads
        )
        for threads in [only] if only else ["one", "all"]:
            env = {**os.environ, "ANYPAD_PURE": str(int(suite == "pure"))}
            if threads == "one":
                env["OMP_NUM_THREADS"] = "1"
            command = [sys.executable, "-m", "benchmarks", suite, "--threads", threads, "--here"]
            command += ["--seed", str(options.seed), "--results", options.results]
            subprocess.run(command, env=env, check=True)
    paths = [path for suite in SUITES for path in options.results.glob(f"{suite}.*.json")]
    results = {tuple(path.stem.split(".")): json.loads(path.read_text()) for path in paths}
    if options.docs:
        return report.rewrite_docs(results)
    return print(report.summary({key: rows for key, rows in results.items() if key[0] in suites}))


main()
