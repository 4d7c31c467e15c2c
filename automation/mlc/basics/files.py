"""Planning, fetching and extracting one file or data set, from a URL or the user's disk."""

from __future__ import annotations

import os
import stat
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mlc
from mlc.basics import pinned
from mlc.basics.remote import (
    RemoteFile,
    at_hub_endpoint,
    blob_store,
    check_name,
    download_all,
    download_folder,
    join_inside,
    planned_downloads,
)
from mlc.catalog.contents import short_digest
from mlc.home import Home
from mlc.units import parse_size
from mlc_cache.checksums import parse_checksum
from mlc_cache.trees import reachable_files
from mlc_cache.urls import check_url, file_name, local_path, public_url

if TYPE_CHECKING:
    from collections.abc import Mapping


def remote_file(url: str, name: str | None, inputs: Mapping[str, object]) -> RemoteFile:
    """Describe the file at `url`, using the script's `mirrors`, `checksum` and `size` inputs."""
    mirrors = inputs["mirrors"] if isinstance(inputs["mirrors"], list) else []
    urls = [at_hub_endpoint(each) for each in (url, *mirrors)]
    for candidate in urls:
        check_url(candidate)
    name = name or file_name(url).removesuffix(".uri")
    check_name(name)
    checksum = parse_checksum(str(inputs["checksum"] or ""))
    if checksum and is_index(url):
        raise mlc.UsageError(
            "a `.uri` index lists the checksum of each of its files", hint="leave out `--checksum`"
        )
    return RemoteFile(name, urls, checksum, stated_size(inputs))


def stated_size(inputs: Mapping[str, object]) -> int | None:
    return parse_size(inputs["size"]) if inputs["size"] else None


def is_index(url: str) -> bool:
    return file_name(url).endswith(".uri")


def plan_fetch(step: mlc.Step, file: RemoteFile) -> mlc.Plan:
    files = [file]
    if is_index(file.urls[0]):
        if listing := pinned.checked_pin(step, _index_pin(file), "", _is_listing):
            files = [RemoteFile(*row) for row in listing]
        else:
            return mlc.Plan(downloads=[(file.name, file.size)], disk=file.size or 0)
    downloads = planned_downloads(step, files)
    return mlc.Plan(downloads=downloads, disk=sum(size or 0 for _, size in downloads))


def _is_listing(rows: Any) -> bool:
    return bool(rows) and all(
        isinstance(urls, list)
        and pinned.are_strings(name, checksum, urls[0], *urls)
        and size is None
        for name, urls, checksum, size in rows
    )


def fetch(step: mlc.Step, file: RemoteFile) -> Path:
    """Download into the step's folder, and return the path. A `.uri` index gives a folder."""
    target = join_inside(download_folder(step.work_dir, file.name), file.name)
    if not is_index(file.urls[0]):
        return download_all(step, file.name, [file], lambda _: target)[0]
    from mlc.basics.storage_index import read_index

    listing = step.pin(_index_pin(file), lambda: read_index(file.urls, step.log))
    members = [RemoteFile(*row) for row in listing]
    download_all(step, file.name, members, lambda member: join_inside(target, member.name))
    return target


def expect_folder(inputs: Mapping[str, str | None], name: str) -> None:
    """Refuse, before any download, an input that should name a folder and leads to a file."""
    if not (given := inputs[name]):
        return
    path = Path(given)
    if file := next(filter(os.path.isfile, (path, *path.parents)), None):
        raise mlc.UsageError(f"`{file}` is a file", hint=f"give `--{name}` a folder")


def place_for_user(step: mlc.Step, source: Path, target: Path) -> None:
    """Link a download into a folder of the user's, without replacing a different file."""
    import filecmp

    from mlc_cache.blobs import Blob

    if source.is_dir():
        for child in source.iterdir():
            place_for_user(step, child, target / child.name)
    elif not os.path.lexists(target):
        blob_store(step).link(Blob(str(source)), str(target))
    elif not (target.is_file() and filecmp.cmp(source, target)):
        raise mlc.Error(
            f"`{target}` already exists and differs from the download",
            hint="move it aside, or choose another name with `--output_file`",
        )


def extract_with_progress(step: mlc.Step, archive: Path, folder: Path, name: str = "") -> list[str]:
    """Extract an archive, and return the names at its top, less those that macOS adds."""
    from mlc_cache.archives import extract

    with step.progress(f"extract {archive.name}", archive.stat().st_size, unit="bytes") as bar:
        registry = blob_store(step).draft_registry
        names = extract(archive, folder, name=name, on_progress=bar.update, registry=registry)
    return [top for top in names if top not in ("__MACOSX", ".DS_Store") and top[:2] != "._"]


def stamp(*paths: str | Path) -> str:
    """Return a digest that changes when a file at or under these paths does."""
    statuses = ((file, file.stat()) for path in paths for file in visible_files(Path(path)))
    listing = "".join(f"{file} {s.st_size} {s.st_mtime_ns}\n" for file, s in statuses)
    return short_digest(Home.current().under_first_root(listing))


def visible_files(path: Path) -> list[Path]:
    """List the files at or under a path, except hidden ones: git and hub tools rewrite those."""
    found = reachable_files(str(path), _HiddenNames())
    return sorted(Path(file) for file, status in found if stat.S_ISREG(status.st_mode))


class _HiddenNames:
    def __contains__(self, name: object) -> bool:
        return str(name).startswith(".") and "/" not in str(name)


def local_sources(urls: list[str]) -> list[str]:
    return [path for url in urls if (path := local_path(url))]


def with_extra_key(exports: dict[str, str], key: object, path: str) -> dict[str, str]:
    """Add `path` to the exports under `key` too, if the caller has chosen such a key."""
    return {**exports, str(key): path} if key else exports


def _index_pin(file: RemoteFile) -> str:
    return f"files of {public_url(file.urls[0])}"
