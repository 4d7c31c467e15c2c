"""The benchmarks that the built-in library runs: one row a model."""

from __future__ import annotations

from dataclasses import dataclass, replace

from mlc_mlperf.benchmarks import assets
from mlc_mlperf.benchmarks.assets import Checkpoint, Dataset, File, HubModel
from mlc_mlperf.errors import MlperfError


@dataclass(frozen=True)
class Benchmark:
    name: str  # the value of --model
    family: str  # models that share batch-size rows
    task: str  # the harness's name for its data handling and scoring
    checker_name: str
    loadgen_name: str  # the key in mlperf.conf
    checkpoints: dict[str, Checkpoint]  # by framework, the default first
    parameters: int
    dataset: Dataset
    trial_model: HubModel
    int8: Checkpoint | None = None  # an official quantised ONNX file
    vocabulary: File | None = None  # for checkpoints that are one file
    beams: int = 0  # what the rules ask for; 0 where there is no beam search
    gpu_precision: str = "float32"

    @property
    def frameworks(self) -> list[str]:
        return list(self.checkpoints)

    @property
    def generates(self) -> bool:
        """Whether answers are generated text. LoadGen then issues whole passes over the samples."""
        return self.task in ("gptj", "llama")

    def checkpoint(self, framework: str, precision: str) -> Checkpoint:
        if framework not in self.checkpoints:
            raise MlperfError(
                f"the built-in library has no framework `{framework}` for {self.name}",
                hint=f"it has {', '.join(self.frameworks)}",
            )
        return self.int8 if precision == "int8" and self.int8 else self.checkpoints[framework]


_GPTJ = Benchmark(
    name="gptj-99",
    family="gptj",
    task="gptj",
    checker_name="gptj-99",
    loadgen_name="gptj",
    checkpoints={"pytorch": assets.GPTJ},
    parameters=6_050_000_000,
    dataset=assets.CNN_DAILYMAIL,
    trial_model=assets.SMOLLM2,
    beams=4,
    gpu_precision="float16",
)
_LLAMA = Benchmark(
    name="llama3_1-8b",
    family="llama3_1-8b",
    task="llama",
    checker_name="llama3.1-8b",
    loadgen_name="llama3_1-8b",
    checkpoints={"pytorch": assets.LLAMA},
    parameters=8_030_000_000,
    dataset=assets.CNN_DAILYMAIL_LLAMA,
    trial_model=assets.SMOLLM2,
    gpu_precision="bfloat16",
)
_BERT = Benchmark(
    name="bert-99",
    family="bert",
    task="squad",
    checker_name="bert-99",
    loadgen_name="bert",
    checkpoints={
        "pytorch": assets.BERT_PYTORCH,
        "onnxruntime": assets.BERT_ONNX,
        "openvino": assets.BERT_ONNX,
        "tf": assets.BERT_TF,
    },
    parameters=335_000_000,
    dataset=assets.SQUAD,
    trial_model=assets.DISTILBERT,
    int8=assets.BERT_ONNX_INT8,
    vocabulary=assets.BERT_VOCABULARY,
)
_RESNET = Benchmark(
    name="resnet50",
    family="resnet50",
    task="imagenet",
    checker_name="resnet",
    loadgen_name="resnet50",
    checkpoints={
        "onnxruntime": assets.RESNET_ONNX,
        "pytorch": assets.RESNET_PYTORCH,
        "openvino": assets.RESNET_ONNX,
        "tf": assets.RESNET_TF,
    },
    parameters=26_000_000,
    dataset=assets.IMAGENET,
    trial_model=assets.MICROSOFT_RESNET,
)

BENCHMARKS = {
    row.name: row
    for row in (
        _RESNET,
        _BERT,
        replace(_BERT, name="bert-99.9", checker_name="bert-99.9"),
        _GPTJ,
        replace(_GPTJ, name="gptj-99.9", checker_name="gptj-99.9"),
        _LLAMA,
        replace(
            _LLAMA,
            name="llama3_1-8b-edge",
            checker_name="llama3.1-8b-edge",
            loadgen_name="llama3_1-8b-edge",
            dataset=assets.CNN_DAILYMAIL_LLAMA_EDGE,
        ),
    )
}


def benchmark(name: str) -> Benchmark:
    if name not in BENCHMARKS:
        raise MlperfError(
            f"the built-in library has no model `{name}`",
            hint=f"it has {', '.join(BENCHMARKS)}",
        )
    return BENCHMARKS[name]
