"""Reading runs: their logs, and the files that describe them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from mlc_mlperf import rounds
from mlc_mlperf.compare.discovery import RunFiles, find_runs
from mlc_mlperf.compare.log_values import (
    REPEATS_ONE_SAMPLE,
    SAMPLE_COUNT,
    Values,
    as_scenario,
    read_values,
)
from mlc_mlperf.compare.measurement import AccuracyScore, Measurement
from mlc_mlperf.compare.run_metadata import RunMetadata
from mlc_mlperf.logs import LogError, is_number
from mlc_mlperf.runner.accuracy import TASK_SCORES
from mlc_mlperf.submission.checks.accuracy import DECIMAL
from mlc_mlperf.submission.checks.endpoints import ACCURACY_REPORT, EndpointDocument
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
class FoundMeasurements:
    measurements: list[Measurement] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)  # a message for each damaged run
    warnings: list[str] = field(default_factory=list)  # about damaged optional files
    skipped: int = 0  # damaged runs of other benchmarks or scenarios than those asked for


def read_measurements(
    paths: Iterable[Path], benchmark: str = "", scenario: str | None = None
) -> FoundMeasurements:
    """Read every run at or under `paths`.

    `benchmark` is assumed for logs that do not name theirs. A damaged run is not reported if its
    folders show that it is of another benchmark or scenario.
    """
    found = FoundMeasurements()
    for files in dict.fromkeys(files for path in paths for files in find_runs(path)):
        metadata = RunMetadata(files, found.warnings)
        try:
            if measurement := _read(files, metadata, benchmark):
                found.measurements.append(measurement)
        except LogError as error:
            if _is_other_than(metadata, benchmark, scenario):
                found.skipped += 1
            else:
                found.unreadable.append(str(error))
    return found


def _is_other_than(metadata: RunMetadata, benchmark: str, scenario: str | None) -> bool:
    if not metadata.model_folder:
        return False
    if scenario not in (None, rounds.scenario_name(metadata.files.folder.name)):
        return True
    named = benchmark_named(metadata.plain_model_folder)
    return benchmark not in ("", named) and any(each.has(named) for each in rounds.all_rounds())


@cache
def benchmark_named(text: str) -> str:
    """Return the official name of a benchmark as a user typed it, or the text if it is unknown."""
    name = text.strip().lower()
    known = (each.benchmark(name) for each in reversed(rounds.all_rounds()) if each.has(name))
    return next((rules.name for rules in known), text)


def _read(files: RunFiles, metadata: RunMetadata, assumed_benchmark: str) -> Measurement | None:
    runs = [values for log in files.logs if (values := read_values(log))]
    if files.is_bare and not runs:
        return None
    first = runs[0] if runs else {}
    scenario = _scenario(files, first)
    round, rules = _rules(metadata, first, assumed_benchmark)
    rules = rules and rules.in_scenario(scenario)
    own_name = str(metadata.provenance.get("benchmark") or metadata.model_folder)
    spelling = metadata.plain_model_folder
    unofficial = _why_unofficial(metadata)
    model = model_name(metadata.model_folder, metadata.measurements)
    is_own_model = rules and benchmark_named(model.removesuffix("-short")) != rules.name
    return Measurement(
        path=files.logs[0] if files.is_bare and len(files.logs) == 1 else files.folder,
        scenario=scenario,
        runs=[as_scenario(values, scenario) for values in runs],
        round=round,
        benchmark=rules.name if rules else own_name or assumed_benchmark,
        benchmark_label=spelling if rules and benchmark_named(spelling) == rules.name else "",
        rules=rules,
        is_identified=bool(rules or metadata.provenance.get("benchmark")),
        system=metadata.system_folder.name,
        name=_system_name(metadata),
        model=model.rpartition("/")[2] if is_own_model or unofficial else "",
        unofficial=unofficial,
        is_trial=unofficial.startswith("Trial") or "stand-in" in unofficial,
        scores=_scores(metadata, round, rules),
        is_partly_scored=bool(metadata.phase("accuracy").get("limited")),
        measured_at=str(
            first.get("test_datetime") or metadata.phase("accuracy").get("finished", "")
        ),
        description=_flatten(metadata.description),
        settings=_settings(metadata, first, round),
    )


def _scenario(files: RunFiles, first: Values) -> str:
    """Return the run's scenario.

    The folder's name wins if the log fits it: an Interactive run logs Server, and an inferred
    result logs the scenario that it was inferred from.
    """
    logged = rounds.scenario_name(str(first.get("effective_scenario", "")))
    named = rounds.scenario_name(files.folder.name)
    fits = not logged or (named, logged) == ("Interactive", "Server")
    may_infer = named in ("Offline", "MultiStream") and logged in rounds.STREAMS
    if scenario := (named if fits or (may_infer and not files.is_bare) else logged):
        return scenario
    wanted = f"one of {', '.join(rounds.SCENARIOS)}, in its log or as its folder's name"
    raise BadFile(files.folder, "no scenario", wanted)


def _rules(
    metadata: RunMetadata, first: Values, assumed: str
) -> tuple[rounds.Round, rounds.BenchmarkRules | None]:
    """Return the run's round and benchmark rules.

    The round that the run names is tried first, then the one with its seeds, then the newest.
    """
    seed, named = first.get("effective_qsl_rng_seed"), metadata.provenance.get("round")
    newest_first = rounds.all_rounds()[::-1]
    likeliest = sorted(
        newest_first, key=lambda r: (r.name != named, r.seeds["qsl_rng_seed"] != seed)
    )
    if not metadata.provenance.get("own_benchmark"):
        for name in (*metadata.benchmark_names, assumed):
            for round in likeliest:
                if rules := round.benchmark(name) if round.has(name) else round.find(name):
                    # An unknown model folder may hold any benchmark, so check the data set's size.
                    is_guess = metadata.model_folder and name not in metadata.benchmark_names
                    if not is_guess or first.get(SAMPLE_COUNT) == rules.dataset_size:
                        return round, rules
    return likeliest[0], None


def _why_unofficial(metadata: RunMetadata) -> str:
    recorded = (metadata.phase("performance"), metadata.measurements, metadata.phase("accuracy"))
    if line := next((each["unofficial"] for each in recorded if each.get("unofficial")), ""):
        return str(line)
    if what := why_unofficial(metadata.provenance):
        return f"Not an MLPerf result: {what}"
    suffix = UNOFFICIAL_SUFFIX.search(metadata.model_folder)
    return f"{suffix[1].title()} run, not an MLPerf result" if suffix else ""


def _system_name(metadata: RunMetadata) -> str:
    """Return the host and framework, which are shorter than mlcrun's folder name."""
    host, framework = (metadata.sut_info.get(key) for key in ("system_name", "framework"))
    return f"{host} {framework}" if host and framework else metadata.system_folder.name


