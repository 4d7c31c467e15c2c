"""Makes a prompt from each sample, and scores the answers. This runs in the benchmark's Python."""

import json
from pathlib import Path

from mlc_mlperf.api import AccuracyLog, Decoding, Prompt, Verdict, Workload


def read_samples(workload: Workload) -> list[dict[str, str]]:
    samples = list(json.loads(Path(workload.dataset).read_text(encoding="utf-8-sig")))
    return samples[: workload.sample_limit or None]


def open_task(workload: Workload) -> "Task":
    return Task(workload)


class Task:
    decoding = Decoding(min_new_tokens=1, max_new_tokens=8)

    def __init__(self, workload: Workload) -> None:
        self.samples = read_samples(workload)
        self.sample_count = len(self.samples)

    def prompt(self, index: int) -> Prompt:
        return Prompt(text=self.samples[index]["start"])


def judge(workload: Workload, log: AccuracyLog) -> Verdict:
    samples = read_samples(workload)
    answers = log.texts(len(samples))
    right = sum(samples[index]["end"] in answer for index, answer in answers.items())
    return Verdict({"accuracy": 100 * right / len(answers)})
