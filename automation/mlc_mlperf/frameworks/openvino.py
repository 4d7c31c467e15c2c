"""OpenVINO, on the CPU."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path
from typing import Any

from mlc_mlperf.api import Input, MlperfError, Tensors, Workload
from mlc_mlperf.frameworks.base import tensor_name, unreadable_model

# OpenVINO reports usage through this package, and goes without when it cannot be imported.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino  # noqa: E402

TYPE_NAMES = {"float32": "f32", "bfloat16": "bf16", "float16": "f16"}


def version() -> str:
    return str(openvino.__version__).partition("-")[0]


def load_network(workload: Workload) -> Compiled:
    return Compiled(workload)


def convert(workload: Workload, folder: Path) -> Path:
    source, target = Path(workload.model), folder / "model.xml"
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        if source.suffix.lower() not in (".onnx", ".pb"):
            from mlc_mlperf.frameworks.pytorch.export import export_onnx

            source = export_onnx(workload, Path(scratch))
        openvino.save_model(_read(source), str(target), compress_to_fp16=False)
    return target


class Compiled:
    def __init__(self, workload: Workload) -> None:
        model, core = _read(Path(workload.model)), openvino.Core()
        # Left alone, it drops to a lower precision on any CPU that has one.
        settings = {"INFERENCE_PRECISION_HINT": TYPE_NAMES[workload.precision]}
        if workload.precision == "bfloat16":
            _require_bfloat16(core)
        if workload.threads:
            settings["INFERENCE_NUM_THREADS"] = str(workload.threads)
        # Pinned to cores, the workers of a pool would all choose the same ones.
        if workload.workers > 1:
            settings["ENABLE_CPU_PINNING"] = "NO"
        self._request = core.compile_model(model, "CPU", settings).create_infer_request()
        self.inputs = {_name(port): _input(port) for port in model.inputs}
        self._outputs = [_name(port) for port in model.outputs]

    def run(self, feeds: Tensors) -> Tensors:
        results = self._request.infer([feeds[name] for name in self.inputs], share_inputs=True)
        return dict(zip(self._outputs, results.to_tuple(), strict=True))


def _require_bfloat16(core: Any) -> None:
    if "BF16" not in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        raise MlperfError(
            "OpenVINO cannot compute in bfloat16 on this CPU", hint="use `--precision=float32`"
        )


def _read(path: Path) -> Any:
    try:
        return openvino.Core().read_model(str(path))
    except RuntimeError as error:
        raise unreadable_model(path, "OpenVINO", error) from None


def _name(port: Any) -> str:
    """Conversion leaves a port with the names of the nodes that it merged; the source's is kept."""
    own = tensor_name(port.get_node().get_friendly_name().partition("/sink_port")[0])
    names = sorted(map(tensor_name, port.get_names()))
    return own if own in names or not names else names[0]


def _input(port: Any) -> Input:
    sizes = (size.get_length() if size.is_static else None for size in port.get_partial_shape())
    return Input(tuple(sizes), port.get_element_type().to_dtype().name)
