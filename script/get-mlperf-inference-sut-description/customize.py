from __future__ import annotations

import json
from pathlib import Path

import mlc
from mlc_mlperf.submission.describe import (
    DESCRIPTION,
    NOT_DETECTED,
    describe_system,
    write_description,
)


def run(step: mlc.Step) -> dict[str, str]:
    inputs = step.inputs
    gpus = {
        key: step.env.get(f"MLC_GPU_{key.upper()}")
        for key in ("count", "name", "memory_gib", "driver")
    }
    fields = describe_system(
        system_name=inputs["hw_name"] or "",
        framework=inputs["framework"] or "",
        software=inputs["software"] or "",
        gpus=gpus,
        storage=step.results_dir,
    )
    exports = {"MLC_HW_NAME": fields["system_name"], "MLC_SUT_META": json.dumps(fields)}
    if inputs["save"] and not step.dry_run:
        exports["MLC_SUT_META_PATH"] = str(_save(step, fields))
    return exports


def _save(step: mlc.Step, fields: dict[str, str]) -> Path:
    path = Path(step.inputs["output"] or step.results_dir / DESCRIPTION)
    if path.is_dir() or path.suffix != ".json":
        path /= DESCRIPTION
    flags = {"system_name": "hw_name", "framework": "framework", "other_software_stack": "software"}
    given = {key: fields[key] for key, flag in flags.items() if step.inputs[flag]}
    written = write_description(path, fields, given)
    step.print(str(path))
    if unknown := [key for key, value in written.items() if value == NOT_DETECTED]:
        step.note(f"fill in by hand: {', '.join(unknown)}")
    return path
