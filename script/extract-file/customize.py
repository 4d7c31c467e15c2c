from __future__ import annotations

import os
from pathlib import Path

import mlc
from mlc.basics import files
from mlc.basics.remote import check_name, join_inside
from mlc.errors import did_you_mean
from mlc.home import Home
from mlc_cache.checksums import parse_checksum, verify_file


def plan(step: mlc.Step) -> mlc.Plan:
    files.expect_folder(step.inputs, "extract_path")
    if step.pending:
        return mlc.Plan()
    check_name(step.inputs["extra_folder"])
    parse_checksum(step.inputs["extracted_checksum"] or "")
    return mlc.Plan(disk=_archive(step).stat().st_size)


def run(step: mlc.Step) -> dict[str, str]:
    inputs = step.inputs
    folder = Path(inputs["extract_path"] or step.work_dir / "files")
    if inputs["extra_folder"]:
        folder = join_inside(folder, inputs["extra_folder"])
    names = files.extract_with_progress(
        step, _archive(step), folder, inputs["extracted_file"] or ""
    )
    subfolders = [folder / name for name in names if (folder / name).is_dir()]
    subfolder = subfolders[0] if len(subfolders) == 1 else None
    path = subfolder if subfolder and inputs["use_subdir"] else folder
    if inputs["extracted_file"]:
        path = _path_of(inputs["extracted_file"], folder, names)
    elif names == [_archive(step).stem] and not subfolder:  # one compressed file
        path = folder / names[0]
    if inputs["extracted_checksum"]:
        if not path.is_file():
            raise mlc.UsageError(
                f"`{path}` is a folder, which has no checksum",
                hint="name the file to check with `--extracted_file`",
            )
        verify_file(path, inputs["extracted_checksum"])
    exports = {"MLC_EXTRACT_EXTRACTED_PATH": str(path), "MLC_GET_DEPENDENT_CACHED_PATH": str(path)}
    if subfolder:
        exports["MLC_EXTRACT_EXTRACTED_SUBDIR_PATH"] = str(subfolder)
    return files.with_extra_key(exports, inputs["extract_env_name"], str(path))


def check(step: mlc.Step, exports: dict[str, str]) -> str | None:
    """Check an entry of 0.1.0, whose only list of files names those at the archive's top."""
    listing = step.work_dir / "extracted.list"
    paths = os.fsdecode(listing.read_bytes()).split("\0") if listing.exists() else []
    for path in Home(str(step.home)).to_present_root(paths):
        if path and not os.path.lexists(path):
            return f"{path} is gone"
    return None


def _archive(step: mlc.Step) -> Path:
    if not (given := step.env.get("MLC_EXTRACT_FILEPATH")):
        raise mlc.UsageError("no archive was given", hint="give `--input=FILE`")
    if not (path := step.user_dir / given).is_file():
        raise mlc.Error(
            f"there is no archive at `{path}`", hint="give `--input` a tar, zip or compressed file"
        )
    return path


def _path_of(name: str, folder: Path, top_names: list[str]) -> Path:
    if not (path := join_inside(folder, name)).exists():
        deeper = [f"{top}/{name}" for top in top_names if (folder / top / name).exists()]
        raise mlc.Error(
            f"the archive holds no `{name}`",
            hint=did_you_mean(deeper[0] if deeper else name, [*deeper, *top_names])
            or f"at its top, it holds {', '.join(top_names[:10])}",
        )
    return path
