"""The hierarchical F1 of the answers' categories, as MLCommons' evaluation.py computes it."""

from __future__ import annotations

import json
from itertools import takewhile

import pyarrow.parquet
from pydantic import BaseModel, ValidationError

from mlc_mlperf.api import AccuracyLog, Verdict, Workload

from .data import CATEGORY, parts_of


class Product(BaseModel, extra="forbid"):  # type: ignore[misc, call-arg]
    category: str
    brand: str
    is_secondhand: bool


def judge(workload: Workload, log: AccuracyLog) -> Verdict:
    tables = (pyarrow.parquet.read_table(p, columns=[CATEGORY]) for p in parts_of(workload.dataset))
    truths = [truth for table in tables for truth in table[CATEGORY].to_pylist()]
    log.raw(len(truths[: workload.sample_limit or None]))  # refuses a log of other samples
    right = predicted = expected = unreadable = 0
    for index, response in log.entries:  # a sample that is logged twice counts twice
        truth = _levels(truths[index])
        expected += len(truth)
        try:
            answer = _levels(Product.model_validate_json(response).category)
        except ValidationError:  # counts as a wrong path of the true length
            unreadable += 1
            predicted += len(truth)
            continue
        predicted += len(answer)
        right += len(list(takewhile(bool, map(str.__eq__, answer, truth))))
    precision, recall = right / predicted, right / expected
    f1 = 2 * (precision * recall) / (precision + recall) if right else 0.0
    return Verdict({"f1": f1, "unreadable": unreadable}, f"Results\n\n{json.dumps({'f1': f1})}")


def _levels(category: str) -> list[str]:
    return [level.strip() for level in category.split(" > ")]
