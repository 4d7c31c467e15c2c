"""Rules for a system's description."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mlc_mlperf.submission.describe import NOT_DETECTED, unknown_fields
from mlc_mlperf.submission.files import BadFile, read_yaml
from mlc_mlperf.submission.findings import Findings, quoted
from mlc_mlperf.submission.verdict import SystemResults

STATUSES = ("available", "preview", "rdi")
CATEGORIES = ("datacenter", "edge", "datacenter,edge", "edge,datacenter")
NO_ACCELERATOR = ("", "-", "0", "n/a", "na", "none", NOT_DETECTED)
COUNTS = ("number_of_nodes", "accelerators_per_node")
# MLCommons' checker concatenates these fields, and crashes if one is a number or null.
TEXTS = (
    *("system_name", "host_processor_model_name", "accelerator_model_name", "framework"),
    *("operating_system", "hw_notes", "sw_notes", "is_network"),
)
WHERE_TO_EDIT = (
    "in the results' system_meta.json or in a file given as --system_description, and generate "
    "again; in a tree that mlcrun did not generate, edit this file"
)


def check_system(system: SystemResults, findings: Findings) -> None:
    with findings.unreadable_as("system/file"):
        system.description = findings.read_object(system.place.description, "system")
        _check_fields(system, findings)
        _check_choices(system, findings)
        if system.place.round.rules.nameplate_power:
            system.design_watts = _design_watts(system)
    system.accepted = not findings.errors


def is_true(value: object) -> bool:
    return str(value).lower() in ("true", "1")


def expect_filled(
    data: dict[str, Any], keys: Iterable[str], path: Path, kind: str, findings: Findings
) -> None:
    for key in keys:
        if key not in data:
            findings.add(path, f"{kind}/field", f"no `{key}`", "the field", f"add `{key}`")
        elif not data[key]:
            value = quoted(data[key])
            fix = f'write "{value}", in quotes' if data[key] == 0 else 'fill it in, or write "N/A"'
            fix += "; do so in the results too, from which this file is generated"
            findings.add(path, f"{kind}/empty-field", f"`{key}` = {value}", "a value", fix)


def _check_fields(system: SystemResults, findings: Findings) -> None:
    data, path, round = system.description, system.place.description, system.place.round
    expect_filled(data, round.system_fields["filled"], path, "system", findings)
    network = round.system_fields["network"] if is_true(data.get("is_network")) else []
    for key in (*round.system_fields["present"], *network):
        if key not in data:
            findings.add(
                path, "system/field", f"no `{key}`", "the field", "add it; it may be empty"
            )
    for key in TEXTS:
        if not isinstance(data.get(key, ""), str):
            shown = f"`{key}` = {quoted(data[key])}"
            findings.add(path, "system/type", shown, "text", "put the value in quotes")
    for key in COUNTS if "total_accelerators" in round.summary.columns else ():
        if data.get(key) and not str(data[key]).strip().isdecimal():
            shown = f"`{key}` = {quoted(data[key])}"
            findings.add(
                path, "system/type", shown, "a whole number", f"correct it {WHERE_TO_EDIT}"
            )
    accelerator = str(data.get("accelerator_model_name") or "").strip()
    if str(data.get("accelerators_per_node")) == "0" and accelerator.lower() not in NO_ACCELERATOR:
        shown, wanted = "`accelerators_per_node` = 0", f"the number of {quoted(accelerator)}"
        fix = f"correct it {WHERE_TO_EDIT}"
        findings.add(path, "system/accelerators", shown, wanted, fix, fatal=False)
    if unknown := unknown_fields(data):
        shown = f'"{NOT_DETECTED}" for {", ".join(unknown)}'
        findings.add(
            path,
            "system/placeholder",
            shown,
            "real values",
            f"give them {WHERE_TO_EDIT}",
            fatal=False,
        )


def _check_choices(system: SystemResults, findings: Findings) -> None:
    data, place = system.description, system.place

    def expect(key: str, good: bool, wanted: str) -> None:
        if not good:
            shown = f"`{key}` = {quoted(data.get(key))}"
            findings.add(
                place.description, f"system/{key}", shown, wanted, f"correct it {WHERE_TO_EDIT}"
            )

    for key, value, choices in (
        ("status", str(data.get("status")).lower(), STATUSES),
        ("system_type", data.get("system_type"), CATEGORIES),
        ("division", data.get("division"), (place.division,)),
        ("submitter", str(data.get("submitter")).lower(), (place.submitter.lower(),)),
    ):
        expect(key, key not in data or value in choices, " or ".join(choices))
    if not place.is_open:
        networked = place.division == "network"
        expect("is_network", is_true(data.get("is_network")) == networked, f'"{networked}"')


def _design_watts(system: SystemResults) -> Any:
    if "system_power_capacity" in system.description:
        return system.description["system_power_capacity"]
    path = system.place.nameplate
    if not path.exists():
        return None
    try:
        return _supply_watts(read_yaml(path))
    except (TypeError, AttributeError, RecursionError):
        wanted = "`PSUs` with `PowerCapacityWatts`, and `Min PSUs Needed`"
        raise BadFile(path, "supplies that cannot be added up", wanted, "correct it") from None


def _supply_watts(node: Any) -> float:
    """Add up the power supplies' capacity, taking for each part the largest ones that it needs."""
    if isinstance(node, dict):
        fields = {str(key).lower(): value for key, value in node.items()}
        if "psus" in fields and "min psus needed" in fields:
            watts = sorted(
                (psu.get("PowerCapacityWatts", 0) for psu in fields["psus"]), reverse=True
            )
            total: float = sum(watts[: fields["min psus needed"]])
            return total
        node = list(node.values())
    return sum(map(_supply_watts, node)) if isinstance(node, list) else 0
