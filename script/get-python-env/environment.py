"""Turning sets of packages into requirements, and those into an environment."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypedDict

import mlc
from mlc.basics import pythons, uv
from mlc.basics.resolver import Package, compatible_pins, read_pins
from mlc.basics.wheels import Wheels
from mlc.units import format_size
from mlc_cache.urls import local_path

MEGABYTE = 10**6
DISK_PER_DOWNLOADED_BYTE = 5  # the wheel itself, and about four times as much unpacked
LEFT_OUT = {"openvino-telemetry"}
CUDA_BUILD_PINS = ("cuda-", "nvidia-", "triton")  # pins that follow PyPI's PyTorch
TELEMETRY_OFF = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "DO_NOT_TRACK")

# One package of a set in sets.json, with what builds.json says of it for the device.
Member = TypedDict(
    "Member",
    {
        "name": str,
        "module": str,  # what shows that it is installed
        "version": str,
        "download_mb": int,
        "cuda_mb": int,
        "build": str,  # this and the next two replace the name
        "cuda": str,
        "x86_cpu": str,
        "index": str,  # the name of PyTorch's own index that has it
        "pages": list[str],  # further packages from that index
        "with": list[str],  # further requirements
    },
    total=False,
)


class Extra(NamedTuple):
    """A requirement from `--packages`."""

    text: str
    name: str  # in canonical form
    allows: Callable[[str], bool]  # given a version


def estimate(step: mlc.Step) -> mlc.Plan:
    wheels = _wheels(step)
    notes = []
    if (packages := wheels.known()) is not None:
        downloads = wheels.missing(packages)
        size = sum(package["size"] or 0 for package in packages)
    else:
        members = _members(step)
        downloads = [(f"{m['name']} and what it needs", _download_size(step, m)) for m in members]
        size = sum(size or 0 for _, size in downloads)
        downloads += [(extra.text, None) for extra in _extras(step)]
        downloads = [] if wheels.settings.is_local else downloads
        torch = _cpu_torch(step)
        if torch and not _on_disk(wheels, f"torch-{torch['version']}+cpu-*.whl"):
            fallback = format_size(torch["cuda_mb"] * MEGABYTE)
            notes.append(f"if no CPU build of PyTorch can be had, PyPI's takes about {fallback}")
    return mlc.Plan(downloads=downloads, disk=size * DISK_PER_DOWNLOADED_BYTE, notes=notes)


def build(step: mlc.Step) -> dict[str, str]:
    wheels = _wheels(step)
    packages = wheels.pin(lambda: _resolve(step, wheels))
    if _cpu_torch(step) and any(p["name"].startswith("nvidia-") for p in packages):
        size = format_size(sum(package["size"] or 0 for package in packages))
        step.warn(
            f"found no CPU build of PyTorch, so PyPI's CUDA build is used: {size} of packages "
            "(to avoid it, put a `+cpu` wheel where pip's `find-links` points)"
        )
    folder = step.work_dir / "env"
    uv.run_offline(step, ["venv", "--no-project", "--clear", "--python", wheels.python, folder])
    python = folder / "bin/python"
    wheels.install(packages, "--python", python)
    switches = "; ".join(f"os.environ.setdefault({name!r}, '1')" for name in TELEMETRY_OFF)
    site_packages = next(folder.glob("lib/python*/site-packages"))
    (site_packages / "mlcrun-telemetry-off.pth").write_text(f"import os; {switches}\n")
    installed = [str(path.relative_to(step.work_dir)) for path in site_packages.glob("*.dist-info")]
    (step.work_dir / "installed.list").write_text("\n".join(sorted(installed)))
    return _exports(python, {package["name"]: package["version"] for package in packages})


def inspect(step: mlc.Step) -> dict[str, str]:
    """Check the user's environment by what can be imported: vendors rename their builds."""
    python = step.env["MLC_PYTHON_BIN_WITH_PATH"]
    members = _members(step)
    modules = [member["module"] for member in members]
    survey = step.memoize((python, *modules), lambda: pythons.Survey(python, modules))
    lacking = {m["name"]: "is not installed" for m in members if m["module"] in survey.absent}
    for extra in _extras(step):
        version = survey.packages.get(extra.name)
        if version is None or not extra.allows(version):
            lacking[extra.text] = f"is at {version}" if version else "is not installed"
    if lacking:
        import shlex

        raise mlc.Error(
            f"`{python}` lacks packages that this run needs",
            details=[f"{name} {state}" for name, state in lacking.items()],
            hint=f"run `{shlex.join([python, '-m', 'pip', 'install', *lacking])}`, or leave out "
            "`--python` to have an environment made",
        )
    step.observe("packages of the given Python", survey.packages)
    return {**_exports(Path(python), survey.packages), "MLC_PYTHON_ENV_STAMP": survey.stamp}


def requirement_of(member: Member, device: str, platform: str) -> str:
    name = member["name"]
    if "build" in member:
        name = member["build"]
    elif device.startswith("cuda"):
        name = member.get("cuda", name)
    elif platform == "linux-x86_64":
        name = member.get("x86_cpu", name)
    return f"{name}=={member['version']}" if "version" in member else name


