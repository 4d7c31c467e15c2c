"""Putting the running mlcrun on the other machine, in a Python environment of its own.

Between machines of one kind the libraries are copied from here, which needs neither pip nor a
network there. Otherwise the other machine's pip installs the same versions.
"""

from __future__ import annotations

import io
import os
import platform
import shlex
import sys
import zipfile
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from packaging.specifiers import SpecifierSet

from mlc.errors import Error
from mlc.logs import Tail
from mlc.targets.bundle import NAME, Bundle, digest_of, libraries
from mlc.targets.ssh.connection import Connection
from mlc.targets.ssh.options import SshOptions
from mlc_cache.drafts import scratch_folder


@dataclass(frozen=True)
class Machine:
    """What the remote agent says of itself and of this run's folders."""

    root: str
    work: str
    opened: int  # by its file system's clock
    python: str
    version: list[int]
    platform: list[str]


def install(connection: Connection, machine: Machine, options: SshOptions) -> str:
    """Return the path of a Python there that runs this mlcrun."""
    bundle = Bundle()
    version = ".".join(map(str, machine.version))
    libraries_id = digest_of({machine.python + version: bundle.requirements.encode()})[:12]
    venv = os.path.join(machine.root, "envs", os.path.basename(options.venv) or libraries_id)
    python, stamp = f"{venv}/bin/python", f"{libraries_id} {bundle.digest}"
    if connection.call("claim", folder=venv) == stamp:
        connection.call("release", stamp=stamp)
        return python

    connection.say(f"installing mlcrun on {connection.host} in {venv}")
    copied = local_libraries(machine)
    if copied is None and options.no_internet:
        raise Error(
            f"the libraries here do not fit `{connection.host}`, so pip has to fetch them there",
            details=[f"it has Python {version} on {' '.join(machine.platform)}"],
            hint="leave out `--remote_no_internet`; pip there follows its own configuration",
        )
    without_pip = [] if copied is None else ["--without-pip"]
    _run(connection, machine, options, [machine.python, "-m", "venv", *without_pip, venv])
    if copied is None:
        connection.call("write", path=f"{venv}/requirements.txt", text=bundle.requirements)
        pip = [python, "-m", "pip", "install", "-r", f"{venv}/requirements.txt"]
        # A machine's own constraints would contradict the pins.
        _run(connection, machine, options, ["env", "PIP_CONSTRAINT=/dev/null", *pip])
    with scratch_folder() as unpacked:
        site = f"lib/python{version}/site-packages"
        files = {f"{site}/{name}": path for name, path in _unpack(bundle, Path(unpacked)).items()}
        for name, path in (copied or {}).items():
            files[name if name == "bin/uv" else f"{site}/{name}"] = path
        connection.push("mlcrun", files, venv)
    _write_commands(connection, python)
    connection.call("release", stamp=stamp)
    return python


def local_libraries(machine: Machine) -> dict[str, Path] | None:
    """The files of the libraries that mlcrun needs, or None if they would not work there."""
    if machine.platform != [platform.system(), platform.machine(), platform.libc_ver()[0]]:
        return None
    version = ".".join(map(str, machine.version))
    markers = {"python_version": version, "python_full_version": f"{version}.99"}
    files: dict[str, Path] = {}
    for _, library in libraries(markers):
        if library is None or not library.files or not _supports(library, machine):
            return None
        files |= _files_of(library)
    return files


def _supports(library: metadata.Distribution, machine: Machine) -> bool:
    if machine.version == list(sys.version_info[:2]):
        return True
    # Extension modules that are built for one Python only speed up libraries that work without.
    pythons = ",".join(library.metadata.get_all("Requires-Python", []))
    return SpecifierSet(pythons).contains("{}.{}.99".format(*machine.version))


def _files_of(library: metadata.Distribution) -> dict[str, Path]:
    files = {}
    for file in library.files or []:
        path = Path(str(file.locate()))
        if file.parts[-2:] == ("bin", "uv"):
            files["bin/uv"] = path
        elif ".." not in file.parts and file.suffix != ".pyc" and path.is_file():
            files[str(file)] = path
    return files


def _unpack(bundle: Bundle, folder: Path) -> dict[str, Path]:
    with zipfile.ZipFile(io.BytesIO(bundle.wheel())) as wheel:
        files = {}
        for member in wheel.infolist():
            files[member.filename] = Path(wheel.extract(member, folder))
            files[member.filename].chmod(member.external_attr >> 16 & 0o777)
        return files


def _write_commands(connection: Connection, python: str) -> None:
    """Write `mlc` and its short commands to a folder for the steps' PATH."""
    for point in metadata.distribution(NAME).entry_points:
        start = f"import sys,{point.module};sys.argv[0]='{point.name}'"
        code = f"{start};sys.exit({point.module}.{point.attr}())"
        text = f'#!/bin/sh\nexec {shlex.join([python, "-c", code])} "$@"\n'
        connection.call(
            "write", path=f"{Path(python).parent}/commands/{point.name}", text=text, mode=0o755
        )


def _run(connection: Connection, machine: Machine, options: SshOptions, argv: list[str]) -> None:
    output = Tail()
    status = connection.run(argv, machine.work, lambda _, data: output.add(data), options.env)
    connection.raise_if_interrupted()
    if status:
        raise Error(
            f"`{shlex.join(argv)}` failed on `{connection.host}`",
            details=output.last_lines(8),
            hint="fix that there, or choose another Python with `--remote_python=PATH`",
        )
