"""A caller's inputs with what its offers add: their names as choices, and their flags."""

from __future__ import annotations

from mlc.catalog.offers import Choices
from mlc.resolve.deps import DEP_LISTS
from mlc.resolve.inputs import ANY_TYPE
from mlc.resolve.values import copy_data, split_commas

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from mlc.catalog.offers import Offer
    from mlc.resolve.values import Data

# An offer's own script applies these when it runs. In the caller its flag is given, or absent.
_ONLY_FOR_THE_OWNER = (
    "default",
    "required",
    "choices_from",
    "as_variation",
    "chooses",
    "in_place_of",
)
# The key under which the catalog adds to a caller's meta each offer's own flags, for its help.
OFFER_INPUTS = "offer_inputs"


class Owner:
    """An offer that declares a flag, and the caller's input that chooses the offer."""

    __slots__ = ("chosen_by", "declaration", "offer")

    def __init__(self, chosen_by: str, offer: Offer, declaration: Data) -> None:
        self.chosen_by = chosen_by
        self.offer = offer
        self.declaration = declaration


class OfferedInputs:
    """All that one script draws from offers. `offers_tagged` lists the offers of some tags."""

    def __init__(self, meta: Data, offers_tagged: Callable[[str], list[Offer]]) -> None:
        self._meta = meta
        self.own: dict[str, Data] = {name: body or {} for name, body in meta["inputs"].items()}
        self._own_names = {a: n for n, body in self.own.items() for a in body.get("aliases") or ()}
        self._own_names.update({name: name for name in self.own})
        self.choices: dict[str, Choices] = {}
        # The flags that only offers declare.
        self.flag_owners: dict[str, list[Owner]] = {}
        # By the caller's own input, the values that only offers declare.
        self.value_owners: dict[str, dict[str, list[Owner]]] = {}

        drawing = {name: body for name, body in self.own.items() if body.get("choices_from")}
        offers = {name: offers_tagged(body["choices_from"]) for name, body in drawing.items()}
        sharing: dict[str, list[Owner]] = {name: [] for name in self.own}
        for name in drawing:
            for flag, owner in self._declarations(name, offers[name]):
                table = sharing if flag in self._own_names else self.flag_owners
                table.setdefault(self.caller_name(flag), []).append(owner)
        for name, body in drawing.items():
            reserved = [*_spellings(body), *_builtin_values(sharing[name], offers[name])]
            self.choices[name] = Choices(offers[name], reserved)
        for name, owners in sharing.items():
            for owner in owners:
                self._add_values(name, owner)

    def caller_name(self, flag: str) -> str:
        """The caller's input that holds the value of an offer's flag."""
        return self._own_names.get(flag, flag)

    def labels(self, owners: list[Owner]) -> list[str]:
        """How each owning script is chosen, as `--size=small|large`."""
        values: dict[tuple[str, str], list[str]] = {}
        for owner in owners:
            value = self.choices[owner.chosen_by].value_of(owner.offer)
            values.setdefault((owner.chosen_by, owner.offer.script.path), []).append(value)
        return [f"--{name}={'|'.join(found)}" for (name, _), found in values.items()]

    def names_outside_offer(self, flags: Data) -> bool:
        """Whether one of a request's flags chooses an offer that is not built in."""
        chosen = (
            (self.choices.get(self.caller_name(flag)), value) for flag, value in flags.items()
        )
        offers = (choices.find(value) for choices, value in chosen if choices)
        return any(offer and not offer.script.repo.builtin for offer in offers)

    def completed_meta(self) -> Data:
        """A meta whose `inputs` are the one list that binding, help, sweeps and targets read."""
        inputs = {name: self._with_choices(name) for name in self.own}
        for flag, owners in self.flag_owners.items():
            inputs[flag] = self.declaration_of(flag, owners)
        meta = {**copy_data(self._meta), "inputs": inputs, OFFER_INPUTS: self._by_owner()}
        _tag_offer_entries(meta)
        return meta

    def outside_values(self) -> Iterator[tuple[str, str]]:
        """The input and the value of each choice that other repos add, clashing names too."""
        for name, choices in self.choices.items():
            offers = (offer for offer in choices.offers if not offer.script.repo.builtin)
            yield from (
                (name, text) for text in (*map(choices.value_of, offers), *choices.clashes())
            )
        for name, values in self.value_owners.items():
            for value, owners in values.items():
                if not any(owner.offer.script.repo.builtin for owner in owners):
                    yield name, value

    def _by_owner(self) -> dict[str, dict[str, Data]]:
        """Each offer's own flags, under how it is chosen."""
        groups: dict[str, dict[str, Data]] = {}
        for name, choices in self.choices.items():
            for script in dict.fromkeys(offer.script for offer in choices.offers):
                for flag, owners in self.flag_owners.items():
                    if own := [
                        o for o in owners if (o.chosen_by, o.offer.script) == (name, script)
                    ]:
                        groups.setdefault(self.labels(own)[0], {})[flag] = own[0].declaration
        return groups

    def declaration_of(self, flag: str, owners: list[Owner]) -> Data:
        """An offer's flag as the caller takes it. Owners that differ each check it when chosen."""
        bodies = [owner.declaration for owner in owners]
        merged = {k: v for k, v in bodies[0].items() if k not in _ONLY_FOR_THE_OWNER}
        limits = ("type", "choices", "value_aliases", "min", "max")
        if any(body.get(key) != merged.get(key) for body in bodies for key in limits):
            merged = {key: value for key, value in merged.items() if key not in limits}
            types = {body.get("type") or "str" for body in bodies}
            merged["type"] = types.pop() if len(types) == 1 else ANY_TYPE
        if merged.get("env") in {body.get("env") for body in self.own.values()}:
            merged.pop("env", None)
        aliases = (alias for body in bodies for alias in body.get("aliases") or ())
        merged["aliases"] = [a for a in dict.fromkeys(aliases) if a not in self._own_names]
        merged["secret"] = any(body.get("secret") for body in bodies)
        merged["owners"] = self.labels(owners)
        return merged

    def _declarations(self, name: str, offers: list[Offer]) -> Iterator[tuple[str, Owner]]:
        """The offers' inputs, except those that the caller's entry sets for them."""
        adds_flags = self.own[name].get("offer_flags") is not False
        entries = [entry for entry in entries_in(self._meta) if entry.get("offer") == name]
        set_by_entry = {key for entry in entries for key in (*entry, entry.get("pass_request"))}
        for offer in offers:
            for flag, body in offer.inputs.items():
                if flag in self._own_names or (adds_flags and flag not in set_by_entry):
                    yield flag, Owner(name, offer, body)

    def _add_values(self, name: str, owner: Owner) -> None:
        """Add to one of the caller's flags the choices that only an offer declares."""
        if not (self.own[name].get("choices") or name in self.choices):
            return
        known = {text.lower() for text in _spellings(self.own[name])}
        if name in self.choices:
            known.update(self.choices[name].spellings(), self.choices[name].clashes())
        for value in map(str, owner.declaration.get("choices") or ()):
            if value.lower() not in known:
                self.value_owners.setdefault(name, {}).setdefault(value, []).append(owner)

    def _with_choices(self, name: str) -> Data:
        body = self.own[name]
        if name not in self.choices and name not in self.value_owners:
            return body
        values, spellings = list(body.get("choices") or ()), {}
        if choices := self.choices.get(name):
            values += map(choices.value_of, choices.offers)
            spellings = {t: v for t, v in choices.spellings().items() if t != v.lower()}
        values += self.value_owners.get(name, ())
        spellings.update(body.get("value_aliases") or {})
        return {**body, "choices": list(dict.fromkeys(values)), "value_aliases": spellings}