def _resolve(step: mlc.Step, wheels: Wheels) -> list[Package]:
    device, platform = step.inputs["device"], step.env["MLC_PYTHON_PLATFORM"]
    wanted = {m["name"]: requirement_of(m, device, platform) for m in _members(step)}
    resolver = wheels.resolver
    if _cpu_torch(step):
        found, resolver = wheels.find_torch_build(f"{wanted['torch']}+cpu")
        wanted["torch"] += "+cpu" if found else ""
    elif torch := next((member for member in _members(step) if "index" in member), None):
        wanted["torch"] += f"+{torch['index']}"
        found, resolver = wheels.find_torch_build(wanted["torch"], torch.get("pages", ()))
        if not found:
            raise mlc.Error(
                f"cannot find {wanted['torch']}, which only PyTorch's own index has",
                hint="check the network and HTTPS_PROXY, put its wheel where pip's `find-links` "
                "points, or give `--python` an environment that has it",
            )
    elif "torch" in wanted and device == "cuda":
        # A `+cpu` wheel among the user's links would satisfy the plain version.
        wanted["torch"] += f",!={wanted['torch'].partition('==')[2]}+cpu"
    extras = [extra.text for extra in _extras(step)]
    extras += [text for member in _members(step) for text in member.get("with", ())]
    others = [member["build"] for member in _members(step) if "build" in member]
    pins = compatible_pins([*extras, *others], _pins(step))
    if device not in ("cpu", "cuda"):
        pins = [pin for pin in pins if not pin.startswith(CUDA_BUILD_PINS)]
    packages = resolver.resolve([*wanted.values(), *extras], pins)
    return [package for package in packages if package["name"] not in LEFT_OUT]


def _cpu_torch(step: mlc.Step) -> Member | None:
    """Return PyTorch's row if a `+cpu` build is needed: on Linux, PyPI's build is for CUDA."""
    if step.inputs["device"] != "cpu" or sys.platform != "linux":
        return None
    return next((member for member in _members(step) if member["name"] == "torch"), None)


def _members(step: mlc.Step) -> list[Member]:
    sets = json.loads((step.script_dir / "sets.json").read_bytes())
    replaced = {extra.name for extra in _extras(step)}
    build = json.loads((step.script_dir / "builds.json").read_bytes()).get(
        step.inputs["device"], {}
    )
    members = (member for name in ["base", *_sets(step)] for member in sets[name])
    return [m | build.get(m["name"], {}) for m in members if m["name"] not in replaced]


def _sets(step: mlc.Step) -> list[str]:
    return sorted(set(step.inputs["sets"] or []))


def _extras(step: mlc.Step) -> list[Extra]:
    """Parse `--packages`. It was split at commas, so rejoin ranges such as `a>=1,<2`."""
    texts: list[str] = []
    for item in filter(None, map(str.strip, step.inputs["packages"] or [])):
        if texts and (item[0] in "<>=!~" or texts[-1].count("[") > texts[-1].count("]")):
            texts[-1] += f",{item}"
        else:
            texts.append(item)
    return sorted(map(_parse_extra, texts), key=lambda extra: extra.text)


def _parse_extra(text: str) -> Extra:
    from packaging.requirements import InvalidRequirement, Requirement  # Slow to import.
    from packaging.utils import canonicalize_name

    try:
        parsed = Requirement(text)
    except InvalidRequirement as failure:
        raise mlc.UsageError(
            "`--packages` holds something that is not a requirement",
            details=str(failure).splitlines(),
            hint="write each as pip does, such as `scipy==1.15.3`",
        ) from failure
    allows = partial(parsed.specifier.contains, prereleases=True)
    return Extra(str(parsed), canonicalize_name(parsed.name), allows)


def _pins(step: mlc.Step) -> list[str]:
    path = step.script_dir / "pins" / f"3.{step.env['MLC_PYTHON_MINOR_VERSION']}.txt"
    return read_pins(path) if path.exists() else []


def _wheels(step: mlc.Step) -> Wheels:
    names = [*_sets(step), *(extra.text for extra in _extras(step))]
    purpose = f"{','.join(names) or 'base'} ({step.inputs['device']})"
    return Wheels(step, purpose, _pins(step), variant=json.dumps(_members(step)))


def _download_size(step: mlc.Step, member: Member) -> int:
    on_gpu = step.inputs["device"].startswith("cuda") and "cuda_mb" in member
    return member["cuda_mb" if on_gpu else "download_mb"] * MEGABYTE


def _on_disk(wheels: Wheels, pattern: str) -> bool:
    folders = filter(None, map(local_path, wheels.settings.find_links))
    return any(any(Path(folder).glob(pattern)) for folder in folders)


def _exports(python: Path, packages: dict[str, str]) -> dict[str, str]:
    return {
        "MLC_PYTHON_BIN_WITH_PATH": str(python),
        "MLC_PYTHON_BIN": python.name,
        "MLC_PYTHON_BIN_PATH": str(python.parent),
        "MLC_PYTHON_ENV_PACKAGES": json.dumps(packages, sort_keys=True),
    }
