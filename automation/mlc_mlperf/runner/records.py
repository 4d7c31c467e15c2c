"""Writes the files beside LoadGen's logs that describe a result and its system."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from mlc_mlperf import files, machine, stored
from mlc_mlperf.runner import hardware, layout, outside_plugins, provenance
from mlc_mlperf.runner.loadgen_runner import LoadgenRunner
from mlc_mlperf.runner.phases import RECORD
from mlc_mlperf.runner.plan import ACCURACY, PERFORMANCE
from mlc_mlperf.runner.stored_types import declared_weights
from mlc_mlperf.runner.system_under_test import Observations, ResultMetadata
from mlc_mlperf.submission.describe import NOT_DETECTED, write_description
from mlc_mlperf.submission.files import read_object
from mlc_mlperf.submission.names import DESCRIPTION, MAPPING, PROVENANCE, SUT_INFO

CORE_COUNTS = ("host_processors_per_node", "host_processor_core_count")
DETECTED = "detected.json"  # in a system's work folder: the description as last detected


def write_measurements(runner: LoadgenRunner, metadata: ResultMetadata, folder: Path) -> None:
    plan = runner.plan
    checkpoints = plan.benchmark.checkpoints
    fields = {
        "input_data_types": plan.stored_inputs or plan.benchmark.input_data_types,
        "weight_data_types": declared_weights(plan),
        "weight_transformations": "none",
        "retraining": "no",
        "starting_weights_filename": checkpoints[0].address if checkpoints else NOT_DETECTED,
        **metadata.measurements,
        **({"unofficial": runner.notice} if runner.notice else {}),
    }
    files.write_json(folder / "measurements.json", fields)


def mark_measurements(attempt: Path, notice: str) -> None:
    """Add the notice to measurements.json, for a run that proved unofficial while it ran."""
    for path in attempt.rglob("measurements.json"):
        files.write_json(path, read_object(path) | {"unofficial": notice})


def write_result(runner: LoadgenRunner, metadata: ResultMetadata, measured: bool = False) -> None:
    """Write the result's provenance and README, and its system's files.

    `measured` means that a phase has just run, so the system's description is updated too.
    """
    plan, phases = runner.plan, runner.phases
    observations = _observations(runner)
    parts = list(dict.fromkeys([*metadata.unofficial_parts, *observations.unofficial_parts]))
    plugins = outside_plugins.keep_source(plan, phases.folder)
    limited = any(phases.record(phase).get("limited") for phase in (PERFORMANCE, ACCURACY))
    result = {
        "official": not parts,
        "short": plan.short or (limited and not parts),
        "unofficial_parts": parts,
        "origins": metadata.origins,
        "benchmark": plan.benchmark.checker_name,
        "round": plan.round,
        "implementation": plan.implementation.plugin.value,
    }
    optional = {"plugins": plugins, "notes": observations.notes, "backend": observations.facts}
    result.update({name: value for name, value in optional.items() if value})
    if not plan.is_in_round:
        result["own_benchmark"] = True
    stored.save(phases.folder / PROVENANCE, result)
    readme = _readme(runner, metadata, provenance.notice(plan, parts), observations.notes)
    files.write_text(phases.folder / "README.md", readme)
    # These report their own version, which no installed package may have.
    reports_version = plan.is_remote or plan.has_outside_runtime
    if reports_version and (framework := observations.facts.get("framework")):
        metadata = replace(metadata, description=metadata.description | {"framework": framework})
    system = phases.folder.parents[1]
    if measured and metadata.description:
        _update_detected_fields(
            system / DESCRIPTION, phases.work.parents[1] / DETECTED, metadata.description
        )
    _write_system(runner, metadata, system)


def warn_of_mixed_hardware(runner: LoadgenRunner) -> None:
    """Warn if this system's other results used another number of cores or cards."""
    system = runner.phases.folder.parents[1]

    def size(used: dict[str, Any]) -> tuple[object, ...]:
        return hardware.cpu_count(used), len(used.get("cards", ()))

    others = [
        str(path.parents[1].relative_to(system))
        for path in sorted(system.glob(f"*/*/{PERFORMANCE}/{RECORD}"))
        if size(stored.load(path).get(hardware.KEY, runner.hardware)) != size(runner.hardware)
    ]
    if others:
        runner.reporter.warn(
            f"{', '.join(others)} in `{system}` had another number of cores or cards than this "
            "run; measure them again, or give each system its own `--hw_name`"
        )


def _update_detected_fields(path: Path, last_detected: Path, detected: dict[str, Any]) -> None:
    """Update the description's fields, except those that the user has edited."""
    if path.exists():
        fields = read_object(path)
        # 0.1.0 did not save what it detected, and always counted the whole machine's cores.
        counts = CORE_COUNTS if machine.granted_processors() else ()
        earlier = stored.load(last_detected) or {key: fields.get(key) for key in counts}
        unedited = {
            key: now for key, now in detected.items() if fields.get(key) == earlier.get(key)
        }
        files.write_json(path, fields | unedited)
    stored.save(last_detected, detected)


def _observations(runner: LoadgenRunner) -> Observations:
    """Combine the observations of every phase in the scenario's folder."""
    found = Observations()
    for record in map(runner.phases.record, runner.phases.names()):
        found.notes += [note for note in record.get("notes", ()) if note not in found.notes]
        found.unofficial_parts += record.get("unofficial_parts", ())
        found.facts.update(record.get("facts", {}))
    return found


def _write_system(runner: LoadgenRunner, metadata: ResultMetadata, folder: Path) -> None:
    plan = runner.plan
    version = metadata.versions.get(plan.framework, "default")
    files.write_json(folder / SUT_INFO, layout.system_fields(plan, version))
    files.write_json(folder / "mlc-version-info.json", metadata.versions)
    mapping = stored.load(folder / MAPPING)
    mapping[runner.phases.folder.parent.name] = plan.benchmark.checker_name
    files.write_json(folder / MAPPING, mapping)
    if metadata.description:
        _describe(folder / DESCRIPTION, metadata.description, plan.description_fields)


def _describe(path: Path, detected: dict[str, Any], given: dict[str, str]) -> None:
    """Write the description. Flags override the user's edits, which override what was detected.

    Notes are appended rather than replaced.
    """
    fields = write_description(path, detected)
    for key, text in given.items():
        notes = str(fields.get(key, "")) if key.endswith("_notes") else ""
        fields[key] = notes if text in notes else f"{notes} {text}".strip()
    if given:
        files.write_json(path, fields)


def _readme(runner: LoadgenRunner, metadata: ResultMetadata, notice: str, notes: list[str]) -> str:
    plan = runner.plan
    facts = {
        "Round": plan.round,
        "Execution mode": plan.execution_mode,
        **{f"Origin of the {name}": origin for name, origin in metadata.origins.items()},
        **runner.settings,
        **({"batch size used": runner.system.batch_size} if runner.system.batch_size else {}),
    }
    lines = [f"# {plan.model}, {runner.scenario}", ""]
    lines += [f"**{notice}**", ""] if notice else []
    implementation = plan.implementation
    harness = f"the implementation `{implementation.plugin.value}`"
    harness = "mlcrun's harness" if implementation.is_reference else harness
    lines += [f"Measured on {harness}, with mlcrun's `run-mlperf,inference` script.", ""]
    lines += [f"- {name}: `{value}`" for name, value in facts.items()]
    lines += [f"- Note: {note}" for note in notes]
    return "\n".join(lines) + "\n"
