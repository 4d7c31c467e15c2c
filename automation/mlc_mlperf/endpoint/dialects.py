"""The request fields that each engine uses for settings that OpenAI's API lacks.

A dialect only says what to try. The probe finds out which fields the server accepts.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Fields = dict[str, Any]


def _unsupported(_: int) -> Fields | None:
    return None


def _min_tokens(tokens: int) -> Fields:
    return {"min_tokens": tokens}


def _min_tokens_by_grammar(tokens: int) -> Fields | None:
    """llama.cpp ignores `min_tokens`, but a grammar can force it to generate one token."""
    return {"grammar": "root ::= .+"} if tokens == 1 else None


def _top_k(count: int) -> Fields:
    """0 means no limit. It is always sent, because engines have default limits of their own."""
    return {"top_k": count}


@dataclass(frozen=True)
class Dialect:
    """One engine's fields. Each function maps a setting to fields, or to None if unsupported."""

    name: str
    owned_by: str = ""  # in the reply to /v1/models
    ids_in: bool = True
    ids_out: Fields = field(default_factory=dict)
    min_length: Callable[[int], Fields | None] = _min_tokens
    full_length: Fields = field(default_factory=dict)  # forces answers to `max_tokens`
    sampling: Callable[[int], Fields | None] = _top_k  # takes `top_k`
    beams: Callable[[int], Fields | None] = _unsupported  # such a request is not streamed
    min_length_with_beams: bool = True
    keep_alive: bool = True
    version_routes: tuple[str, ...] = ()  # tried in order
    reuse_off: str = "turn its prefix cache off"  # the hint for a server that reuses prefixes


OTHER = Dialect(
    "openai",
    ids_out={"return_token_ids": True},
    sampling=lambda count: _top_k(count) if count else {},
)
TRANSFORMERS = Dialect(
    "transformers",
    ids_in=False,
    min_length=lambda tokens: {"generation_config": {"min_new_tokens": tokens}},
    sampling=lambda count: {"generation_config": {"do_sample": True, "top_k": count}},
    beams=lambda count: {"generation_config": {"num_beams": count, "early_stopping": True}},
    reuse_off="start it without `--continuous-batching`",
)
OLLAMA = Dialect(
    "ollama",
    ids_in=False,
    min_length=_unsupported,
    sampling=_unsupported,
    version_routes=("/api/version",),
)
_ALL = (
    Dialect(
        "llama-cpp",
        "llamacpp",
        min_length=_min_tokens_by_grammar,
        full_length={"ignore_eos": True},
        sampling=lambda count: {"top_k": count, "min_p": 0},
        keep_alive=False,  # it announces keep-alive, and then drops each streamed connection
        version_routes=("/props",),
        reuse_off="start it with `--no-cache-prompt --cache-ram 0`",
    ),
    Dialect(
        "vllm",
        "vllm",
        ids_out={"return_token_ids": True},
        beams=lambda count: {"use_beam_search": True, "n": count},
        min_length_with_beams=False,
        version_routes=("/version",),
        reuse_off="start it with `--no-enable-prefix-caching --enable-prompt-tokens-details`",
    ),
    Dialect(
        "sglang",
        "sglang",
        ids_out={"return_token_ids": True},
        sampling=lambda count: {"top_k": count or -1},
        version_routes=("/server_info", "/get_server_info"),  # the second is deprecated
        reuse_off="start it with `--disable-radix-cache --enable-cache-report`",
    ),
    Dialect(
        "trtllm",
        "tensorrt_llm",
        ids_out={"detokenize": False},
        beams=lambda count: {"use_beam_search": True, "best_of": count, "early_stopping": True},
        version_routes=("/version",),
        reuse_off="set `kv_cache_config.enable_block_reuse` to false in its configuration",
    ),
    TRANSFORMERS,
    OLLAMA,
    OTHER,
)
DIALECTS = {dialect.name: dialect for dialect in _ALL}


def merged(*parts: Fields) -> Fields:
    """Merge groups of fields. `transformers serve` takes `generation_config` as a JSON string."""
    fields: Fields = {}
    settings: Fields = {}
    for part in parts:
        fields |= part
        settings |= part.get("generation_config", {})
    return fields | ({"generation_config": json.dumps(settings)} if settings else {})
