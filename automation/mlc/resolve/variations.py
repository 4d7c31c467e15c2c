"""From the variations that were asked for to the ordered list, and the blocks that apply."""

from __future__ import annotations

from mlc.errors import Error, Unsupported, UsageError, did_you_mean
from mlc.resolve import tiers
from mlc.resolve.choices import CHOICE_VARIATIONS, chosen_spellings
from mlc.resolve.templates import fill_wildcard
from mlc.resolve.values import as_list, is_false

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from mlc.resolve.values import Data

# The key under which the catalog adds to a meta the rows of the user's extends files.
USER_ROWS = "user_rows"


def definition_of(meta: Data, name: str) -> str | None:
    """The key of `variations` that defines `name`: itself, or its `prefix.#`."""
    defined = meta.get("variations") or {}
    if name in defined:
        return name
    prefix, _, value = name.partition(".")
    return f"{prefix}.#" if value and f"{prefix}.#" in defined else None


def defines(meta: Data, name: str) -> bool:
    if definition_of(meta, name) is not None or tiers.is_tiered(meta, name):
        return True
    return name.lower() in (meta.get(CHOICE_VARIATIONS) or ())


def variation_names(meta: Data) -> list[str]:
    """What a request can write after `_`."""
    names = [key for key in meta.get("variations") or () if "," not in key]
    return names + [name for name in meta.get(CHOICE_VARIATIONS) or () if ":" not in name]


def unknown_variation(meta: Data, name: str) -> Unsupported:
    return Unsupported(
        f"`{meta['alias']}` has no variation `_{name}`",
        f"variation `_{name}`",
        hint=did_you_mean(name, variation_names(meta), "_")
        or f"`mlc help script {meta['alias']}` lists its variations",
    )