def _scores(
    metadata: RunMetadata, round: rounds.Round, rules: rounds.BenchmarkRules | None
) -> list[AccuracyScore]:
    folder = metadata.files.folder
    found: dict[str, Any] = {}
    least: Mapping[str, float] = {}
    most: Mapping[str, float] = {}
    if rules:
        least, most = rules.accuracy_min, rules.accuracy_max
        text = metadata.read_text(folder / "accuracy" / SCORES) or metadata.read_text(
            folder / SCORES
        )
        found = dict(round.metrics_in(text, rules.judged_metrics))
    found = found or _endpoint_scores(metadata, list(least))
    found = found or metadata.read_object(folder / "accuracy" / TASK_SCORES).get("scores", {})
    return [
        AccuracyScore(name, float(value), least.get(name), most.get(name))
        for name, value in found.items()
        if is_number(value) or DECIMAL.fullmatch(str(value))
    ]


def _endpoint_scores(metadata: RunMetadata, metrics: Sequence[str]) -> dict[str, Any]:
    path = metadata.files.folder / ACCURACY_REPORT
    score = EndpointDocument(path, metadata.read_object(path)).get("accuracy_scores", 0, "score")
    if isinstance(score, dict):
        names = {name.lower(): name for name in metrics}
        return {str(names.get(name.lower(), name)): value for name, value in score.items()}
    return {} if score is None else {next(iter(metrics), "score"): score}


def _settings(
    metadata: RunMetadata, first: Values, round: rounds.Round
) -> dict[str, dict[str, str]]:
    description = _flatten(metadata.description)
    parts = [_PACKAGE.fullmatch(part) for part in description.get(_SOFTWARE, "").split(", ")]
    packages: dict[str, str] = {part[1]: part[2] for part in parts if part and all(parts)}
    if packages:
        del description[_SOFTWARE]
    record = metadata.phase("performance") or metadata.phase("accuracy")
    tuning = _flatten(record.get("subject")) | _flatten(
        {"batch_size": record.get("batch_size") or None}
    )
    versions = packages | _flatten(metadata.versions)
    if "framework" in description:
        tuning.pop("framework", None)  # The description has it, with its version.
    loadgen = {name: first.get(f"effective_{name}") for name in _LOADGEN_SETTINGS}
    loadgen["target_latency_ns"] = loadgen["target_latency_ns"] or None  # a summary may omit 0
    loadgen["performance_issue_same"] = 1 if first.get(REPEATS_ONE_SAMPLE) else None
    has_seeds = first.get("effective_qsl_rng_seed") == round.seeds["qsl_rng_seed"]
    return {
        "tuning": tuning | _flatten({"mode": metadata.execution_mode}),
        "model": _flatten({**metadata.measurements, "unofficial": None}),
        "system": description,
        "server": _flatten(metadata.provenance.get("backend")),
        "LoadGen": _flatten({**loadgen, "round": round.name if has_seeds else None}),
        "LoadGen's version": _flatten({"loadgen": first.get("loadgen_version")}),
        "versions": versions,
    }


def _flatten(fields: object, prefix: str = "") -> dict[str, str]:
    """Flatten nested fields to strings under dotted names, leaving out the empty ones."""
    found = {}
    for name, value in fields.items() if isinstance(fields, dict) else ():
        if isinstance(value, dict):
            found.update(_flatten(value, f"{prefix}{name}."))
        elif value not in (None, ""):
            whole = isinstance(value, float) and value.is_integer()
            found[f"{prefix}{name}"] = str(int(value) if whole else value)
    return found
