"""Run the suites, each in a process of its own, and print their tables."""

import argparse
import json
import os
import platform
import subprocess
import sys
from functools import partial
from pathlib import Path

from . import features, pads, report, timing

RESULTS = Path("build/benchmarks")
ON_HOST = {
    "numpy": pads.numpy_suite,
    "pure": pads.numpy_suite,
    "torch": pads.torch_suite,
    "jax": pads.jax_suite,
    "features": features.numpy_suite,
    "conv": features.conv_suite,
}
ON_GPU = {
    "cupy": pads.cupy_suite,
    "torch-cuda": partial(pads.torch_suite, "cuda"),
    "jax-cuda": partial(pads.jax_suite, "cuda"),
}


def measure(suite, threads):
    if threads == "one" and hasattr(os, "sched_setaffinity"):  # the one limit that JAX obeys
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    timing.keep_freed_memory()
    rows = []
    for group, name, mode, times in {**ON_HOST, **ON_GPU}[suite]():
        rows.append({"group": group, "name": name, "mode": mode, **times})
        print(f"{suite}, {threads}: {report.line(rows[-1])}", flush=True)
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / f"{suite}.{threads}.json").write_text(json.dumps(rows))


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"of: {' '.join([*ON_HOST, *ON_GPU])}")
    parser.add_argument("--gpu", action="store_true", help="run the GPU suites")
    parser.add_argument("--threads", choices=["one", "all"], help="both by default")
    parser.add_argument("--docs", action="store_true", help="only put the last results in the docs")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.here:
        return measure(options.suites[0], options.threads)
    suites = [] if options.docs else options.suites or (ON_GPU if options.gpu else ON_HOST)
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    for suite in suites:
        for threads in (
            ["all"] if suite in ON_GPU else [options.threads] if options.threads else ["one", "all"]
        ):
            env = {**os.environ, "ANYPAD_PURE": str(int(suite == "pure"))}
            if threads == "one":
                env["OMP_NUM_THREADS"] = "1"
            command = [sys.executable, "-m", "benchmarks", suite, "--threads", threads, "--here"]
            subprocess.run(command, env=env, check=True)
    results = {tuple(p.stem.split(".")): json.loads(p.read_text()) for p in RESULTS.glob("*.json")}
    if options.docs:
        return report.rewrite_docs(results)
    return print(report.summary({key: rows for key, rows in results.items() if key[0] in suites}))


main()
