"""A causal language model's shape, from its config alone."""

from __future__ import annotations

from typing import Any

import torch
from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, AutoModelForCausalLM

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.frameworks.pytorch.lock_step import read_config
from mlc_mlperf.llmtools.sizing import ModelShape


def describe(folder: str) -> ModelShape:
    """Build the model on PyTorch's meta device, which allocates no memory, and count its sizes."""
    config = read_config(folder)
    if type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING:
        raise MlperfError(
            f"`{config.model_type}` models are not causal language models",
            hint="name a text generator, such as distilbert/distilgpt2",
        )
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(config)
    text = config.get_text_config()
    return ModelShape(
        parameters=sum(tensor.numel() for tensor in model.parameters()),
        cache_values_per_token=_cache_values_per_token(text),
        width=text.hidden_size,
        vocabulary=text.vocab_size,
        context=getattr(text, "max_position_embeddings", 0) or 0,
    )


def _cache_values_per_token(config: Any) -> int:
    heads = getattr(config, "num_attention_heads", 0)
    if not heads:
        return 0
    head_width = getattr(config, "head_dim", None) or config.hidden_size // heads
    cached_heads = getattr(config, "num_key_value_heads", None) or heads
    return int(2 * config.num_hidden_layers * cached_heads * head_width)
