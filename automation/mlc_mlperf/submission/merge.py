"""Merging a newly built submitter's folder with what the submission already has."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.rounds import all_rounds
from mlc_mlperf.submission.backups import backup_folder
from mlc_mlperf.submission.builder import add_mapping
from mlc_mlperf.submission.files import files_under, read_mapping
from mlc_mlperf.submission.generated_files import GeneratedFiles
from mlc_mlperf.submission.names import MAPPING
from mlc_mlperf.submission.source_code import remove_unused_plugins
from mlc_mlperf.submission.staging import StagingArea
from mlc_mlperf.submission.tree import Place, scenarios


def merge(
    old: Place, staging: StagingArea, replaced: Sequence[Place], *, keep_old: bool
) -> Iterator[str]:
    """Build the merged folder of the submitter `old` in the staging area.

    `replaced` lists the systems or single results that new ones replace. Yields a note for each of
    them that had files of the user's, which are moved to the backups.
    """
    built, merged = replace(old, root=staging.built), replace(old, root=staging.merged)
    _expect_no_link(old.base, old.root)
    if keep_old and old.base.is_dir():
        shutil.copytree(old.base, merged.base, symlinks=True, copy_function=_link)
    generated = GeneratedFiles(merged.base)
    for place in replaced:
        yield from _remove_old_files(replace(place, root=merged.root), generated, staging)
    for name in files_under(built.base):
        _expect_no_link((merged.base / name).parent, merged.root)
        _add_new_file(built.base / name, name, generated)
    remove_unused_plugins(merged, generated)
    if merged.children() or generated.users_files():
        generated.save()
    else:
        shutil.rmtree(merged.base, ignore_errors=True)


def add_unchanged_files(staging: StagingArea, parts: Sequence[str]) -> None:
    """Link everything outside `parts` into the merged tree, so that the whole can be checked."""
    root = staging.root
    left_out = {staging.folder, staging.merged, root / ".git", *map(root.joinpath, parts)}
    shutil.copytree(
        root,
        staging.merged,
        symlinks=True,
        ignore=lambda folder, names: [name for name in names if Path(folder, name) in left_out],
        copy_function=_link,
        dirs_exist_ok=True,
    )
    for part in parts:
        with suppress(OSError):
            (staging.merged / part).parent.rmdir()


def lost_results(old: Place, staging: StagingArea) -> Iterator[str]:
    """Yield a note for each result that the old submission has and the merged one lacks."""
    for place in (each for system in old.children() for each in scenarios(system)):
        if not replace(place, root=staging.merged).results.exists():
            yield f"{place.label} was in the submission and is not any more"


def _expect_no_link(folder: Path, root: Path) -> None:
    """Refuse a path with a link in it: writing there would change files outside the submission."""
    name = folder.relative_to(root)
    for part in (name, *name.parents[:-1]):
        if (root / part).is_symlink():
            raise MlperfError(
                f"`{part}` in the submission is a link, which the generator does not write through",
                hint="replace the link by a folder, or choose another --submission_dir",
            )


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def _remove_old_files(
    place: Place, generated: GeneratedFiles, staging: StagingArea
) -> Iterator[str]:
    files = [place.readme] if place.scenario else [place.readme, place.description, place.nameplate]
    # The tree may have been laid out for another round.
    folders = {each for round in all_rounds() for each in replace(place, round=round).folders}
    for folder in (*folders, place.description.parent):
        _expect_no_link(folder, place.root)
    files += [folder / name for folder in folders for name in files_under(folder)]
    keep = f"replaced-{staging.stamp}"
    saved = 0
    for path in dict.fromkeys(filter(os.path.lexists, files)):
        if not generated.is_generated(str(path.relative_to(generated.base))):
            target = staging.backups / keep / path.relative_to(place.root)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, target, follow_symlinks=False)
            saved += 1
        path.unlink()
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            folder.parent.rmdir()
    if saved:
        kept = backup_folder(staging.root) / keep
        yield f"{place.label} had files that you added or edited ({saved}); they are now in {kept}"


def _add_new_file(source: Path, name: str, generated: GeneratedFiles) -> None:
    target = generated.base / name
    is_users_file = os.path.lexists(target) and not generated.is_generated(name)
    if name == MAPPING:
        entries = read_mapping(source)
        if not entries.items() <= read_mapping(target).items():
            add_mapping(target, entries)
    elif not is_users_file:
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)
    if not is_users_file:
        generated.record(name)
