"""`mlc.Step`: all that a sealed script's customize.py is given."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from mlc.catalog.contents import files_under, package_folder
from mlc.errors import Error
from mlc.resolve.templates import as_text
from mlc.run.processes.process import run_process, step_failed
from mlc.run.processes.shell import with_extended_variables
from mlc.run.reproduce.pins import not_available_offline
from mlc_cache.files import flush_tree

if TYPE_CHECKING:
    from mlc.run.frame import Frame
    from mlc.run.services.service import Address

Answer = TypeVar("Answer")
OnProgress = Callable[[int, "int | None"], None]
MAX_KEPT_OUTPUT_BYTES = 2**20


class Completed(NamedTuple):
    status: int
    output: str


class Bar:
    def __init__(self, frame: Frame, label: str, total: float | None, unit: str) -> None:
        self._frame = frame
        self.label, self.total, self.unit = label, total, unit
        self.done: float = 0

    def advance(self, amount: float = 1) -> None:
        self.update(self.done + amount)

    def update(self, done: float, total: float | None = None) -> None:
        self.done, self.total = done, self.total if total is None else total
        session = self._frame.session
        session.check_stopping()
        session.emit("progress", self._frame.node, self.label, done, self.total, self.unit)


class Step:
    def __init__(self, frame: Frame, work_dir: str | None) -> None:
        self._frame = frame
        self._session = session = frame.session
        self._work_dir = work_dir
        self._asked_if_dry = False
        self._start_service: Callable[..., AbstractContextManager[Address]] | None = None
        self.inputs: dict[str, Any] = frame.inputs
        self.given: set[str] = frame.given
        self.env: dict[str, str] = {key: as_text(value) for key, value in frame.env.items()}
        self.variations: list[str] = frame.variations.names
        self.rows: list[str] = frame.variations.applied
        wanted = frame.recipe.wanted
        self.version, self.version_min, self.version_max = wanted.exact, wanted.low, wanted.high
        self.script_dir = Path(frame.script.path)
        self.user_dir = Path(session.cwd)
        self.home = Path(session.home.root)
        self.results_dir = Path(session.home.results)
        self.offline: bool = session.offline
        self.prefetch: bool = session.prefetch
        self.pending = bool(frame.pending.steps)
        self.top_level = frame.parent is None  # asked for by the user, not by another script

    @property
    def dry_run(self) -> bool:
        self._asked_if_dry = True
        return self._frame.dry

    @property
    def command(self) -> list[str]:
        """The top-level request as arguments of `mlc`, with secrets masked."""
        return self._session.record.command

    @property
    def work_dir(self) -> Path:
        """The cache entry, or else a private folder that lasts until the run ends."""
        if self._work_dir is None:
            self._work_dir = self._session.record.scratch_folder(self._frame.node)
        return Path(self._work_dir)

    def offer(self, name: str) -> dict[str, Any] | None:
        """Describe the offer that an input with `choices_from` chooses, if it chooses one."""
        if self._frame.offers is None:
            raise Error(f"`{self._frame.script.alias}` has no input `{name}` with `choices_from`")
        return self._frame.offers.description(name, secrets=True)

    def offers(self, tags: str) -> list[dict[str, Any]]:
        """Describe all that the scripts with these tags offer. It is part of no cache key."""
        from mlc.run.sealed.offers import listing

        return listing(self._frame, tags)

    def cache_entries(self, tags: str) -> list[dict[str, Any]]:
        """Describe the usable entries with these tags, newest first. It is part of no cache key."""
        from mlc.run.caching.entries import stored_exports

        session, wanted = self._session, set(tags.split(","))
        builtin = {script.uid for script in session.catalog.scripts if script.repo.builtin}
        entries = [e for e in session.store.entries(wait=False) if wanted.issubset(e.tags)]
        return [
            {
                "folder": entry.path,
                "tags": entry.tags,
                "builtin": entry.owner_uid in builtin,
                "exports": stored_exports(self._frame, entry)[0],
            }
            for entry in sorted(entries, key=lambda entry: -entry.finished)
            if not (entry.hidden or entry.expired)
        ]

    def memoize(self, key: Hashable, compute: Callable[[], Answer]) -> Answer:
        """Return `compute()`, cached until a step has run. A script's plan and run share this."""
        return self._session.lookups.memoize(("step", self._frame.script.uid, key), compute)

    def run(
        self,
        argv: Sequence[str | os.PathLike[str]],
        *,
        env: Mapping[str, str | None] | None = None,
        cwd: str | os.PathLike[str] | None = None,
        check: bool = True,
        on_line: Callable[[str], None] | None = None,
    ) -> Completed:
        """Run a program in `work_dir`, logging its output. In `env`, None removes a variable."""
        words = [os.fspath(word) for word in argv]
        extended = with_extended_variables(self._session.environ, self._frame.env)
        variables = {**extended, **(env or {})}
        self._session.secrets.learn(env or {})
        self.log(f"$ {' '.join(words)}")
        kept, line = bytearray(), bytearray()

        def collect(data: bytes) -> None:
            kept.extend(data)
            del kept[:-MAX_KEPT_OUTPUT_BYTES]
            if on_line:
                *whole, line[:] = (line[-MAX_KEPT_OUTPUT_BYTES:] + data).split(b"\n")
                for text in whole:
                    on_line(text.decode(errors="replace"))

        in_folder = ["/bin/sh", "-c", 'cd -- "$0" && exec "$@"', os.fspath(cwd or self.work_dir)]
        environment = {key: value for key, value in variables.items() if value is not None}
        status = run_process(self._frame, in_folder + words, environment, collect)
        if on_line and line:
            on_line(line.decode(errors="replace"))
        if check and status:
            raise step_failed(self._frame, words[0], status)
        return Completed(status, kept.decode(errors="replace"))

    def service(
        self, name: str, *, env: Mapping[str, str | None] | None = None
    ) -> AbstractContextManager[Address]:
        """Start a dependency that is a service, for a `with` block that gets its address.

        `env` holds further variables for it, which its own beat.
        """
        if self._start_service is None:
            raise Error(
                f"only `run` of a script that is no probe can start the service `{name}`",
                hint="a plan calls `plan`, `check` and probes, and must start nothing",
            )
        return self._start_service(name, env or {})

    def download(
        self,
        urls: str | Sequence[str],
        *,
        checksum: str = "",
        name: str = "",
        size: int | None = None,
        headers: dict[str, str] | None = None,
        into: Path | None = None,
        network: dict[str, str] | None = None,
        progress: OnProgress | None = None,
    ) -> Path:
        """Fetch a file once, from the first mirror that has it, and link it at `into`."""
        from mlc.basics.remote import download_folder
        from mlc_cache.blobs import BlobStore
        from mlc_cache.urls import file_name, without_user

        session, store = self._session, BlobStore(self._session.home.blobs)
        mirrors = [urls] if isinstance(urls, str) else list(urls)
        session.secrets.learn({"url": mirrors})
        url = session.secrets.to_references(without_user(mirrors[0]))
        name = name or file_name(mirrors[0])
        checksum = checksum or session.pins.checksums.get(url, "")
        refresh = self._frame.request.switch("renew") and not checksum and not session.offline
        blob = None if refresh else store.find(mirrors, checksum)
        if blob is None:
            if session.offline and not (mirrors := [m for m in mirrors if m.startswith("file:")]):
                raise not_available_offline([url])
            with contextlib.ExitStack() as stack:
                blob = store.fetch(
                    mirrors,
                    checksum,
                    name=name,
                    size=size,
                    headers=headers,
                    network=network,
                    refresh=refresh,
                    on_progress=progress
                    or stack.enter_context(self.progress(name, size, "bytes")).update,
                    on_wait=self.note,
                )
        destination = into or download_folder(self.work_dir, name) / name
        store.link(blob, str(destination))
        self._frame.node.downloads.append(
            {"url": url, "sha256": blob.sha256, "size": blob.size, "name": name}
        )
        return destination

    def pin(
        self,
        name: str,
        resolve: Callable[[], Answer],
        *,
        basis: str = "",
        local: bool = False,
        stale: bool = False,
    ) -> Answer:
        """An answer from the network, as JSON: recorded in the lock, and read from it in a replay.

        With a `basis`, an earlier answer on the same basis is reused, until `--renew` or unless it
        is `stale`. `local` says that `resolve` needs no network, so `--offline` may call it.
        """
        answer: Answer | None = self.known_pin(name, "" if stale else basis)
        if answer is None:
            if self.offline and not local:
                raise not_available_offline([f"the {name}"])
            answer = self._session.pins.answer(name, resolve, basis)
        self._frame.node.pins[name] = answer
        return cast("Answer", answer)

    def known_pin(self, name: str, basis: str = "") -> Any:
        """What `pin` would answer without asking, or None. A plan may call this."""
        return self._session.pins.known(name, basis, self._frame.request.switch("renew"))

    def observe(self, name: str, value: object) -> None:
        """Record in the lock a fact of this machine, which a replay compares but cannot impose."""
        probe = self._frame.meta.get("probe")
        (self._session.pins.observed if probe else self._frame.node.pins)[name] = value

    @contextlib.contextmanager
    def progress(self, label: str, total: float | None = None, unit: str = "") -> Iterator[Bar]:
        bar = Bar(self._frame, self._session.secrets.mask(label), total, unit)
        bar.update(0)
        try:
            yield bar
        finally:
            self._session.emit("progress_ended", self._frame.node, bar.label)

    def log(self, text: str) -> None:
        self._session.log(self._frame.node, text)

    def note(self, text: str) -> None:
        self._session.say("note", text)

    def warn(self, text: str) -> None:
        self._session.say("warning", text)

    def print(self, text: str) -> None:
        self._session.say("data", text)

    def report(self, metrics: Mapping[str, float | int | str | Mapping[str, Any]]) -> None:
        """Add to the run's metrics, which `-j`, the run record and experiments show."""
        self._session.metrics.update(metrics)

    def stage(self, package: str) -> Path:
        """A folder for another Python's PYTHONPATH that holds this package and nothing else."""
        staged = Path(
            self._session.home.staged, f"{package}-{self._session.contents.package_digest(package)}"
        )
        if not staged.is_dir():
            import shutil

            from mlc_cache.drafts import Draft

            with Draft(staged.parent) as draft:
                for name, path in files_under(package_folder(package)):
                    Path(draft, package, name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(path, Path(draft, package, name))
                flush_tree(draft)
                try:
                    os.rename(draft, staged)
                except OSError:
                    if not staged.is_dir():  # Otherwise another run staged the same files first.
                        raise
        return staged
