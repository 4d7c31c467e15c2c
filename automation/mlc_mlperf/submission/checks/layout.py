"""Rules for the tree as a whole: its names, sizes and stray files."""

from __future__ import annotations

import os
from pathlib import Path

from mlc_mlperf.submission.files import files_in, folders_in
from mlc_mlperf.submission.findings import Findings
from mlc_mlperf.submission.names import MAX_FILE_BYTES
from mlc_mlperf.submission.tree import CALIBRATION, DIVISIONS, Place

ROOT_SUFFIXES = (".md", ".pdf")
ROOT_FOLDERS = (*DIVISIONS, ".git", ".github", "assets")
MOVE_OUT = "move it out of the submission"


def check_root(root: Path, findings: Findings) -> None:
    for name in files_in(root):
        if not name.endswith(ROOT_SUFFIXES):
            wanted = "only .md and .pdf files beside the divisions"
            findings.add(root / name, "tree/root-files", "another file", wanted, MOVE_OUT)
    for name in folders_in(root):
        if name not in ROOT_FOLDERS:
            fix = f"rename it or {MOVE_OUT}: nothing in it is checked"
            findings.add(
                root / name, "tree/division", name, " or ".join(DIVISIONS), fix, fatal=False
            )
    for division in DIVISIONS:
        for name in files_in(root / division):
            wanted = "only submitters' folders"
            findings.add(root / division / name, "tree/division-files", "a file", wanted, MOVE_OUT)


def check_submitter(place: Place, findings: Findings) -> None:
    _check_name(str(place.base), findings)
    for folder, subfolders, files in os.walk(place.base):
        if not subfolders and not files:
            findings.add(folder, "tree/empty-folder", "an empty folder", "none", "remove it")
        for name in subfolders + files:
            _check_name(os.path.join(folder, name), findings)
        for name in files:
            _check_file(os.path.join(folder, name), findings)
    if place.round.rules.systems_need_results:
        _check_systems_have_results(place, findings)
    needs_calibration = place.round.rules.calibration_file and not place.is_open
    if needs_calibration and not any((place.base / name).is_file() for name in CALIBRATION):
        fix = "describe there how the models were calibrated and quantised"
        wanted = " or ".join(CALIBRATION)
        findings.add(place.base / CALIBRATION[0], "tree/calibration", "no such file", wanted, fix)


def _check_name(path: str, findings: Findings) -> None:
    name = os.path.basename(path)
    if name.startswith("."):
        findings.add(path, "tree/dot-file", name, "no name that starts with a dot", MOVE_OUT)
    if " " in name:
        findings.add(path, "tree/space", name, "no space in a name", "rename it")
    if name.endswith("__pycache__"):
        findings.add(path, "tree/pycache", name, "no compiled Python", "remove it")


def _check_file(path: str, findings: Findings) -> None:
    if os.path.islink(path):
        # MLCommons' checker follows a relative link from the tree's root, not from the link.
        target = os.readlink(path)
        if not (os.path.exists(path) and (findings.root / target).exists()):
            fix = "put the file itself there"
            findings.add(
                path, "tree/link", f"a link to {target}", "a link that can be followed", fix
            )
            return
    size = os.path.getsize(path)
    if size > MAX_FILE_BYTES:
        fix = f"truncate it if it is an accuracy log, or {MOVE_OUT}"
        findings.add(path, "tree/size", f"{size} bytes", f"at most {MAX_FILE_BYTES}", fix)


def _check_systems_have_results(place: Place, findings: Findings) -> None:
    described = place.base / "systems"
    paths = {name: place.measurements / name for name in folders_in(place.measurements)}
    paths |= {n[:-5]: described / n for n in files_in(described) if n.endswith(".json")}
    for system, path in paths.items():
        if not (place.results / system).is_dir():
            fix = "add its results, or remove it"
            findings.add(path, "tree/unused-system", "no results", f"results/{system}", fix)
