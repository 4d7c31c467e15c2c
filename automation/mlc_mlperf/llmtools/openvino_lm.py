"""Greedy decoding over the graph that `openvino_export` writes. PyTorch is not loaded."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.frameworks.openvino import TYPE_NAMES, openvino  # type: ignore[attr-defined]

HIDDEN = np.finfo(np.float16).min  # hides a position in every precision


class Generator:
    def __init__(self, graph: str, *, precision: str, threads: int | None) -> None:
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": TYPE_NAMES[precision],
            "INFERENCE_NUM_THREADS": threads or 0,
        }
        compiled = openvino.Core().compile_model(graph, "CPU", settings)
        if (
            compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
            != TYPE_NAMES[precision]
        ):
            raise MlperfError(
                f"OpenVINO cannot compute in {precision} on this CPU",
                hint="use `--precision=float32`",
            )
        self._past_shapes = [port.partial_shape for port in compiled.inputs[3:]]
        # Two requests take turns, so that each reads the other's cache where it lies.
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
