from __future__ import annotations

from pathlib import Path
from typing import Any

import mlc
from mlc_mlperf import community
from mlc_mlperf.rounds import Round
from mlc_mlperf.submission import defaults
from mlc_mlperf.submission.check_command import CheckCommand, refuse_upload
from mlc_mlperf.submission.files import read_fields
from mlc_mlperf.submission.generator import generate
from mlc_mlperf.submission.preprocess import Preprocessing
from mlc_mlperf.submission.request import SubmissionRequest, check_folders
from mlc_mlperf.submission.results_folder import folders_read, scenario_folders, style_of
from mlc_mlperf.submission.system_identity import SystemOverrides

POWER_DOCUMENTS = {
    "analyzer_table": "analyzer_settings_file",
    "power_settings": "power_settings_file",
}
# Each of these inputs does something only together with another.
NEEDS = {
    "noinfer_scenario_results": "preprocess_submission",
    "noinfer_low_accuracy_results": "preprocess_submission",
    "official_checker": "run_checker",
}


def plan(step: mlc.Step) -> mlc.Plan:
    request, check = _request(step, must_exist=False)  # earlier steps may create the results
    settings = {"results": str(request.results), **check.settings()}
    for name in ("submitter", "division", "category"):
        settings[name] = step.inputs[name] or "as each system's description says"
    notes = [] if request.results.is_dir() else [f"there are no results in {request.results} yet"]
    is_community_results = request.results in _community_results(step)
    return mlc.Plan(
        downloads=check.downloads,
        settings=settings,
        notes=[*notes, *_left_out(step, request.results)],
        yields_to_repo=_why_hand_over(step, request.results) if is_community_results else "",
    )


def run(step: mlc.Step) -> dict[str, str]:
    request, check = _request(step, must_exist=True)
    for line in _left_out(step, request.results):
        step.warn(line)
    if request.root.name == defaults.REHEARSAL_TREE and not step.inputs["submission_dir"]:
        real = request.root.with_name(defaults.TREE)
        step.note(f"{real} holds real results, so this rehearsal gets a tree of its own")
    check = check.with_checker_fetched(step)  # download before the submission is locked
    with generate(request, step.note) as draft:
        if request.preprocessing:
            changes = draft.changes or ["nothing to change"]
            step.print("\n  ".join(["Preprocessing:", *changes]) + "\n")
        if step.inputs["run_checker"]:
            return check.run(step, draft)
        draft.install()
        step.note("the tree has not been checked, by mlcrun or by MLCommons' checker")
        step.print(f"Submission: {request.root}")
        return check.pack(step)


def _request(step: mlc.Step, must_exist: bool) -> tuple[SubmissionRequest, CheckCommand]:
    inputs = step.inputs
    refuse_upload(inputs["submitter_id"])
    for name, other in NEEDS.items():
        if inputs[name] and not inputs[other]:
            raise mlc.UsageError(f"--{name} has no effect here", hint=f"add --{other}=yes")
    results, round = defaults.find_results(
        _results_dir(step), inputs["version"], inputs["run_style"], step.results_dir, must_exist
    )
    if "run_style" in step.given and style_of(results) not in ("", inputs["run_style"]):
        raise mlc.UsageError(
            f"--run_style={inputs['run_style']} contradicts `{results}`", hint="leave one out"
        )
    check = CheckCommand.from_inputs(inputs, _tree(step, results, round), round, step.user_dir)
    names = ("submitter", "division", "category", "status", "hw_name")
    preprocessing = Preprocessing(
        infer_scenarios=not inputs["noinfer_scenario_results"],
        infer_low_accuracy=not inputs["noinfer_low_accuracy_results"],
    )
    request = SubmissionRequest(
        results,
        check.root,
        round,
        SystemOverrides(
            **{name: inputs[name] or "" for name in names},
            hw_notes=inputs["hw_notes_extra"] or "",
            sw_notes=inputs["sw_notes_extra"] or "",
            description=_description(step),
        ),
        check.options,
        systems=inputs["systems"] or (),
        clean=bool(inputs["clean"]),
        truncate=not inputs["skip_truncation"],
        preprocessing=preprocessing if inputs["preprocess_submission"] else None,
        both_tiers=bool(inputs["both_tiers"]),
        power_documents={
            k: _file(step, name) for k, name in POWER_DOCUMENTS.items() if inputs[name]
        },
    )
    check_folders(request)
    check.validate(*folders_read(results), reports=inputs["run_checker"])
    return request, check


def _results_dir(step: mlc.Step) -> str | None:
    """Return `--results_dir`, or the community scripts' folder if mlcrun has no results."""
    inputs = step.inputs
    if community_folders := _community_results(step):
        version, style = inputs["version"], inputs["run_style"]
        own, round = defaults.find_results(None, version, style, step.results_dir, False)
        if not community.is_nonempty_folder(own):
            of_round = (
                f for f in community_folders if defaults.round_of_runs(scenario_folders(f)) == round
            )
            return str(next(of_round, community_folders[0]) if version else community_folders[0])
    given: str | None = inputs["results_dir"]
    return given


def _community_results(step: mlc.Step) -> list[Path]:
    if step.inputs["results_dir"]:
        return []
    return community.results_folders(step, step.inputs["run_style"])


def _left_out(step: mlc.Step, taken: Path) -> list[str]:
    return [
        f"the results in {folder} are left out; `--results_dir={folder}` takes those"
        for folder in _community_results(step)
        if folder != taken
    ]


def _why_hand_over(step: mlc.Step, taken: Path) -> str:
    """Say why the community's generator should run instead, or return "".

    It runs only if there is one results folder. Of several, it would silently take one.
    """
    return "" if _left_out(step, taken) else f"the only results, in {taken}, are that repo's"


def _tree(step: mlc.Step, results: Path, round: Round) -> Path:
    tree, base = step.inputs["submission_dir"], step.inputs["submission_base_dir"]
    if tree and base:
        raise mlc.UsageError(
            "--submission_dir and --submission_base_dir both name the tree", hint="leave one out"
        )
    if base:
        return Path(base, "mlperf_submission")
    if tree:
        return Path(tree)
    return defaults.tree_for(results, bool(step.inputs["short_run"]), step.results_dir / round.name)


def _description(step: mlc.Step) -> dict[str, Any]:
    flag = "system_description"
    return read_fields(_file(step, flag)) if step.inputs[flag] else {}


def _file(step: mlc.Step, name: str) -> Path:
    path = Path(step.inputs[name])
    if not path.is_file():
        raise mlc.UsageError(f"--{name} names no file: `{path}`", hint="correct the path")
    return path
