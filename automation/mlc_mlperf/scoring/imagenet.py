"""Top-1 accuracy."""

from __future__ import annotations

from mlc_mlperf.api import AccuracyLog, Verdict, Workload
from mlc_mlperf.scoring.accuracy import top1
from mlc_mlperf.tasks.imagenet import pictures_of


def judge(workload: Workload, log: AccuracyLog) -> Verdict:
    return top1([picture.label for picture in pictures_of(workload)], log)
