"""The compliance tests: a performance run under an audit.config, judged against the real one.

The verdict files hold the lines that the submission checker looks for.
"""

from __future__ import annotations

import hashlib
import json
import shutil
import struct
from pathlib import Path

from mlc_mlperf import logs
from mlc_mlperf.errors import RequestError
from mlc_mlperf.rounds import SERVERS, STREAMS
from mlc_mlperf.runner import accuracy, conf
from mlc_mlperf.runner.loadgen_runner import LoadgenRunner
from mlc_mlperf.runner.performance import PerformanceLog
from mlc_mlperf.runner.plan import RunPlan
from mlc_mlperf.submission.checks.compliance import VERDICT_FILES
from mlc_mlperf.submission.names import RUN

# Logging responses costs a little, which a Server run near its limit cannot spare.
SERVER_SHARE = {"TEST01": 0.96, "TEST04": 0.97}
# Up to these latencies (ms) the operating system's jitter earns a wider tolerance.
SHORT_LATENCY = {"SingleStream": 0.2, "MultiStream": 1.6}
COMPARING_TESTS = ("TEST01", "TEST04", "TEST05", "TEST06")
BOUNDED_TESTS = ("TEST07", "TEST09")  # judged by the bounds in a benchmark's `audits`


def check_can_judge(plan: RunPlan, tests: list[str]) -> None:
    """Refuse a test that could only be given a verdict which nothing stands behind."""
    hint = "add `--compliance=no` with `--division=open`, and run MLCommons' script for that test"
    bounded = [test for test in BOUNDED_TESTS if test in plan.benchmark.audits]
    judged = [
        *COMPARING_TESTS,
        *(test for test in bounded if test != "TEST07" or plan.is_scored_by_mlcrun),
    ]
    if unknown := [test for test in tests if test not in judged]:
        raise RequestError(
            f"mlcrun cannot judge {' or '.join(unknown)}, which {plan.model} has in round "
            f"{plan.round}",
            hint=hint,
        )
    if "TEST06" in tests and not (plan.fetches_model or plan.implementation.end_tokens):
        raise RequestError(
            "mlcrun cannot judge TEST06 without the ids that end the model's answers",
            hint=f"list them as `facts.end_tokens` in {plan.implementation.plugin.meta_path}",
        )


def run_test(runner: LoadgenRunner, test: str, target: float, folder: Path) -> list[str]:
    """Run and judge `test` in `folder`. Returns its faults, so none if it passed."""
    if runner.scenario in SERVERS:
        target *= SERVER_SHARE.get(test, 1.0)
    settings = conf.performance_settings(runner.plan, runner.scenario, target)
    real = PerformanceLog.read(runner.phases.folder / RUN)
    loaded = int(real.log.number("effective_performance_sample_count"))
    run = runner.measure(
        test, settings, folder / RUN, conf.audit_settings(runner.plan, test, loaded)
    )
    if test in ("TEST01", "TEST06", *BOUNDED_TESTS):
        (folder / "accuracy").mkdir()
        shutil.copy(folder / RUN / logs.ACCURACY, folder / "accuracy")
    if test == "TEST06":
        return _judge_tokens(runner, folder)
    if test in BOUNDED_TESTS:
        return _judge_figure(runner, test, folder)
    faults = _judge_speed(runner, test, real, run, folder)
    return faults + _judge_responses(runner, folder) if test == "TEST01" else faults


def speed_fault(test: str, real: PerformanceLog, audited: PerformanceLog) -> str:
    stream = real.scenario in STREAMS
    speedup = real.score / audited.score if stream else audited.score / real.score
    tolerance = 0.05 if test == "TEST05" else 0.10
    if real.score <= SHORT_LATENCY.get(real.scenario, 0):
        tolerance = 0.20
    change = audited.score / real.score - 1
    if test == "TEST04" and speedup >= 1 + tolerance:
        return f"one sample over and over ran {speedup:.2f} times as fast, so answers are cached"
    if test == "TEST01" and abs(change) > tolerance:
        return f"the score moved by {change:+.0%} when responses were logged"
    if test == "TEST05" and (change if stream else -change) > tolerance:
        return f"the score moved by {change:+.0%} with other seeds"
    for name, run in (("performance", real), (test, audited)):
        if not run.valid:
            return f"the {name} run is INVALID: {run.why_invalid()}"
    return ""


def _judge_speed(
    runner: LoadgenRunner, test: str, real: PerformanceLog, audited: PerformanceLog, folder: Path
) -> list[str]:
    fault = speed_fault(test, real, audited)
    lines = [f"reference score = {real.score}", f"test score = {audited.score}", _passed(fault)]
    _write(runner, folder / "verify_performance.txt", lines)
    return [fault] if fault else []


