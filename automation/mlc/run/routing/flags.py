"""Whether a repo's scripts would use a flag or drop it."""

from __future__ import annotations

from mlc.run.prepare import read_by_hooks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.catalog.script import Script
    from mlc.run.session import Session


def takes(session: Session, scripts: list[Script], flag: str) -> bool:
    """Whether one of the scripts declares a flag, maps it or reads it in a hook."""
    from mlc.catalog.manual import flags_of

    return any(
        any(flag in (each.name, *each.aliases) for each in flags_of(script.meta))
        or (not script.sealed and read_by_hooks(session, script, flag))
        for script in scripts
        if not script.problem
    )
