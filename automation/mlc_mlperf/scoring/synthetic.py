"""Scores the synthetic task: an answer is right if it starts with the sample's own number."""

from __future__ import annotations

from mlc_mlperf.api import AccuracyLog, Verdict, Workload
from mlc_mlperf.scoring.accuracy import top1
from mlc_mlperf.tasks.datasets import IMAGE_CLASSES
from mlc_mlperf.tasks.synthetic import sample_count


def judge(workload: Workload, log: AccuracyLog) -> Verdict:
    samples = range(sample_count(workload))
    if workload.options.get("tokens"):
        return top1(list(samples), log, workload.task_code.response)
    return top1([sample % IMAGE_CLASSES for sample in samples], log)
