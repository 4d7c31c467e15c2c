"""Edits of a script's files and input files that come while its entry is being built."""

from __future__ import annotations

import os
import time

from mlc.catalog.contents import Contents, files_under

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.run.frame import Frame
    from mlc_cache.entries import Entry

# In place of a digest, for a file of which it is not known which version the step saw.
EDITED = "edited during the run"


def files_built_from(frame: Frame) -> dict[str, str]:
    """The digests to record for a build that has just ended. The rest of the run sees them too.

    Some scripts write into their own folder. A file is taken for such output if it is not code,
    and is new or has changed during two builds running.
    """
    script, started, ended = frame.script, frame.session.record.started_at, time.time()
    digests = dict(frame.session.contents.digests(script))
    statuses = {name: os.stat(path) for name, path in files_under(script.path)}
    touched = [name for name, status in statuses.items() if status.st_ctime > started]
    now = Contents().digests(script) if touched else {}
    for name in now.keys() & touched:
        changed = digests.get(name, now[name]) != now[name]
        if name == os.path.basename(script.meta_path) or name.endswith((".sh", ".py")):
            # Code may have been loaded before the digests were taken.
            edited = changed or started < statuses[name].st_mtime <= ended
        else:
            edited = changed and _files_of_last_build(frame).get(name) != EDITED
        digests[name] = EDITED if edited else now[name]
    frame.session.contents.replace_digests(script, digests)
    return digests


def last_fingerprint(frame: Frame, path: str) -> str:
    """What the latest of the script's entries that watches an input file recorded for it."""
    tables = (entry.details.get("sources", {}).get("paths", {}) for entry in _latest_first(frame))
    return next((table[path] for table in tables if path in table), "")


def _files_of_last_build(frame: Frame) -> dict[str, str]:
    return next((entry.details.get("files", {}) for entry in _latest_first(frame)), {})


def _latest_first(frame: Frame) -> list[Entry]:
    entries = frame.session.store.entries_of(frame.script.alias, frame.script.uid, lambda _: False)
    return sorted(entries, key=lambda entry: -entry.finished)
