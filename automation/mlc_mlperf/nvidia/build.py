"""Builds NVIDIA's code, and registers this machine with it."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.nvidia.config import TARGET_FLAGS
from mlc_mlperf.nvidia.tree import BuildTree

RESULT_FOLDERS = {"results", "compliance", "measurements"}
SOURCE_SUFFIXES = {".py", ".sh", ".txt", ".cc", ".cpp", ".h", ".hpp", ".json", ".yml", ".yaml"}
MITTEN = "git+https://github.com/NVIDIA/mitten.git"
# This check prints no traceback, which a diagnosis could mistake for the cause of a later failure.
HAS_MITTEN = "import importlib.util as u, sys; sys.exit(not u.find_spec('nvmitten'))"
# NVIDIA's images constrain pip to their own versions, which may conflict with the code's pins.
PIP_ENV = {"PIP_USER": "1", "PIP_BREAK_SYSTEM_PACKAGES": "1", "PIP_CONSTRAINT": os.devnull}
SETS_COMPILER = re.compile(rb"\bsudo update-alternatives --set (gcc|g\+\+) (\S+)")
COMPILER_ALIASES = {b"gcc": b"cc", b"g++": b"c++"}  # CMake looks for these first
SYSTEM_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")
# v5.1 has ResNet-50's code, but no config for its inputs.
RESNET_CONFIG = """\
from code.common import constants
from code.fields import harness, models

EXPORTS = {
    constants.WorkloadSetting(constants.Benchmark.ResNet50.default_harness_type): {
        models.precision: "int8",
        models.input_dtype: "int8",
        models.input_format: "linear",
        harness.map_path: "data_maps/imagenet/val_map.txt",
        harness.tensor_path: "build/preprocessed_data/imagenet/ResNet50/int8_linear",
    },
}
"""


def copy_source(checkout: Path, tree: Path) -> None:
    """Copy closed/NVIDIA from the clone, because the build writes into its source tree."""
    source = checkout / "closed" / "NVIDIA"
    if not (source / "Makefile").is_file():
        raise MlperfError(
            f"{checkout} has no closed/NVIDIA/Makefile",
            hint="check the `url` and `branch` given to the dependency `nvidia-source`",
        )
    shutil.copytree(
        source,
        tree,
        symlinks=True,
        ignore=lambda folder, names: RESULT_FOLDERS if Path(folder) == source else (),
    )
    # The code has `/work` written into it, which is where NVIDIA's launcher mounts it.
    for file in tree.rglob("*"):
        is_source = file.suffix in SOURCE_SUFFIXES or file.name.startswith("Makefile")
        if is_source and file.is_file() and not file.is_symlink():
            text = file.read_bytes()
            moved = re.sub(rb"(?<![\w./})])/work(?=/)", lambda _: bytes(tree), text)
            if file.name.startswith("Makefile"):
                moved = _without_sudo(moved, bytes(tree / "build" / "compilers"))
            if moved != text:
                file.write_bytes(moved)


def _without_sudo(makefile: bytes, folder: bytes) -> bytes:
    """Replace v4.1's `sudo update-alternatives` with compiler links in a folder on PATH."""

    def link(found: re.Match[bytes]) -> bytes:
        names = (found[1], COMPILER_ALIASES[found[1]])
        links = (b"ln -sf %s %s/%s" % (found[2], folder, name) for name in names)
        return b" && ".join([b"mkdir -p " + folder, *links])

    changed, count = SETS_COMPILER.subn(link, makefile)
    return changed + b"\nexport PATH := %s:$(PATH)\n" % folder if count else makefile


def build(tree: BuildTree, *, tensorrt_llm: bool, inference_checkout: Path | None) -> None:
    if tree.run("python3", "-c", HAS_MITTEN, check=False).status:
        tree.run("python3", "-m", "pip", "install", _mitten(tree), env=PIP_ENV)
    if inference_checkout is None:
        # TensorRT-LLM is most of the build, and only GPT-J needs it.
        tree.make("build", BUILD_TRTLLM=str(int(tensorrt_llm)), **PIP_ENV)
    else:
        _build_with_loadgen(tree, inference_checkout)


