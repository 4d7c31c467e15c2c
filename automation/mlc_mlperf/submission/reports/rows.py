"""The rows of summary.csv, with the same cells as MLCommons' checker writes for the round."""

from __future__ import annotations

from typing import Any

from mlc_mlperf.submission.checks.system import is_true
from mlc_mlperf.submission.names import RUN
from mlc_mlperf.submission.verdict import Result, TreeVerdict

Row = dict[str, Any]


def summary_rows(verdict: TreeVerdict) -> list[Row]:
    """Return a row for each accepted result, and a second row if it has power figures."""
    columns = verdict.round.summary.columns
    skipped = verdict.options.turns_off("compliance")
    return [
        {column: row.get(column, "") for column in columns}
        for result in verdict.accepted_results
        for row in _rows(result, skipped)
    ]


def accuracy_text(result: Result) -> str:
    pairs = result.accuracy.items()
    return "  ".join(f"{name}: {value}" if name else value for name, value in pairs)


def _rows(result: Result, compliance_skipped: bool) -> list[Row]:
    row = _common_cells(result, compliance_skipped)
    power_only = is_true(row.get("system_power_only"))
    if result.place.round.summary.style == "per_run":
        row |= _per_run_cells(result, row)
        power_only = False
    if result.power is None:
        return [row]
    power = {**row, "Result": result.power.value, "Units": result.power.unit}
    return [power] if power_only else [row, power]


def _common_cells(result: Result, compliance_skipped: bool) -> Row:
    place, system = result.place, result.system.description
    notice = result.unofficial and f"Not an MLPerf result: {result.unofficial}"
    return {
        **system,
        "Organization": place.submitter,
        "Availability": system["status"].lower(),
        "Division": place.division,
        "SystemType": system["system_type"],
        "SystemName": system["system_name"],
        "Platform": place.system,
        "Model": place.model,
        "MlperfModel": result.benchmark.name,
        "Scenario": result.scenario,
        "Result": result.value,
        "Accuracy": accuracy_text(result),
        "Location": str(place.results.relative_to(place.root)),
        "notes": ". ".join(filter(None, (notice, system["hw_notes"], system["sw_notes"]))),
        "compliance": int(place.is_open or not compliance_skipped),
        "errors": 0,
        "version": place.round.name,
        "inferred": int(result.inferred),
        "has_power": result.power is not None,
        "Units": result.unit,
        "weight_data_types": result.weight_data_types,
    }


def _per_run_cells(result: Result, row: Row) -> Row:
    place = result.place
    nodes, each = (int(row[key] or 0) for key in ("number_of_nodes", "accelerators_per_node"))
    watts = result.system.design_watts if result.power else None
    return {
        "Availability": row["status"],
        "Scenario": place.scenario,
        "total_accelerators": nodes * each,
        "Location": f"./{row['Location']}/{RUN}",
        "compliance": place.division,
        # MLCommons' checker compares spellings, so it marks `offline` and `Interactive` too.
        "inferred": int(place.scenario != result.logged_scenario),
        "design_power_watts": watts if place.round.rules.nameplate_power else "",
    }
