from __future__ import annotations

import filecmp
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import mlc
from mlc.basics.files import visible_files
from mlc.run.caching.misses import a_few
from mlc_cache.drafts import Draft


def plan(step: mlc.Step) -> mlc.Plan:
    folder = Path(step.inputs["folder"])
    if folder.exists() and not folder.is_dir():
        raise mlc.UsageError(f"`{folder}` is not a folder", hint="give `--outdirname` a folder")
    return mlc.Plan(notes=[f"into {folder}"])


def run(step: mlc.Step) -> dict[str, str]:
    source = Path(step.inputs["source"])
    target = Path(step.inputs["folder"], step.inputs["rename"] or source.name)
    if source.resolve() in target.resolve().parents:
        raise mlc.UsageError(
            f"`{target}` is inside `{source}`", hint="give `--outdirname` a folder outside it"
        )
    files = _files_under(source) if source.is_dir() else [source]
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
    if others := sorted(set(visible_files(target)) - set(places.values())):
        names = [str(path.relative_to(target)) for path in others]
        step.warn(f"{target} also holds {a_few(names)}, which did not come from {source}")
    step.note(f"it is in {target}")
    return {"MLC_PLACED_PATH": str(target)}


def _files_under(folder: Path, *above: Path) -> Iterator[Path]:
    """Yield the files that a reader sees, also through linked folders, but not in circles."""
    for path in folder.iterdir() if folder.resolve() not in above else ():
        if path.is_dir():
            yield from _files_under(path, folder.resolve(), *above)
        elif path.is_file():
            yield path


def _link_or_copy(file: Path, place: Path) -> None:
    """Hard-link the file, which is safe since downloads are read-only; or else copy it."""
    place.parent.mkdir(parents=True, exist_ok=True)
    with Draft(place.parent) as draft:
        try:
            os.link(file, draft)
        except OSError:
            shutil.copy2(file, draft)
        os.replace(draft, place)
