"""Which script runs when a repo of the user's and the built-in library could both serve."""

from __future__ import annotations

from mlc.catalog.repos import BUILTIN
from mlc.errors import Unsupported, UsageError
from mlc.resolve.engine_flags import FOR_OPEN_SCRIPTS
from mlc.resolve.inputs import declared_inputs
from mlc.resolve.tags import parse_tags
from mlc.resolve.values import as_list
from mlc.run.prepare import read_by_hooks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from mlc.catalog.script import Script
    from mlc.resolve.dependency import Dependency
    from mlc.resolve.request import Request
    from mlc.resolve.tags import Selector
    from mlc.resolve.values import Data
    from mlc.run.frame import Frame
    from mlc.run.session import Session

_ELSEWHERE = "for others, pull the community library: `mlc pull repo mlcommons@mlperf-automations`"


def choose_dependency(frame: Frame, selector: Selector, dependency: Dependency) -> Script:
    """A built-in script depends on built-in ones, unless it was given all of the tags."""
    own_only = frame.script.repo.builtin and not all(tag[:3] == "<<<" for tag in dependency.tags)
    candidates = frame.session.catalog.candidates(selector, BUILTIN if own_only else "")
    if frame.script.repo.builtin:
        candidates = [script for script in candidates if script.repo.builtin] or candidates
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
    objection = _objection(session, preferred, theirs, request, try_out) if preferred else ""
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


def _objection(
    session: Session,
    script: Script,
    theirs: list[Script],
    request: Request,
    try_out: Callable[[Script], Data],
) -> str:
    """Why a `preferred` script leaves the request to another repo's, if it does."""
    offered = session.catalog.offered_inputs(script)
    if offered and offered.names_outside_offer(request.flags):
        return ""  # Only this script can use that offer, so its refusals stand too.
    try:
        inputs = try_out(script)
    except UsageError as refusal:
        return f"for the built-in one, {refusal}"
    yielding, choices = script.meta.get("yields_to_repo") or {}, offered.choices if offered else {}
    for name, value in inputs.items():
        offer = choices[name].find(value) if value and name in choices else None
        if value in as_list(yielding.get(name)) or (offer and offer.body.get("yields_to_repo")):
            # A flag that picks among choices says what to run, and any such script has its like.
            picking = {
                flag
                for flag, item in declared_inputs(script.meta).items()
                if item.choices and not item.owners
            }
            others = request.flags.keys() - {name, *picking}
            if not _has_own_flag(session, script, theirs, others):
                return f"preferred for `--{name}={value}`"
    return ""


def _has_own_flag(session: Session, script: Script, theirs: list[Script], flags: set[str]) -> bool:
    """Whether `script` takes one of `flags` that none of `theirs` maps or reads."""
    from mlc.catalog.manual import flags_of

    def names(one: Script) -> set[str]:
        return {name for flag in flags_of(one.meta) for name in (flag.name, *flag.aliases)}

    own = (names(script) & flags) - FOR_OPEN_SCRIPTS.keys()
    for other in (other for other in theirs if not other.problem):
        own -= names(other)
        if not other.sealed:
            own = {flag for flag in own if not read_by_hooks(session, other, flag)}
    return bool(own)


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
