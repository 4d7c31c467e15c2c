"""`mlc export cache` and `mlc import cache`."""

from __future__ import annotations

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from mlc.cli.commands.replay import find_lock
from mlc.cli.parse.call import Call
from mlc.cli.render.listing import Result, count, report
from mlc.cli.render.terminal import Terminal
from mlc.errors import NotFound, UsageError
from mlc.resolve.flags import to_flags
from mlc.run.reproduce.lock_file import read_lock
from mlc.run.reproduce.offline_bundle import import_bundle, write_bundle
from mlc.run.requests import run_request
from mlc.units import format_size
from mlc_cache.blobs import Blob

if TYPE_CHECKING:
    from mlc.run.reproduce.record import Lock

EXPORT_HINT = (
    "write `mlc export cache FILE.tar --tags=TAGS FLAGS`, or `… FILE.tar --from_lock=LOCK`"
)


def export_cache(call: Call) -> Result:
    """Write a request's downloads, wheels and pins to one file."""
    if not call.words or "," in Path(call.words[0]).name:
        raise UsageError("`mlc export cache` first needs the file to write", hint=EXPORT_HINT)
    path = Path(os.path.abspath(os.path.expanduser(call.words[0])))
    if not path.parent.is_dir():
        raise NotFound(f"there is no folder `{path.parent}`", hint="make it, or choose another")
    if path.is_dir():
        example = shlex.quote(os.path.join(call.words[0], "cache.tar"))
        raise UsageError(f"`{path}` is a folder", hint=f"name the file to write, such as {example}")
    if path.exists() and not call.switch("force", "f"):
        raise UsageError(f"`{path}` already exists", hint="choose another name, or add `--force`")
    lock = _lock_to_export(call)
    blobs = write_bundle(
        path, lock, call.home, lambda name: call.say(f"note: fetching {name} again")
    )
    call.say(f"note: on the other machine, run `mlc import cache {shlex.quote(path.name)}`")
    return _report(call, f"exported {_files(blobs)} to {path}", blobs, path=str(path))


def import_cache(call: Call) -> Result:
    """Take an exported file's downloads, wheels and pins into this home."""
    if len(call.words) != 1:
        raise UsageError(
            "`mlc import cache` takes one file", hint="write `mlc import cache FILE.tar`"
        )
    path = Path(call.words[0]).expanduser()
    if not path.is_file():
        raise NotFound(
            f"there is no file `{path}`", hint="give the one that `mlc export cache` wrote"
        )
    lock, blobs, lock_path = import_bundle(path, call.home)
    command = shlex.join(["mlcr", *to_flags(lock["request"]), "--offline"])
    call.say(f"note: run `{command}`, or `mlc replay {shlex.quote(lock_path)} --offline`")
    return _report(call, f"imported {_files(blobs)} into {call.home.root}", blobs, lock=lock_path)


def _lock_to_export(call: Call) -> Lock:
    source = call.flags.get("from_lock")
    flags = {name: value for name, value in call.flags.items() if name not in ("force", "f")}
    request = Call("run", "script", call.words[1:], flags).request
    if source and "tags" not in request and source is not True:
        call.accept("from_lock", "force", "f")
        return read_lock(find_lock(call, str(source)))
    if source or "tags" not in request:
        raise UsageError("`mlc export cache` needs either a request or a lock", hint=EXPORT_HINT)
    if call.switch("dry_run"):
        raise UsageError(
            "`mlc export cache` has no dry run", hint="`mlcr TAGS --dry_run` gives the sizes"
        )
    if call.switch("docker"):
        raise UsageError(
            "`mlc export cache` prefetches on this machine, not in a container",
            hint="run `mlcd TAGS --prefetch --lock=LOCK`, then export with `--from_lock=LOCK`",
        )
    terminal = Terminal.of(call)
    return read_lock(run_request({**request, "prefetch": True}, [terminal])["run"])


def _files(blobs: list[Blob]) -> str:
    size = format_size(sum(blob.size for blob in blobs))
    return f"{count(len(blobs), 'file')} ({size})"


def _report(call: Call, text: str, blobs: list[Blob], **paths: str) -> Result:
    result = {"return": 0, "files": len(blobs), "size": sum(blob.size for blob in blobs), **paths}
    return report(call, result, text)
