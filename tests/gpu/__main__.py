"""`python -m tests.gpu`: all that only a GPU can show, most valuable first, within a time limit.

It installs nothing and needs no network. Each step gets a share of the time that is left, and is
stopped when that is over. Whatever becomes of a step, its results are on disk, and the next runs.
"""

import argparse
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from . import gpus

ROOT = Path(__file__).parents[2]
LIBRARIES = ["cupy", "torch", "jax"]
SUITES = {"cupy": 4, "cupy-kernels": 2, "torch-cuda": 5, "torch-kernels": 2, "jax-cuda": 5}
PYTEST = [
    sys.executable, "-m", "pytest", "-q", "--tb=short", "--no-summary",
    "-p", "xdist", "-p", "tests.gpu.record", "-p", "no:cacheprovider",
]  # fmt: skip
SANITIZER = [
    "compute-sanitizer", "--tool=memcheck", "--error-exitcode=9", "--padding=64",
    "--kernel-name=kne=anypad", "--destroy-on-device-error=kernel", "--report-api-errors=no",
]  # fmt: skip


class Step(NamedTuple):
    name: str
    share: float
    command: list


def steps(out, rehearse):
    python = [sys.executable, "-m"]
    pytest = [*PYTEST, f"--record={out / 'tests.txt'}", "--gpu", *["--rehearse"] * rehearse]
    # In a random order, a run that is stopped has still met every kind of test.
    matrix = ["--shuffle=0", "-n", "logical", "--maxprocesses=16", "--dist=worksteal"]
    matrix += ["--continue-on-collection-errors", "tests/conformance", "tests/libraries"]
    kernels = ["--backends=cupy", "tests/libraries/test_cupy.py", "-k", "random and not pure"]
    benchmark = [*python, "tests.gpu.small_benchmark" if rehearse else "benchmarks"]
    rows = out / "rehearsed" if rehearse else out  # A stand-in's times must not reach the docs.
    options = ["--here", "--threads=all", f"--results={rows}"]
    return [
        Step("build", 6, [sys.executable, "setup.py", "-q", "build_ext", "--inplace"]),
        # The extension is optional, so its build passes even if the compiler fails.
        Step("build-check", 1, [sys.executable, "-c", "import anypad._kernels._host"]),
        *[
            Step(f"matrix-{name}", 9, [*pytest, f"--backends={name}", *matrix])
            for name in LIBRARIES
        ],
        Step("sanitizer", 6, [*SANITIZER * (not rehearse), *pytest, *kernels]),
        *[Step(f"benchmark-{s}", n, [*benchmark, s, *options]) for s, n in SUITES.items()],
        Step("report", 2, [*python, "anypad"]),
    ]


def environment():
    """The checkout is imported as it lies. No other pytest plugin is loaded."""
    paths = [ROOT / "src", ROOT, os.environ.get("PYTHONPATH")]
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST_", "ANYPAD_"))}
    return kept | {
        "PYTHONPATH": os.pathsep.join(str(path) for path in paths if path),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONUNBUFFERED": "1",
        "OMP_NUM_THREADS": "1",
    }


def run(command, seconds, env, log):
    """Run a command, and then end every process that it started. Returns what became of it."""
    try:
        child = subprocess.Popen(
            command, cwd=ROOT, env=env, stdout=log, stderr=log, start_new_session=True
        )
    except OSError as error:
        return f"FAILED to start ({error})"
    try:
        return f"FAILED with status {child.returncode}" if child.wait(seconds) else "passed"
    except subprocess.TimeoutExpired:
        return "STOPPED for lack of time"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


def counts(record):
    """What a part of the plugin's record comes to."""
    lines = [line.split() for line in record.splitlines() if line[:1].isalpha()]
    outcomes = Counter(line[0] for line in lines if line[0] != "collected")
    parts = [f"{line[1]} tests" for line in lines if line[0] == "collected"]
    return "".join(f", {part}" for part in [*parts, *[f"{n} {k}" for k, n in outcomes.items()]])


def tell(out, line):
    with open(out / "summary.txt", "a") as summary:
        print(line, file=summary)
    print(line, flush=True)


def run_all(chosen, seconds, out, env):
    """Run the steps within so many seconds. Returns whether every one passed."""
    end, passed = time.monotonic() + seconds, True
    with (
        open(out / "log.txt", "a", buffering=1) as log,
        open(out / "tests.txt", "a+", encoding="utf-8", errors="replace") as record,
    ):
        for i, step in enumerate(chosen):
            start = time.monotonic()
            allowed = (end - start) * step.share / sum(later.share for later in chosen[i:])
            print(f"\n== {step.name}: {' '.join(step.command)}", file=log)
            verdict = "INTERRUPTED"
            try:
                verdict = run(step.command, allowed, env, log)
            finally:
                used, outcomes = time.monotonic() - start, counts(record.read())
                tell(out, f"{step.name:<26}{used:4.0f} s  {verdict}{outcomes}")
            passed &= verdict == "passed"
    return passed


def main():
    parser = argparse.ArgumentParser("python -m tests.gpu", description=__doc__)
    add = parser.add_argument
    add("steps", nargs="*", help="run only the steps whose names contain one of these")
    add("--minutes", type=float, help="for everything together; 8, or 30 for a rehearsal")
    add("--out", type=Path, help="the folder for the results; build/gpu by default")
    add("--rehearse", action="store_true", help="run on the CPU, with stand-ins for CUDA")
    options = parser.parse_args()
    out = (options.out or ROOT / f"build/gpu{'-rehearsal' * options.rehearse}").resolve()
    every = steps(out, options.rehearse)
    for word in options.steps:
        if not any(word in step.name for step in every):
            parser.error(f"{word!r} is in none of: {' '.join(step.name for step in every)}")
    chosen = [s for s in every if any(w in s.name for w in ["build", *(options.steps or [""])])]
    minutes = (30 if options.rehearse else 8) if options.minutes is None else options.minutes
    if not 0 < minutes < float("inf"):
        parser.error("--minutes must be a positive number")
    if not options.rehearse and not gpus():
        parser.error("nvidia-smi finds no GPU; --rehearse runs without one")
    if out.is_file():
        parser.error("--out must be a folder")
    out.mkdir(parents=True, exist_ok=True)
    machine = "a rehearsal, on no GPU" if options.rehearse else gpus()
    tell(out, f"{time.strftime('%Y-%m-%d %H:%M')}: {machine}")
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda *_: sys.exit("terminated"))  # `run` then ends its step.
    passed = run_all(chosen, 60 * minutes - 2, out, environment())
    print(f"The results are in {out}")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
