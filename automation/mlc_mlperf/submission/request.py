"""What the generator is asked to make."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mlc_mlperf.errors import RequestError
from mlc_mlperf.rounds import Round
from mlc_mlperf.submission.backups import backup_folder
from mlc_mlperf.submission.files import is_within
from mlc_mlperf.submission.options import CheckOptions
from mlc_mlperf.submission.preprocess import Preprocessing
from mlc_mlperf.submission.results_folder import folders_read
from mlc_mlperf.submission.system_identity import SystemOverrides


@dataclass(frozen=True)
class SubmissionRequest:
    """The generator's inputs. `results` holds the system folders, and `root` is the tree."""

    results: Path
    root: Path
    round: Round
    overrides: SystemOverrides = field(default_factory=SystemOverrides)
    options: CheckOptions = field(default_factory=CheckOptions)
    systems: Sequence[str] = ()
    clean: bool = False
    truncate: bool = True
    preprocessing: Preprocessing | None = None
    both_tiers: bool = False
    power_documents: Mapping[str, Path] = field(default_factory=dict)


def check_folders(request: SubmissionRequest) -> None:
    """Refuse folders that overlap, since the results must never be written to."""
    root, backups = request.root, backup_folder(request.root)
    for folder, role in ((root, "the submission folder"), (backups, "the folder for backups")):
        if folder.exists() and not folder.is_dir():
            raise RequestError(
                f"{role} `{folder}` is a file", hint="choose another --submission_dir"
            )
        for results in folders_read(request.results):
            if is_within(results, folder):
                raise RequestError(
                    f"{role} `{folder}` holds the results `{results}`",
                    hint="choose a --submission_dir of its own, beside the results",
                )
            if is_within(folder, results):
                raise RequestError(
                    f"{role} `{folder}` is inside the results, which are never written to",
                    hint=f"choose a --submission_dir outside `{results.resolve()}`",
                )
