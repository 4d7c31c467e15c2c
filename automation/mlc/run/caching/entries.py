"""Between a frame and its cache entry: building one, and reading its exports back."""

from __future__ import annotations

import os
import time

from mlc.resolve.values import map_text, strings_in
from mlc.run.caching.stored_secrets import missing_secret, secrets_used, with_secrets
from mlc.units import parse_duration

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from mlc.resolve.values import Data
    from mlc.run.caching.exported_files import ExportedFiles
    from mlc.run.frame import Frame
    from mlc.run.session import Session
    from mlc_cache.builds import Build
    from mlc_cache.entries import Entry
    from mlc_cache.outputs import Outputs

_CACHE_FOLDER = "/local/cache/"
RENEWING = "renewing-"
# An open script cannot say `portable`, but with one of these tags it makes data, not programs.
_DATA_TAGS = frozenset({"dataset", "download", "download-and-extract", "extract", "ml-model"})


def renew(frame: Frame, build: Build, entry: Entry, *, keep_files: bool) -> None:
    """Begin to renew an entry. The request's lock is released, and dependencies skip it too."""
    frame.node.reason = "`--renew`"
    frame.locks.names = tuple(
        RENEWING + name if name == build.digest else name for name in frame.locks.names
    )
    build.renew(entry, keep_files=keep_files)
    frame.session.memo.pop("same builds", None)  # See `sources.changed_dependency`.


def enter(frame: Frame, build: Build) -> None:
    """Make the build the frame's entry, and let the frame's steps inherit its locks."""
    frame.node.entry = build.path
    frame.session.contents.digests(frame.script)  # The files are read before the step runs.
    frame.locks.add(os.path.basename(build.path), build.descriptors)


def finish(frame: Frame, build: Build, tags: list[str], exports: Data, details: Data) -> None:
    """Record the entry under the script's tags and `tags`. Call `sources.collect` first."""
    from mlc.run.caching.edits import files_built_from

    session, script, secrets = frame.session, frame.script, frame.session.secrets
    secrets.learn(exports)
    secrets.learn(frame.new_state)
    stored = secrets.to_references(
        {
            "new_env": exports,
            "new_state": frame.new_state,
            "deps": [],
            "version": frame.node.version,
        }
    )
    details.update(secrets_used(frame, stored))
    if texts := [text for text in session.verbatim if any(text in v for v in strings_in(exports))]:
        details["verbatim"] = texts
    details.update(place=session.place, home=session.home.root)
    details.update(pins=frame.node.pins, downloads=frame.node.downloads)
    tags = [*script.tags, *secrets.to_references(tags), f"script-item-{script.uid}"]
    meta: Data = {
        "alias": None,
        "tags": list(dict.fromkeys(tags)),
        "associated_script_item": f"{script.alias}, {script.uid}",
        "associated_script_item_uid": script.uid,
        # The last two hold only digests and build ids, so they are not searched for secrets.
        "mlcrun": {
            **secrets.to_references(details),
            "sources": frame.node.sources,
            "files": files_built_from(frame),
        },
    }
    if frame.node.version:
        meta["version"] = stored["version"]
    if (expiry := expiry_of(frame)) is not None:
        meta["cache_expiration"] = time.time() + expiry
    path = str(frame.env.get("MLC_GET_DEPENDENT_CACHED_PATH") or "")
    if (
        path
        and os.path.exists(path := os.path.join(frame.cwd, path))
        and not os.path.samefile(path, build.path)
    ):
        meta["dependent_cached_path"] = path
    values = [exports, frame.new_state]

    def list_outputs() -> Outputs:
        return _exported_files(session).record(frame, build.path, values, build.started_ns)

    entry = build.finish(meta, stored, list_outputs if _may_hold_paths(values) else None)
    frame.node.build_id = str(entry.finished)


def why_unusable(frame: Frame, entry: Entry) -> str:
    """Say why an entry that matches the request cannot be used, if there is a reason."""
    session, details = frame.session, entry.details
    if entry.expired:
        return "its entry has expired"
    if details.get("place", "") != session.place and not is_portable(frame):
        return f"its entry was built {'in a container' if details.get('place') else 'on the host'}"
    path = entry.meta.get("dependent_cached_path")
    if path and not os.path.exists(path) and not os.path.exists(_relocated(frame, entry, path)):
        return f"{path} is gone"
    if reason := missing_secret(frame, entry):
        return reason
    return session.pins.conflict(details) if details.get("pins") or details.get("downloads") else ""


def changed_file(frame: Frame, entry: Entry) -> str:
    """Name a file that an entry exports, or a path that it was built from, which has changed."""
    exports = [entry.stored["new_env"], entry.stored.get("new_state")]
    if _may_hold_paths(exports):
        checks = _exported_files(frame.session)
        if damage := checks.damage(frame, entry, _relocated(frame, entry, exports)):
            return damage
    if "paths" not in (sources := entry.details.get("sources", {})):
        return ""
    from mlc.run.caching.sources import changed_path

    return changed_path(frame.session, sources)


def accept_changes(session: Session) -> None:
    """At the end of a run, keep what its steps did in the entries that they used."""
    if session.lookups.has_step_run and (checks := session.memo.get("exported files")):
        checks.accept_changes()


def _exported_files(session: Session) -> ExportedFiles:
    from mlc.run.caching.exported_files import ExportedFiles

    checks: ExportedFiles = session.memo.setdefault("exported files", ExportedFiles(session))
    return checks


def _may_hold_paths(exports: object) -> bool:
    texts = strings_in(exports) if "/" in repr(exports) else ()
    return any(text[:1] == "/" or _CACHE_FOLDER in text for text in texts)


def is_portable(frame: Frame) -> bool:
    script = frame.script
    return bool(
        script.meta.get("portable", not script.sealed and not _DATA_TAGS.isdisjoint(script.tags))
    )


def stored_exports(frame: Frame, entry: Entry) -> tuple[Data, Data]:
    """An entry's env and state, with paths made current and secrets filled in."""
    session, details = frame.session, entry.details
    exports = _relocated(
        frame, entry, [entry.stored["new_env"], entry.stored.get("new_state") or {}]
    )
    session.verbatim.update(details.get("verbatim", ()))
    env, state = with_secrets(frame, entry, exports)
    return env, state


def adopt(frame: Frame, entry: Entry) -> None:
    """Make the frame's node stand for an entry."""
    node = frame.node
    node.entry, node.version, node.build_id = entry.path, entry.version, str(entry.finished)
    node.pins, node.downloads = entry.details.get("pins", {}), entry.details.get("downloads", [])
    node.sources = entry.details.get("sources", {})


def expiry_of(frame: Frame) -> float | None:
    text = frame.meta.get("cache_expiration") or frame.request.cache_expiration
    return parse_duration(text) if text else None


def _relocated(frame: Frame, entry: Entry, value: Any) -> Any:
    """Make the paths current that an entry stored before its home, or it alone, was moved."""
    home, cache = frame.session.home, frame.session.home.cache
    if entry.details.get("home") == home.root:
        return value
    value = home.to_present_root(value)
    for text in strings_in(value):
        if _CACHE_FOLDER in text and text[0] == "/" and not text.startswith(cache):
            old, _, rest = text.partition(_CACHE_FOLDER)
            if ":" not in old and os.path.exists(f"{cache}/{rest.partition('/')[0]}"):
                return map_text(value, lambda item: item.replace(old + _CACHE_FOLDER, f"{cache}/"))  # noqa: B023
    return value
