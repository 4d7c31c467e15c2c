"""The names that scripts offer as choices of other scripts' inputs, and which one a name means."""

from __future__ import annotations

from mlc.errors import Error, UsageError
from mlc.resolve.values import as_list, copy_data

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from mlc.catalog.script import Script
    from mlc.resolve.values import Data

TEMPLATE_TAG = "template"


class Offer:
    """One name that a script offers."""

    __slots__ = ("aliases", "body", "name", "script")

    def __init__(self, script: Script, name: str, body: Data) -> None:
        self.script = script
        self.name = name
        self.body = body
        self.aliases = [str(alias) for alias in as_list(body.get("aliases"))]

    @property
    def problem(self) -> str:
        script = self.script
        if script.own_problem or script.sealed:
            return script.own_problem
        return f"{script.meta_path}: a script with `offers` needs `sealed: true`"

    @property
    def full_name(self) -> str:
        return f"{self.script.repo.alias}:{self.name}"

    @property
    def inputs(self) -> dict[str, Data]:
        """The script's own declarations."""
        declared = {} if self.problem else self.script.own_meta.get("inputs") or {}
        return {name: body or {} for name, body in declared.items()}

    @property
    def facts(self) -> Data:
        if self.problem:
            return {}
        common, own = self.script.own_meta.get("facts") or {}, self.body.get("facts") or {}
        return dict(copy_data({**common, **own}))

    def check_usable(self) -> None:
        if self.problem:
            raise Error(
                f"`{self.name}` cannot be used: {self.problem}",
                hint="fix that file; `mlc lint` lists every problem",
            )


def offers_of(script: Script) -> list[Offer]:
    """List a script's offers. A broken script keeps its names, so choosing one shows the error."""
    written = script.own_meta.get("offers")
    if not written or TEMPLATE_TAG in script.tags:
        return []
    if isinstance(written, dict):
        bodies = {name: body if isinstance(body, dict) else {} for name, body in written.items()}
    else:
        bodies = {str(name): {} for name in as_list(script.alias if written is True else written)}
    return [Offer(script, name, body) for name, body in bodies.items()]


def without_replaced(offers: list[Offer]) -> list[Offer]:
    """Drop each `fallback` offer whose name another offer in the same repo has."""
    taken = {
        (offer.script.repo.alias, name)
        for offer in offers
        if not offer.body.get("fallback")
        for name in (offer.name, *offer.aliases)
    }
    return [
        offer
        for offer in offers
        if not (offer.body.get("fallback") and (offer.script.repo.alias, offer.name) in taken)
    ]


class Choices:
    """The offers that one input chooses among. `reserved` are the input's own spellings."""

    def __init__(self, offers: list[Offer], reserved: Iterable[str] = ()) -> None:
        self.offers = offers
        self._meanings: dict[str, list[Offer]] = {text.lower(): [] for text in reserved}
        best = dict.fromkeys(self._meanings, (False, False, False))
        for offer in offers:
            for name in (offer.name, *offer.aliases):
                # A built-in name keeps its meaning, and a broken script takes none from another.
                rank = (not offer.script.repo.builtin, bool(offer.problem), name != offer.name)
                for text in (name.lower(), f"{offer.script.repo.alias}:{name}".lower()):
                    if text not in best or rank < best[text]:
                        best[text], self._meanings[text] = rank, [offer]
                    elif rank == best[text] and self._meanings[text]:
                        self._meanings[text] = list(dict.fromkeys([*self._meanings[text], offer]))

    def value_of(self, offer: Offer) -> str:
        """The input's value for this offer: its bare name, unless that means something else."""
        return offer.name if self._meanings[offer.name.lower()] == [offer] else offer.full_name

    def spellings(self) -> dict[str, str]:
        """Each text, in lower case, that means exactly one offer, with that offer's value."""
        found = self._meanings.items()
        return {text: self.value_of(offers[0]) for text, offers in found if len(offers) == 1}

    def clashes(self) -> dict[str, list[Offer]]:
        return {text: offers for text, offers in self._meanings.items() if len(offers) > 1}

    def find(self, value: object) -> Offer | None:
        """The offer that a value means, if any. One that several could mean is refused."""
        offers = self._meanings.get(str(value).lower(), [])
        if len(offers) > 1:
            names = list(dict.fromkeys(f"`{offer.full_name}`" for offer in offers))
            raise UsageError(
                f"{len(offers)} scripts offer `{value}`",
                hint=f"write {' or '.join(names)}"
                if len(names) == len(offers)
                else "change `offers` in one of them",
                details=[offer.script.meta_path for offer in offers],
            )
        return offers[0] if offers else None
