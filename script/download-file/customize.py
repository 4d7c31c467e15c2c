from __future__ import annotations

from pathlib import Path

import mlc
from mlc.basics import files
from mlc.basics.remote import RemoteFile
from mlc_cache.checksums import verify_file


def plan(step: mlc.Step) -> mlc.Plan:
    if step.pending:
        return mlc.Plan()
    files.expect_folder(step.inputs, "download_path")
    return mlc.Plan() if _users_copy(step) else files.plan_fetch(step, _remote(step))


def run(step: mlc.Step) -> dict[str, str]:
    if path := _users_copy(step):
        verify_file(path, step.inputs["checksum"] or "")
    else:
        remote = _remote(step)
        path = files.fetch(step, remote)
        if folder := step.inputs["download_path"]:
            files.place_for_user(step, path, Path(folder, remote.name))
            path = Path(folder, remote.name)
    exports = {
        "MLC_DOWNLOAD_DOWNLOADED_PATH": str(path),
        "MLC_DOWNLOAD_DOWNLOADED_STAMP": _stamp(step, str(path)),
        "MLC_GET_DEPENDENT_CACHED_PATH": str(path),
    }
    return files.with_extra_key(exports, step.inputs["final_env_name"], str(path))


def check(step: mlc.Step, exports: dict[str, str]) -> str | None:
    path = exports["MLC_DOWNLOAD_DOWNLOADED_PATH"]
    if _stamp(step, path) != exports["MLC_DOWNLOAD_DOWNLOADED_STAMP"]:
        return f"{path} or its source was changed or removed"
    return None


def _stamp(step: mlc.Step, path: str) -> str:
    return files.stamp(path, *files.local_sources([step.env.get("MLC_DOWNLOAD_URL", "")]))


def _users_copy(step: mlc.Step) -> Path | None:
    """Return `--local_path`, or a file already at the destination if a checksum can verify it."""
    if not (path := step.inputs["local_path"]):
        if not (step.inputs["download_path"] and step.inputs["checksum"]):
            return None
        there = Path(step.inputs["download_path"], _remote(step).name)
        return there if there.is_file() else None
    if not Path(path).exists():
        raise mlc.Error(f"`{path}` does not exist", hint="check `--local_path`")
    if Path(path).is_dir() and step.inputs["checksum"]:
        raise mlc.UsageError(f"`{path}` is a folder, which has no checksum", hint="give the file")
    return Path(path)


def _remote(step: mlc.Step) -> RemoteFile:
    if not (url := step.env.get("MLC_DOWNLOAD_URL")):
        raise mlc.UsageError("no URL was given", hint="give `--url=URL` or `_url.URL`")
    return files.remote_file(url, step.inputs["output_file"], step.inputs)
