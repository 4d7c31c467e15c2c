"""Reading the summary of a round's results that MLCommons publishes."""

from __future__ import annotations

import csv
import io
import json
import lzma
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from mlc_mlperf import rounds
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.submission.files import MAX_TEXT_BYTES

_ADDRESS = "https://raw.githubusercontent.com/mlcommons/inference_results_{}/main/{}"
# Each field's column in summary_results.json, and in the checker's summary.csv.
_COLUMNS = {
    "id": ("ID", "ID"),
    "submitter": ("Submitter", "Organization"),
    "system": ("System", "SystemName"),
    "platform": ("Platform", "Platform"),
    "division": ("Category", "Division"),
    "category": ("Suite", "SystemType"),
    "availability": ("Availability", "Availability"),
    "benchmark": ("Model", "MlperfModel"),
    "model": ("UsedModel", "Model"),
    "scenario": ("Scenario", "Scenario"),
    "value": ("Performance_Result", "Result"),
    "unit": ("Performance_Units", "Units"),
    "accuracy": ("Accuracy", "Accuracy"),
    "nodes": ("Nodes", "number_of_nodes"),
    "processor": ("Processor", "host_processor_model_name"),
    "processors": ("host_processors_per_node", "host_processors_per_node"),
    "accelerator": ("Accelerator", "accelerator_model_name"),
    "per_node": ("a#", "accelerators_per_node"),
    "total": ("Total Accelerators", "total_accelerators"),
    "software": ("Software", "framework"),
    "precision": ("weight_data_types", "weight_data_types"),
    "round": ("version", "version"),
    "notes": ("Notes", "notes"),
}
_NEEDED = ("submitter", "benchmark", "scenario", "value", "unit")
_POWER_UNITS = ("watt", "joule", "power")
_HINT = "give a round, such as `--published=v5.1`, or its summary_results.json or summary.csv"


@dataclass(frozen=True)
class RankingEntry:
    """One system's result for one benchmark and scenario."""

    benchmark: str
    scenario: str
    value: float
    unit: str
    submitter: str
    system: str
    accelerator: str
    accelerators: int  # on all nodes; 0 where none is stated
    processor: str = ""
    processors: int = 0
    division: str = ""
    category: str = ""
    availability: str = ""
    model: str = ""  # the open division allows another model than the benchmark's
    precision: str = ""
    accuracy: str = ""
    software: str = ""
    platform: str = ""
    round: str = ""
    id: str = ""
    verified: bool = True

    @property
    def is_latency(self) -> bool:
        return self.scenario in rounds.STREAMS

    @property
    def per_accelerator(self) -> float | None:
        """The throughput for each accelerator. None for a latency, or without a count."""
        return self.value / self.accelerators if self.accelerators and not self.is_latency else None


def summary_address(round: rounds.Round) -> str:
    return _ADDRESS.format(round.name, round.published)


def read_published(path: Path) -> tuple[list[RankingEntry], list[str]]:
    """Return the performance results, and a message for each row that cannot be used."""
    entries, skipped = [], []
    for number, row in enumerate(_rows(path), 1):
        if isinstance(row, dict) and not any(str(cell or "").strip() for cell in row.values()):
            continue  # a spreadsheet saves an empty row as a line of delimiters
        try:
            if entry := _entry(_fields(row)):
                entries.append(entry)
        except ValueError as error:
            skipped.append(f"row {number} of `{path}` is left out: {error}")
    if not entries:
        raise MlperfError(f"`{path}` has no published result", details=skipped[:3], hint=_HINT)
    return entries, skipped


def accelerator_name(text: str) -> str:
    """Return the name, or "" for the "N/A" of a system without accelerators."""
    return "" if text.strip().upper() == "N/A" else text


def parse_count(value: object) -> int:
    """Parse a count that submitters write as 8, 8.0, "8", "" or "N/A". The last two give 0."""
    number = _number(value)
    return int(number) if number > 0 else 0


