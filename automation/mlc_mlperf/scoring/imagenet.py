"""Top-1 accuracy on ImageNet."""

from __future__ import annotations

import numpy as np

from mlc_mlperf.api import AccuracyLog, Verdict, Workload
from mlc_mlperf.scoring.accuracy import top1
from mlc_mlperf.tasks.imagenet import pictures_of


def judge(workload: Workload, log: AccuracyLog) -> Verdict:
    labels = [picture.label for picture in pictures_of(workload)]
    # Some harnesses log the class as int32 or int64. Read as float32, those are not whole numbers.
    first = [response[0] for response in log.responses(len(labels), np.float32).values()]
    return top1(labels, log, np.float32 if np.array_equal(first, np.round(first)) else np.int32)
