"""Reads an accuracy log, has the task's scorer judge it, and writes accuracy.txt."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness.job import Score
from mlc_mlperf.tasks.base import module_for

_RUN_AGAIN = (
    "run the accuracy test again with `--rerun`; for another harness's log, "
    "give `--dataset` exactly the samples that it ran"
)


@dataclass(frozen=True)
class Verdict:
    scores: dict[str, float]
    text: str  # in the form that MLCommons' submission checker reads


class AccuracyLog:
    def __init__(self, path: Path, partial: bool = False) -> None:
        self._path = path
        self._partial = partial
        try:
            self._responses = _first_of_each(json.loads(path.read_text(encoding="utf-8-sig")))
        except OSError as error:
            raise self.unusable(error.strerror or str(error)) from None
        except (ValueError, KeyError, TypeError, RecursionError):
            raise self.unusable("it is cut short, or is not LoadGen's") from None

    def responses(self, sample_count: int, dtype: DTypeLike) -> dict[int, NDArray[Any]]:
        """The responses by sample, in the data set's order."""
        strays = [index for index in self._responses if not 0 <= index < sample_count]
        if strays:
            raise self.unusable(f"it names sample {strays[0]} of a data set of {sample_count}")
        if len(self._responses) < (1 if self._partial else sample_count):
            raise self.unusable(f"it holds {len(self._responses)} of {sample_count} samples")
        responses = {}
        for index, response in sorted(self._responses.items()):
            if not response or len(response) % np.dtype(dtype).itemsize:
                raise self.unusable(f"sample {index} has no answer in {np.dtype(dtype).name}")
            responses[index] = np.frombuffer(response, dtype)
        return responses

    def unusable(self, problem: str) -> MlperfError:
        return MlperfError(f"cannot score `{self._path}`: {problem}", hint=_RUN_AGAIN)


def score(job: Score) -> dict[str, float]:
    log = AccuracyLog(Path(job.accuracy_log), job.partial)
    verdict: Verdict = module_for("scoring", job.workload.task).judge(job.workload, log)
    Path(job.accuracy_txt).write_text(verdict.text + "\n", encoding="utf-8")
    return verdict.scores


def top1(labels: list[int], log: AccuracyLog, dtype: DTypeLike = np.float32) -> Verdict:
    answers = log.responses(len(labels), dtype)
    good = sum(bool(answer[0] == labels[index]) for index, answer in answers.items())
    accuracy = 100 * good / len(answers)
    return Verdict(
        {"accuracy": round(accuracy, 3), "good": good, "total": len(answers)},
        f"accuracy={accuracy:.3f}%, good={good}, total={len(answers)}",
    )


def _first_of_each(entries: Iterable[dict[str, Any]]) -> dict[int, bytes]:
    """LoadGen repeats samples to fill a last query."""
    responses: dict[int, bytes] = {}
    for entry in entries:
        responses.setdefault(int(entry["qsl_idx"]), bytes.fromhex(entry["data"]))
    return responses