def _mitten(tree: BuildTree) -> str:
    """Return the requirement for NVIDIA's pipeline library, at the commit in its Makefile."""
    makefiles = "".join(file.read_text(errors="replace") for file in tree.path.glob("Makefile*"))
    pin = re.search(r"^MITTEN_PUBLIC_HASH\s*[:?]?=\s*(\w+)", makefiles, re.MULTILINE)
    return f"{MITTEN}@{pin[1]}" if pin else MITTEN


def _build_with_loadgen(tree: BuildTree, inference_checkout: Path) -> None:
    """Build LoadGen and then the harness. From v6.0 the Makefile does not build LoadGen itself."""
    inference = tree.path / "3rdparty" / "mlc-inference"
    shutil.copytree(inference_checkout, inference, symlinks=True, dirs_exist_ok=True)
    (inference.parent / "trtllm").mkdir(exist_ok=True)  # unused, but the code wants it there
    loadgen, library = inference / "loadgen", inference / "loadgen" / "build"
    tree.run("python3", "-m", "pip", "install", loadgen, env=PIP_ENV)
    options = ("-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_POSITION_INDEPENDENT_CODE=ON")
    tree.run("cmake", "-S", loadgen, "-B", library, *options)
    tree.run("cmake", "--build", library, "--target", "mlperf_loadgen")
    tree.make(
        "link_dirs",
        "build_harness",
        LOADGEN_INCLUDE_DIR=str(loadgen),
        LOADGEN_LIB_DIR=str(library),
        FFI_UTILS_DIR=str(tree.path / "build" / "ffi_utils"),
        PYTHONPATH=str(tree.path),
        **PIP_ENV,
    )


def default_system_name(gpu_name: str, count: int) -> str:
    """Name the system after its GPUs. In a container, the host name changes with every run."""
    return "_".join(["Custom", *re.findall("[A-Za-z0-9]+", gpu_name)]) + f"x{count}"


def register(tree: BuildTree, name: str) -> tuple[str, bool]:
    """Register this machine. Returns its name, and whether NVIDIA has tuned configs for it."""
    if tree.code >= "v5.1":
        _add_missing_configs(tree)
        return name, (tree.path / "configs" / name).is_dir()
    if known := _system_id(tree):
        custom = tree.path.glob("code/common/systems/custom_list.*")
        return known, not any(known in file.read_text() for file in custom)
    name = name.replace("-", "_")  # it becomes the name of a Python class
    names = dict.fromkeys(("MLC_NVIDIA_SYSTEM_NAME", "MLC_HW_NAME", "CM_HW_NAME"), name)
    tree.run("python3", "-m", "scripts.custom_systems.add_custom_system", env=names)
    if not (known := _system_id(tree)):
        raise MlperfError(
            "NVIDIA's code still does not know this machine after registering it",
            hint=f"run `python3 -m scripts.custom_systems.add_custom_system` in {tree.path}",
        )
    return known, False


def _system_id(tree: BuildTree) -> str:
    asked = tree.run("python3", "-m", "scripts.get_system_id", check=False)
    answer = str(asked.output).strip().rpartition("\n")[2].removeprefix("KnownSystem.")
    return answer if not asked.status and answer != "None" and SYSTEM_NAME.fullmatch(answer) else ""


def _add_missing_configs(tree: BuildTree) -> None:
    """Give the `minimal` configs, which unlisted systems use, a file for every scenario."""
    minimal = tree.path / "configs" / "minimal"
    for family in ("bert", "resnet50"):
        offline = minimal / "Offline" / f"{family}.py"
        text = offline.read_text() if offline.exists() else ""
        if not text and family == "resnet50":
            text = RESNET_CONFIG
        for scenario in TARGET_FLAGS:
            config = minimal / scenario / offline.name
            if text and not config.exists():
                config.parent.mkdir(parents=True, exist_ok=True)
                config.write_text(text)
