"""Which of NVIDIA's code, and which container image, goes with each round."""

from __future__ import annotations

import os
import platform
import re
from typing import NamedTuple

from mlc_mlperf.errors import RequestError

FAMILIES = ("gptj", "bert", "resnet50")
IMAGES = "nvcr.io/nvidia/mlperf/mlperf-inference:mlpinf-"
# NVIDIA's images set one of these.
IMAGE_VARIABLES = ("NVIDIA_PRODUCT_NAME", "NVIDIA_PYTORCH_VERSION", "NVIDIA_BUILD_ID")


class CodeVersion(NamedTuple):
    version: str
    families: tuple[str, ...]
    images: dict[str, str]
    owner: str = "mlcommons"

    @property
    def repository(self) -> str:
        return f"https://github.com/{self.owner}/inference_results_{self.version}.git"


class Release(NamedTuple):
    code: CodeVersion
    # These branches hold the code without the gigabytes of results.
    branch: str = "mlc-code-only"


def _images(x86_64: str, aarch64: str) -> dict[str, str]:
    return {"x86_64": IMAGES + x86_64, "aarch64": IMAGES + aarch64}


_V4_0 = CodeVersion(
    "v4.0",
    FAMILIES,
    _images(
        "v4.0-cuda12.2-cudnn8.9-x86_64-ubuntu20.04-public",
        "v4.0-cuda12.2-cudnn8.9-aarch64-ubuntu22.04-public",
    ),
)
_V4_1 = CodeVersion(
    "v4.1",
    FAMILIES,
    _images(
        "v4.1-cuda12.4-pytorch24.04-ubuntu22.04-x86_64-release",
        "v4.1-cuda12.4-pytorch24.04-ubuntu22.04-aarch64-GraceHopper-release",
    ),
    owner="GATEOverflow",
)
_V5_0 = CodeVersion(
    "v5.0",
    FAMILIES,
    _images(
        "v5.0-cuda12.8-pytorch25.01-ubuntu24.04-x86_64-release",
        "v5.0-cuda12.8-pytorch25.01-ubuntu24.04-aarch64-Grace-release",
    ),
)
# GPT-J is gone from this code, and what is left of BERT cannot be loaded.
_V5_1 = CodeVersion(
    "v5.1",
    ("resnet50",),
    _images(
        "v5.1-cuda12.9-pytorch25.05-ubuntu24.04-x86_64",
        "v5.1-cuda12.9-pytorch25.05-ubuntu24.04-aarch64-Grace",
    ),
)
_V6_0 = CodeVersion(
    "v6.0",
    ("bert", "resnet50"),
    dict.fromkeys(("x86_64", "aarch64"), "nvcr.io/nvidia/pytorch:25.12-py3"),
)
_V6_0_FOR_V6_1 = _V6_0._replace(
    images=_images(
        "v6.0-cuda12.8-pytorch25.01-ubuntu24.04-x86_64-release",
        "v6.0-cuda12.8-pytorch25.01-ubuntu24.04-aarch64-Grace-release",
    )
)

# A `-dev` round comes before NVIDIA publishes that round's code, so it runs earlier code.
RELEASES = {
    "r4.1-dev": Release(_V4_0, "mlc-code-only-for-v5.0"),
    "r4.1": Release(_V4_1),
    "r5.0-dev": Release(_V4_0, "mlc-code-only-for-v5.0"),
    "r5.0": Release(_V5_0),
    "r5.1-dev": Release(_V5_0, "mlc-code-only-for-v5.1"),
    "r5.1": Release(_V5_1),
    "r6.0-dev": Release(_V5_0, "mlc-code-only-for-v6.0"),
    "r6.0": Release(_V6_0),
    "r6.1-dev": Release(_V6_0_FOR_V6_1),
    "r6.1": Release(_V6_0_FOR_V6_1),
}

# From v6.0 NVIDIA's Makefile names no LoadGen. A round's seeds are compiled in, so these commits of
# mlcommons/inference are those of the releases that mlcrun's own harness uses, 6.0.14 and 6.0.17.
LOADGEN_COMMITS = {
    "v6.0": "534cbfd4d68e93d5e03b4fbcc8f9a025c4e671a6",
    "v6.1": "d6147c7eb760c75ac2f7f2dd379719afb090d87c",
}


def default_round(family: str) -> str:
    """Return the newest round whose own code has the model."""
    return max(code.version for code, _ in RELEASES.values() if family in code.families)


def release_for(round_tag: str, family: str) -> Release:
    having = [tag for tag, release in RELEASES.items() if family in release.code.families]
    if round_tag not in having:
        raise RequestError(
            f"NVIDIA's code for round {round_tag[1:]} has no `{family}`",
            hint=f"use one of {', '.join(f'`_{tag}`' for tag in having)}",
        )
    return RELEASES[round_tag]


def architecture(gpu_name: str) -> str:
    """Return the image's architecture: aarch64 for a Grace superchip, and otherwise the host's."""
    on_grace = re.search(r"\b(GH200|GB[23]00|GB10)\b", gpu_name, re.IGNORECASE)
    return "aarch64" if on_grace or platform.machine() in ("aarch64", "arm64") else "x86_64"


def in_container() -> bool:
    """Whether mlcrun has moved this run into an image, or the user started it in NVIDIA's."""
    return any(os.environ.get(name) for name in ("MLC_PLACE", *IMAGE_VARIABLES))
