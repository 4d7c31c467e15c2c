"""Top-1 accuracy, in the form that MLCommons' checker reads."""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from mlc_mlperf.api import AccuracyLog, Verdict


def top1(labels: list[int], log: AccuracyLog, dtype: DTypeLike = np.float32) -> Verdict:
    """Score the share of samples whose response starts with their label."""
    answers = log.responses(len(labels), dtype)
    good = sum(bool(answer[0] == labels[index]) for index, answer in answers.items())
    accuracy = 100 * good / len(answers)
    return Verdict(
        {"accuracy": round(accuracy, 3), "good": good, "total": len(answers)},
        f"accuracy={accuracy:.3f}%, good={good}, total={len(answers)}",
    )
