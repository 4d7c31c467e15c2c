"""Rules for the accuracy run."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from mlc_mlperf.logs import ACCURACY, DETAIL, REPEAT, SUMMARY
from mlc_mlperf.submission.files import BadFile, files_in
from mlc_mlperf.submission.findings import Findings
from mlc_mlperf.submission.log_completeness import (
    FINISHED,
    expect_whole_responses,
    expect_whole_summary,
)
from mlc_mlperf.submission.names import SCORES
from mlc_mlperf.submission.truncation import HASH_LINE, MAX_LOG_BYTES
from mlc_mlperf.submission.verdict import Result

DECIMAL = re.compile(r"[0-9]+\.?[0-9]*|\.[0-9]+")
TRUNCATE = "run `mlcr accuracy,truncate,mlc --submission_dir=…`"


def check_accuracy(result: Result, findings: Findings) -> None:
    folder = result.place.results / "accuracy"
    present = findings.expect_files(folder, "accuracy/files", (SUMMARY, DETAIL, SCORES, ACCURACY))
    for name, check in ((SCORES, _check_scores), (ACCURACY, _check_log), (DETAIL, _check_detail)):
        if name in present:
            with findings.unreadable_as("accuracy/files"):
                check(result, folder / name, findings)
    if SUMMARY in present:
        with findings.unreadable_as("accuracy/log"):
            expect_whole_summary(folder / SUMMARY)
    _check_samples(folder, result.benchmark.accuracy_files, findings)


def read_metrics(result: Result, path: Path, text: str) -> dict[str, str]:
    """Return the benchmark's metrics from a scorer's output, in its order and with its digits."""
    return dict(_metric_values(result, path, text, result.benchmark.accuracy_min))


def _metric_values(
    result: Result, path: Path, text: str, metrics: Collection[str]
) -> Iterator[tuple[str, str]]:
    for metric, value in result.place.round.metrics_in(text, metrics):
        if not DECIMAL.fullmatch(value):
            raise BadFile(path, f"{metric} = {value}", "a number", "score it again")
        yield metric, value


def check_dataset_size(result: Result, path: Path, count: float, findings: Findings) -> None:
    wanted = result.benchmark.dataset_size
    if count != wanted:
        fix = "repeat the accuracy run on the whole data set"
        fatal = result.place.round.rules.whole_dataset
        findings.add(path, "accuracy/dataset", f"samples = {count}", wanted, fix, fatal)


def check_target(
    result: Result, path: Path, metric: str, value: str, findings: Findings, fatal: bool = True
) -> None:
    least = result.benchmark.accuracy_min.get(metric, 0)
    most = result.benchmark.accuracy_max.get(metric)
    fix = "improve the model's accuracy, or submit it in the open division"
    shown = f"{metric} = {value}"
    if float(value) < least:
        findings.add(path, "accuracy/target", shown, f"at least {least:.10g}", fix, fatal)
    elif most is not None and float(value) > most:
        findings.add(path, "accuracy/upper-limit", shown, f"at most {most:.10g}", fix, fatal)


def _check_scores(result: Result, path: Path, findings: Findings) -> None:
    text = findings.read_text(path, "accuracy")
    if not HASH_LINE.search(text):
        findings.add(path, "accuracy/hash", "no hash", "a line `hash=SHA-256 of the log`", TRUNCATE)
    result.accuracy = read_metrics(result, path, text)
    if result.place.is_open and result.accuracy:
        return
    # Like MLCommons' checker, check every matching line. Some metrics have only an upper limit.
    bounded = result.benchmark.judged_metrics
    for metric, value in _metric_values(result, path, text, bounded):
        check_target(result, path, metric, value, findings)
    for metric in result.benchmark.accuracy_min:
        if metric not in result.accuracy:
            wanted = f"a line that matches {result.place.round.accuracy_patterns[metric]}"
            findings.add(path, "accuracy/metric", f"no {metric}", wanted, "score the run again")


def _check_log(result: Result, path: Path, findings: Findings) -> None:
    size = path.stat().st_size
    if size > MAX_LOG_BYTES:
        findings.add(
            path, "accuracy/truncated", f"{size} bytes", f"at most {MAX_LOG_BYTES}", TRUNCATE
        )
    with findings.unreadable_as("accuracy/log"):
        expect_whole_responses(path)


def _check_detail(result: Result, path: Path, findings: Findings) -> None:
    log = findings.read_log(path, "accuracy")
    key = "effective_accuracy_sample_count"
    count = log.number(key if key in log.values else "qsl_reported_total_count")
    check_dataset_size(result, path, count, findings)
    if "power_end" not in log.values:
        shown = "no record of the run's end, as in a log that is cut off"
        findings.add(path, "accuracy/log", shown, FINISHED, REPEAT, fatal=False)


def _check_samples(folder: Path, wanted: Mapping[str, Sequence[str]], findings: Findings) -> None:
    for subfolder, names in wanted.items():
        present = {name.partition(".")[0] for name in files_in(folder / subfolder)}
        if missing := [name for name in names if name not in present]:
            findings.add(
                folder / subfolder,
                "accuracy/samples",
                f"{len(names) - len(missing)} of {len(names)} {subfolder}",
                f"also those numbered {', '.join(missing)}",
                "copy them from the accuracy run's output",
            )