def _rows(path: Path) -> list[Any]:
    try:
        with lzma.open(path) if path.suffix.lower() == ".xz" else path.open("rb") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
        if len(data) > MAX_TEXT_BYTES:
            raise ValueError("it is over the limit of 64 MiB")
        text = data.decode("utf-8-sig").lstrip()
        if not text.startswith(("[", "{")):
            delimiter = max(",;\t", key=text.partition("\n")[0].count)
            lines = io.StringIO(text, newline="")
            return list(csv.DictReader(lines, delimiter=delimiter, strict=True))
        rows = json.loads(text)
    except (OSError, ValueError, EOFError, RecursionError, csv.Error, lzma.LZMAError) as error:
        raise MlperfError(f"cannot read `{path}`: {error}", hint=_HINT) from None
    if not isinstance(rows, list):
        raise MlperfError(f"`{path}` is not a list of published results", hint=_HINT)
    return rows


def _fields(row: object) -> dict[str, str]:
    if not isinstance(row, dict):
        raise ValueError("it has no columns")
    columns = _columns_among(tuple(row))
    fields = {name: row[columns[name]] if name in columns else None for name in _COLUMNS}
    return {name: "" if value is None else str(value).strip() for name, value in fields.items()}


@cache
def _columns_among(headers: tuple[str | None, ...]) -> dict[str, str]:
    """Map each field to its column, in whichever of the two formats these headers are."""
    spellings = {header.strip().lower(): header for header in headers if header}
    form = int("mlperfmodel" in spellings)
    wanted = {name: columns[form].lower() for name, columns in _COLUMNS.items()}
    return {name: spellings[column] for name, column in wanted.items() if column in spellings}


def _entry(fields: Mapping[str, str]) -> RankingEntry | None:
    """Convert a row to an entry, or return None for a row of power figures."""
    if not any(fields.values()):
        raise ValueError("it has no known column; a CSV must start with its header line")
    if any(word in fields["unit"].lower() for word in _POWER_UNITS):
        return None
    if missing := [name for name in _NEEDED if not fields[name]]:
        raise ValueError(f"it has no `{'` or `'.join(dict.fromkeys(_COLUMNS[missing[0]]))}`")
    scenario, value = rounds.scenario_name(fields["scenario"]), _number(fields["value"])
    if scenario is None:
        raise ValueError(f"`{fields['scenario']}` is not a scenario")
    if value <= 0:
        raise ValueError(f"its result `{fields['value']}` is not a positive number like 1234.5")
    if fields["notes"].startswith("Not an MLPerf result"):
        raise ValueError("it is a trial")
    nodes = parse_count(fields["nodes"]) or 1
    return RankingEntry(
        benchmark=_benchmark(fields["benchmark"], fields["model"]),
        scenario=scenario,
        value=value,
        unit=fields["unit"].capitalize(),
        submitter=fields["submitter"],
        system=fields["system"] or fields["platform"],
        accelerator=accelerator_name(fields["accelerator"]),
        accelerators=parse_count(fields["total"]) or nodes * parse_count(fields["per_node"]),
        processor=fields["processor"],
        processors=nodes * parse_count(fields["processors"]),
        division=fields["division"].lower(),
        category=fields["category"].lower(),
        availability=fields["availability"].lower(),
        model=fields["model"],
        precision=fields["precision"],
        accuracy=fields["accuracy"],
        software=fields["software"],
        platform=fields["platform"],
        round=fields["round"].lower(),
        id=fields["id"],
    )


@cache
def _benchmark(stated: str, model: str) -> str:
    """Return a row's benchmark. Some rows state a task there, and the benchmark as their model."""
    for name in (stated.lower(), model.lower()):
        for round in reversed(rounds.all_rounds()):
            if round.has(name):
                return str(round.benchmark(name).name)
    return stated


def _number(value: object) -> float:
    try:
        number = float(str(value))
    except ValueError:
        return 0
    return number if math.isfinite(number) and abs(number) < 2**64 else 0
