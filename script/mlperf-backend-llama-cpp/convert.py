"""Writes a model of the Llama 3 family as GGUF, one tensor at a time."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  Adds bfloat16 to NumPy, which safetensors needs.
import numpy as np
from safetensors import safe_open

from mlc_mlperf.api import MlperfError, Workload

Json = dict[str, Any]
KIND_NAMES = {
    "float32": "F32",
    "float16": "F16",
    "bfloat16": "BF16",
    "int8": "Q8_0",
    "int4": "Q4_0",
}
VOCABULARY_TENSORS = ("token_embd.weight", "output.weight")
ROPE_FACTORS = "rope_freqs.weight"
ROPE_TYPES = ("default", "llama3")
CONVERT_IT_YOURSELF = (
    "convert it with llama.cpp's convert_hf_to_gguf.py, and give `--checkpoint` that file and "
    "`--tokenizer` the model's folder"
)


def convert(workload: Workload, folder: Path) -> Path:
    source = Path(workload.model)
    config, tokenizer = read_model(source)
    kind_name = KIND_NAMES.get(workload.precision)
    if kind_name is None:
        raise MlperfError(
            f"mlcrun makes no GGUF files in {workload.precision}", hint=CONVERT_IT_YOURSELF
        )
    folder.mkdir(parents=True, exist_ok=True)
    target = folder / f"{source.name}-{kind_name}.gguf"
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_name(source.name)
    writer.add_file_type(
        gguf.LlamaFileType[f"{'ALL' if kind_name == 'F32' else 'MOSTLY'}_{kind_name}"]
    )
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    describe_model(writer, config)
    describe_tokenizer(writer, source, tokenizer, config["vocab_size"])
    write_tensors(writer, source, config, kind_name)
    writer.close()
    return target


def read_model(folder: Path) -> tuple[Json, Json]:
    """Return the model's config, with transformers' defaults filled in, and its tokenizer."""
    paths = [folder / "config.json", folder / "tokenizer.json"]
    if not (all(path.is_file() for path in paths) and any(folder.glob("*.safetensors"))):
        problem = f"`{folder}` lacks config.json, tokenizer.json or safetensors weights"
        raise MlperfError(problem, hint=CONVERT_IT_YOURSELF)
    config, tokenizer = (json.loads(path.read_bytes()) for path in paths)
    given = config.get("rope_parameters") or config.get("rope_scaling") or {}
    usual = {"rope_theta": config.get("rope_theta", 1e4), "rope_type": given.get("type", "default")}
    config["rope_parameters"] = rope = usual | given
    problems = {
        f"is a `{config.get('model_type')}` model": config.get("model_type") != "llama",
        "is quantised already": bool(config.get("quantization_config")),
        f"scales positions by `{rope['rope_type']}`": rope["rope_type"] not in ROPE_TYPES,
        "has no byte-level tokenizer": "ByteLevel" not in str(tokenizer.get("pre_tokenizer")),
    }
    for problem in (problem for problem, applies in problems.items() if applies):
        raise MlperfError(
            f"mlcrun converts only Llama 3 and models like it to GGUF, but `{folder}` {problem}",
            hint=CONVERT_IT_YOURSELF,
        )
    heads = config["num_attention_heads"]
    config["num_key_value_heads"] = config.get("num_key_value_heads") or heads
    config["head_dim"] = config.get("head_dim") or config["hidden_size"] // heads
    return config, tokenizer


def write_tensors(writer: Any, folder: Path, config: Json, kind_name: str) -> None:
    """Write the tensors in two passes, because GGUF lists them all before any data."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors = []
    for path in sorted(folder.glob("*.safetensors")):
        shard = safe_open(path, framework="np")
        for key in shard.keys():  # noqa: SIM118  A shard is no dict.
            if key.endswith("rotary_emb.inv_freq"):
                continue
            name = names.get_name(key, try_suffixes=(".weight", ".bias"))
            if name is None:
                raise MlperfError(
                    f"`{key}` in {path} is not a Llama tensor", hint=CONVERT_IT_YOURSELF
                )
            shape = shard.get_slice(key).get_shape()
            kind = storage_kind(name, shape, kind_name)
            size = math.prod(gguf.quant_shape_to_byte_shape(shape, kind))
            writer.add_tensor_info(name, shape, np.dtype(np.float32), size, raw_dtype=kind)
            tensors.append((shard, key, kind))
    factors = rope_factors(config["rope_parameters"], config["head_dim"])
    if factors is not None:
        writer.add_tensor_info(ROPE_FACTORS, factors.shape, factors.dtype, factors.nbytes)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for shard, key, kind in tensors:
        values = shard.get_tensor(key).astype(np.float32)
        if ".q_proj." in key or ".k_proj." in key:
            values = interleave_halves(values, config["head_dim"])
        writer.write_tensor_data(gguf.quantize(values, kind))
    if factors is not None:
        writer.write_tensor_data(factors)


def describe_model(writer: Any, config: Json) -> None:
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(config["head_dim"])
    writer.add_value_length(config["head_dim"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(config["head_dim"])
    writer.add_rope_freq_base(config["rope_parameters"]["rope_theta"])


def describe_tokenizer(writer: Any, folder: Path, tokenizer: Json, size: int) -> None:
    # A model's embedding may have more rows than its tokenizer has tokens.
    tokens = [(f"[PAD{number}]", gguf.TokenType.UNUSED) for number in range(size)]
    for text, number in tokenizer["model"]["vocab"].items():
        tokens[number] = (text, gguf.TokenType.NORMAL)
    for added in tokenizer.get("added_tokens") or ():
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    writer.add_tokenizer_model("gpt2")
    # llama.cpp has a name for each way of splitting text into words.
    splitting = str(tokenizer["pre_tokenizer"])
    by_digit = "smollm" if "Digits" in splitting else "gpt-2"
    writer.add_tokenizer_pre("llama-bpe" if "Split" in splitting else by_digit)
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([kind for _, kind in tokens])
    special = gguf.SpecialVocab(folder, load_merges=True, n_vocab=size)
    special.add_special_token.setdefault("bos", False)
    special.add_to_gguf(writer, quiet=True)


def storage_kind(name: str, shape: list[int], wanted: str) -> Any:
    """Return a tensor's type. Vectors, and rows that do not divide into blocks, stay float32."""
    if wanted == "Q4_0" and name in VOCABULARY_TENSORS:
        wanted = "Q8_0"
    kind = gguf.GGMLQuantizationType[wanted]
    block, _ = gguf.GGML_QUANT_SIZES[kind]
    return kind if len(shape) > 1 and shape[-1] % block == 0 else gguf.GGMLQuantizationType.F32


def interleave_halves(values: Any, head_size: int) -> Any:
    """Reorder a head's rows: transformers pairs row i with i + half, llama.cpp with i + 1."""
    by_half = values.reshape(-1, 2, head_size // 2, *values.shape[1:])
    return by_half.swapaxes(1, 2).reshape(values.shape)


def rope_factors(rope: Json, head_size: int) -> Any:
    """Return Llama 3.1's divisor for each frequency: 1 for short waves, `factor` for long ones."""
    if rope["rope_type"] != "llama3":
        return None
    wavelengths = 2 * math.pi * rope["rope_theta"] ** (np.arange(0, head_size, 2) / head_size)
    turns = rope["original_max_position_embeddings"] / wavelengths
    low, high = rope["low_freq_factor"], rope["high_freq_factor"]
    kept = np.clip((turns - low) / (high - low), 0, 1)
    return (1 / ((1 - kept) / rope["factor"] + kept)).astype(np.float32)
