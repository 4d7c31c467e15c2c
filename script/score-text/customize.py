from __future__ import annotations

from pathlib import Path
from typing import Any

import mlc
from mlc_cache.files import write_atomic
from mlc_mlperf.llmtools import child
from mlc_mlperf.llmtools.texts import read_pairs

FOR_FILES = {"candidates", "references", "output"}
FOR_SERVING = {"host", "port", "max_request_mib"}
FOR_MODELS = {"revision", "max_length"}


def plan(step: mlc.Step) -> mlc.Plan:
    _check_flags(step)
    settings = {"metric": step.inputs["model"] or "ROUGE"}
    if "serve" not in step.variations:
        settings["pairs"] = str(_count_pairs(step))
    return mlc.Plan(settings=settings)


def run(step: mlc.Step) -> dict[str, str]:
    _check_flags(step)
    inputs = step.inputs
    gpus = int(step.env.get("MLC_GPU_COUNT", 0))
    if gpus and (inputs["workers"] or 0) > gpus:
        raise mlc.UsageError(f"--workers is more than the {gpus} GPU(s)", hint="leave it out")
    scorer = {
        "model": step.env.get("MLC_ML_MODEL_PATH"),
        "device": inputs["device"],
        "workers": inputs["workers"] or gpus or 1,
        "max_length": inputs["max_length"],
    }
    work = _serve if "serve" in step.variations else _score
    return work(step, scorer=scorer, batch_size=inputs["batch_size"])


def _serve(step: mlc.Step, **scoring: Any) -> dict[str, str]:
    host, port, limit = (step.inputs[name] for name in ("host", "port", "max_request_mib"))
    if host not in ("127.0.0.1", "::1", "localhost"):
        step.warn(f"anyone who can reach {host} can use this server: it has no authentication")
    child.call(step, "server.serve", host=host, port=port, limit_mib=limit, **scoring)
    return {}


def _score(step: mlc.Step, **scoring: Any) -> dict[str, str]:
    files = {name: str(step.inputs[name]) for name in ("candidates", "references")}
    draft = step.work_dir / "scores.jsonl"
    with step.progress("scoring", _count_pairs(step), unit="pairs") as bar:
        means = child.call(
            step, "scoring.score_files", bar.advance, output=str(draft), **files, **scoring
        )
    if step.inputs["output"]:
        write_atomic(step.inputs["output"], draft.read_bytes())
    step.report(means)
    step.print("\n".join(f"{name:<10}{value:>10}" for name, value in means.items()))
    return {f"MLC_SCORE_RESULT_{name.upper()}": str(value) for name, value in means.items()}


def _count_pairs(step: mlc.Step) -> int:
    texts = [step.inputs["candidates"], step.inputs["references"]]
    if not all(texts):
        raise mlc.UsageError(
            "there is nothing to score", hint="give --candidates=FILE and --references=FILE"
        )
    if output := step.inputs["output"]:
        target = Path(output).resolve()
        if target.is_dir() or target in [Path(text).resolve() for text in texts]:
            raise mlc.UsageError(f"--output would replace {output}", hint="name a new file")
    return len(read_pairs(*texts)[0])


def _check_flags(step: mlc.Step) -> None:
    metric, model = step.inputs["metric"], step.inputs["model"]
    if metric == "bleurt" and not model:
        raise mlc.UsageError("`bleurt` needs a model", hint="give --model=HUB_ID_OR_FOLDER")
    if metric == "rouge" and model:
        raise mlc.UsageError("`rouge` takes no model", hint="leave out --metric or --model")
    if not model and step.inputs["device"] == "cuda":
        raise mlc.UsageError("ROUGE does not run on `cuda`", hint="leave out --device")
    serving = "serve" in step.variations
    unused = [(FOR_FILES, "with `_serve`") if serving else (FOR_SERVING, "without `_serve`")]
    if not model:
        unused.append((FOR_MODELS, "without --model"))
    for names, when in unused:
        if given := sorted(names & step.given):
            raise mlc.UsageError(f"--{given[0]} has no effect {when}", hint="leave it out")
