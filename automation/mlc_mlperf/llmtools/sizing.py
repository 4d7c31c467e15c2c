"""How much memory a language model needs, worked out before anything is loaded."""

from __future__ import annotations

from typing import NamedTuple

from mlc_mlperf.errors import MlperfError

BYTES_PER_VALUE = {"float32": 4, "bfloat16": 2, "float16": 2}
FRAMEWORK_BYTES = 400 << 20
# Live tensors of a layer's width for each token, while one layer runs: mostly the MLP's.
ACTIVATIONS_PER_TOKEN = 16


class ModelShape(NamedTuple):
    parameters: int
    cache_values_per_token: int
    width: int
    vocabulary: int
    context: int  # 0 when the model states no limit


class GenerationSize(NamedTuple):
    batch_size: int
    prompt_length: int
    new_tokens: int


def memory_needed(shape: ModelShape, size: GenerationSize, precision: str) -> int:
    """Estimate the bytes for the weights, the full KV cache and the prefill's activations."""
    tokens = size.prompt_length + size.new_tokens
    per_sequence = (
        tokens * shape.cache_values_per_token
        + size.prompt_length * shape.width * ACTIVATIONS_PER_TOKEN
        + shape.vocabulary
    )
    values = shape.parameters + size.batch_size * per_sequence
    return FRAMEWORK_BYTES + values * BYTES_PER_VALUE[precision]


def memory_to_convert(shape: ModelShape) -> int:
    """Estimate the bytes for a conversion, which holds the float32 weights twice."""
    return FRAMEWORK_BYTES + 2 * shape.parameters * BYTES_PER_VALUE["float32"]


def check_context(shape: ModelShape, size: GenerationSize) -> None:
    # The last new token is never fed back, so it needs no position.
    if 0 < shape.context < size.prompt_length + size.new_tokens - 1:
        raise MlperfError(
            f"{size.prompt_length} prompt tokens and {size.new_tokens} new ones exceed "
            f"the model's context of {shape.context}",
            hint="lower `--prompt_length` or `--new_tokens`",
        )
