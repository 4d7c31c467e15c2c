"""A submission's source folder: the code that made its results."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import mlc_mlperf
from mlc_mlperf.files import write_text
from mlc_mlperf.submission.files import files_under, folders_in, remove_empty_folders
from mlc_mlperf.submission.generated_files import GeneratedFiles
from mlc_mlperf.submission.names import PLUGIN_SOURCE
from mlc_mlperf.submission.provenance import plugin_folders, read_provenance, used_our_harness
from mlc_mlperf.submission.results_folder import MeasuredRun
from mlc_mlperf.submission.tree import Place, scenarios

HARNESS = Path(mlc_mlperf.__file__).parent


def saved_plugins(runs: Iterable[MeasuredRun]) -> dict[str, Path]:
    """Return the copies of plug-ins that were saved with these runs, by folder name."""
    folders = (run.folder / PLUGIN_SOURCE for run in runs)
    return {name: folder / name for folder in folders for name in folders_in(folder)}


def add_source(submitter: Place, old: Place, plugins: dict[str, Path]) -> Iterator[str]:
    """Fill each model's source folder, and yield what the submitter still has to add."""
    for model, provenances in _provenances_by_model(submitter).items():
        folder, earlier = replace(submitter, model=model).source, replace(old, model=model).source
        if earlier.is_file() or earlier.is_symlink() or earlier.parent.is_symlink():
            continue
        lines = []
        if any(map(used_our_harness, provenances)):
            _copy_harness(folder / "mlcrun" / HARNESS.name)
            lines.append(
                "`mlcrun/` holds the source of mlcrun's harness, which made these results."
            )
        for name in _plugins_of(provenances):
            if name in plugins:
                shutil.copytree(plugins[name], folder / PLUGIN_SOURCE / name)
            else:
                yield f"the results of {model} have no copy of the plug-in `{name}`: add its source"
        if (folder / PLUGIN_SOURCE).exists():
            lines.append(
                f"`{PLUGIN_SOURCE}/` holds the plug-ins that these results were measured "
                "with. Each result's mlcrun-result.json names its own."
            )
        if not lines and not earlier.exists():
            lines.append("The submitter has not added the source that made these results yet.")
        if lines:
            write_text(folder / "README.md", "\n\n".join([f"# {folder.name}", *lines]) + "\n")


def remove_unused_plugins(submitter: Place, generated: GeneratedFiles) -> None:
    """Delete the generated copies of plug-ins that no result uses any more."""
    for model, provenances in _provenances_by_model(submitter).items():
        folder = replace(submitter, model=model).source / PLUGIN_SOURCE
        if folder.resolve() != submitter.base.resolve() / folder.relative_to(submitter.base):
            continue  # the folder is reached through a link that the user made
        for unused in set(folders_in(folder)) - set(_plugins_of(provenances)):
            paths = [folder / unused / name for name in files_under(folder / unused)]
            names = [str(path.relative_to(generated.base)) for path in paths]
            if names and all(map(generated.is_generated, names)):
                shutil.rmtree(folder / unused)
                remove_empty_folders(folder)


def _provenances_by_model(submitter: Place) -> dict[str, list[dict[str, Any]]]:
    found: dict[str, list[dict[str, Any]]] = {}
    for system in submitter.children():
        for run in scenarios(system):
            found.setdefault(run.model, []).append(read_provenance(run.measurements))
    return found


def _plugins_of(provenances: Sequence[dict[str, Any]]) -> list[str]:
    return sorted({name for provenance in provenances for name in plugin_folders(provenance)})


def _copy_harness(target: Path) -> None:
    for name in files_under(HARNESS):
        if name.endswith((".py", ".json")) and (HARNESS / name).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(HARNESS / name, target / name)
