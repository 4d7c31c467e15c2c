"""Records the plug-ins that are not built in with a result: their identities and their code."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mlc_mlperf import files
from mlc_mlperf.benchmarks.origins import stamp
from mlc_mlperf.plugins import Plugin
from mlc_mlperf.runner import layout
from mlc_mlperf.runner.plan import RunPlan
from mlc_mlperf.submission.names import MAX_FILE_BYTES, PLUGIN_SOURCE

CHANGES = "mlcrun-changes.txt"


def identities(plan: RunPlan) -> dict[str, str]:
    """Identify each by its name, its digest and the stamps of the files that its flags name."""
    found = {}
    for kind, plugin in _outside(plan).items():
        paths = [plugin.inputs.get(flag) or "" for flag in plugin.paths]
        states = [stamp(Path(path), deep=True) for path in paths if os.path.exists(path)]
        found[kind] = ", ".join([f"{plugin.repo}:{plugin.name} {plugin.digest}", *states])
    return found


def program_files(plan: RunPlan, exports: Mapping[str, Any]) -> list[str]:
    """Identify the files that a command names by an absolute path or through an export.

    Files are hashed unless they are large, so an identical rebuild does not invalidate a result.
    """
    implementation = plan.implementation
    exported = [exports.get(name) for name in sorted(implementation.placeholders) if name.isupper()]
    paths = [Path(str(word)) for word in (*implementation.command, *exported)]
    return [
        stamp(path) if path.stat().st_size > MAX_FILE_BYTES else files.digest(path)[:20]
        for path in paths
        if path.is_absolute() and os.path.isfile(path) and os.access(path, os.R_OK)
    ]


def keep_source(plan: RunPlan, scenario_folder: Path) -> dict[str, dict[str, str]]:
    """Copy each plug-in's folder beside the result, and return a record of each by its kind."""
    root, records = scenario_folder / PLUGIN_SOURCE, {}
    for kind, plugin in _outside(plan).items():
        name = layout.safe_name(f"{plugin.script}-{plugin.digest[:8]}")
        if not (root / name).is_dir():
            _copy(Path(plugin.folder), root / name, scenario_folder.parents[3])
        facts = {"name": plugin.name, "repo": plugin.repo, "digest": plugin.digest}
        records[kind] = {**facts, "source": name}
    kept = {record["source"] for record in records.values()}
    for path in root.glob("*"):
        if path.name not in kept:
            shutil.rmtree(path, ignore_errors=True)
    return records


def _outside(plan: RunPlan) -> dict[str, Plugin]:
    return {kind: plugin for kind, plugin in sorted(plan.plugins.items()) if not plugin.builtin}


def _copy(source: Path, target: Path, results: Path) -> None:
    """Copy a folder in a form that MLCommons' checker accepts, and list the changes.

    The checker rejects large files, and names with a space or a leading dot.
    """
    draft, changes = target.with_name(f".{target.name}"), []
    shutil.rmtree(draft, ignore_errors=True)
    for path in list(_visible_files(source, results)):
        name = str(path.relative_to(source))
        if path.stat().st_size > MAX_FILE_BYTES:
            changes.append(f"{name} is left out for its size")
            continue
        copy = draft / name.replace(" ", "_")
        if " " in name:
            changes.append(f"{name} is {copy.relative_to(draft)} here")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
        copy.chmod(copy.stat().st_mode | path.stat().st_mode & 0o111)
    if changes:
        files.write_text(draft / CHANGES, "\n".join(changes) + "\n")
    files.flush_tree(draft)
    draft.rename(target)


def _visible_files(source: Path, results: Path) -> Iterator[Path]:
    """Yield the files that are not hidden, following links and skipping the `results` folder."""
    seen = {results.resolve()} - {source.resolve()}
    for folder, subfolders, names in os.walk(source, followlinks=True):
        if Path(folder).resolve() in seen:
            subfolders.clear()
            continue
        seen.add(Path(folder).resolve())
        subfolders[:] = sorted(n for n in subfolders if n[0] != "." and n != "__pycache__")
        paths = (Path(folder, name) for name in sorted(names) if name[0] != ".")
        yield from filter(Path.is_file, paths)
