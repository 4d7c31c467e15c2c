from __future__ import annotations

import mlc
from mlc_mlperf.submission.defaults import find_tree
from mlc_mlperf.submission.review import Review, refuse_upload


def plan(step: mlc.Step) -> mlc.Plan:
    review = _review(step)
    notes = [] if review.root.is_dir() else [f"there is no submission in {review.root} yet"]
    return mlc.Plan(downloads=review.downloads, settings=review.settings(), notes=notes)


def run(step: mlc.Step) -> dict[str, str]:
    return _review(step).run(step)


def _review(step: mlc.Step) -> Review:
    inputs = step.inputs
    refuse_upload(inputs["submitter_id"])
    root, round = find_tree(inputs["submission_dir"], inputs["version"], step.results_dir)
    review = Review.from_inputs(inputs, root, round, step.user_dir)
    review.validate()
    return review
