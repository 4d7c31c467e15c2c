from __future__ import annotations

import mlc
from mlc_mlperf import community
from mlc_mlperf.submission.check_command import CheckCommand, refuse_upload
from mlc_mlperf.submission.defaults import find_tree


def plan(step: mlc.Step) -> mlc.Plan:
    check = _command(step, announce=False)
    notes = [] if check.root.is_dir() else [f"there is no submission in {check.root} yet"]
    return mlc.Plan(downloads=check.downloads, settings=check.settings(), notes=notes)


def run(step: mlc.Step) -> dict[str, str]:
    return _command(step, announce=True).run(step)


def _command(step: mlc.Step, announce: bool) -> CheckCommand:
    inputs = step.inputs
    refuse_upload(inputs["submitter_id"])
    root, round = find_tree(
        inputs["submission_dir"], inputs["version"], step.results_dir, bool(inputs["short_run"])
    )
    community_trees = [] if inputs["submission_dir"] else community.submission_trees(step)
    if community_trees and not root.is_dir():
        root, round = find_tree(str(community_trees.pop(0)), inputs["version"], step.results_dir)
    for tree in community_trees if announce else ():
        step.note(f"{tree} is not checked; `--submission_dir={tree}` checks that one")
    check = CheckCommand.from_inputs(inputs, root, round, step.user_dir)
    check.validate()
    return check
