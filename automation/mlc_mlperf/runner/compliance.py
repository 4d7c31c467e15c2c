"""Runs and judges the compliance tests.

Each is a performance run under an audit.config, which is compared with the normal run. The verdict
files hold the lines that the submission checker looks for.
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
from mlc_mlperf.submission.names import RUN, SPEED_VERDICT, answers_verdict

# A test's Server rate, as a share of the normal run's. Logging responses takes a little time, which
# would make a run near its limit INVALID.
SERVER_SHARE = {"TEST01": 0.96, "TEST04": 0.97}
# Up to these latencies (ms) the tolerance is wider, to allow for the operating system's jitter.
SHORT_LATENCY = {"SingleStream": 0.2, "MultiStream": 1.6}
GENERAL_TESTS = ("TEST01", "TEST04", "TEST05", "TEST06")
BOUNDED_TESTS = ("TEST07", "TEST09")  # judged by the bounds in a benchmark's `audits`


def check_can_judge(plan: RunPlan, tests: list[str]) -> None:
    """Refuse, before anything runs, a test that mlcrun has no way to judge."""
    hint = "add `--compliance=no` with `--division=open`, and run MLCommons' script for that test"
    bounded = [test for test in BOUNDED_TESTS if test in plan.benchmark.audits]
    judged = [
        *GENERAL_TESTS,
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
    """Run and judge `test` in `folder`. Returns the reasons why it failed, if any."""
    if runner.scenario in SERVERS:
        target *= SERVER_SHARE.get(test, 1.0)
    settings = conf.performance_settings(runner.plan, runner.scenario, target)
    normal = PerformanceLog.read(runner.phases.folder / RUN)
    loaded = int(normal.log.number("effective_performance_sample_count"))
    run = runner.measure(
        test, settings, folder / RUN, conf.audit_settings(runner.plan, test, loaded)
    )
    if test in ("TEST01", "TEST06", *BOUNDED_TESTS):
        (folder / "accuracy").mkdir()
        shutil.copy(folder / RUN / logs.ACCURACY, folder / "accuracy")
    if test == "TEST06":
        return _judge_tokens(runner, folder)
    if test in BOUNDED_TESTS:
        return _judge_bounds(runner, test, folder)
    faults = _judge_speed(runner, test, normal, run, folder)
    return faults + _judge_responses(runner, folder) if test == "TEST01" else faults


def speed_fault(test: str, normal: PerformanceLog, audited: PerformanceLog) -> str:
    """Compare a test's score with the normal run's. Returns why it fails, or an empty string."""
    stream = normal.scenario in STREAMS
    speedup = normal.score / audited.score if stream else audited.score / normal.score
    tolerance = 0.05 if test == "TEST05" else 0.10
    if normal.score <= SHORT_LATENCY.get(normal.scenario, 0):
        tolerance = 0.20
    change = audited.score / normal.score - 1
    if test == "TEST04" and speedup >= 1 + tolerance:
        return f"one repeated sample ran {speedup:.2f} times as fast, as if it were cached"
    if test == "TEST01" and abs(change) > tolerance:
        return f"the score moved by {change:+.0%} when responses were logged"
    if test == "TEST05" and (change if stream else -change) > tolerance:
        return f"the score moved by {change:+.0%} with other seeds"
    for name, run in (("performance", normal), (test, audited)):
        if not run.valid:
            return f"the {name} run is INVALID: {run.why_invalid()}"
    return ""


def _judge_speed(
    runner: LoadgenRunner, test: str, normal: PerformanceLog, audited: PerformanceLog, folder: Path
) -> list[str]:
    fault = speed_fault(test, normal, audited)
    lines = [
        f"reference score = {normal.score}",
        f"test score = {audited.score}",
        _verdict_line(fault),
    ]
    _write(runner, folder / SPEED_VERDICT, lines)
    return [fault] if fault else []


def _judge_responses(runner: LoadgenRunner, folder: Path) -> list[str]:
    """TEST01: check that responses sampled in a timed run equal those of the accuracy run."""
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
    _write(runner, folder / answers_verdict("TEST01"), [*lines, _verdict_line(fault)])
    if differing and _scores_agree(runner, full_log, {index for index, _ in sampled}, folder):
        return []
    return [fault] if fault else []


def _scores_agree(runner: LoadgenRunner, full_log: Path, indexes: set[int], folder: Path) -> bool:
    """Whether the sampled responses score about the same in both runs.

    The rules accept this in place of equal responses, since floats vary with their batch.
    """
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
    """Make TEST06's three checks on answers of 32-bit tokens. None means "does not apply"."""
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
    _write(runner, folder / answers_verdict("TEST06"), lines)
    return faults


def _judge_bounds(runner: LoadgenRunner, test: str, folder: Path) -> list[str]:
    """Check the score (TEST07) or the mean length (TEST09) of a timed run's answers."""
    log, bounds = folder / "accuracy" / logs.ACCURACY, runner.plan.benchmark.audits[test]
    path = folder / answers_verdict(test)
    if test == "TEST07":
        runner.system.score(log, path, test)
        name, lines = "score", path.read_text(encoding="utf-8").splitlines()
        figure = next(iter(accuracy.read_scores(runner.plan, path).values()), 0.0)
    else:
        # MLCommons' script reads every log as 32-bit tokens, of eight hexadecimal digits each.
        lengths = [len(entry["data"]) // 8 for entry in accuracy.responses(log)]
        name, lines = "mean of output tokens", [f"samples = {len(lengths)}"]
        figure = sum(lengths) / max(1, len(lengths))
    wanted = f"{bounds.least} to {bounds.most}" if bounds.most else f"at least {bounds.least}"
    within = bounds.least <= figure <= (bounds.most or figure)
    fault = "" if within else f"the {name} is {figure:.6g}, and must be {wanted}"
    _write(
        runner,
        path,
        [*lines, f"{name} = {figure:.6g}", f"required = {wanted}", _verdict_line(fault)],
    )
    return [fault] if fault else []


def _verdict_line(fault: str) -> str:
    return f"TEST FAIL: {fault}" if fault else "TEST PASS"


def _digest(data: str) -> bytes:
    return hashlib.sha256(data.encode()).digest()


def _write(runner: LoadgenRunner, path: Path, lines: list[str]) -> None:
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    accuracy.append_notice(path, runner.notice)
