"""The facts of release 0.1.0's tasks and frameworks, whose jobs name them without a plug-in.

Do not add to these tables: a job from a plug-in carries its own facts.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness.plugin_facts import BackendCode, TaskCode

Code = TypeVar("Code")


def _code(module: str) -> tuple[str, str]:
    return f"mlc_mlperf.tasks.{module}", f"mlc_mlperf.scoring.{module}"


def _summaries(response: str, *features: str) -> TaskCode:
    sizes, model_class = {"cpu": 16, "default": 32}, "AutoModelForCausalLM"
    code, scorer = _code("summarization")
    return TaskCode(code, scorer, "generate", response, [*features], sizes, False, model_class)


def _network(module: str, on_cards: int, model_class: str) -> TaskCode:
    sizes = {"cpu": 8, "default": on_cards}
    return TaskCode(*_code(module), batch_sizes=sizes, side_by_side=True, model_class=model_class)


TASKS = {
    "gptj": _summaries("int64", "min-tokens"),
    "llama": _summaries("int32"),
    "squad": _network("squad", 64, "AutoModelForQuestionAnswering"),
    "imagenet": _network("imagenet", 128, "AutoModelForImageClassification"),
    "synthetic": TaskCode(*_code("synthetic"), batch_sizes={"default": 1024}),
}
_IN = "mlc_mlperf.frameworks."
BACKENDS = {
    "pytorch": BackendCode(
        _IN + "pytorch", "", ["cpu", "cuda"], ["float32", "float16", "bfloat16"], thread_safe=True
    ),
    "onnxruntime": BackendCode(
        _IN + "onnxruntime", _IN + "onnxruntime", ["cpu", "cuda"], thread_safe=True
    ),
    "openvino": BackendCode(
        _IN + "openvino",
        _IN + "openvino",
        precisions=["float32", "bfloat16"],
        batch_sizes={"squad": 1},
    ),
    "tf": BackendCode(_IN + "tf", "", ["cpu", "cuda"], thread_safe=True),
    "synthetic": BackendCode(_IN + "synthetic", thread_safe=True),
}
DEVICE_VARIABLES = {"cuda": "CUDA_VISIBLE_DEVICES"}
PRECISIONS = {name: tuple(backend.precisions) for name, backend in BACKENDS.items()}
DEVICES = {name: tuple(backend.devices) for name, backend in BACKENDS.items()}


def named(what: str, name: str, known: dict[str, Code]) -> Code:
    if name not in known:
        raise MlperfError(f"the harness has no {what} `{name}`", hint=f"it has {', '.join(known)}")
    return known[name]


def task_code(task: str, options: dict[str, object]) -> TaskCode:
    code = named("task", task, TASKS)
    counts = task == "synthetic" and options.get("tokens")
    return replace(code, ability="generate") if counts else code


def needs_conversion(framework: str, model: str) -> bool:
    """Return whether `model` needs a `Convert` job before `framework` can run it."""
    native = {"onnxruntime": ".onnx", "openvino": ".xml"}.get(framework)
    return native is not None and Path(model).suffix.lower() != native
