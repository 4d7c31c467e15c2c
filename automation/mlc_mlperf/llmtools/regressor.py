"""A BLEURT-style metric: a model that reads a reference and a candidate, and gives one number."""

from __future__ import annotations

from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.frameworks.pytorch.device import select_device
from mlc_mlperf.frameworks.pytorch.lock_step import read_config

HINT = "name a model trained to give one score for a pair of texts, with its tokenizer"


class Regressor:
    def __init__(self, folder: str, device: str, threads: int | None, max_length: int) -> None:
        config = read_config(folder)
        if config.num_labels != 1:
            raise MlperfError(f"the model has {config.num_labels} outputs, not one", hint=HINT)
        self._device = select_device(device, threads or 0)
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            model, loading = AutoModelForSequenceClassification.from_pretrained(
                folder, output_loading_info=True
            )
        except (OSError, ValueError) as problem:
            raise MlperfError(
                f"cannot load the model in `{folder}`: {problem}", hint=HINT
            ) from None
        # transformers fills missing weights with random values, so the scores would be noise.
        if missing := sorted(loading["missing_keys"]):
            raise MlperfError(f"the model has no weights for `{missing[0]}`", hint=HINT)
        if not any(Path(folder, name).exists() for name in self._tokenizer_files()):
            raise MlperfError(f"{folder} holds no tokenizer", hint=HINT)
        self._model = model.eval().to(self._device)
        positions = getattr(config, "max_position_embeddings", max_length)
        self._max_length = min(max_length, self._tokenizer.model_max_length, positions)

    def score(self, pairs: list[tuple[str, str]]) -> list[dict[str, float]]:
        # BLEURT was trained with the reference first.
        batch = self._tokenizer(
            [reference for _, reference in pairs],
            [candidate for candidate, _ in pairs],
            padding=True,
            truncation=True,
            max_length=self._max_length,
            return_tensors="pt",
        )
        with torch.inference_mode():
            scores = self._model(**batch.to(self._device)).logits[:, 0].tolist()
        return [{"score": score} for score in scores]

    def _tokenizer_files(self) -> list[str]:
        return ["tokenizer.json", *self._tokenizer.vocab_files_names.values()]
