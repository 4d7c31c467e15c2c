"""Names the folders of results: BASE/{test,fast,valid}_results/SYSTEM/MODEL/SCENARIO."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.runner.plan import RunPlan
from mlc_mlperf.submission.provenance import holds_real_runs

SHORT = "-short"


def base_folder(plan: RunPlan, home_results: Path) -> Path:
    return Path(plan.results_dir) if plan.results_dir else home_results / plan.round


def check_writable(base: Path) -> None:
    """Raise if `base` is not writable. It writes nothing, so a dry run can call it."""
    nearest = next(path for path in (base, *base.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        problem = "is not a folder"
    elif not os.access(nearest, os.W_OK | os.X_OK):
        problem = "is read-only"
    else:
        return
    raise MlperfError(
        f"cannot write results: `{nearest}` {problem}",
        hint="give `--results_dir` a folder that you can write to",
    )


def system_fields(plan: RunPlan, framework_version: str) -> dict[str, str]:
    """Return the parts of the system's name, with the keys of mlc-sut-info.json."""
    implementation, device = plan.implementation, plan.device
    fields = {
        "system_name": plan.hw_name,
        "implementation": implementation.folder_name or implementation.plugin.value,
        "device": device.folder_name or device.plugin.value,
        "framework": f"{plan.framework}-v{framework_version.partition('+')[0]}",
        "run_config": plan.config,
    }
    return {key: safe_name(value) for key, value in fields.items()}


def model_folder(
    plan: RunPlan, home_results: Path, framework_version: str, parts: Sequence[str]
) -> Path:
    """Return the folder that holds a model's scenarios. `parts` lists what is unofficial."""
    system = "-".join(system_fields(plan, framework_version).values())
    mode = f"{plan.execution_mode}_results"
    return base_folder(plan, home_results) / mode / system / _model_name(plan, parts)


def submission_name(plan: RunPlan, base: Path) -> str:
    """Name the submission's folder, so that trials and short runs stay out of the real one."""
    kind = "trial" if plan.trial else "short" if plan.short else plan.execution_mode
    if kind == "valid" and plan.is_shorter_than_rules and holds_real_runs(base / "submission"):
        kind = "short"
    return "submission" if kind == "valid" else f"{kind}_submission"


def work_folder(scenario_folder: Path) -> Path:
    """Return the folder for unfinished and replaced runs, which submissions never read."""
    base = scenario_folder.parents[3]
    return base / "work" / scenario_folder.relative_to(base)


def target_file(scenario_folder: Path) -> Path:
    """Return the file of a stored target. All execution modes and `_short` runs share it."""
    model, system, _, base = list(scenario_folder.parents)[:4]
    name = model.name.removesuffix(SHORT)
    return base / "targets" / system.name / name / f"{scenario_folder.name}.json"


def _model_name(plan: RunPlan, parts: Sequence[str]) -> str:
    name = safe_name(plan.model)
    if parts:
        name += "-trial" if plan.trial else "-unofficial"
    if parts and (plan.checkpoint or plan.dataset):
        # Runs on different files of the user's must not replace each other.
        names = [plan.checkpoint, plan.dataset]
        name += "-" + hashlib.sha256(repr(names).encode()).hexdigest()[:6]
    return name + (SHORT if plan.short else "")


def short_name(value: object) -> str:
    """Format a flag's value for a folder's name; as a digest if it is long or unsafe."""
    text = as_text(value)
    plain = re.fullmatch(r"[\w.-]{1,24}", text, re.ASCII)
    return text if plain else hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def as_text(value: object) -> str:
    """Format a flag's value as a user would type it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def safe_name(text: str) -> str:
    return re.sub(r"[^\w.-]", "_", text).lstrip(".")
