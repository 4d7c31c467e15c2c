from __future__ import annotations

import mlc
from mlc.basics import pythons

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.basics.wheels import Wheels

PACKAGE = "mlcommons-loadgen"
DOWNLOAD_SIZE = 600_000
DISK = 5_000_000


def plan(step: mlc.Step) -> mlc.Plan:
    wheels, version = _wheels(step), step.inputs["version"]
    exports = {"MLC_MLPERF_LOADGEN_VERSION": version}
    if _users_own(step)[0] == version:
        return mlc.Plan(exports=exports)
    known = wheels.known()
    downloads = wheels.missing(known or [])
    if not (known or wheels.settings.is_local):
        downloads = [(f"{PACKAGE} {version}", DOWNLOAD_SIZE)]
    return mlc.Plan(downloads=downloads, disk=DISK, exports=exports)


def run(step: mlc.Step) -> dict[str, str | list[str]]:
    version = step.inputs["version"]
    own_version, stamp = _users_own(step)
    folder = ""
    if own_version != version:
        folder = str(step.work_dir / "python")
        if step.inputs["python"]:
            step.note(
                f"the given Python has {f'LoadGen {own_version}' if own_version else 'no LoadGen'}"
                f"; {version} goes in a folder of its own, and that environment stays as it is"
            )
        _wheels(step).install_alone(f"{PACKAGE}=={version}", step.work_dir / "python")
    return {
        "MLC_MLPERF_LOADGEN_PYTHONPATH": folder,
        "+PYTHONPATH": [folder] if folder else [],
        "MLC_MLPERF_LOADGEN_VERSION": version,
        "MLC_MLPERF_LOADGEN_STAMP": stamp,
        "MLC_MLPERF_INFERENCE_LOADGEN_PYTHON_PATH": folder,
    }


def check(step: mlc.Step, exports: dict[str, str]) -> str | None:
    return pythons.changed_since(exports.get("MLC_MLPERF_LOADGEN_STAMP", ""))


def _users_own(step: mlc.Step) -> tuple[str | None, str]:
    """The version of LoadGen in the user's own environment, and that environment's stamp."""
    if not step.inputs["python"]:
        return None, ""
    python = step.env["MLC_PYTHON_BIN_WITH_PATH"]
    survey = step.memoize(python, lambda: pythons.Survey(python, []))
    return survey.packages.get(PACKAGE), survey.stamp


def _wheels(step: mlc.Step) -> Wheels:
    from mlc.basics.resolver import read_pins
    from mlc.basics.wheels import Wheels

    version = step.inputs["version"]
    if not all(part.isdecimal() for part in version.split(".")):
        raise mlc.UsageError(
            f"`{version}` is not a release of LoadGen",
            hint="write it as `6.0.17`\n"
            "to build it from source, `mlc pull repo mlcommons@mlperf-automations`",
        )
    return Wheels(step, f"LoadGen {version}", read_pins(step.script_dir / "build-pins.txt"))
