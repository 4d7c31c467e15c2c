"""The PyTorch backend. The architectures come from transformers."""

from __future__ import annotations

import torch

from mlc_mlperf.api import LanguageModel, Workload
from mlc_mlperf.frameworks.pytorch.checkpoints import load_model
from mlc_mlperf.frameworks.pytorch.device import select_device
from mlc_mlperf.frameworks.pytorch.generate import BatchGenerator
from mlc_mlperf.frameworks.pytorch.greedy import ContinuousGreedy, suits_continuous_greedy
from mlc_mlperf.frameworks.pytorch.lock_step import TorchLockStep
from mlc_mlperf.frameworks.pytorch.network import TorchNetwork
from mlc_mlperf.frameworks.pytorch.transcribe import Transcriber

__all__ = [
    "load_language_model",
    "load_lock_step",
    "load_network",
    "load_transcriber",
    "select_device",
    "version",
]


def version() -> str:
    return str(torch.__version__).partition("+")[0]


def load_network(workload: Workload) -> TorchNetwork:
    device = select_device(workload.device, workload.threads // workload.streams)
    return TorchNetwork(load_model(workload).to(device))


def load_language_model(workload: Workload) -> LanguageModel:
    device = select_device(workload.device, workload.threads)
    model = load_model(workload).to(device)
    samples = "sampling" in workload.task_code.features
    if workload.beams == 1 and not samples and suits_continuous_greedy(model):
        return ContinuousGreedy(model, workload.batch_size)
    return BatchGenerator(model)


def load_transcriber(workload: Workload) -> Transcriber:
    device = select_device(workload.device, workload.threads)
    return Transcriber(load_model(workload).to(device), workload.tokenizer or workload.model)


def load_lock_step(workload: Workload) -> TorchLockStep:
    return TorchLockStep(workload)
