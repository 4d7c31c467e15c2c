"""Whether a request stays with a built-in script, or goes to a repo's with the same tags."""

from __future__ import annotations

from mlc.errors import UsageError
from mlc.resolve.engine_flags import CARRIED, FOR_EVERY_SCRIPT, FOR_OPEN_SCRIPTS
from mlc.resolve.inputs import declared_inputs
from mlc.resolve.values import as_list
from mlc.resolve.variations import defines
from mlc.run.routing.flags import dependency_names, takes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from mlc.catalog.script import Script
    from mlc.resolve.request import Request
    from mlc.run.frame import Frame
    from mlc.run.session import Session

    TryOut = Callable[[Script], Frame]


class Handover:
    """Decides between the built-in script (`ours`) and a repo's; `reason` says why ours lost."""

    def __init__(
        self, session: Session, request: Request, theirs: list[Script], try_out: TryOut
    ) -> None:
        self._session, self._request, self._try_out = session, request, try_out
        self._theirs = theirs
        self.ours = self._built_in_script()
        self.reason = ""

    def stays(self) -> bool:
        """Whether the built-in script serves the request. Raises its refusal if neither can."""
        ours, request = self.ours, self._request
        if ours is None:
            return False
        preferred, lost = ours.meta.get("preferred"), self._only_ours(ours, request.flags)
        if preferred and request.adr:
            lost += self._patches_only_for_ours(ours)
        if not (preferred or lost):
            return False
        try:
            frame = self._try_out(ours)
        except UsageError as refusal:
            self.reason = f"for the built-in one, {refusal}"
            if preferred and (why := self._why_refusal_stands(ours, lost)):
                from mlc.run.routing.refusals import explain_refusal

                explain_refusal(self._session, request, ours, refusal, why)
                raise
            return False
        if not (lost or self._names_outside_offer(ours)):
            self.reason = self._why_it_yields(ours, frame)
        return not self.reason

    def _built_in_script(self) -> Script | None:
        """Find the built-in script with the request's tags, even if it lacks a variation."""
        selector = self._request.selector
        found = self._session.catalog.search(str(selector.without_variations()))
        scripts = sorted((s for s in found if s.repo.builtin), key=lambda s: (s.sort, s.path))
        preferred = [script for script in scripts if script.meta.get("preferred")]
        able = [s for s in scripts if all(defines(s.meta, name) for name in selector.variations)]
        return next(iter(preferred or able), None)

    def _names_outside_offer(self, ours: Script) -> bool:
        offered = self._session.catalog.offered_inputs(ours)
        return bool(offered and offered.names_outside_offer(self._request.flags))

    def _why_refusal_stands(self, ours: Script, lost: list[str]) -> str:
        from mlc.run.routing.near_misses import misspelt_flags, near_misses

        theirs = f"`{self._theirs[0].alias}` of {self._theirs[0].repo.alias}"
        if lost:
            return f"{theirs} was not used, since it has no `--{lost[0]}`"
        if self._names_outside_offer(ours):
            return f"{theirs} was not used, since it cannot run another repo's offer"
        if misses := near_misses(self._session, self._request, ours, self._theirs):
            return f"{theirs} does not know `{misses[0]}` either"
        for typed, meant in misspelt_flags(
            self._session, self._request, ours, self._theirs
        ).items():
            if self._only_ours(ours, [meant]):
                return f"{theirs} was not used, since it has no `--{typed}` or `--{meant}`"
        return ""

    def _why_it_yields(self, ours: Script, frame: Frame) -> str:
        offered = self._session.catalog.offered_inputs(ours)
        yielding, choices = (
            ours.meta.get("yields_to_repo") or {},
            offered.choices if offered else {},
        )
        for name, value in frame.inputs.items():
            offer = choices[name].find(value) if value and name in choices else None
            if value in as_list(yielding.get(name)) or (offer and offer.body.get("yields_to_repo")):
                return f"preferred for `--{name}={value}`"
        for flag in (name for name, values in yielding.items() if "*" in as_list(values)):
            if _is_given(flag, self._request.flags):
                return f"preferred for `--{flag}`"
        return frame.node.plan.yields_to_repo if frame.node.plan else ""

    def _patches_only_for_ours(self, ours: Script) -> list[str]:
        session, repos = self._session, {script.repo.alias for script in self._theirs}
        names = self._request.adr.keys() & dependency_names(session, {ours.repo.alias})
        lost = names and names - dependency_names(session, repos)
        return [f"adr.{name}" for name in sorted(lost)]

    def _only_ours(self, ours: Script, names: Iterable[str]) -> list[str]:
        """Those of the flags that `ours` takes and the repo's scripts would drop."""
        typed = set(names) - {*FOR_EVERY_SCRIPT, *FOR_OPEN_SCRIPTS, *CARRIED}
        if not typed:
            return []
        # A flag that picks among choices says what to run, and any such script has its like.
        inputs = declared_inputs(ours.meta).values()
        own = (item for item in inputs if item.owners or not item.choices)
        flags = typed.intersection(name for item in own for name in (item.name, *item.aliases))
        return sorted(flag for flag in flags if not takes(self._session, self._theirs, flag))


def _is_given(flag: str, flags: object) -> bool:
    """Whether a flag such as `env.KEY` is among a request's."""
    name, _, rest = flag.partition(".")
    return isinstance(flags, dict) and name in flags and (not rest or _is_given(rest, flags[name]))
