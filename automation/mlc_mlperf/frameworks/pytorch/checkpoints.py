"""Builds a model from a hub folder, or from a bare state dict such as MLPerf publishes."""

from __future__ import annotations

import re
import tarfile
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
import transformers

from mlc_mlperf.api import Workload, digest, load_code
from mlc_mlperf.frameworks.base import unreadable_model

# MLPerf's resnet50-19c8e357.pth is in torch's oldest format, which its safe reader refuses.
_TRUSTED_MD5 = "9e9c86b324d80e65229fab49b8d9a8e8"
_BERT_HEAD_SIZE = 64

# torchvision's names for ResNet v1.5, and transformers' for the same layers.
_RESNET_NAMES: list[tuple[str, Any]] = [
    (r"^conv1\.", "resnet.embedder.embedder.convolution."),
    (r"^bn1\.", "resnet.embedder.embedder.normalization."),
    (r"^fc\.", "classifier.1."),
    (r"^layer(\d)\.", lambda match: f"resnet.encoder.stages.{int(match[1]) - 1}.layers."),
    (r"\.conv(\d)\.", lambda match: f".layer.{int(match[1]) - 1}.convolution."),
    (r"\.bn(\d)\.", lambda match: f".layer.{int(match[1]) - 1}.normalization."),
    (r"\.downsample\.0\.", ".shortcut.convolution."),
    (r"\.downsample\.1\.", ".shortcut.normalization."),
]

Weights = dict[str, Any]


def load_model(workload: Workload) -> Any:
    path, dtype = Path(workload.model), getattr(torch, workload.precision)
    model_class = workload.task_code.model_class or "AutoModel"
    if "." in model_class:
        return load_code(model_class).load_model(workload).to(dtype).eval().requires_grad_(False)
    try:
        if path.is_dir():
            model = _from_folder(path, model_class, dtype)
        else:
            model = _from_weights(_read_weights(path), model_class).to(dtype)
    except ImportError:
        raise
    except Exception as error:  # each format fails in its own way
        raise unreadable_model(path, "PyTorch", error) from None
    return model.eval().requires_grad_(False)


def _from_folder(folder: Path, model_class: str, dtype: Any) -> Any:
    keyword = "torch_dtype" if transformers.__version__.startswith("4.") else "dtype"
    model, report = getattr(transformers, model_class).from_pretrained(
        folder, local_files_only=True, output_loading_info=True, **{keyword: dtype}
    )
    refuse_missing(report["missing_keys"])
    return model


def _read_weights(path: Path) -> Weights:
    if path.suffix.lower() == ".safetensors":
        return dict(safetensors.torch.load_file(path))
    trusted = tarfile.is_tarfile(path) and digest(path, "md5") == _TRUSTED_MD5
    return dict(torch.load(path, map_location="cpu", weights_only=not trusted))


def _from_weights(weights: Weights, model_class: str) -> Any:
    if "QuestionAnswering" in model_class and "bert.embeddings.word_embeddings.weight" in weights:
        model = transformers.BertForQuestionAnswering(_bert_config(weights))
    elif "ImageClassification" in model_class and "layer1.0.conv3.weight" in weights:
        model = transformers.ResNetForImageClassification(_resnet_config(weights))
        weights = {resnet_name(name): tensor for name, tensor in weights.items()}
    else:
        raise ValueError("a single file must hold BERT's weights or torchvision's ResNet-50's")
    refuse_missing(model.load_state_dict(weights, strict=False).missing_keys)
    return model


def refuse_missing(names: Any) -> None:
    """Raise if any weights are missing. They would be random, and the answers nonsense."""
    if missing := sorted(name for name in names if not name.endswith("num_batches_tracked")):
        raise ValueError(f"it lacks {len(missing)} weights, the first being {missing[0]}")


def _bert_config(weights: Weights) -> Any:
    vocabulary, hidden = weights["bert.embeddings.word_embeddings.weight"].shape
    return transformers.BertConfig(
        vocab_size=vocabulary,
        hidden_size=hidden,
        num_attention_heads=hidden // _BERT_HEAD_SIZE,
        num_hidden_layers=_count_blocks(weights, "bert.encoder.layer."),
        intermediate_size=len(weights["bert.encoder.layer.0.intermediate.dense.weight"]),
        max_position_embeddings=len(weights["bert.embeddings.position_embeddings.weight"]),
    )


def _resnet_config(weights: Weights) -> Any:
    stages = [f"layer{number}." for number in range(1, 5)]
    return transformers.ResNetConfig(
        embedding_size=len(weights["conv1.weight"]),
        hidden_sizes=[len(weights[f"{stage}0.conv3.weight"]) for stage in stages],
        depths=[_count_blocks(weights, stage) for stage in stages],
        num_labels=len(weights["fc.weight"]),
    )


def _count_blocks(weights: Weights, prefix: str) -> int:
    return len({name[len(prefix) :].split(".")[0] for name in weights if name.startswith(prefix)})


def resnet_name(name: str) -> str:
    for pattern, replacement in _RESNET_NAMES:
        name = re.sub(pattern, replacement, name)
    return name
