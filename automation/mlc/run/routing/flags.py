"""Whether a repo's scripts would use a flag or drop it."""

from __future__ import annotations

from mlc.resolve.values import as_list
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


def dependency_names(session: Session, repos: set[str]) -> set[str]:
    """Every name by which `--adr` can reach a dependency in the scripts of these repos."""
    from mlc.catalog.offered_inputs import entries_in

    scripts = (s for s in session.catalog.scripts if s.repo.alias in repos and not s.own_problem)
    entries = (entry for script in scripts for entry in entries_in(script.own_meta))
    return {str(name) for entry in entries for name in as_list(entry.get("names"))}
