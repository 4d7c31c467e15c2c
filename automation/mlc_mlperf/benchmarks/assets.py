"""Where the official checkpoints and data sets are, and the stand-ins for a trial.

Checksums are MD5, as MLCommons publishes them. Sizes are in bytes; a round one is approximate.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

MB = 10**6


@dataclass(frozen=True)
class File:
    """One download. `urls` are mirrors, tried in order."""

    name: str
    urls: tuple[str, ...]
    md5: str = ""
    size: int = 0
    sha256: str = ""
    extract: bool = False  # a data set's archive is unpacked

    @property
    def checksum(self) -> str:
        return f"sha256:{self.sha256}" if self.sha256 else self.md5


@dataclass(frozen=True)
class Store:
    """A folder in MLCommons' storage: `NAME.uri` holds its address and `NAME.md5` its files."""

    uri: str
    size: int = 0
    members_only: bool = False


@dataclass(frozen=True)
class FromScript:
    """Data that a script makes. `export` is the variable that holds its path."""

    script: str  # its tags
    export: str = "MLC_DATASET_PATH"
    size: int = 0


@dataclass(frozen=True)
class HubModel:
    source: str
    revision: str = ""
    size: int = 0
    parameters: int = 0
    gated: bool = False


@dataclass(frozen=True)
class Checkpoint:
    """An official model. `weights` maps file names to checksums, to recognise a user's copy."""

    origin: File | Store | HubModel
    weights: dict[str, str] = field(default_factory=dict)
    # Of a quantised file, which is taken only when that is asked for.
    precision: Literal["", "int8", "fp8", "int4", "fp4"] = ""
    file_type: str = ""  # by default a file's suffix, and otherwise `hub`

    @property
    def checksums(self) -> dict[str, str]:
        if isinstance(self.origin, File):
            return {self.origin.name: self.origin.md5}
        return self.weights

    @property
    def address(self) -> str:
        if isinstance(self.origin, File):
            return self.origin.urls[0]
        return self.origin.uri if isinstance(self.origin, Store) else self.origin.source


@dataclass(frozen=True)
class Dataset:
    """An official data set of `records` articles, questions or images."""

    name: str
    records: int
    origin: File | Store | FromScript
    short_samples: int = 100  # how many `_short` uses
    short_origin: File | None = None  # a smaller download that holds them
    labels: File | None = None
    checksums: dict[str, str] = field(default_factory=dict)  # of a store's files


def _zenodo(record: int, name: str, md5: str, size: int, *mirrors: str) -> File:
    return File(name, (f"https://zenodo.org/record/{record}/files/{name}", *mirrors), md5, size)


def _store(name: str, size: int) -> Store:
    return Store(f"https://inference.mlcommons-storage.org/metadata/{name}.uri", size)


SMOLLM2 = HubModel(
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    size=272 * MB,
    parameters=135_000_000,
)
DISTILBERT = HubModel(
    "distilbert/distilbert-base-cased-distilled-squad",
    "564e9b582944a57a3e586bbb98fd6f0a4118db7f",
    size=262 * MB,
    parameters=65_000_000,
)
MICROSOFT_RESNET = HubModel(
    "microsoft/resnet-50",
    "34c2154c194f829b11125337b98c8f5f9965ff19",
    size=103 * MB,
    parameters=26_000_000,
)

GPTJ = Checkpoint(
    _store("gpt-j-model-checkpoint", 24_300 * MB),
    {
        "pytorch_model-00001-of-00003.bin": "ea3dbd2d8810c1132b3e29df6cbdf4e0",
        "pytorch_model-00002-of-00003.bin": "55ca89d791b65fe2c6769d6f0ddca783",
        "pytorch_model-00003-of-00003.bin": "43dec250d3b8bf2447ce627e5d6a5339",
    },
)
# The commit is the one that the benchmark's own instructions name. The checksums are those of
# MLCommons' copy, which only its members can download.
LLAMA = Checkpoint(
    HubModel(
        "meta-llama/Llama-3.1-8B-Instruct",
        "be673f326cab4cd22ccfef76109faf68e41aa5f1",
        size=16_100 * MB,
        parameters=8_030_000_000,
        gated=True,
    ),
    {
        "model-00001-of-00004.safetensors": "b903f07029c0d75fe4acf712794ed687",
        "model-00002-of-00004.safetensors": "349fbd03b1d89f990f84f6b7fc028231",
        "model-00003-of-00004.safetensors": "f3788976f7e781e837bce0bf5d9c6850",
        "model-00004-of-00004.safetensors": "df2e75d8f0b94d8d651e8be75f9a8c7e",
    },
)

