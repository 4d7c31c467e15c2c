"""Reads an accuracy run: LoadGen's log of responses, and the scores in accuracy.txt."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mlc_mlperf import logs, rounds, stored
from mlc_mlperf.runner.plan import RunPlan
from mlc_mlperf.submission.names import SCORES

TASK_SCORES = "mlcrun-scores.json"  # beside accuracy.txt
METRIC_NAMES = {
    "acc": "top1",
    "F1": "f1",
    "ROUGE1": "rouge1",
    "ROUGE2": "rouge2",
    "ROUGEL": "rougeL",
    "ROUGELSUM": "rougeLsum",
    "GEN_LEN": "gen_len",
    "TOKENS_PER_SAMPLE": "tokens_per_sample",
}


def read_scores(plan: RunPlan, accuracy_txt: Path) -> dict[str, float]:
    """Read the metrics that have a target in the round, with the checker's names and patterns."""
    text = accuracy_txt.read_text(encoding="utf-8-sig", errors="replace")
    found = rounds.load_round(plan.round).metrics_in(text, plan.rules.accuracy_min)
    return {name: float(digits) for name, digits in found}


def shown_scores(plan: RunPlan, folder: Path) -> dict[str, float]:
    """Return the round's metrics, or, if any is missing, every score that the task reported."""
    judged = read_scores(plan, folder / SCORES)
    if judged and judged.keys() >= plan.rules.accuracy_min.keys():
        return judged
    return stored.load(folder / TASK_SCORES).get("scores") or judged


def score_text(score: float) -> str:
    return f"{round(score, 4):.12g}"


def adapt_to_checker(accuracy_txt: Path, round_name: str) -> None:
    """Remove the quotes around ROUGE scores for a round whose checker cannot read them (v4.1)."""
    text = accuracy_txt.read_text(encoding="utf-8")
    if not re.search(rounds.load_round(round_name).accuracy_patterns["ROUGE1"], text):
        accuracy_txt.write_text(re.sub(r"'([\d.]+)'", r"\1", text), encoding="utf-8")


def append_notice(path: Path, notice: str) -> None:
    """Append the notice of an unofficial run to a text file, if there is a notice."""
    if notice:
        with path.open("a", encoding="utf-8") as file:
            file.write(f"\n{notice}\n")


def responses(path: Path) -> Iterator[dict[str, Any]]:
    """Yield the entries of an accuracy log. It is read line by line, to use little memory."""
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            entry = line.strip().strip("[],")
            if entry:
                try:
                    yield json.loads(entry)
                except ValueError:
                    raise logs.LogError(path, f"line {number} damaged", "a response") from None
