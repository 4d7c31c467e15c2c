"""Sets of remote files: planning for them, and fetching them side by side under one bar."""

from __future__ import annotations

import functools
import os
import threading
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from mlc.errors import Error, UsageError
from mlc.home import Home
from mlc_cache.blobs import BlobStore
from mlc_cache.entries import EXPORTS, OUTPUTS, RECORD

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    import mlc

CONNECTIONS = 6
HUB = "https://huggingface.co"


class RemoteFile(NamedTuple):
    name: str
    urls: list[str]
    checksum: str
    size: int | None


def hub_endpoint() -> str:
    return (os.environ.get("HF_ENDPOINT") or HUB).rstrip("/")


def at_hub_endpoint(url: str) -> str:
    """Rewrite a URL of the Hugging Face hub to use HF_ENDPOINT, if that is set."""
    return hub_endpoint() + url.removeprefix(HUB) if url.startswith(f"{HUB}/") else url


def blob_store(step: mlc.Step) -> BlobStore:
    return BlobStore(Home(str(step.home)).blobs)


def not_stored(step: mlc.Step, files: list[RemoteFile]) -> list[RemoteFile]:
    store = blob_store(step)
    return [file for file in files if not store.find(file.urls, file.checksum)]


def planned_downloads(step: mlc.Step, files: list[RemoteFile]) -> list[tuple[str, int | None]]:
    """List the name and size of each file that is neither stored nor on this machine's disk."""
    from mlc_cache.urls import local_path

    return [
        (file.name, file.size)
        for file in not_stored(step, files)
        if not any(os.path.isfile(local_path(url) or "") for url in file.urls)
    ]


def check_name(name: str | None) -> None:
    """Raise a usage error if a name that the user gave would lead outside its folder."""
    if name:
        join_inside(Path(), name, UsageError)


def join_inside(folder: Path, name: str, error_type: type[Error] = Error) -> Path:
    """Join `name` to `folder`, refusing a name that leads outside it."""
    relative = PurePosixPath(name)
    if relative.is_absolute() or ".." in relative.parts or not relative.parts or "\0" in name:
        raise error_type(
            f"the name {name!r} does not stay inside its folder",
            hint="give a relative name without `..`",
        )
    return folder / relative


def download_folder(work_dir: Path, name: str) -> Path:
    """Return the step's folder, or one inside it if a cache entry's record would replace `name`."""
    is_taken = name.partition("/")[0].lower() in (RECORD, EXPORTS, OUTPUTS)
    return work_dir / "download" if is_taken else work_dir


def download_all(
    step: mlc.Step,
    label: str,
    files: list[RemoteFile],
    place: Callable[[RemoteFile], Path],
    headers: Callable[[str], dict[str, str]] = lambda url: {},
    network: dict[str, str] | None = None,
) -> list[Path]:
    """Fetch each file to its place. The first failure stops the rest, which can resume later."""
    places = [place(file) for file in files]
    done = {file.name: 0 for file in not_stored(step, files)}
    totals = {file.name: file.size or 0 for file in files if file.name in done}
    stop = threading.Event()

    def fetch(file: RemoteFile, into: Path) -> Path:
        def advance(count: int, total: int | None) -> None:
            if stop.is_set():
                raise Error("the download was cancelled")
            if file.name in done:
                done[file.name], totals[file.name] = count, total or count

        return step.download(
            file.urls,
            checksum=file.checksum,
            name=file.name,
            size=file.size,
            headers=headers(file.urls[0]),
            into=into,
            network=network,
            progress=advance,
        )

    jobs = [functools.partial(fetch, *pair) for pair in zip(files, places, strict=True)]
    if not done:
        return [job() for job in jobs]
    try:
        with step.progress(label, sum(totals.values()), unit="bytes") as bar:
            _run_together(jobs, stop, lambda: bar.update(sum(done.values()), sum(totals.values())))
    finally:
        stop.set()
    return places


def _run_together(
    jobs: Iterable[Callable[[], object]], stop: threading.Event, tick: Callable[[], None]
) -> None:
    """Run the jobs in daemon threads, so that Ctrl-C ends the run while a server is silent."""
    pending = iter(jobs)
    failures: list[BaseException] = []

    def work() -> None:
        try:
            while not stop.is_set() and (job := next(pending, None)):
                job()
        except BaseException as failure:
            failures.append(failure)

    workers = [threading.Thread(target=work, daemon=True) for _ in range(CONNECTIONS)]
    for worker in workers:
        worker.start()
    for worker in workers:
        while worker.is_alive() and not failures:
            worker.join(0.1)
            tick()
    if failures:
        raise failures[0]
    tick()
