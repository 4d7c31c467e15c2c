"""Generation through transformers' own `generate`: any architecture, any number of beams."""

from __future__ import annotations

from typing import Any

import torch

from mlc_mlperf.frameworks.base import Decoding, TokenExchange

_DEFAULT_CONTEXT = 2048


def context_length(model: Any) -> int:
    return int(getattr(model.config, "max_position_embeddings", _DEFAULT_CONTEXT))


def end_tokens(model: Any) -> list[int]:
    ends = model.generation_config.eos_token_id
    return [ends] if isinstance(ends, int) else list(ends or [])


class WholeBatches:
    refills = False

    def __init__(self, model: Any) -> None:
        self._model = model
        self._ends = end_tokens(model)
        self.context_length = context_length(model)

    def reserve(self, tokens: int) -> None:
        pass

    def generate(
        self, prompts: dict[int, list[int]], decoding: Decoding, exchange: TokenExchange
    ) -> None:
        keys, width = list(prompts), max(map(len, prompts.values()))
        pad = self._ends[0] if self._ends else 0
        ids = [[pad] * (width - len(prompt)) + prompt for prompt in prompts.values()]
        mask = [[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts.values()]
        # With beams, no token is certain before the search ends.
        if decoding.beams > 1:
            search: dict[str, Any] = {"early_stopping": True}
        else:
            search = {"streamer": _FirstTokens(keys, exchange)}
        with torch.inference_mode():
            sequences = self._model.generate(
                input_ids=torch.tensor(ids, device=self._model.device),
                attention_mask=torch.tensor(mask, device=self._model.device),
                do_sample=False,
                use_cache=True,
                num_beams=decoding.beams,
                min_new_tokens=decoding.min_new_tokens,
                max_new_tokens=decoding.max_new_tokens,
                pad_token_id=pad,
                **search,
            )
        answers = dict(zip(keys, map(self._unpadded, sequences[:, width:].tolist()), strict=True))
        first = {key: tokens[0] for key, tokens in answers.items()} if decoding.beams > 1 else {}
        exchange(first, answers, 0)

    def _unpadded(self, tokens: list[int]) -> list[int]:
        end = next((at for at, token in enumerate(tokens) if token in self._ends), len(tokens))
        return tokens[: end + 1]


class _FirstTokens:
    """A streamer for `generate`, which hands it the prompts and then each step's tokens."""

    def __init__(self, keys: list[int], exchange: TokenExchange) -> None:
        self._keys, self._exchange, self._calls = keys, exchange, 0

    def put(self, tokens: Any) -> None:
        self._calls += 1
        if self._calls == 2:
            self._exchange(dict(zip(self._keys, tokens.reshape(-1).tolist(), strict=True)), {}, 0)

    def end(self) -> None:
        pass
