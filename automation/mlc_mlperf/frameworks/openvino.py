"""The OpenVINO backend. It is tested on CPUs, but not on Intel's GPUs and NPU."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from mlc_mlperf.api import Input, MlperfError, Tensors, Workload
from mlc_mlperf.frameworks.base import tensor_name, unreadable_model

# Blocking this import turns OpenVINO's telemetry off.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino  # noqa: E402

TYPE_NAMES = {"float32": "f32", "bfloat16": "bf16", "float16": "f16"}
CAPABILITIES = {"float32": "FP32", "bfloat16": "BF16", "float16": "FP16"}
DEVICES = {"cpu": "CPU", "xpu": "GPU", "npu": "NPU"}
STATIC_ONLY = {"NPU"}  # devices that compile only fixed shapes
HIDDEN = np.finfo(np.float16).min  # an attention mask value that is finite in every precision


def version() -> str:
    return str(openvino.__version__).partition("-")[0]


def load_network(workload: Workload) -> OpenVinoNetwork:
    return OpenVinoNetwork(workload)


def load_lock_step(workload: Workload) -> OpenVinoLockStep:
    return OpenVinoLockStep(workload)


def convert(workload: Workload, folder: Path) -> Path:
    source, target = Path(workload.model), folder / "model.xml"
    scratch = folder / "exported"  # always this name, so that a rerun clears what a kill left
    scratch.mkdir(exist_ok=True)
    if source.suffix.lower() not in (".onnx", ".pb"):
        from mlc_mlperf.frameworks.pytorch.export import export_onnx

        source = export_onnx(workload, scratch)
    openvino.save_model(_read(source), str(target), compress_to_fp16=False)
    shutil.rmtree(scratch)
    return target


class OpenVinoNetwork:
    def __init__(self, workload: Workload) -> None:
        model, core = _read(Path(workload.model)), openvino.Core()
        device = DEVICES[workload.device]
        _require(core, device, workload.precision)
        # Without this hint, OpenVINO uses a lower precision wherever the device has one.
        settings = {"INFERENCE_PRECISION_HINT": TYPE_NAMES[workload.precision]}
        if device == "CPU" and workload.threads:
            settings["INFERENCE_NUM_THREADS"] = str(workload.threads)
        # Pinned to cores, the workers of a pool would all choose the same ones.
        if device == "CPU" and workload.workers > 1:
            settings["ENABLE_CPU_PINNING"] = "NO"
        self.inputs = {_name(port): _input(port) for port in model.inputs}
        self._outputs = [_name(port) for port in model.outputs]

        @cache
        def request_for(*shapes: tuple[int, ...]) -> Any:
            if shapes:
                model.reshape({n: list(shape) for n, shape in enumerate(shapes)})
            return core.compile_model(model, device, settings).create_infer_request()

        for_any = None if device in STATIC_ONLY else request_for()
        self._request_for: Callable[..., Any] = (lambda *_: for_any) if for_any else request_for

    def run(self, feeds: Tensors) -> Tensors:
        tensors = [feeds[name] for name in self.inputs]
        request = self._request_for(*(tensor.shape for tensor in tensors))
        results = request.infer(tensors, share_inputs=True)
        return dict(zip(self._outputs, results.to_tuple(), strict=True))


class OpenVinoLockStep:
    """Greedy decoding over the graph that `convert,llm,openvino` writes."""

    def __init__(self, workload: Workload) -> None:
        precision = workload.precision
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": TYPE_NAMES[precision],
            "INFERENCE_NUM_THREADS": workload.threads,
        }
        compiled = openvino.Core().compile_model(workload.model, "CPU", settings)
        if (
            compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
            != TYPE_NAMES[precision]
        ):
            raise MlperfError(
                f"OpenVINO cannot compute in {precision} on this CPU",
                hint="use `--precision=float32`",
            )
        self._past_shapes = [port.partial_shape for port in compiled.inputs[3:]]
        # Two requests alternate, so that each reads the other's KV cache without a copy.
        self._requests = [compiled.create_infer_request() for _ in range(2)]

    def tokens(self, prompts: Any) -> Iterator[list[int]]:
        ids, batch, seen = prompts, len(prompts), 0
        past = [
            np.zeros((batch, shape[1].get_length(), 0, shape[3].get_length()), np.float32)
            for shape in self._past_shapes
        ]
        while True:
            positions = np.arange(seen, seen + ids.shape[1], dtype=np.int64)
            seen += ids.shape[1]
            mask = np.where(np.arange(seen) > positions[:, None], HIDDEN, 0).astype(np.float32)
            inputs = [ids, np.tile(positions, (batch, 1)), np.tile(mask, (batch, 1, 1, 1)), *past]
            self._requests.reverse()
            outputs = self._requests[0].infer(inputs, share_inputs=True, share_outputs=True)
            logits, *past = outputs.to_tuple()
            ids = logits.argmax(-1)[:, None].astype(np.int64)
            yield ids[:, 0].tolist()

    def peak_gpu_bytes(self) -> int:
        return 0


def _require(core: Any, device: str, precision: str) -> None:
    if device != "CPU" and not any(name.startswith(device) for name in core.available_devices):
        raise MlperfError(
            f"OpenVINO finds no {device}, only {', '.join(core.available_devices)}",
            hint=f"install Intel's {device} driver, and join the group `render`",
        )
    able = core.get_property(device, "OPTIMIZATION_CAPABILITIES")
    if CAPABILITIES[precision] not in able:
        others = [name for name, capability in CAPABILITIES.items() if capability in able]
        raise MlperfError(
            f"OpenVINO cannot compute in {precision} on this {device}",
            hint=f"use `--precision={' or '.join(others)}`",
        )


def _read(path: Path) -> Any:
    try:
        return openvino.Core().read_model(str(path))
    except RuntimeError as error:
        raise unreadable_model(path, "OpenVINO", error) from None


def _name(port: Any) -> str:
    """Return a port's name in the source model. Conversion adds the names of merged nodes."""
    own = tensor_name(port.get_node().get_friendly_name().partition("/sink_port")[0])
    names = sorted(map(tensor_name, port.get_names()))
    return own if own in names or not names else names[0]


def _input(port: Any) -> Input:
    sizes = (size.get_length() if size.is_static else None for size in port.get_partial_shape())
    return Input(tuple(sizes), port.get_element_type().to_dtype().name)
