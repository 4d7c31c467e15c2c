"""What a built-in script's refusal says of other repos."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mlc.catalog.repos import COMMUNITY
from mlc.errors import Unsupported, UsageError

if TYPE_CHECKING:
    from mlc.catalog.script import Script
    from mlc.resolve.request import Request
    from mlc.run.routing.handover import TryOut
    from mlc.run.session import Session

_PULL = f"`mlc pull repo {COMMUNITY}`"


def explain_refusal(
    session: Session, request: Request, script: Script, refusal: UsageError, detail: str = ""
) -> None:
    """Add hints at other scripts to a refusal. `detail` says why a repo's did not serve."""
    preferred, is_lack = script.meta.get("preferred"), isinstance(refusal, Unsupported)
    what = getattr(refusal, "what", "") if len(refusal.chain) <= 1 else ""
    if script.repo.builtin and preferred and what:
        refusal.args, refusal.details = (f"the built-in library has no {what}",), []
    if detail:
        refusal.details.append(detail)
    has_a_like = preferred or script.meta.get("community_has_more")
    # A script's own code may advise a pull, since it does not know which repos are there.
    hints = refusal.hint.splitlines()
    own = [line for line in hints if _PULL not in line]
    if script.repo.builtin and (own != hints or (is_lack and has_a_like)):
        way = _way_to_a_repo(session, request)
        refusal.hint = "\n".join(dict.fromkeys([*own, way])).strip()


def _way_to_a_repo(session: Session, request: Request) -> str:
    catalog, selector = session.catalog, request.selector
    if others := [s for s in catalog.search(str(selector)) if not s.repo.builtin]:
        return f"`--repo={others[0].repo.alias}` runs that repo's script instead"
    with_tags = catalog.search(str(selector.without_variations()))
    if any(not s.repo.builtin for s in with_tags) or any(
        r.alias == COMMUNITY for r in catalog.repos
    ):
        return ""
    return f"for others, pull the community library: {_PULL}"


def first_refusal(
    session: Session, request: Request, lack: Unsupported, try_out: TryOut
) -> Unsupported:
    """Choose the error to show: an unsupported value, such as a model, before a variation."""
    script = session.catalog.select(request.selector.without_variations(), request.repo)
    if script.meta.get("preferred"):
        try:
            try_out(script)
        except Unsupported as earlier:
            lack = earlier if earlier.what else lack
        except UsageError:
            pass
    explain_refusal(session, request, script, lack)
    return lack


def refuse_early(session: Session, request: Request, script: Script, try_out: TryOut) -> None:
    """Plan a request with `--adr` before it runs, when no other script could take it."""
    try:
        try_out(script)
    except UsageError as refusal:
        explain_refusal(session, request, script, refusal)
        raise
