"""Running MLCommons' own checker, which decides whether a submission is valid."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tarfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.rounds import Round
from mlc_mlperf.submission.verdict import OfficialVerdict, TreeVerdict

FOLDER = "tools/submission"
# The checker was one script until 2026, and has been a package since.
PROGRAMS = {
    "submission_checker/main.py": ["-m", "submission_checker.main"],
    "submission_checker.py": ["submission_checker.py"],
}
MAX_LINES = 40


def archive_url(round: Round, mirror: str = "") -> str:
    from mlc_mlperf.benchmarks.sources import mirrored  # slow to load, and few checks fetch

    checker = round.checker
    url = f"https://github.com/{checker.repository}/archive/{checker.revision}.tar.gz"
    return mirrored(url, mirror)


def unpack(archive: Path, into: Path) -> Path:
    """Extract the checker's files from an archive of its repository."""
    try:
        with tarfile.open(archive) as bundle:
            for member in bundle:
                path = PurePosixPath(*PurePosixPath(member.name).parts[1:])
                wanted = path.is_relative_to(FOLDER) and path.suffix in (".py", ".json")
                if wanted and member.isfile() and ".." not in path.parts:
                    content = bundle.extractfile(member)
                    assert content is not None
                    (into / path).parent.mkdir(parents=True, exist_ok=True)
                    (into / path).write_bytes(content.read())
    except (tarfile.TarError, EOFError) as error:
        raise MlperfError(
            f"cannot unpack MLCommons' checker from `{archive}`: {error}",
            hint="clone mlcommons/inference and give --official_checker=PATH",
        ) from None
    return into


def find_program(checkout: Path) -> tuple[Path, list[str]]:
    """Return the folder to run the checker in, and the arguments for Python."""
    for folder in (checkout / FOLDER, checkout):
        for name, arguments in PROGRAMS.items():
            if (folder / name).is_file():
                return folder, arguments
    raise MlperfError(
        f"`{checkout}` has no `{FOLDER}/submission_checker`",
        hint="give --official_checker a checkout of mlcommons/inference, or `fetch`",
    )


def run_official(
    checkout: Path, verdict: TreeVerdict, log: Callable[[str], None], source: str = ""
) -> OfficialVerdict:
    folder, program = find_program(checkout)
    arguments = [
        *("--input", str(verdict.root.resolve()), "--version", verdict.round.name),
        *("--csv", os.devnull, *verdict.options.official_arguments(verdict.round)),
    ]
    done = subprocess.run(
        [sys.executable, "-B", *program, *arguments],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    log(done.stdout)
    if done.returncode == 2:
        raise MlperfError(
            f"the checker in `{checkout}` rejects its arguments",
            details=done.stdout.splitlines()[-1:],
            hint=f"check out {verdict.round.checker.revision}, or give --official_checker=fetch",
        )
    output = done.stdout.replace(f"{verdict.root.resolve()}/", "")  # the tree may move later
    errors = re.findall(r"ERROR(?:\]|:\w+:)\s*(\S.*)", output) or output.splitlines()[-3:]
    shown = list(dict.fromkeys(errors))[:MAX_LINES] if done.returncode else []
    return OfficialVerdict(done.returncode == 0, source or str(checkout), shown)
