"""The jobs that run no LoadGen test: scoring, converting a model, preparing and checking data."""

from __future__ import annotations

import json
import os
from dataclasses import replace
from numbers import Integral, Real
from pathlib import Path

from mlc_mlperf.api import DataSource
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness.accuracy_log import AccuracyLog, Verdict
from mlc_mlperf.harness.code import call, load_code, wrong_result
from mlc_mlperf.harness.job import CheckImages, Convert, Prepare, Score


def score(job: Score) -> dict[str, float]:
    workload = replace(job.workload, phase=job.workload.phase or "accuracy")
    code, signature = workload.task_code.scorer, "judge(workload, log)"
    verdict = call(code, signature, workload, AccuracyLog(Path(job.accuracy_log), job.partial))
    found = verdict.scores if isinstance(verdict, Verdict) else None
    if not isinstance(found, dict) or not all(isinstance(each, Real) for each in found.values()):
        raise wrong_result(code, signature, verdict, "a `Verdict` whose scores are numbers by name")
    # NumPy's numbers are not JSON.
    scores = {k: int(v) if isinstance(v, Integral) else float(v) for k, v in found.items()}
    text = verdict.text or json.dumps(scores)
    Path(job.accuracy_txt).write_text(text + "\n", encoding="utf-8")
    return scores


def convert(job: Convert) -> str:
    workload, signature = job.workload, "convert(workload, folder)"
    if not (code := workload.backend_code.converter):
        raise MlperfError(
            f"`{workload.framework}` cannot convert models", hint="choose another `--framework`"
        )
    folder = Path(job.output_dir)
    folder.mkdir(parents=True, exist_ok=True)
    return _path_from(code, signature, workload, folder)


def prepare(job: Prepare) -> str:
    path, labels = Path(job.workload.dataset), Path(job.labels) if job.labels else None
    source = DataSource(path, labels, Path(job.output_dir), job.trusted, job.workload.options)
    return _path_from(job.code, "prepare(source)", source)


def check_data(job: CheckImages) -> None:
    if check := getattr(load_code(job.workload.task_code.code), "check_data", None):
        check(job.workload)


def _path_from(code: str, signature: str, *arguments: object) -> str:
    path = call(code, signature, *arguments)
    if not isinstance(path, str | os.PathLike) or not os.path.exists(path):
        raise wrong_result(code, signature, path, "the path of what it made")
    return str(path)
