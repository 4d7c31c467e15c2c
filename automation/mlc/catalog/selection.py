"""Which offers one request chooses, which of its flags they own, and how they are described."""

from __future__ import annotations

from mlc.errors import Unsupported, UsageError
from mlc.resolve.inputs import Input

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

    from mlc.catalog.offered_inputs import OfferedInputs, Owner
    from mlc.catalog.offers import Offer
    from mlc.resolve.values import Data


class Selection:
    """`values` has the value, or None, of each input with `choices_from` that is settled."""

    def __init__(self, offered: OfferedInputs, values: Data) -> None:
        self.offered = offered
        self.chosen: dict[str, Offer | None] = {
            name: None if value is None else offered.choices[name].find(value)
            for name, value in values.items()
        }

    def is_chosen(self, owner: Owner) -> bool:
        offer = self.chosen.get(owner.chosen_by)
        return offer is not None and offer is owner.offer

    def declarations(self) -> dict[str, Data]:
        """Each flag that a chosen offer declares, as the chosen ones alone declare it."""
        return {
            flag: self.offered.declaration_of(flag, chosen)
            for flag, owners in self.offered.flag_owners.items()
            if (chosen := [owner for owner in owners if self.is_chosen(owner)])
        }

    def implied(self, flags: Collection[str]) -> Iterator[tuple[str, str]]:
        """(input, value) for each input that a given flag with `chooses` settles."""
        wanted: dict[str, dict[str, Owner]] = {}
        for flag, owners in self.offered.flag_owners.items():
            if any(map(self.is_chosen, owners)):
                continue
            for owner in owners:
                names = (flag, *(owner.declaration.get("aliases") or ()))
                if owner.declaration.get("chooses") and any(name in flags for name in names):
                    scripts = wanted.setdefault(owner.chosen_by, {})
                    scripts.setdefault(owner.offer.script.meta_path, owner)
        for name, scripts in wanted.items():
            owners = list(scripts.values())
            if name in self.chosen:
                given = getattr(self.chosen[name], "name", None)
                owners = [o for o in owners if given in o.declaration.get("in_place_of", ())]
            if not owners:
                continue
            # A flag keeps its built-in meaning, as a name does.
            owners = [owner for owner in owners if owner.offer.script.repo.builtin] or owners
            if len(owners) > 1:
                raise UsageError(
                    f"these flags do not say which `--{name}` is meant",
                    hint=f"add {self._either(owners)}",
                )
            yield name, self.offered.choices[name].value_of(owners[0].offer)

    def refuse_unchosen_flags(self, given: Data) -> None:
        """Refuse a given flag, or value, once it is certain that none of its owners is chosen."""
        for flag, value in given.items():
            if owners := self.offered.flag_owners.get(flag):
                self._need_one(owners, f"`--{flag}` is a flag")
            elif owners := self.offered.value_owners.get(flag, {}).get(str(value)):
                self._need_one(owners, f"`--{flag}={value}` is a choice")

    def refuse_unlisted(self, inputs: Data) -> None:
        """Refuse a choice that a chosen offer leaves out of its own."""
        for offer in self.chosen.values():
            if offer:
                as_owner_spells(self.offered, offer, values_for(self.offered, offer, inputs))

    def _need_one(self, owners: list[Owner], subject: str) -> None:
        settled = all(owner.chosen_by in self.chosen for owner in owners)
        if settled and not any(map(self.is_chosen, owners)):
            raise UsageError(
                f"{subject} of {self._either(owners)}, which is not chosen",
                hint="choose that, or leave the flag out",
            )

    def _either(self, owners: list[Owner]) -> str:
        return " or ".join(f"`{label}`" for label in self.offered.labels(owners))


def as_owner_spells(offered: OfferedInputs, offer: Offer, values: Data) -> Data:
    """Hold the caller's choices among other offers against those that a chosen offer lists."""
    spelt = dict(values)
    for flag, value in values.items():
        listed = offer.inputs[flag].get("choices")
        if not (listed and (choices := offered.choices.get(offered.caller_name(flag)))):
            continue
        meant = choices.find(value) or str(value).lower()
        same = [each for each in listed if (choices.find(each) or str(each).lower()) == meant]
        if not same:
            name, among = next(pair for pair in offered.choices.items() if offer in pair[1].offers)
            owner = f"`--{name}={among.value_of(offer)}`"
            problem = f"{owner} has no {flag} `{value}`"
            hint = f"`--{flag}` can be {', '.join(map(str, listed))}"
            if offer.script.repo.builtin:
                raise Unsupported(problem, f"{flag} `{value}` for {owner}", hint=hint)
            raise UsageError(problem, hint=hint)
        spelt[flag] = same[0]
    return spelt


def values_for(offered: OfferedInputs, offer: Offer, inputs: Data) -> Data:
    """The caller's values of the flags that an offer declares."""
    values = {flag: inputs.get(offered.caller_name(flag)) for flag in offer.inputs}
    return {flag: value for flag, value in values.items() if value is not None}


def describe(offer: Offer, value: str, digest: str) -> Data:
    """All that a caller is told of an offer, whether or not it is chosen."""
    script, inputs = offer.script, offer.inputs
    return {
        "value": value,
        "name": offer.name,
        "aliases": offer.aliases,
        "description": str(offer.body.get("description") or script.own_meta.get("name") or ""),
        "script": script.alias,
        "repo": script.repo.alias,
        "builtin": script.repo.builtin,
        "folder": script.path,
        "meta_path": script.meta_path,
        "digest": digest,
        "facts": offer.facts,
        "flags": list(inputs),
        "choices": {flag: body["choices"] for flag, body in inputs.items() if body.get("choices")},
        "paths": [flag for flag, body in inputs.items() if body.get("type") == "path"],
        "new_env_keys": list(script.meta.get("new_env_keys") or ()),
        "problem": offer.problem,
    }


def describe_inputs(offer: Offer, values: Data, given: Collection[str], folder: str) -> Data:
    """A chosen offer's flags as it would read them, secrets included."""
    inputs: Data = {}
    for flag, body in offer.inputs.items():
        item, value = Input(flag, body), values.get(flag, body.get("default"))
        # An input with choices of other scripts has been read by the caller.
        inputs[flag] = (
            value if value in (None, "") or item.choices_from else item.parse(value, folder)
        )
    names = sorted(flag for flag in inputs if flag in given)
    tuning = [
        n for n in names if offer.inputs[n].get("tuning") and not offer.inputs[n].get("secret")
    ]
    return {"inputs": inputs, "given": names, "tuning": {name: inputs[name] for name in tuning}}
