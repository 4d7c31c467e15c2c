"""Greedy generation with continuous batching, for Llama's architecture.

transformers' `generate` pads every prompt to the longest, copies its whole cache at each step and
keeps a batch until its last answer ends. Here each prompt is read alone, the cache is updated in
place, and a finished answer frees its row for the next prompt. The tokens are the same.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import torch
import transformers
from torch.nn.functional import scaled_dot_product_attention

from mlc_mlperf.api import Answer, Decoding, Prompt, TokenExchange
from mlc_mlperf.frameworks.pytorch.generate import context_length, end_tokens
from mlc_mlperf.frameworks.pytorch.packing import pack_linear_layers

_ATTENTION_NAME = "mlcrun_rows"
# Generation settings that this module does not implement, and the values that turn them off.
_PLAIN_SETTINGS = {
    "repetition_penalty": 1.0,
    "no_repeat_ngram_size": 0,
    "bad_words_ids": None,
    "suppress_tokens": None,
    "begin_suppress_tokens": None,
    "sequence_bias": None,
    "forced_eos_token_id": None,
}


def suits_continuous_greedy(model: Any) -> bool:
    return (
        model.config.model_type == "llama"
        and hasattr(model, "set_attn_implementation")
        and all(
            getattr(model.generation_config, name, None) in (None, default)
            for name, default in _PLAIN_SETTINGS.items()
        )
    )


@dataclass
class _Row:
    key: int
    cached: int  # tokens whose keys and values are stored
    tokens: list[int] = field(default_factory=list)


class ContinuousGreedy:
    refills = True

    def __init__(self, model: Any, rows: int, *, padded: bool | None = None) -> None:
        self._model, self._capacity = model, rows
        self._ends = end_tokens(model)
        self._cache = _RowCache(
            model, rows, model.device.type != "cpu" if padded is None else padded
        )
        self.context_length = context_length(model)
        transformers.AttentionInterface.register(_ATTENTION_NAME, _attend)
        model.set_attn_implementation(_ATTENTION_NAME)
        pack_linear_layers(model)

    def reserve(self, tokens: int) -> None:
        self._cache.reserve(tokens)

    def generate(
        self, prompts: dict[int, Prompt], decoding: Decoding, exchange: TokenExchange
    ) -> None:
        waiting = list(prompts.items())
        rows: list[_Row] = []
        while waiting or rows:
            first = {}
            with torch.inference_mode():
                if waiting:
                    key, prompt = waiting.pop(0)
                    rows.append(_Row(key, len(prompt.ids)))
                    self._append_tokens(
                        rows[-1:], self._prefill(list(prompt.ids), len(rows) - 1), decoding
                    )
                    first[key] = rows[-1].tokens[0]
                else:
                    self._append_tokens(rows, self._decode_step(rows), decoding)
                finished = self._remove_finished(rows, decoding)
            waiting += exchange(first, finished, self._capacity - len(rows) - len(waiting)).items()

    def _prefill(self, prompt: list[int], row: int) -> Any:
        self._cache.begin_prompt(row)
        return self._last_logits([prompt], [list(range(len(prompt)))])

    def _decode_step(self, rows: list[_Row]) -> Any:
        self._cache.begin_step([row.cached for row in rows])
        logits = self._last_logits([row.tokens[-1:] for row in rows], [[r.cached] for r in rows])
        for row in rows:
            row.cached += 1
        return logits

    def _last_logits(self, ids: list[list[int]], positions: list[list[int]]) -> Any:
        device = self._model.device
        hidden = self._model.model(
            input_ids=torch.tensor(ids, device=device),
            position_ids=torch.tensor(positions, device=device),
            use_cache=False,
            row_cache=self._cache,
        ).last_hidden_state
        return self._model.lm_head(hidden[:, -1])

    def _append_tokens(self, rows: list[_Row], logits: Any, decoding: Decoding) -> None:
        too_short = [at for at, row in enumerate(rows) if len(row.tokens) < decoding.min_new_tokens]
        if too_short:
            for end in self._ends:
                logits[too_short, end] = -torch.inf
        for row, token in zip(rows, logits.argmax(dim=-1).tolist(), strict=True):
            row.tokens.append(token)

    def _remove_finished(self, rows: list[_Row], decoding: Decoding) -> dict[int, Answer]:
        """Remove finished rows. The last row moves into each gap, to keep the rest contiguous."""
        finished = {}
        for at in reversed(range(len(rows))):
            tokens = rows[at].tokens
            if tokens[-1] in self._ends or len(tokens) == decoding.max_new_tokens:
                finished[rows[at].key] = Answer(tokens)
                last = rows.pop()
                if at < len(rows):
                    self._cache.move(len(rows), at, last.cached)
                    rows[at] = last
        return finished


class _RowCache:
    """The KV cache, indexed as [layer, key or value, row, head, position, feature].

    With `padded`, attention covers all rows in one masked call, which suits a GPU. Without, it goes
    row by row over the real positions only, which suits a CPU's limited memory bandwidth.
    """

    def __init__(self, model: Any, rows: int, padded: bool) -> None:
        config = model.config
        self._shape = (config.num_hidden_layers, 2, rows, config.num_key_value_heads)
        self._features = model.model.layers[0].self_attn.head_dim
        self._padded = padded
        self._store = torch.empty(*self._shape, 0, 0, dtype=model.dtype, device=model.device)
        self._prompt_row: int | None = None

    def reserve(self, tokens: int) -> None:
        if tokens > self._store.shape[4]:
            self._store = self._store.new_empty(0)  # frees the old one first
            self._store = self._store.new_empty(*self._shape, tokens, self._features)
            if self._padded:
                self._store.zero_()  # a mask does not hide a stray NaN

    def begin_prompt(self, row: int) -> None:
        self._prompt_row = row

    def begin_step(self, positions: list[int]) -> None:
        device = self._store.device
        self._prompt_row = None
        self._lengths = [position + 1 for position in positions]
        self._rows = torch.arange(len(positions), device=device)
        self._positions = torch.tensor(positions, device=device)
        seen = torch.arange(max(self._lengths), device=device) <= self._positions[:, None]
        self._mask = seen[:, None, None]

    def move(self, source: int, target: int, length: int) -> None:
        self._store[:, :, target, :, :length] = self._store[:, :, source, :, :length]

    def attend(self, layer: int, query: Any, key: Any, value: Any, scale: float) -> Any:
        keys, values = self._store[layer]
        if self._prompt_row is not None:
            keys[self._prompt_row, :, : key.shape[2]] = key[0]
            values[self._prompt_row, :, : key.shape[2]] = value[0]
            group = query.shape[1] // key.shape[1]
            key, value = key.repeat_interleave(group, 1), value.repeat_interleave(group, 1)
            return scaled_dot_product_attention(query, key, value, is_causal=True, scale=scale)
        keys[self._rows, :, self._positions] = key[:, :, 0]
        values[self._rows, :, self._positions] = value[:, :, 0]
        # Query heads that share a key head are reshaped into positions, so that no key is copied.
        grouped = query.reshape(len(query), key.shape[1], -1, self._features)
        if self._padded:
            whole = (slice(len(query)), slice(None), slice(max(self._lengths)))
            mixed = scaled_dot_product_attention(
                grouped, keys[whole], values[whole], self._mask, scale=scale
            )
        else:
            parts = [
                (slice(at, at + 1), slice(None), slice(n)) for at, n in enumerate(self._lengths)
            ]
            mixed = torch.cat(
                [
                    scaled_dot_product_attention(
                        grouped[part[0]], keys[part], values[part], scale=scale
                    )
                    for part in parts
                ]
            )
        return mixed.reshape(query.shape)


def _attend(
    module: Any, query: Any, key: Any, value: Any, mask: Any, *, scaling: float, **extra: Any
) -> tuple[Any, None]:
    """The attention function that is registered with transformers."""
    mixed = extra["row_cache"].attend(module.layer_idx, query, key, value, scaling)
    return mixed.transpose(1, 2), None
