"""The ONNX Runtime backend."""

from __future__ import annotations

from pathlib import Path

import onnxruntime

from mlc_mlperf.api import Input, Tensors, Workload
from mlc_mlperf.frameworks.base import no_gpu, tensor_name, unreadable_model

_PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "rocm": "MIGraphXExecutionProvider",
}
_PACKAGES = {"cuda": "onnxruntime-gpu", "rocm": "onnxruntime-migraphx"}
_NUMPY_NAMES = {"float": "float32", "double": "float64"}


def version() -> str:
    return str(onnxruntime.__version__)


def load_network(workload: Workload) -> OnnxNetwork:
    return OnnxNetwork(workload)


def convert(workload: Workload, folder: Path) -> Path:
    from mlc_mlperf.frameworks.pytorch.export import export_onnx  # running needs no PyTorch

    return export_onnx(workload, folder)


class OnnxNetwork:
    def __init__(self, workload: Workload) -> None:
        provider = _PROVIDERS[workload.device]
        if provider not in onnxruntime.get_available_providers():
            hint = f"install {_PACKAGES[workload.device]} in place of onnxruntime"
            raise no_gpu("ONNX Runtime", hint, workload.device)
        if workload.device == "cuda" and hasattr(onnxruntime, "preload_dlls"):
            onnxruntime.preload_dlls()  # finds CUDA's libraries where pip puts them
        options = onnxruntime.SessionOptions()
        # Each calling thread computes too, so the shared pool needs fewer.
        options.intra_op_num_threads = workload.threads - (workload.streams - 1)
        try:
            self._session = onnxruntime.InferenceSession(workload.model, options, [provider])
        except Exception as error:  # its errors share no base class
            raise unreadable_model(workload.model, "ONNX Runtime", error) from None
        if provider not in self._session.get_providers():
            raise no_gpu(
                "ONNX Runtime", "see in the log which library it could not load", workload.device
            )
        self._session.disable_fallback()
        self._names = {tensor_name(node.name): node.name for node in self._session.get_inputs()}
        self._outputs = [tensor_name(node.name) for node in self._session.get_outputs()]
        self.inputs = {
            tensor_name(node.name): _input(node.shape, node.type)
            for node in self._session.get_inputs()
        }

    def run(self, feeds: Tensors) -> Tensors:
        results = self._session.run(None, {self._names[name]: feeds[name] for name in feeds})
        return dict(zip(self._outputs, results, strict=True))


def _input(shape: list[int | str | None], onnx_type: str) -> Input:
    element = onnx_type.removeprefix("tensor(").removesuffix(")")
    sizes = tuple(size if isinstance(size, int) and size > 0 else None for size in shape)
    return Input(sizes, _NUMPY_NAMES.get(element, element))
