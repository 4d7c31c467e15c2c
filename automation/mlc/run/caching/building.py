"""The guards around the building of a cache entry. A cached run does not import this."""

from __future__ import annotations

import os

from mlc.errors import Error
from mlc.resolve.values import strings_in
from mlc.run.caching.entries import RENEWING, expiry_of
from mlc.run.frame import Frame
from mlc_cache.builds import Build
from mlc_cache.entries import RECORD


def new_build(frame: Frame) -> Build:
    """Return a build for the frame's request, unless its flags forbid one or are malformed."""
    if frame.request.switch("only_execute_from_cache"):
        raise Error(
            f"`{frame.script.alias}` would have to run: {frame.node.reason}",
            hint="run it once without `--only_execute_from_cache`",
        )
    expiry_of(frame)
    return Build(frame.session.store, frame.session.record.holder)


def lock_request(frame: Frame, build: Build, digest: str) -> None:
    """Take the lock on a request. A script that depends on itself is already holding it."""
    if digest not in frame.locks.names and RENEWING + digest not in frame.locks.names:
        build.lock(digest, f"`{frame.script.alias}`")
        frame.session.store.refresh(frame.script.alias)
        frame.locks.add(digest)


def free_record_name(frame: Frame, build: Build, exports: object) -> None:
    """Move aside a file that the step wrote where the entry's record goes. Raise if exported."""
    if not os.path.lexists(path := f"{build.path}/{RECORD}"):
        return
    os.rename(path, f"{path}.moved")
    problem = f"`{frame.script.alias}` wrote a {RECORD}, which is the name of its entry's record"
    if path in strings_in(exports):
        raise Error(problem, hint="write it into a subfolder, or under another name")
    frame.session.say("warning", f"{problem}; its file is now {path}.moved")
