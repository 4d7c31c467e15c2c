"""Loads DETR from a hub folder, using transformers' ResNet so that timm is not needed."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import safetensors.torch
import transformers

from mlc_mlperf.api import Workload
from mlc_mlperf.frameworks.base import unreadable_model
from mlc_mlperf.frameworks.pytorch.checkpoints import refuse_missing, resnet_name

_BACKBONE = "model.backbone.conv_encoder.model."
_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}


def load_model(workload: Workload) -> Any:
    try:
        return _load(Path(workload.model))
    except Exception as error:  # each format fails in its own way
        raise unreadable_model(workload.model, "PyTorch", error) from None


def _load(folder: Path) -> Any:
    if not folder.is_dir():
        raise ValueError("it is one file, and not a folder in the hub's layout")
    settings = json.loads((folder / "config.json").read_text(encoding="utf-8-sig"))
    if settings.get("model_type") != "detr" or settings.get("dilation"):
        raise ValueError("the folder must hold a DETR model with a plain ResNet")
    weights = safetensors.torch.load_file(folder / "model.safetensors")
    if depths := _DEPTHS.get(settings.pop("backbone", None)):
        resnet = transformers.ResNetConfig(depths=depths, out_features=["stage4"])
        settings |= {"backbone_config": resnet.to_dict(), "use_timm_backbone": False}
        weights = {_without_timm(name): tensor for name, tensor in weights.items()}
    model, report = transformers.DetrForObjectDetection.from_pretrained(
        None,
        config=transformers.DetrConfig.from_dict(settings),
        state_dict=weights,
        output_loading_info=True,
    )
    refuse_missing(report["missing_keys"])
    return model


def _without_timm(name: str) -> str:
    if not name.startswith(_BACKBONE):
        return name
    return _BACKBONE + resnet_name(name.removeprefix(_BACKBONE)).removeprefix("resnet.")