def _judge_responses(runner: LoadgenRunner, folder: Path) -> list[str]:
    """Responses sampled during a timed run must be those of the accuracy run."""
    full_log = runner.phases.folder / "accuracy" / logs.ACCURACY
    expected: dict[int, bytes] = {}
    for entry in accuracy.responses(full_log):
        expected.setdefault(entry["qsl_idx"], _digest(entry["data"]))
    sampled = [
        (entry["qsl_idx"], _digest(entry["data"]))
        for entry in accuracy.responses(folder / "accuracy" / logs.ACCURACY)
    ]
    differing = sum(expected.get(index) != digest for index, digest in sampled)
    fault = f"{differing} of {len(sampled)} responses differ from the accuracy run's"
    if not differing:
        fault = "" if sampled else "no response was logged"
    lines = [f"responses compared = {len(sampled)}", f"responses that differ = {differing}"]
    _write(runner, folder / "verify_accuracy.txt", [*lines, _passed(fault)])
    if differing and _scores_agree(runner, full_log, {index for index, _ in sampled}, folder):
        return []
    return [fault] if fault else []


def _scores_agree(runner: LoadgenRunner, full_log: Path, indexes: set[int], folder: Path) -> bool:
    """The rules' second chance for responses that vary, as floats do with the batch they are in."""
    baseline = runner.phases.attempt("baseline") / logs.ACCURACY
    same = (json.dumps(e) for e in accuracy.responses(full_log) if e["qsl_idx"] in indexes)
    baseline.write_text("[\n" + ",\n".join(same) + "\n]\n", encoding="utf-8")
    scores = []
    for name, log in (("baseline", baseline), ("compliance", folder / "accuracy" / logs.ACCURACY)):
        text = folder / "accuracy" / f"{name}_accuracy.txt"
        if not runner.system.score(log, text):
            return False
        scores.append(accuracy.read_scores(runner.plan, text))
        accuracy.append_notice(text, runner.notice)
    before, after = scores
    rules = runner.plan.rules
    return not any(
        rules.test01_drifts(name, before.get(name, 0), after.get(name, 0))
        for name in rules.test01_tolerance_percent
    )


def token_checks(log: Path, scenario: str, end_tokens: frozenset[int]) -> dict[str, bool | None]:
    """TEST06's three checks on answers of 32-bit tokens. None is a check that does not apply."""
    first = end = length = True
    count = 0
    for entry in accuracy.responses(log):
        count += 1
        answer = [token for (token,) in struct.iter_unpack("<i", bytes.fromhex(entry["data"]))]
        first &= bool(entry.get("token_data")) and entry["data"].startswith(entry["token_data"])
        end &= len(answer) < 2 or not end_tokens.issuperset(answer[-2:])
        length &= entry.get("token_count") == len(answer)
    return {
        "First token": None if scenario == "Offline" else first,
        "EOS": end,
        "Sample length": length and count > 0,
    }


def _judge_tokens(runner: LoadgenRunner, folder: Path) -> list[str]:
    log = folder / "accuracy" / logs.ACCURACY
    checks = token_checks(log, runner.scenario, runner.system.end_tokens)
    faults = [f"the {name} check failed" for name, passed in checks.items() if passed is False]
    lines = [f"{name} check pass: {'Skipped' if ok is None else ok}" for name, ok in checks.items()]
    lines.append(f"TEST06 verification {'failed' if faults else 'complete'}")
    _write(runner, folder / "verify_accuracy.txt", lines)
    return faults


def _judge_figure(runner: LoadgenRunner, test: str, folder: Path) -> list[str]:
    """TEST07 bounds the score of a timed run's answers, and TEST09 their mean length."""
    log, bounds = folder / "accuracy" / logs.ACCURACY, runner.plan.benchmark.audits[test]
    path = folder / VERDICT_FILES.get(test, "verify_accuracy.txt")
    if test == "TEST07":
        runner.system.score(log, path, test)
        name, lines = "score", path.read_text(encoding="utf-8").splitlines()
        figure = next(iter(accuracy.read_scores(runner.plan, path).values()), 0.0)
    else:
        # MLCommons' script takes any log for 32-bit tokens: eight hexadecimal digits each.
        lengths = [len(entry["data"]) // 8 for entry in accuracy.responses(log)]
        name, lines = "mean of output tokens", [f"samples = {len(lengths)}"]
        figure = sum(lengths) / max(1, len(lengths))
    wanted = f"{bounds.least} to {bounds.most}" if bounds.most else f"at least {bounds.least}"
    within = bounds.least <= figure <= (bounds.most or figure)
    fault = "" if within else f"the {name} is {figure:.6g}, and must be {wanted}"
    _write(runner, path, [*lines, f"{name} = {figure:.6g}", f"required = {wanted}", _passed(fault)])
    return [fault] if fault else []


def _passed(fault: str) -> str:
    return f"TEST FAIL: {fault}" if fault else "TEST PASS"


def _digest(data: str) -> bytes:
    return hashlib.sha256(data.encode()).digest()


def _write(runner: LoadgenRunner, path: Path, lines: list[str]) -> None:
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    accuracy.append_notice(path, runner.notice)
