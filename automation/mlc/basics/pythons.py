"""Finding Python interpreters, and asking one what it has installed."""

from __future__ import annotations

import json
import os
import sys

from mlc.errors import Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

ANSWER = "mlc-answer:"
IDENTIFY = "import sys, os; answer = ['%d.%d.%d' % sys.version_info[:3], os.uname()[4]]"
SURVEY = """
import sys
from importlib import metadata, util
answer = {
    "absent": [name for name in sys.argv[1:] if not util.find_spec(name)],
    "packages": [(m["Name"], m["Version"]) for m in (d.metadata for d in metadata.distributions())],
    "folders": sys.path,
}
"""


class Python:
    def __init__(self, path: str, version: str, machine: str) -> None:
        self.path = path
        self.version = version
        self.platform = f"{sys.platform}-{machine}"

    def fits(self, exact: str, lowest: str, highest: str) -> bool:
        """Whether the version is within the bounds. 3.13.5 counts as at most 3.13."""
        own = _numbers(self.version)
        same, low, high = (_numbers(bound) for bound in (exact, lowest, highest))
        return own[: len(same)] == same and own >= low and own[: len(high)] <= high


def at_path(given: str, base: str) -> Python:
    """The interpreter that a path, an environment's folder or a command's name stands for."""
    path = os.path.abspath(os.path.join(base, os.path.expanduser(given)))
    if os.path.isdir(path):
        choices = [f"{path}/{name}" for name in ("bin/python3", "bin/python", "python3")]
    elif "/" in given:
        choices = [path]
    else:
        choices = [*(os.path.abspath(f"{folder}/{given}") for folder in os.get_exec_path()), path]
    # Links stay as they are: a virtual environment's python is a link, and is known by its place.
    if found := next(filter(os.path.isfile, choices), None):
        return Python(found, *ask(found, IDENTIFY))
    raise Error(
        f"there is no Python at `{given}`",
        hint="give an interpreter or an environment's folder, as in `/opt/venv/bin/python`",
    )


def installed() -> Iterator[Python]:
    """The interpreter under mlcrun's own environment, then PATH's, pyenv's and uv's."""
    version = ".".join(map(str, sys.version_info[:3]))
    yield Python(os.path.realpath(sys.executable), version, os.uname().machine)
    import glob

    pyenv = os.environ.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv")
    data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    folders = os.get_exec_path()
    for root in (f"{pyenv}/versions", os.environ.get("UV_PYTHON_INSTALL_DIR", f"{data}/uv/python")):
        folders += sorted(glob.glob(f"{glob.escape(root)}/*3.*/bin"), reverse=True)
    seen = {os.path.realpath(sys.executable)}
    for folder in folders:
        if folder == f"{pyenv}/shims":  # what a shim starts depends on the working directory
            continue
        for name in ("python3", *(f"python3.{minor}" for minor in range(20, 5, -1))):
            path = os.path.realpath(f"{folder}/{name}")
            if path not in seen and os.path.isfile(path):
                seen.add(path)
                try:
                    yield Python(path, *ask(path, IDENTIFY))
                except Error:
                    continue


def ask(python: str, code: str, *arguments: str, options: tuple[str, ...] = ()) -> Any:
    """Run `code` there and return its `answer`, whatever banners the interpreter prints."""
    import subprocess

    program = f"{code}\nimport json; print('\\n{ANSWER}' + json.dumps(answer))"
    hint = "check that it is a working Python 3, and that any module it needs is loaded"
    try:
        done = subprocess.run(
            [python, "-B", *options, "-c", program, *arguments],
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=120,
        )
    except (OSError, subprocess.TimeoutExpired) as failure:
        reason = getattr(failure, "strerror", "it did not answer in two minutes")
        raise Error(f"cannot run `{python}`: {reason}", hint=hint) from failure
    for line in done.stdout.splitlines():
        if line.startswith(ANSWER):
            return json.loads(line.removeprefix(ANSWER))
    details = done.stderr.splitlines()[-3:]
    raise Error(f"`{python}` does not answer as Python does", hint=hint, details=details)


class Survey:
    """What an environment of the user's own holds. Nothing is imported from it or written to it."""

    def __init__(self, python: str, modules: list[str]) -> None:
        from packaging.utils import canonicalize_name

        answer = ask(python, SURVEY, *modules)
        self.absent: list[str] = answer["absent"]
        # The first of a name on sys.path is the one that gets imported.
        self.packages: dict[str, str] = {
            canonicalize_name(name): version for name, version in answer["packages"][::-1] if name
        }
        self.stamp = _stamp([folder for folder in answer["folders"] if folder])


def changed_since(stamp: str) -> str | None:
    """Say why a survey is out of date, if it is. Installing a package changes a folder's time."""
    if stamp and stamp != _stamp(list(json.loads(stamp)["folders"])):
        return "the packages of the given Python changed"
    return None


def _stamp(folders: list[str]) -> str:
    times = {path: os.stat(path).st_mtime_ns if os.path.exists(path) else 0 for path in folders}
    return json.dumps({"PYTHONPATH": os.environ.get("PYTHONPATH", ""), "folders": times})


def _numbers(version: str) -> list[int]:
    parts = version.split(".") if version else []
    if not all(part.isdecimal() for part in parts):
        raise Error(f"`{version}` is not a Python version", hint="write it as `3.12` or `3.12.1`")
    return [int(part) for part in parts]
