"""The lock under which a cache entry is built. A cached run does not import this."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from mlc.errors import Error
from mlc.run.caching.entries import RENEWING, expiry_of
from mlc.run.frame import Frame
from mlc_cache.builds import Build


@contextlib.contextmanager
def building(frame: Frame, digest: str) -> Iterator[Build]:
    """Hold the lock on a request. A script that depends on itself is already holding it."""
    if frame.request.switch("only_execute_from_cache"):
        raise Error(
            f"`{frame.script.alias}` would have to run: {frame.node.reason}",
            hint="run it once without `--only_execute_from_cache`",
        )
    expiry_of(frame)
    session = frame.session
    with Build(session.store, session.record.holder) as build, frame.locks:
        if digest not in frame.locks.names and RENEWING + digest not in frame.locks.names:
            build.lock(digest, f"`{frame.script.alias}`")
            session.store.refresh(frame.script.alias)
            frame.locks.add(digest)
        yield build
