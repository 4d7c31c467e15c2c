"""Choosing among the scripts that answer to a request's tags."""

from __future__ import annotations

from mlc.catalog.repos import BUILTIN
from mlc.errors import Unsupported
from mlc.resolve.engine_flags import CARRIED, FOR_EVERY_SCRIPT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.catalog.script import Script
    from mlc.resolve.dependency import Dependency
    from mlc.resolve.request import Request
    from mlc.resolve.tags import Selector
    from mlc.run.frame import Frame
    from mlc.run.routing.handover import TryOut
    from mlc.run.session import Session


def choose_dependency(frame: Frame, selector: Selector, dependency: Dependency) -> Script:
    """Choose the script for a dependency entry.

    A built-in script gets built-in dependencies, unless all their tags come from variables.
    """
    own_only = frame.script.repo.builtin and not all(tag[:3] == "<<<" for tag in dependency.tags)
    candidates = frame.session.catalog.candidates(selector, BUILTIN if own_only else "")
    if frame.script.repo.builtin:
        candidates = [script for script in candidates if script.repo.builtin] or candidates
    if len(candidates) == 1 or frame.dry or frame.script.sealed:
        return candidates[0]
    return _ask(frame.session, selector, candidates)


def choose_typed(session: Session, request: Request, try_out: TryOut) -> Script:
    """The script for the user's own request. `try_out` plans a built-in script, or refuses."""
    selector = request.selector
    try:
        candidates = session.catalog.candidates(selector, request.repo)
    except Unsupported as lack:
        from mlc.run.routing.refusals import first_refusal

        raise first_refusal(session, request, lack, try_out) from None
    theirs = [script for script in candidates if not script.repo.builtin]
    if not theirs:
        chosen = _ask(session, selector, candidates, typed=True)
        if request.adr and chosen.meta.get("preferred"):
            from mlc.run.routing.refusals import refuse_early

            refuse_early(session, request, chosen, try_out)
        return chosen

    both_match = len(theirs) < len(candidates)
    has_flags = request.flags.keys() - FOR_EVERY_SCRIPT.keys() - CARRIED
    reason, ours = "", None
    if not request.repo and (both_match or has_flags):
        from mlc.run.routing.handover import Handover

        handover = Handover(session, request, theirs, try_out)
        if handover.stays():
            assert handover.ours is not None
            other = f"`--repo={theirs[0].repo.alias}` runs that repo's"
            session.say("note", f"using the built-in `{handover.ours.alias}`; {other}")
            return handover.ours
        reason, ours = handover.reason, handover.ours
    chosen = _ask(session, selector, theirs, typed=not both_match)
    if both_match:
        using = f"using `{chosen.alias}` of {chosen.repo.alias}"
        because = f" ({reason})" if reason else ""
        session.say("note", f"{using}{because}; `--repo=builtin` runs the built-in one")
    if ours and (caveat := ours.meta.get("handover_note")):
        session.say("note", str(caveat))
    return chosen


def _ask(
    session: Session, selector: Selector, candidates: list[Script], *, typed: bool = False
) -> Script:
    rivals = [script for script in candidates if script.repo.builtin == candidates[0].repo.builtin]
    if rivals[0].repo.builtin and (
        named := [s for s in rivals if s.alias == "-".join(selector.tags)]
    ):
        return named[0]
    if typed and session.quiet and len(rivals) > 1:
        listing = f"`mlc find script {','.join(selector.tags)}` lists them"
        session.say("note", f"{len(rivals)} scripts match; using `{rivals[0].alias}`; {listing}")
    key = ("choice", str(selector))
    if key not in session.memo:
        options = [script.path for script in rivals]
        session.memo[key] = rivals[session.choose(f"Several scripts match `{selector}`", options)]
    chosen: Script = session.memo[key]
    return chosen
