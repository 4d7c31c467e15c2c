"""Answers from the network, kept so that a run can be repeated, also offline."""

from __future__ import annotations

import os

from mlc.catalog.contents import short_digest
from mlc.errors import Error, UsageError
from mlc_cache import quick_json as json
from mlc_cache.files import read_bytes, write_atomic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, TypedDict

    from mlc.home import Home
    from mlc.resolve.values import Data
    from mlc.run.session import Session

    class Download(TypedDict):
        url: str  # with references in place of its credentials
        sha256: str
        size: int
        name: str

    class StoredPin(TypedDict):
        format: int
        name: str
        basis: str  # the answer may be reused while this stays the same
        value: Any


FORMAT = 1
# What a step's own programs are told under `--offline`.
OFFLINE_VARIABLES = {
    "GIT_ALLOW_PROTOCOL": "file",
    "HF_HUB_OFFLINE": "1",
    "PIP_NO_INDEX": "1",
    "UV_OFFLINE": "1",
}


class Pins:
    """Answers from the network, such as a branch's commit. A replayed lock overrides the home's."""

    def __init__(self, session: Session, request: Data) -> None:
        self.session = session
        stored: object = {}
        if given := request.get("replay_lock"):
            from mlc.run.reproduce.lock_file import read_lock

            if not isinstance(given, str):
                raise UsageError("`--replay_lock` needs a file", hint="write `--replay_lock=FILE`")
            stored = read_lock(os.path.join(session.cwd, os.path.expanduser(given)))
        lock = session.secrets.to_references(stored)  # mlcrun 0.1.0 left some credentials in it.
        self.locked: Data = lock.get("pins") or {}
        self.checksums = {item["url"]: item["sha256"] for item in lock.get("downloads") or ()}
        self.observed: Data = {}

    def known(self, name: str, basis: str, renew: bool) -> Any:
        """Return the answer if it is known without the network, or else None."""
        secrets, offline = self.session.secrets, self.session.offline
        name, basis = secrets.to_references([name, basis])
        if name in self.locked:
            return secrets.from_references(self.locked[name])
        if (offline or (basis and not renew)) and (stored := read_pin(self.session.home, name)):
            is_current = stored.get("basis") == basis and not secrets.lacking(stored["value"])
            if offline or is_current:
                return secrets.from_references(stored["value"])
        return None

    def answer(self, name: str, resolve: Callable[[], Any], basis: str) -> Any:
        """Ask the network and store the answer. If it cannot be reached, use the last answer."""
        session, secrets = self.session, self.session.secrets
        name, basis = secrets.to_references([name, basis])
        try:
            value = resolve()
        except Exception as failure:
            if not (
                getattr(failure, "unreachable", False) and (last := read_pin(session.home, name))
            ):
                raise
            session.say("warning", f"{failure}; using the last answer for the {name}")
            return secrets.from_references(last["value"])
        write_pin(session.home, name, secrets.to_references(value), basis)
        return value

    def conflict(self, details: Data) -> str:
        """How a cache entry differs from the lock being replayed, if it does."""
        for name, value in (details.get("pins") or {}).items():
            if self.locked.get(name, value) != value:
                return f"the lock pins the {name} otherwise"
        for download in details.get("downloads") or ():
            if self.checksums.get(download["url"], download["sha256"]) != download["sha256"]:
                return f"the lock has another {download['name']}"
        return ""


def not_available_offline(missing: Iterable[str]) -> Error:
    return Error(
        "`--offline` forbids fetching what is missing here",
        details=dict.fromkeys(missing),
        hint="where there is a network, run `mlc export cache FILE` with this request; "
        "then `mlc import cache FILE` here",
    )


def read_pin(home: Home, name: str) -> StoredPin | None:
    """Read the home's stored answer. A damaged one, or one of another format, counts as absent."""
    try:
        stored: StoredPin = json.loads(read_bytes(_path(home, name)))
    except (OSError, ValueError):
        return None
    usable = isinstance(stored, dict) and stored.get("format") == FORMAT and "value" in stored
    return stored if usable else None


def write_pin(home: Home, name: str, value: Any, basis: str) -> None:
    content: StoredPin = {"format": FORMAT, "name": name, "basis": basis, "value": value}
    write_atomic(_path(home, name), json.dumps(content))


def _path(home: Home, name: str) -> str:
    return f"{home.pins}/{short_digest(name)}.json"
