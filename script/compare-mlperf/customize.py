from __future__ import annotations

import mlc
from mlc_mlperf.compare.command import CompareCommand


def plan(step: mlc.Step) -> mlc.Plan:
    address = CompareCommand(step.inputs, step.user_dir, step.results_dir).address
    return mlc.Plan(settings={"published results": address} if address else {})


def run(step: mlc.Step) -> dict[str, str]:
    CompareCommand(step.inputs, step.user_dir, step.results_dir).run(step)
    return {}
