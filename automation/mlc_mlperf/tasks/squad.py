"""Question answering. A response is a start and an end logit for each real token of a window."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlc_mlperf.api import Tensors, Traits, Workload, open_network
from mlc_mlperf.tasks.base import fill_batch, fixed_batch, wrong_model
from mlc_mlperf.tasks.windows import WINDOW_TOKENS, SquadWindows

# What each input holds, by the hub's names and by those in MLPerf's files.
_ROLES = {
    "input_ids": "ids",
    "attention_mask": "mask",
    "input_mask": "mask",
    "token_type_ids": "segments",
    "segment_ids": "segments",
}


def open_task(workload: Workload) -> QuestionAnswering:
    return QuestionAnswering(workload)


class QuestionAnswering:
    def __init__(self, workload: Workload) -> None:
        self._windows = SquadWindows(workload)
        self._network = open_network(workload)
        inputs = self._network.inputs
        if "input_ids" not in inputs or not inputs.keys() <= _ROLES.keys():
            raise wrong_model(workload, self._network, "a BERT model")
        self._fixed_length = inputs["input_ids"].shape[-1]
        if self._fixed_length and self._fixed_length < WINDOW_TOKENS:
            raise wrong_model(workload, self._network, f"made for {WINDOW_TOKENS} tokens")
        self._loaded: dict[int, NDArray[np.int32]] = {}
        self.traits = Traits(len(self._windows.all), fixed_batch(self._network))

    def load(self, indices: list[int]) -> dict[int, int]:
        self._loaded = {}
        for index in indices:
            ids = self._windows.token_ids(self._windows.all[index])
            self._loaded[index] = np.array(ids, np.int32)
        return {index: self._fixed_length or len(ids) for index, ids in self._loaded.items()}

    def predict(self, indices: list[int]) -> list[bytes]:
        outputs = self._network.run(self._feeds(fill_batch(indices, self.traits.fixed_batch)))
        logits = _interleaved(outputs).astype(np.float32, copy=False)
        return [logits[row, : len(self._loaded[at])].tobytes() for row, at in enumerate(indices)]

    def _feeds(self, indices: list[int]) -> Tensors:
        length = self._fixed_length or max(len(self._loaded[index]) for index in indices)
        ids, mask, segments = np.zeros((3, len(indices), length), np.int64)
        for row, index in enumerate(indices):
            tokens = self._loaded[index]
            ids[row, : len(tokens)] = tokens
            mask[row, : len(tokens)] = 1
            segments[row, self._windows.all[index].lead : len(tokens)] = 1
        by_role = {"ids": ids, "mask": mask, "segments": segments}
        return {
            name: by_role[_ROLES[name]].astype(tensor.dtype, copy=False)
            for name, tensor in self._network.inputs.items()
        }


def _interleaved(outputs: Tensors) -> NDArray[Any]:
    """Return pairs of start and end logits, from one output of pairs or from two outputs."""
    start, *others = outputs.values()
    if not others:
        return start
    return np.stack([start, others[0]], axis=-1).reshape(len(start), -1, 2)
