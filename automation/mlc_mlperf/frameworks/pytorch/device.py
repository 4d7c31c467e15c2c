"""Where PyTorch computes."""

from __future__ import annotations

from typing import Any

import torch

from mlc_mlperf.frameworks.base import no_gpu


def select_device(device: str, threads: int = 0) -> Any:
    if device == "cuda" and not torch.cuda.is_available():
        built = torch.version.cuda is not None
        hint = "check that `nvidia-smi` shows a GPU" if built else "install a CUDA build of torch"
        raise no_gpu("PyTorch", hint)
    if threads:
        torch.set_num_threads(threads)
    return torch.device(device)
