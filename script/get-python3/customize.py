from __future__ import annotations

import os

import mlc
from mlc.basics import pythons


def run(step: mlc.Step) -> dict[str, str]:
    python = _choose(step)
    major, minor, patch = python.version.split(".")
    return {
        "MLC_PYTHON_BIN_WITH_PATH": python.path,
        "MLC_PYTHON_BIN": os.path.basename(python.path),
        "MLC_PYTHON_BIN_PATH": os.path.dirname(python.path),
        "MLC_PYTHON_VERSION": python.version,
        "MLC_PYTHON_MAJOR_VERSION": major,
        "MLC_PYTHON_MINOR_VERSION": minor,
        "MLC_PYTHON_PATCH_VERSION": patch,
        "MLC_PYTHON_PLATFORM": python.platform,
    }


def _choose(step: mlc.Step) -> pythons.Python:
    given = step.env.get("MLC_PYTHON_BIN_WITH_PATH")
    bounds = {"": step.version, "at least ": step.version_min, "at most ": step.version_max}
    wanted = " and ".join(words + version for words, version in bounds.items() if version)
    name = "version of the given Python" if given else f"Python version ({wanted or 'any'})"
    # A lock's wheels, and imported ones, suit the release that they were chosen for.
    release = str(step.known_pin(name) or "").rpartition(".")[0]
    fitting, unfit = [], []
    for python in [pythons.at_path(given, str(step.user_dir))] if given else pythons.installed():
        if not python.fits(*bounds.values()):
            unfit.append(f"{python.path} is {python.version}")
        elif not release or python.version.startswith(f"{release}."):
            fitting = [python]
            break
        else:
            fitting.append(python)
    if fitting:
        step.observe(name, fitting[0].version)
        return fitting[0]
    raise mlc.Error(
        f"found no Python whose version is {wanted}",
        details=unfit,
        hint="install one (`uv python install VERSION` needs no root), or name it with `--path` "
        "(`--adr.python.path` from a script that depends on this one)",
    )