class Variations:
    """One script's variations, resolved for one request."""

    def __init__(
        self,
        meta: Data,
        asked: list[str],
        excluded: list[str],
        version: str,
        given: Data | None = None,
    ) -> None:
        """`given` holds the values of the inputs that have `as_variation`, where one was given."""
        self.meta = meta
        self.defined: Data = meta.get("variations") or {}
        self._given = given or {}
        self._choices: Data = meta.get(CHOICE_VARIATIONS) or {}
        # The rows that apply without being asked for by name.
        self._combined: list[str] = []
        if self._choices or "," in "".join(self.defined):
            self._combined = [k for k in self.defined if "," in k or k.lower() in self._choices]
        self.excluded = excluded
        self.explicit = list(asked)
        by_version = f"version.{version}"
        if version and by_version not in asked and definition_of(meta, by_version):
            self.explicit.append(by_version)
        self.names = list(self.explicit)
        self.notes: list[str] = []
        self.applied: list[str] = []  # the keys of the rows that `blocks` returned
        self._defaulted: set[str] = set()

    def resolve(self, default_tables: Iterable[Data]) -> None:
        for name in self.explicit:
            if name in self.excluded:
                raise UsageError(f"`_{name}` is both asked for and excluded", hint="keep one")
        if not self.defined and not self.names:
            return
        self._add_aliases()
        if not self.names and self.meta.get("default_variation") not in (None, *self.excluded):
            self.names.append(str(self.meta["default_variation"]))
        for table in default_tables:
            self._add_defaults(table)
        self._add_bases()
        if self._fill_groups():
            self._add_bases()
        self._check_combinations()

    def body(self, name: str) -> Data:
        if name in self.defined:
            return self.defined[name] or {}
        if tiers.is_tiered(self.meta, name):
            return tiers.body_for(self.meta, name)
        key = definition_of(self.meta, name)
        if key is None:
            raise unknown_variation(self.meta, name)
        return self.defined[key] or {}

    def group_of(self, name: str) -> str | None:
        group: str | None = self.body(name).get("group")
        return group

    def blocks(self) -> list[Data]:
        """What to merge, in order: single variations, then combinations, fewest parts first.

        The values of the user's rows are merged once more at the end, so that they beat the rest.
        """
        users = self.meta.get(USER_ROWS) or {}
        rows: list[tuple[list[str], Data]] = []  # each block, after the keys that it comes from
        for name in self.names:
            if tiers.is_tiered(self.meta, name):
                tiers.check_in_range(self.meta, name, users)
                rows.append((tiers.single_rows(self.meta, name), self.body(name)))
            elif name in self.defined:
                rows.append(([name], self.defined[name] or {}))
            else:
                family, _, value = name.partition(".")
                rows.append(([f"{family}.#"], fill_wildcard(self.body(name), value)))
        for key, wildcard in sorted(self._combinations(), key=lambda row: row[0].count(",")):
            body = self.defined[key] or {}
            rows.append(([key], body if wildcard is None else fill_wildcard(body, wildcard)))
        self._note_borrowed_rows()
        self.applied = [key for keys, _ in rows for key in keys]
        again = [
            _values_of(block, users[key]) for keys, block in rows for key in keys if key in users
        ]
        return [*(block for _, block in rows), *again]

    def _tier_rows(self) -> dict[str, tuple[str, str]]:
        """Each combined key that stands for a chosen number: its tier, and that number's name."""
        return {
            key: (tier, name)
            for name in self.names
            if tiers.is_tiered(self.meta, name)
            for key, tier in tiers.rows_for(self.defined, name).items()
        }

    def _combinations(self) -> list[tuple[str, str | None]]:
        """The combined keys whose parts are all chosen, each with its wildcard's value."""
        if not self._combined:
            return []
        rows = self._tier_rows()
        found: list[tuple[str, str | None]] = []
        bodies = map(self.body, self.names)
        chosen = chosen_spellings(self.meta, self._given, bodies) if self._choices else ()
        for key in self._combined:
            parts = [part.strip() for part in key.split(",")]
            standing_in = rows[key][0] if key in rows else None
            missing = [part for part in parts if part not in self.names and part != standing_in]
            if chosen:
                missing = [part for part in missing if part.lower() not in chosen]
            if not missing:
                found.append((key, None))
            elif len(missing) == 1 and missing[0].endswith(".#"):
                prefix = missing[0][:-1]
                values = [name[len(prefix) :] for name in self.names if name.startswith(prefix)]
                found += [(key, value) for value in values[:1]]
        return found

    def _note_borrowed_rows(self) -> None:
        if not (rows := self._tier_rows()):
            return
        applied = {key for key, _ in self._combinations()} | {k for k in rows if "," not in k}
        self.notes = [
            f"`_{name}` uses the row `{key}` of `{self.meta['alias']}`, the nearest tier below"
            for key, (tier, name) in rows.items()
            # A row that only has a description lends nothing.
            if key in applied and tier != name and set(self.defined[key] or ()) != {"description"}
        ]

    def _add_aliases(self) -> None:
        for name in list(self.names):
            body = self.body(name)
            if "alias" not in body:
                continue
            if "group" in body or "default" in body:
                raise self._mistake(f"the alias `{name}` cannot have a `group` or a `default`")
            if str(body["alias"]) not in self.names:
                self.names.append(str(body["alias"]))

    def _add_defaults(self, table: Data) -> None:
        for group, default in table.items():
            name = str(default)
            if not any(body and body.get("group") == group for body in self.defined.values()):
                raise self._mistake(f"`default_variations` names the unknown group `{group}`")
            if not defines(self.meta, name):
                raise self._mistake(f"`default_variations` names the unknown variation `{name}`")
            if name not in self.excluded and name not in self.names and not self._members(group):
                self.names.append(name)
                self._defaulted.add(name)

    def _add_bases(self) -> None:
        if not self._combined and not any(
            "base" in b or "default_variations" in b for b in map(self.body, self.names)
        ):
            return
        done: set[str] = set()
        while True:
            pending = {name: self.body(name) for name in self.names if name not in done}
            for key, _ in self._combinations():
                if key not in done:
                    pending[key] = self.defined[key] or {}
            if not pending:
                return
            done.update(pending)
            for owner, body in pending.items():
                for base in as_list(body.get("base")):
                    self._add_base(owner, str(base))
            for body in pending.values():
                self._add_defaults(body.get("default_variations") or {})

    def _add_base(self, owner: str, base: str) -> None:
        if base in self.excluded:
            raise UsageError(
                f"`_{owner}` builds on `_{base}`, which is excluded", hint=f"leave out `_-{base}`"
            )
        if not defines(self.meta, base):
            raise self._mistake(f"`{owner}` has the unknown base `{base}`")
        self._defaulted.discard(base)
        if base not in self.names:
            # A base is a demand, so it displaces a mere default of its group.
            for rival in self._defaulted.intersection(self._members(self.group_of(base))):
                self.names.remove(rival)
            self.names.insert(0, base)

    def _members(self, group: str | None) -> list[str]:
        return [name for name in self.names if group and self.group_of(name) == group]

    def _fill_groups(self) -> bool:
        """Refuse two members of a group, and give an empty group its default."""
        chosen: dict[str, dict[str, str]] = {}
        for name in self.names:
            if group := self.group_of(name):
                chosen.setdefault(group, {})[definition_of(self.meta, name) or name] = name
        for group, members in chosen.items():
            if len(members) > 1:
                names = " and ".join(f"`_{name}`" for name in members.values())
                raise UsageError(
                    f"{names} exclude each other: each is a `{group}` of `{self.meta['alias']}`",
                    hint="keep one of them",
                )
        defaults: dict[str, str] = {}
        for name, body in self.defined.items():
            if not body or "default" not in body or is_false(body["default"]):
                continue
            if (group := body.get("group")) and group not in chosen and name not in self.excluded:
                if group in defaults:
                    raise self._mistake(f"`{defaults[group]}` and `{name}` are both the default")
                defaults[group] = name
        if len(defaults) > 1:
            order = [body.get("group") for body in self.defined.values() if body]
            defaults = {group: defaults[group] for group in sorted(defaults, key=order.index)}
        self.names += defaults.values()
        self._defaulted.update(defaults.values())
        return bool(defaults)

    def _check_combinations(self) -> None:
        chosen = set(self.names)
        for combination in self.meta.get("invalid_variation_combinations") or ():
            if chosen.issuperset(combination):
                raise UsageError(
                    f"`{self.meta['alias']}` cannot run with {_spell(combination)} together",
                    hint="leave one of them out",
                )
        valid = self.meta.get("valid_variation_combinations")
        if valid and not any(map(chosen.issuperset, valid)):
            raise UsageError(
                f"`{self.meta['alias']}` cannot run with {_spell(self.names) or 'no variations'}",
                hint=f"it needs one of these, among others: {'; '.join(map(_spell, valid[:4]))}",
            )

    def _mistake(self, problem: str) -> Error:
        alias = self.meta["alias"]
        return Error(f"in `{alias}`, {problem}", hint=f"`mlc lint script {alias}` shows the line")


def _spell(names: Iterable[str]) -> str:
    return ", ".join(f"`_{name}`" for name in names)


def _values_of(block: Data, row: Data) -> Data:
    """The variables and state of `block` that one of the rows behind it sets."""
    return {
        section: {key: value for key, value in block[section].items() if key in row[section]}
        for section in ("env", "const", "state", "const_state")
        if row.get(section) and block.get(section)
    }
