from __future__ import annotations

from pathlib import Path
from typing import Any

import mlc
from mlc.units import format_size, parse_size
from mlc_cache.files import write_atomic
from mlc_mlperf.llmtools import child
from mlc_mlperf.llmtools.texts import read_pairs

FOR_FILES = {"candidates", "references", "output"}
FOR_SERVING = {"host", "port", "max_request_size"}
FOR_MODELS = {"revision", "max_length", "threads"}


def plan(step: mlc.Step) -> mlc.Plan:
    _check_flags(step)
    settings = {"metric": step.inputs["model"] or "ROUGE"}
    if "serve" in step.variations:
        settings["largest request"] = format_size(_request_limit(step))
    else:
        settings["pairs"] = str(_count_pairs(step))
    return mlc.Plan(settings=settings)


def run(step: mlc.Step) -> dict[str, str]:
    _check_flags(step)
    inputs = step.inputs
    scorer = {
        "model": step.env.get("MLC_ML_MODEL_PATH"),
        "device": inputs["device"],
        "workers": int(step.env.get("MLC_GPU_COUNT", 0)) or inputs["num_workers"] or 1,
        "threads": inputs["threads"],
        "max_length": inputs["max_length"],
    }
    work = _serve if "serve" in step.variations else _score
    return work(step, scorer=scorer, batch_size=inputs["batch_size"])


def _serve(step: mlc.Step, **scoring: Any) -> dict[str, str]:
    host, port, limit = step.inputs["host"], step.inputs["port"], _request_limit(step)
    if host not in ("127.0.0.1", "::1", "localhost"):
        step.warn(f"anyone who can reach {host} can use this server: it has no authentication")
    child.call(step, "scoring_server.serve", host=host, port=port, max_bytes=limit, **scoring)
    return {}


def _request_limit(step: mlc.Step) -> int:
    limit = parse_size(step.inputs["max_request_size"])
    if not 1000 <= limit <= 2 * 1000**3:
        raise mlc.UsageError(
            f"`--max_request_size` is {format_size(limit)}, and must be from 1 kB to 2 GB",
            hint="write it like `16MB`",
        )
    return limit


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
            "there is nothing to score", hint="give `--candidates=FILE` and `--references=FILE`"
        )
    if output := step.inputs["output"]:
        target = Path(output).resolve()
        if target.is_dir() or target in [Path(text).resolve() for text in texts]:
            raise mlc.UsageError(f"`--output` would replace `{output}`", hint="name a new file")
    return len(read_pairs(*texts)[0])


def _check_flags(step: mlc.Step) -> None:
    model, device = step.inputs["model"], step.inputs["device"]
    if not model and device == "cuda":
        raise mlc.UsageError("ROUGE does not run on `cuda`", hint="remove `--device`")
    serving = "serve" in step.variations
    unused = [(FOR_FILES, "with `_serve`") if serving else (FOR_SERVING, "without `_serve`")]
    unused.append(({"num_workers" if device == "cuda" else "num_gpus"}, f"on `{device}`"))
    if not model:
        unused.append((FOR_MODELS, "without `--model`"))
    for names, when in unused:
        if given := sorted(names & step.given):
            raise mlc.UsageError(f"`--{given[0]}` has no effect {when}", hint="remove it")
