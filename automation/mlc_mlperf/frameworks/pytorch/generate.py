"""Generation through transformers' own `generate`: any architecture, any number of beams."""

from __future__ import annotations

from typing import Any

import torch

from mlc_mlperf.api import Answer, Decoding, Prompt, TokenExchange

_DEFAULT_CONTEXT = 2048


def context_length(model: Any) -> int:
    return int(getattr(model.config, "max_position_embeddings", _DEFAULT_CONTEXT))


def end_tokens(model: Any) -> list[int]:
    ends = model.generation_config.eos_token_id
    return [ends] if isinstance(ends, int) else list(ends or [])


class BatchGenerator:
    """An `api.LanguageModel` that pads a batch of prompts and runs it to the end."""

    refills = False

    def __init__(self, model: Any) -> None:
        self._model = model
        self._ends = end_tokens(model)
        self._pad = self._ends[0] if self._ends else 0
        self.context_length = context_length(model)

    def reserve(self, tokens: int) -> None:
        pass

    def generate(
        self, prompts: dict[int, Prompt], decoding: Decoding, exchange: TokenExchange
    ) -> None:
        keys, inputs = list(prompts), self.inputs_for(list(prompts.values()))
        # With beams, no token is certain before the search ends.
        if decoding.beams > 1:
            search: dict[str, Any] = {"early_stopping": True}
        else:
            search = {"streamer": _FirstTokens(keys, exchange)}
        if decoding.temperature:
            search |= {name: getattr(decoding, name) for name in ("temperature", "top_p", "top_k")}
        with torch.inference_mode():
            sequences = self._model.generate(
                **inputs,
                do_sample=bool(decoding.temperature),
                use_cache=True,
                num_beams=decoding.beams,
                min_new_tokens=decoding.min_new_tokens,
                max_new_tokens=decoding.max_new_tokens,
                pad_token_id=self._pad,
                **search,
            )
        width = inputs["input_ids"].shape[1]
        answers = dict(zip(keys, map(self._unpadded, sequences[:, width:].tolist()), strict=True))
        first = {key: tokens[0] for key, tokens in answers.items()} if decoding.beams > 1 else {}
        exchange(first, {key: Answer(tokens) for key, tokens in answers.items()}, 0)

    def inputs_for(self, prompts: list[Prompt]) -> dict[str, Any]:
        rows = [list(prompt.ids) for prompt in prompts]
        width, device = max(map(len, rows)), self._model.device
        ids = [[self._pad] * (width - len(row)) + row for row in rows]
        mask = [[0] * (width - len(row)) + [1] * len(row) for row in rows]
        return {
            "input_ids": torch.tensor(ids, device=device),
            "attention_mask": torch.tensor(mask, device=device),
        }

    def _unpadded(self, tokens: list[int]) -> list[int]:
        end = next((at for at, token in enumerate(tokens) if token in self._ends), len(tokens))
        return tokens[: end + 1]


class _FirstTokens:
    """A streamer that reports first tokens. It is called with the prompts, then at each step."""

    def __init__(self, keys: list[int], exchange: TokenExchange) -> None:
        self._keys, self._exchange, self._calls = keys, exchange, 0

    def put(self, tokens: Any) -> None:
        self._calls += 1
        if self._calls == 2:
            self._exchange(dict(zip(self._keys, tokens.reshape(-1).tolist(), strict=True)), {}, 0)

    def end(self) -> None:
        pass