def _spellings(body: Data) -> list[str]:
    return [str(text) for key in ("choices", "value_aliases") for text in body.get(key) or ()]


def _builtin_values(owners: list[Owner], offers: list[Offer]) -> set[str]:
    """The choices that built-in offers add to another input. No outside offer may take them."""
    bodies = (owner.declaration for owner in owners if owner.offer.script.repo.builtin)
    builtin = (offer for offer in offers if offer.script.repo.builtin)
    offered = {text.lower() for offer in builtin for text in (offer.name, *offer.aliases)}
    return {str(value).lower() for body in bodies for value in body.get("choices") or ()} - offered


def entries_in(meta: Data) -> Iterator[Data]:
    """The dependency entries of the top level, and of every variation and version."""
    families = (meta.get("variations") or {}, meta.get("versions") or {})
    for block in (meta, *(body for family in families for body in family.values() if body)):
        for name in DEP_LISTS:
            yield from filter(None, block.get(name) or ())


def _tag_offer_entries(meta: Data) -> None:
    """Give each `offer` entry tags, so that the walk sees which variable chooses its script."""
    for entry in entries_in(meta):
        body = meta["inputs"].get(entry.get("offer")) or {}
        if tags := body.get("choices_from"):
            chooser = [f"<<<{body['env']}>>>"] if body.get("env") else []
            entry["tags"] = ",".join([tags, *chooser, *split_commas(entry.get("tags"))])
