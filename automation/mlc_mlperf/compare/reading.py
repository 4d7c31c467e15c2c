"""Reading runs, with whatever the files around their logs say about them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from mlc_mlperf import rounds
from mlc_mlperf.compare.finding import RunFiles, find_runs
from mlc_mlperf.compare.log_values import SAMPLE_COUNT, Values, as_scenario, read_values
from mlc_mlperf.compare.measurement import Measurement, Score
from mlc_mlperf.compare.surroundings import Surroundings
from mlc_mlperf.logs import LogError, is_number
from mlc_mlperf.runner.accuracy import TASK_SCORES
from mlc_mlperf.submission.checks.endpoints import ACCURACY_REPORT, Report
from mlc_mlperf.submission.files import BadFile
from mlc_mlperf.submission.names import SCORES
from mlc_mlperf.submission.provenance import UNOFFICIAL_SUFFIX, model_name, why_unofficial

_LOADGEN_SETTINGS = (
    *("target_qps", "target_latency_ns", "samples_per_query", "min_duration_ms"),
    *("min_query_count", "performance_sample_count"),
)
_PACKAGE = re.compile(r"([\w.-]+) (\d[\w.+!-]*)")
_SOFTWARE = "other_software_stack"


@dataclass
class Readings:
    measurements: list[Measurement] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)  # a line for each run that is left out
    warnings: list[str] = field(default_factory=list)  # about files that a run can do without


def read_measurements(paths: Iterable[Path], assumed_benchmark: str = "") -> Readings:
    """`assumed_benchmark` is for logs that nothing else names."""
    readings = Readings()
    for files in dict.fromkeys(files for path in paths for files in find_runs(path)):
        try:
            around = Surroundings(files, readings.warnings)
            if measurement := _read(files, around, assumed_benchmark):
                readings.measurements.append(measurement)
        except LogError as error:
            readings.unreadable.append(str(error))
    return readings


@cache
def benchmark_named(text: str) -> str:
    """The rounds' name for what a user typed, or else the text itself."""
    name = text.strip().lower()
    known = (each.benchmark(name) for each in reversed(rounds.all_rounds()) if each.has(name))
    return next((rules.name for rules in known), text)


def _read(files: RunFiles, around: Surroundings, assumed_benchmark: str) -> Measurement | None:
    runs = [values for log in files.logs if (values := read_values(log))]
    if files.is_bare and not runs:
        return None
    first = runs[0] if runs else {}
    scenario = _scenario(files, first)
    round, rules = _rules(around, first, assumed_benchmark)
    own_name = str(around.provenance.get("benchmark") or around.model_folder)
    unofficial = _why_unofficial(around)
    model = model_name(around.model_folder, around.measurements)
    is_own_model = rules and benchmark_named(model.removesuffix("-short")) != rules.name
    return Measurement(
        path=files.logs[0] if files.is_bare and len(files.logs) == 1 else files.folder,
        scenario=scenario,
        runs=[as_scenario(values, scenario) for values in runs],
        round=round,
        benchmark=rules.name if rules else own_name or assumed_benchmark,
        rules=rules,
        is_identified=bool(rules or around.provenance.get("benchmark")),
        system=around.system_folder.name,
        name=_system_name(around),
        model=model.rpartition("/")[2] if is_own_model or unofficial else "",
        unofficial=unofficial,
        is_trial=unofficial.startswith("Trial") or "stand-in" in unofficial,
        scores=_scores(around, round, rules),
        is_partly_scored=bool(around.phase("accuracy").get("limited")),
        measured_at=str(first.get("test_datetime") or around.phase("accuracy").get("finished", "")),
        description=_texts(around.description),
        settings=_settings(around, first, round),
    )


def _scenario(files: RunFiles, first: Values) -> str:
    """The folder's, since an Interactive run logs Server, and some results are inferred."""
    logged = rounds.scenario_name(str(first.get("effective_scenario", "")))
    named = rounds.scenario_name(files.folder.name)
    fits = not logged or (named, logged) == ("Interactive", "Server")
    may_infer = named in ("Offline", "MultiStream") and logged in rounds.STREAMS
    if scenario := (named if fits or (may_infer and not files.is_bare) else logged):
        return scenario
    wanted = f"one of {', '.join(rounds.SCENARIOS)}, in its log or as its folder's name"
    raise BadFile(files.folder, "no scenario", wanted)


