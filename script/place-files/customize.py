from __future__ import annotations

import filecmp
import os
import shutil
from pathlib import Path

import mlc
from mlc_cache.drafts import Draft


def plan(step: mlc.Step) -> mlc.Plan:
    folder = Path(step.inputs["folder"])
    if folder.exists() and not folder.is_dir():
        raise mlc.UsageError(f"`{folder}` is not a folder", hint="give `--outdirname` a folder")
    return mlc.Plan(notes=[f"into {folder}"])


def run(step: mlc.Step) -> dict[str, str]:
    source = Path(step.inputs["source"])
    target = Path(step.inputs["folder"], step.inputs["rename"] or source.name)
    files = [path for path in source.rglob("*") if path.is_file()] if source.is_dir() else [source]
    places = {file: target / file.relative_to(source) for file in files}
    for file, place in places.items():
        if place.exists() and not (place.samefile(file) or filecmp.cmp(file, place)):
            raise mlc.Error(
                f"`{place}` is in the way, and is not the file that was fetched",
                hint="move it, or give another `--outdirname`",
            )
    for file, place in places.items():
        if not place.exists():
            _link_or_copy(file.resolve(), place)
    step.note(f"it is in {target}")
    return {"MLC_PLACED_PATH": str(target)}


def _link_or_copy(file: Path, place: Path) -> None:
    """Hard-link the file, which is safe since downloads are read-only; or else copy it."""
    place.parent.mkdir(parents=True, exist_ok=True)
    with Draft(place.parent) as draft:
        try:
            os.link(file, draft)
        except OSError:
            shutil.copy2(file, draft)
        os.replace(draft, place)
