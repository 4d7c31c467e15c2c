"""A synthetic answer is right if it starts with the sample's own number."""

from __future__ import annotations

from mlc_mlperf.harness.job import Workload
from mlc_mlperf.scoring.accuracy import AccuracyLog, Verdict, top1
from mlc_mlperf.tasks.base import token_type
from mlc_mlperf.tasks.datasets import IMAGE_CLASSES
from mlc_mlperf.tasks.synthetic import sample_count


def judge(workload: Workload, log: AccuracyLog) -> Verdict:
    samples = range(sample_count(workload))
    if workload.options.get("tokens"):
        return top1(list(samples), log, token_type(workload.task))
    return top1([sample % IMAGE_CLASSES for sample in samples], log)
