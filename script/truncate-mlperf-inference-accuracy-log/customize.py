from __future__ import annotations

from pathlib import Path

import mlc
from mlc_mlperf.rounds import newest_round
from mlc_mlperf.submission.backups import backup_folder
from mlc_mlperf.submission.checker import how_to_find_results
from mlc_mlperf.submission.defaults import find_tree
from mlc_mlperf.submission.files import is_within
from mlc_mlperf.submission.truncation import accuracy_logs, truncate_tree


def plan(step: mlc.Step) -> mlc.Plan:
    root, backups = _folders(step)
    return mlc.Plan(settings={"submission": str(root), "backups": str(backups)})


def run(step: mlc.Step) -> dict[str, str]:
    root, backups = _folders(step)
    submitter = step.inputs["submitter"] or ""
    logs = accuracy_logs(root, submitter)
    if not logs:
        raise mlc.Error(
            f"`{root}` has no accuracy log under DIVISION/{submitter or 'SUBMITTER'}/results",
            hint=how_to_find_results(root, newest_round(), submitter),
        )
    done = truncate_tree(root, backups, step.note, submitter)
    for name in done:
        step.print(name)
    if done:
        step.note(f"the full accuracy logs are backed up in {backups}")
    step.print(f"{len(done)} of {len(logs)} accuracy logs needed truncating or hashing")
    return {
        "MLC_MLPERF_TRUNCATED_LOGS": str(len(done)),
        "MLC_MLPERF_ACCURACY_LOG_BACKUP_DIR": str(backups),
    }


def _folders(step: mlc.Step) -> tuple[Path, Path]:
    root, _ = find_tree(step.inputs["submission_dir"], None, step.results_dir)
    backups = Path(step.inputs["backup_dir"] or backup_folder(root))
    if is_within(backups, root):
        raise mlc.UsageError(
            "the backups would be written inside the submission", hint="choose another --backup_dir"
        )
    return root, backups
