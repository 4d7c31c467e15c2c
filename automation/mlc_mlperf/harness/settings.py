"""Builds LoadGen's settings for one test, and rejects any that LoadGen would silently ignore."""

from __future__ import annotations

import re
import tempfile
from decimal import Decimal
from importlib import metadata
from pathlib import Path
from typing import Any

import mlperf_loadgen as loadgen

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness.job import SCENARIOS, Measure

# LoadGen prepares every query before it starts, at a hundred bytes or more for each sample.
MAX_SAMPLES = 100_000_000

_MODES = {"performance": "PerformanceOnly", "accuracy": "AccuracyOnly"}
_LINE = re.compile(r"(\S+)\.([^\s.]+)\.(\w+)\s*=\s*([0-9]+\.?[0-9]*(?:[eE][-+]?[0-9]{1,3})?)")
_KEYS = frozenset(
    """
    accuracy_log_rng_seed accuracy_log_sampling_target
    coalesce_queries infer_token_latencies max_async_queries max_duration max_query_count
    min_duration min_query_count performance_issue_same performance_issue_same_index
    performance_issue_unique performance_sample_count_override print_timestamps
    sample_concatenate_permutation samples_per_query target_latency target_latency_percentile
    target_qps token_latency_scaling_factor tpot_latency ttft_latency use_token_latencies
    """.split()  # noqa: SIM905
)
_FRACTIONAL_KEYS = ("target_latency", "target_latency_percentile", "target_qps")


def loadgen_version() -> str:
    try:
        return metadata.version("mlcommons-loadgen")
    except metadata.PackageNotFoundError:
        return "unknown"  # built by hand and put on the path


def settings_for(job: Measure) -> Any:
    """Build the test's settings. Call it once per process: LoadGen reads its rules only once."""
    settings = loadgen.TestSettings()
    with tempfile.TemporaryFile() as conf:  # unnamed, so a killed process leaves no file
        conf.write(normalise_conf(_read(job.user_conf), job.user_conf, job.scenario).encode())
        conf.seek(0)
        path = f"/dev/fd/{conf.fileno()}"
        if status := settings.FromConfig(path, job.loadgen_model.lower(), job.scenario):
            raise MlperfError(
                f"LoadGen refused `{job.user_conf}` with status {status}",
                hint="each line reads `MODEL.SCENARIO.KEY = NUMBER`",
            )
    settings.scenario = getattr(loadgen.TestScenario, job.scenario)
    settings.mode = getattr(loadgen.TestMode, _MODES[job.mode])
    _check_seeds(settings, job.seeds)
    if job.mode == "performance":
        _check_size(settings, job.scenario)
    if job.audit_config:
        audit = _read(job.audit_config)  # LoadGen would ignore a missing file, so read it here
        # LoadGen does not read this key from audit.config.
        settings.test05 = bool(re.search(r"^[^#\s]+\.test05\s*=\s*1\b", audit, re.MULTILINE))
    return settings


def log_settings_for(job: Measure) -> Any:
    Path(job.output_dir).mkdir(parents=True, exist_ok=True)  # LoadGen aborts without it
    settings = loadgen.LogSettings()
    settings.log_output.outdir = job.output_dir
    settings.log_output.copy_summary_to_stdout = True
    settings.enable_trace = False
    return settings


def normalise_conf(text: str, name: str, running: str) -> str:
    """Rewrite a user.conf with the spaces, letter case and numbers that LoadGen needs."""
    lines = []
    for number, line in enumerate(text.split("\n"), 1):
        if not (line := line.partition("#")[0].strip()):
            continue
        match = _LINE.fullmatch(line)
        if not match:
            raise _unusable_line(name, number, "each line reads `MODEL.SCENARIO.KEY = NUMBER`")
        model, scenario, key, value = map(str.lower, match.groups())
        scenario = next((each for each in (*SCENARIOS, "*") if each.lower() == scenario), "")
        if not scenario:
            raise _unusable_line(
                name, number, f"a scenario is `*` or one of {', '.join(SCENARIOS)}"
            )
        if key not in _KEYS:
            seed = key.endswith("_rng_seed")
            why = "the round fixes the seeds" if seed else f"a user.conf cannot set `{key}`"
            raise _unusable_line(name, number, f"{why}; remove the line")
        # LoadGen would read 1e3 as 1, 2.5 as 2 and 010 as 8.
        in_server = (running if scenario == "*" else scenario) == "Server"
        if key not in _FRACTIONAL_KEYS or (in_server and key == "target_latency"):
            exact = Decimal(value)
            if exact >= 2**64 or exact != int(exact):
                raise _unusable_line(name, number, f"`{key}` takes a whole number below 2^64")
            value = str(int(exact))
        lines.append(f"{model}.{scenario}.{key} = {value}\n")
    return "".join(lines)


def _unusable_line(name: str, number: int, hint: str) -> MlperfError:
    return MlperfError(f"LoadGen cannot use line {number} of `{name}`", hint=hint)


def _read(path: str) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise MlperfError(
            f"cannot read LoadGen's settings in `{path}`",
            details=[str(error)],
            hint="it must be a UTF-8 text file",
        ) from None


def _check_seeds(settings: Any, expected: dict[str, int]) -> None:
    wrong = [
        f"{name} is {getattr(settings, name)}, not {seed}"
        for name, seed in expected.items()
        if getattr(settings, name) != seed
    ]
    if wrong:
        raise MlperfError(
            f"LoadGen {loadgen_version()} does not have this round's seeds",
            details=wrong,
            hint="seeds are compiled into LoadGen: use the release that the round pins, "
            "or choose the round that this one belongs to",
        )


def expected_samples(settings: Any, scenario: str) -> float:
    """Estimate how many samples LoadGen prepares for a performance test."""
    seconds = settings.min_duration_ms / 1000
    rate = {
        "Offline": 1.1 * settings.offline_expected_qps,
        "Server": settings.server_target_qps,
        "SingleStream": 2e9 / max(1, settings.single_stream_expected_latency_ns),
        "MultiStream": 2e9 / max(1, settings.multi_stream_expected_latency_ns),
    }[scenario]
    per_query = settings.multi_stream_samples_per_query if scenario == "MultiStream" else 1
    return float(per_query * max(settings.min_query_count, seconds * rate))


def _check_size(settings: Any, scenario: str) -> None:
    """Refuse a test so large that LoadGen would fill the memory, as a mistyped target causes."""
    if (samples := expected_samples(settings, scenario)) > MAX_SAMPLES:
        raise MlperfError(
            f"LoadGen would prepare {samples:,.0f} samples, and the limit is {MAX_SAMPLES:,}",
            hint="check the target (queries a second, or milliseconds for a stream), and "
            "`--min_duration` and `--min_query_count`",
        )
