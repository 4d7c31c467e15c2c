from __future__ import annotations

import json
from pathlib import Path

import mlc
from mlc_mlperf.machine import granted_processors
from mlc_mlperf.submission.describe import (
    describe_system,
    describe_unseen,
    unknown_fields,
    write_description,
)
from mlc_mlperf.submission.names import DESCRIPTION


def run(step: mlc.Step) -> dict[str, str]:
    inputs = step.inputs
    facts = dict(step.env)
    if granted := granted_processors():
        facts["MLC_HOST_CPU_SOCKETS"] = str(granted[0])
        facts["MLC_HOST_CPU_PHYSICAL_CORES_PER_SOCKET"] = str(granted[1])
    fields = describe_system(
        facts,
        system_name=inputs["hw_name"] or "",
        framework=inputs["framework"] or "",
        storage=step.results_dir,
    )
    if (device := step.offer("device")) and device["facts"].get("remote"):
        fields = describe_unseen(fields)
    exports = {"MLC_HW_NAME": fields["system_name"], "MLC_SUT_META": json.dumps(fields)}
    if inputs["save"] and not step.dry_run:
        exports["MLC_SUT_META_PATH"] = str(_save(step, fields))
    return exports


def _save(step: mlc.Step, fields: dict[str, str]) -> Path:
    path = Path(step.inputs["output"] or step.results_dir / DESCRIPTION)
    if path.is_dir() or path.suffix != ".json":
        path /= DESCRIPTION
    flags = {"system_name": "hw_name", "framework": "framework"}
    given = {key: fields[key] for key, flag in flags.items() if step.inputs[flag]}
    written = write_description(path, fields, given)
    step.print(str(path))
    if unknown := unknown_fields(written):
        step.note(f"fill in by hand: {', '.join(unknown)}")
    return path
