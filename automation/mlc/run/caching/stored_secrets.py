"""The secrets that an entry's exports refer to: recording which they are, and filling them in."""

from __future__ import annotations

from mlc.resolve.secret_names import is_secret_key
from mlc.run.secrets import referenced_keys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from mlc.resolve.values import Data
    from mlc.run.frame import Frame
    from mlc_cache.entries import Entry


def secrets_used(frame: Frame, stored: Data) -> Data:
    """List for an entry's record each secret it refers to, and whether that is optional."""
    secrets = frame.session.secrets
    optional = {
        key: "#" not in key and secrets.value_of(key) in secrets.given
        for key in referenced_keys(stored)
    }
    return {"secrets": optional, "secrets_checked": True} if optional else {}


def missing_secret(frame: Frame, entry: Entry) -> str:
    """Why the entry's exports cannot be restored as a fresh run would make them, if so."""
    secrets = frame.session.secrets
    if "secrets" in entry.details:
        secrets.learn(frame.env)
    for key, is_optional in entry.details.get("secrets", {}).items():
        if not is_optional and secrets.value_of(key) is None:
            name, checked, _ = key.partition("#")
            return f"its secret {name} is {'not the same now' if checked else 'not stored'}"
    return ""


def with_secrets(frame: Frame, entry: Entry, exports: list[Data]) -> Any:
    """The entry's env and state, with the present secrets in the place of their names."""
    session, alias = frame.session, frame.node.alias
    for name in session.secrets.left_out_by_name(frame.inputs):
        session.say_once(
            "note",
            f"`--{name}` is taken for a secret, so `{alias}` is reused whatever its value; "
            "`--renew` builds it again",
        )
    if "secrets" not in entry.details:
        return exports
    for key in session.secrets.lacking(exports):
        session.say_once("note", f"`{alias}` was built with {key}, which is not given now")
    # mlcrun 0.1.0 also named a secret where a value only happened to hold the same text.
    for name, value in () if "secrets_checked" in entry.details else exports[0].items():
        if (keys := referenced_keys(value)) and not (is_secret_key(name) or "://" in str(value)):
            session.say_once(
                "warning",
                f"{name} of `{alias}` gets the present value of {', '.join(keys)}; "
                "if it was not made from that, `--renew` builds it again",
            )
    return session.secrets.from_references(exports)
