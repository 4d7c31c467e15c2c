"""Speech to text with an encoder and a decoder, such as Whisper's."""

from __future__ import annotations

from typing import Any

import torch
from transformers import AutoProcessor

from mlc_mlperf.api import Answer, Decoding, Prompt, TokenExchange
from mlc_mlperf.frameworks.pytorch.generate import end_tokens
from mlc_mlperf.tasks.sound import SAMPLE_RATE, read_wav


class Transcriber:
    context_length, refills = 0, False

    def __init__(self, model: Any, folder: str) -> None:
        self._model, self._ends = model, end_tokens(model)
        self._processor = AutoProcessor.from_pretrained(folder, local_files_only=True)

    def reserve(self, tokens: int) -> None:
        pass

    def generate(
        self, prompts: dict[int, Prompt], decoding: Decoding, exchange: TokenExchange
    ) -> None:
        clips = [read_wav(prompt.audio) for prompt in prompts.values()]
        features = self._processor(
            clips, sampling_rate=SAMPLE_RATE, return_tensors="pt", return_attention_mask=True
        ).to(self._model.device, self._model.dtype)
        spoken = {"language": decoding.language, "task": "transcribe"} if decoding.language else {}
        with torch.inference_mode():
            sequences = self._model.generate(
                **features,
                num_beams=decoding.beams,
                max_new_tokens=decoding.max_new_tokens,
                **spoken,
            )
        answers = dict(zip(prompts, map(self._answer, sequences.tolist()), strict=True))
        exchange({key: (each.ids or [0])[0] for key, each in answers.items()}, answers, 0)

    def _answer(self, padded: list[int]) -> Answer:
        end = next((at for at, token in enumerate(padded) if token in self._ends), len(padded))
        ids = padded[:end] + self._ends[:1]  # `generate` drops end-of-text from the longest answer
        return Answer(ids, self._processor.decode(ids, skip_special_tokens=True))
