"""The offers that a sealed script's request chooses, while the walk is in that script."""

from __future__ import annotations

from mlc.catalog.contents import files_under, short_digest
from mlc.catalog.offers import Choices
from mlc.catalog.selection import Selection, as_owner_spells, describe, describe_inputs, values_for
from mlc.errors import Error, Unsupported, did_you_mean
from mlc.resolve.engine_flags import FOR_EVERY_SCRIPT
from mlc.resolve.inputs import Input, declared_inputs
from mlc.resolve.variations import definition_of
from mlc_cache import quick_json as json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable
    from typing import Any

    from mlc.catalog.offered_inputs import OfferedInputs
    from mlc.catalog.offers import Offer
    from mlc.resolve.dependency import Dependency
    from mlc.resolve.values import Data
    from mlc.run.frame import Frame
    from mlc.run.session import Session


class ChosenOffers:
    """The offers that a frame's inputs choose, read each time since a step may export one."""

    def __init__(self, frame: Frame, offered: OfferedInputs) -> None:
        self.frame = frame
        self.offered = offered

    def parse(self, item: Input, value: Any) -> Any:
        """Read a value of an input with `choices_from`. A broken offer is refused here."""
        if offer := self.offered.choices[item.name].find(value):
            offer.check_usable()
        try:
            return item.parse(value, self.frame.cwd)
        except Unsupported as lack:
            from mlc.catalog.unknown_offer import explain_unknown_name

            explain_unknown_name(self.frame.session.catalog, item.choices_from, str(value), lack)
            raise

    def settle(self, given: Data, flags: Data) -> Data:
        """Add to `given` the choices that flags imply, and declare the chosen offers' flags."""
        offered = self.offered

        def selection() -> Selection:
            return Selection(offered, {n: given[n] for n in offered.choices if n in given})

        given.update(selection().implied([name for name, v in flags.items() if v is not None]))
        return selection().declarations()

    def yields_to_repo(self, given: Data) -> bool:
        """Whether one of these choices is better served by another repo's script, if any."""
        choices = self.offered.choices
        offers = (choices[name].find(value) for name, value in given.items() if name in choices)
        return any(offer and offer.body.get("yields_to_repo") for offer in offers)

    def value(self, name: str) -> Any:
        frame = self.frame
        if name not in self.offered.choices:
            raise Error(
                f"`{frame.script.alias}` has no input `{name}` with `choices_from`",
                hint=did_you_mean(name, self.offered.choices) or f"check {frame.script.meta_path}",
            )
        item = Input(name, frame.meta["inputs"][name])
        value = frame.env.get(item.env) if item.env else frame.inputs[name]
        return None if value in (None, "") else self.parse(item, value)

    def chosen(self, name: str) -> Offer | None:
        value = self.value(name)
        if offer := None if value is None else self.offered.choices[name].find(value):
            self.frame.session.record.offers_used[offer.script.meta_path] = offer.script
        return offer

    def description(self, name: str, *, secrets: bool = False) -> Data | None:
        """What the script is told of the offer that an input chooses."""
        if (offer := self.chosen(name)) is None:
            return None
        frame, offered = self.frame, self.offered
        given = [flag for flag in offer.inputs if offered.caller_name(flag) in frame.given]
        values = as_owner_spells(offered, offer, values_for(offered, offer, frame.inputs))
        flags = describe_inputs(offer, values, given, frame.cwd)
        if not secrets:
            hidden = {n for n, item in declared_inputs(frame.meta).items() if item.secret}
            hidden.update(flag for flag, body in offer.inputs.items() if body.get("secret"))
            for part in ("inputs", "tuning"):
                flags[part] = {n: v for n, v in flags[part].items() if n not in hidden}
        return {**_describe(frame.session, offered.choices[name], offer), **flags}

    def descriptions(self) -> Data:
        return {name: found for name in self.offered.choices if (found := self.description(name))}

    def digests(self) -> list[list[str]]:
        """For a cache key: the alias and the digest of each chosen script, and of no other."""
        offers = filter(None, map(self.chosen, self.offered.choices))
        return [[offer.script.alias, _digest(self.frame.session, offer)] for offer in offers]

    def refuse_unchosen_flags(self, settled: Iterable[str] | None = None) -> None:
        """Refuse a flag whose owner is not chosen. By default every choice counts as settled."""
        frame, names = self.frame, self.offered.choices
        if frame.parent and frame.parent.offers:
            return  # The caller knows more owners, and has judged the flags that it hands on.
        known = [
            name
            for name in names
            if name in frame.given
            or (
                (settled is None or name in settled)
                and not frame.pending.among(
                    [frame.meta["inputs"][name].get("env") or ""], frame.env
                )
            )
        ]
        selection = Selection(self.offered, {name: self.value(name) for name in known})
        selection.refuse_unlisted(frame.inputs)
        selection.refuse_unchosen_flags({name: frame.inputs[name] for name in sorted(frame.given)})

    def enter(self, dependency: Dependency) -> bool:
        """Settle the choice of an `offer` entry, and say whether there is a script to run."""
        self.refuse_unchosen_flags([dependency.offer])
        found = self.description(dependency.offer)
        if found and (prefix := dependency.offer_key):
            exports = {
                prefix: json.dumps(found, sort_keys=True, default=str),
                f"{prefix}_NAME": found["name"],
                f"{prefix}_FOLDER": found["folder"],
                f"{prefix}_DIGEST": found["digest"],
                f"{prefix}_FACTS": json.dumps(found["facts"], sort_keys=True, default=str),
            }
            self.frame.session.keep_verbatim(exports)
            self.frame.env.update(exports)
        return found is not None

    def request_for(self, offer: Offer, variations: list[str], flags: Data) -> list[str]:
        """Fit an entry's `flags` to its offer, in place, and return the tags that ask for it."""
        for name in flags.keys() - offer.inputs.keys() - FOR_EVERY_SCRIPT.keys():
            del flags[name]
        values = values_for(self.offered, offer, self.frame.inputs)
        for flag in offer.inputs:
            if (name := self.offered.caller_name(flag)) in self.offered.choices:
                values[flag] = self.value(name)
        values = {flag: value for flag, value in values.items() if value is not None}
        for flag, value in as_owner_spells(self.offered, offer, values).items():
            flags.setdefault(flag, value)
        own = [f"_{offer.name}"] if definition_of(offer.script.meta, offer.name) else []
        return [offer.script.alias, *own, *variations]

    def given_flags(self, names: Collection[str]) -> set[str]:
        """The given flags that belong to offers of these inputs."""
        owners = self.offered.flag_owners
        return {
            flag
            for flag in self.frame.given.intersection(owners)
            if any(owner.chosen_by in names for owner in owners[flag])
        }


def listing(frame: Frame, tags: str) -> list[Data]:
    """Every offer of some tags, under the values that the script's own input gives them."""
    catalog, own = frame.session.catalog, frame.offers.offered if frame.offers else None
    names = [n for n in own.choices if own.own[n]["choices_from"] == tags] if own else []
    choices = own.choices[names[0]] if own and names else Choices(catalog.offers(tags))
    return [_describe(frame.session, choices, offer) for offer in choices.offers]


def _describe(session: Session, choices: Choices, offer: Offer) -> Data:
    try:
        return describe(offer, choices.value_of(offer), _digest(session, offer))
    except OSError as failure:
        problem = f"{failure.filename}: {failure.strerror}"
        return {**describe(offer, choices.value_of(offer), ""), "problem": problem}


def _digest(session: Session, offer: Offer) -> str:
    """Digest the offer's own folder, without its `packages` and extends files."""
    script = offer.script
    if offer.problem:
        return ""
    digests = session.contents.digests(script)
    own = ((name, digests[name]) for name, _ in files_under(script.path) if name in digests)
    return short_digest(repr(sorted(own)))