def _rules(
    around: Surroundings, first: Values, assumed: str
) -> tuple[rounds.Round, rounds.BenchmarkRules | None]:
    """By the round that the run names or whose seeds it has, or the newest with its benchmark."""
    seed, named = first.get("effective_qsl_rng_seed"), around.provenance.get("round")
    newest_first = rounds.all_rounds()[::-1]
    likeliest = sorted(
        newest_first, key=lambda r: (r.name != named, r.seeds["qsl_rng_seed"] != seed)
    )
    if not around.provenance.get("own_benchmark"):
        for name in (*around.benchmark_names, assumed):
            for round in likeliest:
                if rules := round.benchmark(name) if round.has(name) else round.find(name):
                    # A model's folder that is in no round may be another benchmark's.
                    is_guess = around.model_folder and name not in around.benchmark_names
                    if not is_guess or first.get(SAMPLE_COUNT) == rules.dataset_size:
                        return round, rules
    return likeliest[0], None


def _why_unofficial(around: Surroundings) -> str:
    recorded = (around.phase("performance"), around.measurements, around.phase("accuracy"))
    if line := next((each["unofficial"] for each in recorded if each.get("unofficial")), ""):
        return str(line)
    if what := why_unofficial(around.provenance):
        return f"Not an MLPerf result: {what}"
    suffix = UNOFFICIAL_SUFFIX.search(around.model_folder)
    return f"{suffix[1].title()} run, not an MLPerf result" if suffix else ""


def _system_name(around: Surroundings) -> str:
    """mlcrun's folder names are long, and most of each is the same."""
    host, framework = (around.sut_info.get(key) for key in ("system_name", "framework"))
    return f"{host} {framework}" if host and framework else around.system_folder.name


def _scores(
    around: Surroundings, round: rounds.Round, rules: rounds.BenchmarkRules | None
) -> list[Score]:
    folder = around.files.folder
    found: dict[str, Any] = {}
    least: Mapping[str, float] = {}
    most: Mapping[str, float] = {}
    if rules:
        rules = rules.in_scenario(rounds.scenario_name(folder.name) or "")
        least, most = rules.accuracy_min, rules.accuracy_max
        text = around.text(folder / "accuracy" / SCORES) or around.text(folder / SCORES)
        found = dict(round.metrics_in(text, {**least, **most}))
    found = found or _endpoint_scores(around, list(least))
    found = found or around.object(folder / "accuracy" / TASK_SCORES).get("scores", {})
    return [
        Score(name, float(value), least.get(name), most.get(name))
        for name, value in found.items()
        if is_number(value) or re.fullmatch(r"[0-9]+\.?[0-9]*|\.[0-9]+", str(value))
    ]


def _endpoint_scores(around: Surroundings, metrics: Sequence[str]) -> dict[str, Any]:
    path = around.files.folder / ACCURACY_REPORT
    score = Report(path, around.object(path)).get("accuracy_scores", 0, "score")
    if isinstance(score, dict):
        names = {name.lower(): name for name in metrics}
        return {str(names.get(name.lower(), name)): value for name, value in score.items()}
    return {} if score is None else {next(iter(metrics), "score"): score}


def _settings(
    around: Surroundings, first: Values, round: rounds.Round
) -> dict[str, dict[str, str]]:
    description = _texts(around.description)
    parts = [_PACKAGE.fullmatch(part) for part in description.get(_SOFTWARE, "").split(", ")]
    packages: dict[str, str] = {part[1]: part[2] for part in parts if part and all(parts)}
    if packages:
        del description[_SOFTWARE]
    record = around.phase("performance") or around.phase("accuracy")
    tuning = _texts(record.get("subject")) | _texts(
        {"batch_size": record.get("batch_size") or None}
    )
    versions = packages | _texts(around.versions)
    if "framework" in description:
        tuning.pop("framework", None)  # The description has it, with its version.
    loadgen = {name: first.get(f"effective_{name}") for name in _LOADGEN_SETTINGS}
    has_seeds = first.get("effective_qsl_rng_seed") == round.seeds["qsl_rng_seed"]
    return {
        "tuning": tuning | _texts({"mode": around.execution_mode}),
        "model": _texts({**around.measurements, "unofficial": None}),
        "system": description,
        "server": _texts(around.provenance.get("backend")),
        "LoadGen": _texts({**loadgen, "round": round.name if has_seeds else None}),
        "LoadGen's version": _texts({"loadgen": first.get("loadgen_version")}),
        "versions": versions,
    }


def _texts(fields: object, prefix: str = "") -> dict[str, str]:
    """Nested values under dotted names, without the empty ones."""
    found = {}
    for name, value in fields.items() if isinstance(fields, dict) else ():
        if isinstance(value, dict):
            found.update(_texts(value, f"{prefix}{name}."))
        elif value not in (None, ""):
            whole = isinstance(value, float) and value.is_integer()
            found[f"{prefix}{name}"] = str(int(value) if whole else value)
    return found
