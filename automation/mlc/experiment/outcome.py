"""Reading a trial's metrics, or the cause of its failure, from the files that its process wrote."""

from __future__ import annotations

import json
import math
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mlc.errors import StepFailed
from mlc.experiment.input_files import script_name
from mlc.experiment.store import Metric, Trial, read_record
from mlc.home import Home
from mlc.run.diagnosis.causes import describe_status, diagnose, signal_name
from mlc.targets.output import read_result
from mlc.units import format_duration
from mlc_report.curves import Curve

OUTPUT = "output.log"
RESULT = "result.json"
CURVE = "curve"

_RECENT_RUNS = 2000  # as many as a whole job array may start while one point runs
_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_IDENTIFIER = re.compile(r"(^|_)(VERSION|REVISION|COMMIT|HASH|SHA|TAG|DRIVER)$", re.IGNORECASE)


def read_outcome(home: Home, folder: Path, pid: int, status: int, timeout: float | None) -> Trial:
    """Make the trial of a process that ended with `status`. `timeout` is given if it ran out."""
    result = read_result((folder / RESULT).read_bytes())
    (folder / RESULT).unlink()
    if status == 0 and not timeout:
        trial = Trial("done", exit_status=0, log=str(folder / OUTPUT))
        trial.curve = _take_curve(result)
        trial.metrics = metrics_of(result)
    else:
        if "run" not in result:
            result |= _unreported_run(home, pid)
        trial = _failure(home, _kept_log(folder, result), status, result)
    if timeout:
        trial.status, trial.signal, trial.exit_status = "timeout", "", None
        trial.cause = f"still running after {format_duration(timeout)}, and stopped"
        trial.hint = "raise `--exp_timeout`, or read the log for where it hung"
    trial.log = os.path.relpath(trial.log, home.root)
    if run := result.get("run"):
        trial.run = os.path.relpath(run, home.root)
        record = read_record(Path(run, "run.json"))
        trial.environment = {"packages": packages_of(record)}
        trial.curve = trial.curve or _take_curve(record)  # a run that failed has it only there
    return trial


def _take_curve(result: dict[str, Any]) -> dict[str, Any] | None:
    """Remove the metric `curve` if it has a curve's form."""
    metrics = result.get("metrics") or {}
    return metrics.pop(CURVE) if Curve.from_json(metrics.get(CURVE)) else None


def _unreported_run(home: Home, pid: int) -> dict[str, str]:
    """The record and the last log of a process that was stopped before it could name them."""
    names = sorted(os.listdir(home.runs)) if os.path.isdir(home.runs) else []
    for folder in (Path(home.runs, name) for name in reversed(names[-_RECENT_RUNS:])):
        record = read_record(folder / "run.json")
        if (record.get("pid"), record.get("host")) == (pid, os.uname().nodename):
            log = max(folder.glob("*.log"), key=os.path.getmtime, default="")
            return {"run": str(folder), "log": str(log)}
    return {}


def _kept_log(folder: Path, result: dict[str, Any]) -> str:
    """Copy the failing step's log into the trial's folder, and return the log to show."""
    step_log = result.get("log") or ""
    if os.path.isfile(step_log):
        if result.get("return") == StepFailed.api_code:
            return str(shutil.copyfile(step_log, folder / "step.log"))
        with open(step_log, "rb") as step, open(folder / OUTPUT, "ab") as output:
            output.write(os.fsencode(f"\n--- {os.path.basename(step_log)} ---\n"))
            shutil.copyfileobj(step, output)
    return str(folder / OUTPUT)


def _failure(home: Home, log: str, own_status: int, result: dict[str, Any]) -> Trial:
    status = result.get("exit_status") or own_status
    trial = Trial("failed", exit_status=status, signal=signal_name(status), log=log)
    trial.cause = result.get("error") or describe_status(status)
    trial.hint = result.get("hint") or ""
    # Where the engine refused the request, its own words say it best.
    if (result.get("exit_status") or "error" not in result) and (
        finding := diagnose(log, status, home)
    ):
        trial.cause, trial.hint = finding.cause, finding.hint
    return trial


def metrics_of(result: Mapping[str, Any]) -> dict[str, Metric]:
    """What the script reported, or else what it exported."""
    if reported := result.get("metrics"):
        return {name: _metric(value) for name, value in reported.items()}
    exports = (result.get("new_env") or {}).items()
    return {name: _metric(_exported(name, value)) for name, value in exports}


def _exported(name: str, value: object) -> object:
    """Turn an export into a number where it reads as one, except a version such as 3.10."""
    is_number = isinstance(value, str) and _JSON_NUMBER.fullmatch(value.strip())
    return json.loads(str(value)) if is_number and not _IDENTIFIER.search(name) else value


def _metric(value: object) -> Metric:
    if isinstance(value, (int, float)) and not isinstance(value, bool) and abs(value) < math.inf:
        return value
    return value if isinstance(value, str) else json.dumps(value)


def scripts_run(record: Mapping[str, Any]) -> list[str]:
    """The name of each script in a run record."""
    lock = record.get("lock") or {}
    return [script_name(about["repo"], alias) for alias, about in lock.get("scripts", {}).items()]


def packages_of(record: Mapping[str, Any]) -> dict[str, str]:
    """The version of each step that has one, and the content of each Python environment used."""
    versions = {}
    for step in record.get("steps", []):
        if step.get("version"):
            versions[step["label"]] = step["version"]
        if step.get("entry"):
            exports = read_record(Path(step["entry"], "mlc-cached-state.json")).get("new_env", {})
            versions.update(json.loads(exports.get("MLC_PYTHON_ENV_PACKAGES") or "{}"))
    return dict(sorted(versions.items()))