BERT_ONNX = Checkpoint(
    _zenodo(
        3733910,
        "model.onnx",
        "819b25b19cd8e59080c10892689750ca",
        1_340 * MB,
        "https://armi.in/files/model.onnx",
    )
)
BERT_ONNX_INT8 = Checkpoint(
    _zenodo(
        3750364,
        "bert_large_v1_1_fake_quant.onnx",
        "45f88ffb2915362242703c85c38ec2d4",
        1_340 * MB,
        "https://armi.in/files/bert_large_v1_1_fake_quant.onnx",
    )
)
BERT_PYTORCH = Checkpoint(
    _zenodo(
        3733896,
        "model.pytorch",
        "00fbcbfaebfa20d87ac9885120a6e9b4",
        1_340 * MB,
        "https://armi.in/files/fp32/model.pytorch",
    )
)
BERT_TF = Checkpoint(_zenodo(3939747, "model.pb", "dd72de12e8226f25f0128a1a864b97ad", 1_340 * MB))
BERT_VOCABULARY = _zenodo(3733868, "vocab.txt", "64800d5d8528ce344256daf115d4965e", 231_508)

RESNET_ONNX = Checkpoint(
    _zenodo(
        4735647,
        "resnet50_v1.onnx",
        "f6a4da60cd5f084d97efc2c1ddb10beb",
        102 * MB,
        "https://armi.in/files/resnet50_v1_op11/resnet50_v1.onnx",
    )
)
RESNET_PYTORCH = Checkpoint(
    _zenodo(4588417, "resnet50-19c8e357.pth", "9e9c86b324d80e65229fab49b8d9a8e8", 103 * MB)
)
RESNET_TF = Checkpoint(
    _zenodo(
        2535873,
        "resnet50_v1.pb",
        "7b94a2da05dd30f6c0af23a46bc08886",
        103 * MB,
        "https://armi.in/files/resnet50_v1.pb",
    )
)

# MLPerf builds GPT-J's file from this split and publishes no checksum, so its count vouches for it.
CNN_DAILYMAIL = Dataset(
    "CNN/DailyMail 3.0.0 validation",
    13_368,
    File(
        "validation.parquet",
        (
            "https://huggingface.co/datasets/abisee/cnn_dailymail/resolve/main/"
            "3.0.0/validation-00000-of-00001.parquet",
        ),
        md5="",
        size=35 * MB,
    ),
    short_samples=100,
)
CNN_DAILYMAIL_LLAMA = Dataset(
    "CNN/DailyMail 3.0.0 validation",
    13_368,
    _store("llama3-1-8b-cnn-eval", 267 * MB),
    short_samples=100,
    checksums={"cnn_eval.json": "c41c613c17794d117899fdcdeeadbe3c"},
)
CNN_DAILYMAIL_LLAMA_EDGE = Dataset(
    "CNN/DailyMail 3.0.0 edge sample",
    5_000,
    _store("llama3-1-8b-sample-cnn-eval-5000", 101 * MB),
    short_samples=100,
    checksums={"sample_cnn_eval_5000.json": "b9d994f8a8431c89f57b38d33b94a00d"},
)
SQUAD = Dataset(
    "SQuAD v1.1 dev",
    10_570,
    File(
        "dev-v1.1.json",
        (
            "https://raw.githubusercontent.com/rajpurkar/SQuAD-explorer/master/"
            "dataset/dev-v1.1.json",
        ),
        "3e85deb501d4e538b6bc56f786231552",
        4_854_279,
    ),
    short_samples=500,
)
IMAGENET = Dataset(
    "ImageNet 2012 validation",
    50_000,
    File(
        "ILSVRC2012_img_val.tar",
        ("https://image-net.org/data/ILSVRC/2012/ILSVRC2012_img_val.tar",),
        "29b22e2961454d5413ddabcf34fc5622",
        6_750 * MB,
    ),
    short_samples=500,
    short_origin=File(
        "ILSVRC2012_img_val_500.tar",
        ("http://cKnowledge.org/ai/data/ILSVRC2012_img_val_500.tar",),
        "8627befdd8c2bcf305729020e9db354e",
        66 * MB,
    ),
    labels=File(
        "caffe_ilsvrc12.tar.gz",
        # Without `dl=1` Dropbox answers with a web page.
        ("https://www.dropbox.com/s/92n2fyej3lzy3s3/caffe_ilsvrc12.tar.gz?dl=1",),
        "ee346d67141e476df9c1a3f813552503",
        18 * MB,
    ),
)
