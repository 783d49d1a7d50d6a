"""Converting a model. Read `modules`, `classes` and `watcher` first."""

import torch

from ..._adapters.versions import TRACED_TORCH, is_older

if is_older(torch.__version__, TRACED_TORCH):  # Its torch.compile would leave edges as they are.
    raise RuntimeError(
        f"a converted model needs PyTorch 2.8 or later, and this is {torch.__version__}; upgrade it"
    )
