"""Finding a serving engine that the user has installed, and its version."""

from __future__ import annotations

import os
import re
import subprocess
from importlib.metadata import distributions
from pathlib import Path

import mlc

VERSION_SECONDS = 60  # A build for a GPU starts the driver first.


def named_program(name: str, given: str) -> str:
    """Find the program that `--server_program` names: the file, its folder, or the one above."""
    for path in (Path(given), Path(given, name), Path(given, "bin", name)):
        if path.is_file() and os.access(path, os.X_OK):
            return str(path)
    raise mlc.UsageError(
        f"`--server_program={given}` is not a program that can be run",
        hint=f"give the path of `{name}`, or of the folder that it is installed in",
    )


def package_version(program: str, package: str) -> str:
    """Read the version from the installed package. Running `--version` would load PyTorch."""
    prefix = Path(program).resolve().parent.parent
    folders = [str(folder) for folder in prefix.glob("lib*/python3*/*-packages")]
    return next((found.version for found in distributions(name=package, path=folders)), "")


def printed_version(program: str) -> str:
    """Parse llama.cpp's `version: BUILD (COMMIT)`. A BUILD of 0 or 1 gives way to COMMIT."""
    answer = subprocess.run(
        [program, "--version"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=VERSION_SECONDS,
    )
    output = answer.stdout + answer.stderr
    if answer.returncode:
        raise mlc.Error(
            f"`{program} --version` failed",
            details=output.splitlines()[-3:],
            hint="fix that installation, or name another with `--server_program`",
        )
    found = re.search(r"version: ([\w.+-]+)(?: \((\w+)\))?", output)
    if not found:
        return ""
    return found[2] if found[1] in ("0", "1") and found[2] else found[1]
