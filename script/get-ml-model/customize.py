from __future__ import annotations

import os
import re
from pathlib import Path

import mlc
from mlc.basics import files, pinned
from mlc.basics.graph_types import weights_beside
from mlc.basics.hub import COMMIT, MODEL_ID, Hub, is_snapshot
from mlc.basics.remote import RemoteFile, download_all, join_inside, planned_downloads
from mlc.errors import did_you_mean
from mlc_cache.checksums import parse_checksum, verify_file
from mlc_cache.errors import CacheError
from mlc_cache.urls import public_url

HUB_PAGE = re.compile(r"https://(?:huggingface|hf)\.co/([\w.-]+/[\w.-]+)(?:/tree/main)?/?")
ONLY_FOR = {"revision": "hub", "files": "hub", "mirrors": "URL", "output_file": "URL"}


def plan(step: mlc.Step) -> mlc.Plan:
    if step.pending:
        return mlc.Plan()
    kind = _kind(step)
    parse_checksum(step.inputs["checksum"] or "")
    size = files.stated_size(step.inputs)
    if kind == "local":
        return mlc.Plan(exports={} if step.inputs["extract"] else _exports(step, _local(step)))
    if kind == "URL":
        return files.plan_fetch(step, _remote(step))
    if answer := pinned.checked_pin(step, *_hub_pin(step), is_snapshot):
        downloads = planned_downloads(step, _hub(step).files(answer))
    else:
        downloads = [(step.inputs["source"], size)]
    return mlc.Plan(downloads=downloads, disk=sum(size or 0 for _, size in downloads))


def run(step: mlc.Step) -> dict[str, str]:
    kind, revision = _kind(step), ""
    if kind == "URL":
        path = files.fetch(step, _remote(step))
    else:
        path, revision = (_local(step), "") if kind == "local" else _from_hub(step)
        if step.inputs["checksum"]:
            largest = max(files.visible_files(path), key=os.path.getsize)
            verify_file(largest, step.inputs["checksum"])
    if step.inputs["extract"] and path.is_file():
        names = files.extract_with_progress(step, path, step.work_dir / "model")
        path = step.work_dir / "model" / (names[0] if len(names) == 1 else "")
    return {**_exports(step, path), "MLC_ML_MODEL_REVISION": revision}


def check(step: mlc.Step, exports: dict[str, str]) -> str | None:
    now = _exports(step, Path(exports["MLC_ML_MODEL_PATH"]))
    if now["MLC_ML_MODEL_STAMP"] != exports["MLC_ML_MODEL_STAMP"]:
        return "the model's files changed"
    return None


def _exports(step: mlc.Step, path: Path) -> dict[str, str]:
    source = step.inputs["source"]
    sources: list[str | Path]
    if _kind(step) == "local":
        sources = [_local(step), *weights_beside(_local(step))]
    else:
        sources = [*files.local_sources([source])]
    return {
        "MLC_ML_MODEL_PATH": str(path),
        "MLC_ML_MODEL_FILE_WITH_PATH": str(path),
        "MLC_ML_MODEL_FILE": path.name,
        "MLC_ML_MODEL_SOURCE": public_url(source),
        "MLC_ML_MODEL_STAMP": files.stamp(path, *sources),
    }


def _kind(step: mlc.Step) -> str:
    source = step.inputs["source"]
    path = _path(step)
    if page := HUB_PAGE.fullmatch(source):
        raise mlc.UsageError(
            f"`{source}` is the model's web page, not a file", hint=f"give its id, `{page[1]}`"
        )
    if re.match(r"[A-Za-z][\w+.-]*://", source):
        kind = "URL"
    else:
        # With a commit as `--revision`, it is a hub id even if a local folder has that name.
        commit = COMMIT.fullmatch(step.inputs["revision"] or "")
        is_file_name = path.suffix in (".onnx", ".pt", ".pth", ".pb", ".bin", ".safetensors")
        on_hub = MODEL_ID.fullmatch(source) and (commit or not (path.exists() or is_file_name))
        kind = "hub" if on_hub else "local"
    for name, fitting in ONLY_FOR.items():
        if step.inputs[name] and kind != fitting:
            raise mlc.UsageError(
                f"`--{name}` is for a model from a {fitting}, which `{public_url(source)}` is not",
                hint=f"leave out `--{name}`",
            )
    return kind


def _path(step: mlc.Step) -> Path:
    return Path(os.path.normpath(step.user_dir / os.path.expanduser(step.inputs["source"])))


def _local(step: mlc.Step) -> Path:
    path = _path(step)
    if not path.exists():
        nearby = os.listdir(path.parent) if path.parent.is_dir() else []
        raise mlc.Error(
            f"there is no model at `{path}`",
            hint=did_you_mean(path.name, nearby) or "give a file, a folder, a URL or a hub id",
        )
    if not files.visible_files(path):
        raise mlc.Error(f"`{path}` holds no files", hint="give the folder with the model's weights")
    return path


def _remote(step: mlc.Step) -> RemoteFile:
    return files.remote_file(step.inputs["source"], step.inputs["output_file"], step.inputs)


def _hub(step: mlc.Step) -> Hub:
    return Hub(step.inputs["source"], step.inputs["hf_token"])


def _patterns(step: mlc.Step) -> list[str]:
    if step.inputs["config_only"] and step.inputs["files"]:
        raise mlc.UsageError("`--config_only` and `--files` exclude each other", hint="keep one")
    return ["config.json"] if step.inputs["config_only"] else step.inputs["files"] or []


def _hub_pin(step: mlc.Step) -> tuple[str, str]:
    """Return the pin's name and basis. Only a commit has a basis, since a branch can move."""
    revision, patterns = step.inputs["revision"] or "main", _patterns(step)
    name = f"model {step.inputs['source']}@{revision} {','.join(patterns)}".rstrip()
    return name, revision if COMMIT.fullmatch(revision) else ""


def _from_hub(step: mlc.Step) -> tuple[Path, str]:
    hub = _hub(step)
    revision, patterns = step.inputs["revision"] or "main", _patterns(step)
    folder = step.work_dir / hub.model.rpartition("/")[2]
    name, basis = _hub_pin(step)
    try:
        answer = step.pin(name, lambda: hub.resolve(revision, patterns, step.log), basis=basis)
        wanted = hub.files(answer)
        download_all(
            step,
            hub.model,
            wanted,
            lambda file: join_inside(folder, file.name),
            hub.headers,
            hub.network,
        )
    except CacheError as failure:
        failure.hint = hub.hint(getattr(failure, "status", 0)) or failure.hint
        raise
    return folder, answer["commit"]
