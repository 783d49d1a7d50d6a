"""Other libraries, with anypad swapped in."""

import nox

from .common import PYTEST, pinned, pytest


def install_downstream(session):
    libraries = ["kornia==0.9.2", "timm==1.0.32", "monai==1.6.2", "ptwt==1.0.1", "librosa==0.11.0"]
    session.install(*PYTEST, "torch==2.14.1", "torchvision==0.29.1", *libraries, "-e", ".")
    session.install("diffusers==0.44.0", "transformers==5.27.1", "keras==3.16.0")
    session.install("onnx", "onnxscript", "onnxruntime", "flax==0.12.8", *pinned("jax"))


@nox.session
def downstream(session):
    """Other libraries give the same results with anypad swapped in, and their models convert."""
    install_downstream(session)
    names = ["swaps", "converted", "collators", "flax_layers"]
    tests = session.posargs or [f"tests/downstream/{name}.py" for name in names]
    # One process runs them all, so that the times to compile are shown, and are not disturbed.
    pytest(session, "-n", "0", "--backends", "torch", *tests)
