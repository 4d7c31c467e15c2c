from dataclasses import replace
from pathlib import Path

import mlc
from mlc.basics.graph_types import weights_beside
from mlc_cache.urls import public_url
from mlc_mlperf.benchmarks import identify, sources
from mlc_mlperf.benchmarks.origins import stamp, with_weights
from mlc_mlperf.plugins.chosen import backend_of, benchmark_of
from mlc_mlperf.plugins.pairing import Pair


def plan(step: mlc.Step) -> mlc.Plan:
    if step.inputs["checkpoint"]:
        source = Path(step.env["MLC_SOURCE_MODEL"])
        if source.is_absolute():
            identify.check_layout(_pair(step), source)
    if step.inputs["tokenizer"] and not Path(step.inputs["tokenizer"]).exists():
        raise mlc.Error(
            f"there is no tokenizer at `{step.inputs['tokenizer']}`",
            hint="give `--tokenizer` a model's folder or a vocab.txt",
        )
    if "MLC_SOURCE_MODEL_GATED" not in step.env or "MLC_ML_MODEL_PATH" in step.env:
        return mlc.Plan()
    from mlc.basics.hub import Hub

    hub = Hub(step.env["MLC_SOURCE_MODEL"], step.inputs["hf_token"])
    if hub.has_token:
        return mlc.Plan()
    members = (
        "" if benchmark_of(step).is_custom else ", and MLCommons' copy is for its members only"
    )
    flag = "tokenizer" if _pair(step).backend.remote else "checkpoint"
    step.note(
        f"{step.env['MLC_SOURCE_MODEL']} is gated{members}; "
        f"if you have a copy, give it as `--{flag}=PATH` and no token is needed"
    )
    return mlc.Plan(credentials=["HF_TOKEN"])


def run(step: mlc.Step) -> dict[str, str]:
    inputs, pair = step.inputs, _pair(step)
    path = identify.model_root(Path(step.env["MLC_ML_MODEL_PATH"]))
    revision = step.env.get("MLC_ML_MODEL_REVISION")
    if inputs["checkpoint"]:
        source = public_url(step.env["MLC_SOURCE_MODEL"])
        local = Path(source).is_absolute()
        identity = stamp(path, deep=not pair.builtin) if local else f"{source}@{revision}"
        identity = with_weights(identity, weights_beside(path)) if local else identity
        name = Path(source).name if local else source
        model = identify.given_model(pair.benchmark, path, name, identity, bool(inputs["derived"]))
    elif inputs["trial"]:
        model = identify.stand_in_model(pair.benchmark, path, revision or "")
    else:
        model = identify.downloaded_model(sources.checkpoint_of(pair), path)
    if inputs["tokenizer"]:
        model = replace(model, identity=f"{model.identity} with {stamp(Path(inputs['tokenizer']))}")
    beside = str(path) if path.is_dir() else sources.tokenizer_beside(str(path))
    tokenizer = inputs["tokenizer"] or step.env.get("MLC_VOCABULARY") or beside
    return {
        "MLC_ML_MODEL_PATH": model.path,
        "MLC_ML_MODEL_FILE_WITH_PATH": model.path,
        "MLC_ML_MODEL_INFO": replace(model, tokenizer=str(tokenizer)).to_json(),
    }


def _pair(step: mlc.Step) -> Pair:
    benchmark = benchmark_of(step)
    checkpoint = step.env["MLC_SOURCE_MODEL"] if step.inputs["checkpoint"] else ""
    backend = backend_of(step, benchmark, checkpoint)
    trial, precision = bool(step.inputs["trial"]), step.inputs["precision"] or ""
    return Pair(benchmark, backend, trial, checkpoint, precision)
