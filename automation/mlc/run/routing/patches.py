"""The user's `--adr` patches that a built-in script has no use for."""

from __future__ import annotations

from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from mlc.errors import Unsupported
from mlc.resolve.values import as_list, split_commas
from mlc.resolve.versions import VERSION_KEYS

if TYPE_CHECKING:
    from mlc.catalog.script import Script
    from mlc.resolve.values import Data
    from mlc.run.events import Node
    from mlc.run.session import Session


def without_harmless(session: Session, script: Script, patches: Data) -> Data:
    """Leave out, with a note, what the script lists under `no_effect_adr`."""
    patterns = as_list(script.meta.get("no_effect_adr"))
    kept: Data = {}
    for name, patch in patches.items():
        for key, value in patch.items():
            words = split_commas(value) if key == "tags" else [value]
            if all(any(fnmatchcase(f"{name}.{key}={w}", p) for p in patterns) for w in words):
                session.say_once("note", f"`--adr.{name}.{key}` has no effect on `{script.alias}`")
            else:
                kept.setdefault(name, {})[key] = value
    return kept


def refuse_dropped(session: Session, patches: Data, root: Node) -> None:
    """Refuse an `--adr` patch that selects something the planned dependencies do not have."""
    for name, patch in patches.items():
        named = [node for node in root.walk() if name in node.names]
        for key in patch:
            if not named:
                lack = f"this run has no dependency named `{name}`"
            elif key in VERSION_KEYS and not any(_has_versions(session, n.script) for n in named):
                lack = f"`{named[0].alias}` has no versions"
            else:
                continue
            raise Unsupported(
                f"`--adr.{name}.{key}` would be dropped, since {lack}",
                hint="leave it out to run with the built-in code, weights and versions",
            )


def _has_versions(session: Session, script: Script | None) -> bool:
    if script is None or not script.sealed:
        return True
    meta = script.meta
    declares = {"versions", "default_version"} & meta.keys() or "version" in meta.get("inputs", ())
    return bool(declares) or any(
        session.contents.mentions(script, f"step.{k}") for k in VERSION_KEYS
    )
