"""Which script runs when a repo of the user's and the built-in library could both serve."""

from __future__ import annotations

from mlc.catalog.repos import BUILTIN
from mlc.errors import Unsupported, UsageError
from mlc.resolve.tags import parse_tags
from mlc.resolve.values import as_list

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from mlc.catalog.script import Script
    from mlc.resolve.request import Request
    from mlc.resolve.tags import Selector
    from mlc.resolve.values import Data
    from mlc.run.frame import Frame
    from mlc.run.session import Session

_ELSEWHERE = "for others, pull the community library: `mlc pull repo mlcommons@mlperf-automations`"


def choose_dependency(frame: Frame, selector: Selector) -> Script:
    repo = BUILTIN if frame.script.repo.builtin else ""
    candidates = frame.session.catalog.candidates(selector, repo)
    if len(candidates) == 1 or frame.dry or frame.script.sealed:
        return candidates[0]
    return _ask(frame.session, selector, candidates)


def choose_typed(session: Session, request: Request, try_out: Callable[[Script], Data]) -> Script:
    """The script for the user's own request. `try_out` gives a script's inputs, or refuses."""
    selector, repo = request.selector, request.repo
    try:
        candidates = session.catalog.candidates(selector, repo)
    except Unsupported as lack:
        raise _first_refusal(session, selector, repo, lack, try_out) from None
    theirs = [script for script in candidates if not script.repo.builtin]
    ours = [script for script in candidates if script.repo.builtin]
    if not (theirs and ours):
        return _ask(session, selector, candidates, typed=True)
    preferred = next((script for script in ours if script.meta.get("preferred")), None)
    objection = _objection(preferred, try_out) if preferred else ""
    if preferred and not objection:
        other = theirs[0].repo.alias
        session.say(
            "note", f"using the built-in `{preferred.alias}`; `--repo={other}` runs that repo's"
        )
        return preferred
    chosen = _ask(session, selector, theirs)
    because = f" ({objection})" if objection else ""
    session.say(
        "note",
        f"using `{chosen.alias}` of {chosen.repo.alias}{because}; `--repo=builtin` runs ours",
    )
    return chosen


def explain_lack(script: Script, lack: Unsupported) -> None:
    """A `preferred` script stands in for the community's, so those may have what it lacks."""
    if script.meta.get("preferred") and _ELSEWHERE not in lack.hint:
        owner = "the built-in library" if script.repo.builtin else f"`{script.alias}`"
        lack.args, lack.details = (f"{owner} has no {lack.what}",), []
        lack.hint = f"{lack.hint}\n{_ELSEWHERE}".strip()


def _first_refusal(
    session: Session,
    selector: Selector,
    repo: str,
    lack: Unsupported,
    try_out: Callable[[Script], Data],
) -> Unsupported:
    """A value that the script lacks, such as the model, tells more than an unknown variation."""
    script = session.catalog.select(parse_tags(selector.tags), repo)
    if script.meta.get("preferred"):
        try:
            try_out(script)
        except Unsupported as earlier:
            lack = earlier
        except UsageError:
            pass
        explain_lack(script, lack)
    return lack


def _objection(script: Script, try_out: Callable[[Script], Data]) -> str:
    try:
        inputs = try_out(script)
    except UsageError as refusal:
        return f"for the built-in one, {refusal}"
    for name, values in (script.meta.get("yields_to_repo") or {}).items():
        if inputs.get(name) in as_list(values):
            return f"preferred for `--{name}={inputs[name]}`"
    return ""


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
