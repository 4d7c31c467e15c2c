"""Selects PyTorch's device, and refuses a GPU that is not available."""

from __future__ import annotations

from typing import Any

import torch

from mlc_mlperf.frameworks.base import no_gpu


def select_device(device: str, threads: int = 0) -> Any:
    if device in ("xpu", "mps") and not getattr(torch, device).is_available():
        raise no_gpu("PyTorch", f"install the driver, and a build of torch for {device}", device)
    if device == "cuda" and not torch.cuda.is_available():
        if torch.version.hip:
            raise no_gpu("PyTorch", "check that `rocminfo` shows a GPU", "rocm")
        built = torch.version.cuda is not None
        hint = (
            "check that `nvidia-smi` shows a GPU"
            if built
            else "install a CUDA build of torch (for AMD, a ROCm one)"
        )
        raise no_gpu("PyTorch", hint)
    if threads:
        torch.set_num_threads(threads)
    return torch.device(device)
