"""Write get-python-env's pins/3.N.txt afresh: `.venv/bin/python tools/update_pins.py`.

Every set is resolved together with the others, so that any choice of sets shares one version of
each package. The files hold names and versions alone, and so suit any index.
"""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path

from uv import find_uv_bin

from mlc.basics.pip_settings import read_pip_settings

SCRIPT = Path(__file__).resolve().parent.parent / "script/get-python-env"
PYTHONS = ("3.10", "3.11", "3.12", "3.13")
BUILD_TOOLS = ["setuptools", "wheel"]
PLATFORMS = {
    "x86_64-manylinux_2_28": "sys_platform == 'linux' and platform_machine == 'x86_64'",
    "aarch64-manylinux_2_35": "sys_platform == 'linux' and platform_machine == 'aarch64'",
    "aarch64-apple-darwin": "sys_platform == 'darwin'",
}


def requirements(platform: str) -> list[str]:
    names = list(BUILD_TOOLS)
    for members in json.loads((SCRIPT / "sets.json").read_bytes()).values():
        for member in members:
            version = f"=={member['version']}" if "version" in member else ""
            kinds = ("name", "cuda", "x86_cpu") if platform.startswith("x86_64") else ("name",)
            names += [member[kind] + version for kind in kinds if kind in member]
    return names


def resolve(python: str, platform: str) -> list[str]:
    # Only the main index counts: a wheel that lies on this machine is no pin for another.
    ignored = ("UV_INDEX", "UV_FIND_LINKS")
    env = {**os.environ, **read_pip_settings().uv_environment(), "MACOSX_DEPLOYMENT_TARGET": "14.0"}
    options = ["--python-version", python, "--python-platform", platform, "--no-python-downloads"]
    options += ["--only-binary=:all:", "--no-binary=rouge-score", "--no-annotate", "--no-header"]
    return subprocess.run(
        [find_uv_bin(), "pip", "compile", "--quiet", "-", *options],
        input="\n".join(requirements(platform)),
        env={name: value for name, value in env.items() if value and name not in ignored},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout.split()


def merge(pins_by_marker: dict[str, list[str]]) -> list[str]:
    """One line for a package whose version all platforms agree on, else one for each platform."""
    by_name: dict[str, dict[str, str]] = {}
    for marker, pins in pins_by_marker.items():
        for pin in pins:
            by_name.setdefault(pin.partition("==")[0], {})[marker] = pin
    lines: list[str] = []
    for _, choices in sorted(by_name.items()):
        agreed = set(choices.values())
        lines += agreed if len(agreed) == 1 else [f"{p} ; {m}" for m, p in choices.items()]
    return lines


def main() -> None:
    for python in PYTHONS:
        lines = merge({marker: resolve(python, name) for name, marker in PLATFORMS.items()})
        header = f"# Versions for Python {python}, written by tools/update_pins.py"
        (SCRIPT / "pins" / f"{python}.txt").write_text("\n".join([header, *lines, ""]))
        print(f"Python {python}: {len(lines)} pins")


if __name__ == "__main__":
    main()
