"""What a script's meta tells its users. Help, completion, READMEs and the reference share it."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from mlc.catalog.offered_inputs import OFFER_INPUTS
from mlc.catalog.script import Script
from mlc.resolve.choices import CHOICE_VARIATIONS
from mlc.resolve.inputs import declared_inputs, to_env
from mlc.resolve.tiers import declared_tiers
from mlc.resolve.values import as_list, is_false

if TYPE_CHECKING:
    from mlc.resolve.values import Data

_PLACEHOLDERS = {"int": "N", "float": "N", "list": "A,B", "path": "PATH", "output": "PATH"}


class Flag(NamedTuple):
    name: str
    type: str = "str"
    description: str = ""
    default: str = ""
    choices: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    required: bool = False
    env: str = ""
    owners: tuple[str, ...] = ()  # how each offer that declares it is chosen

    @property
    def usage(self) -> str:
        value = "" if self.type == "bool" else f"={_PLACEHOLDERS.get(self.type, 'VALUE')}"
        return f"--{self.name}{value}"

    @property
    def explanation(self) -> str:
        sentences = [
            self.description or (self.env and f"Sets `{self.env}`"),
            self.choices and "One of " + ", ".join(f"`{choice}`" for choice in self.choices),
            self.default and f"Default: `{self.default}`",
            self.required and "Required",
            self.aliases and "Also " + ", ".join(f"`--{alias}`" for alias in self.aliases),
        ]
        return " ".join(f"{str(text).strip().rstrip('.')}." for text in sentences if text)


class Variation(NamedTuple):
    name: str
    group: str = ""
    default: bool = False
    description: str = ""


def flags_of(meta: Data) -> list[Flag]:
    return _declared_flags(meta) if meta.get("sealed") else _mapped_flags(meta)


def flag_groups(meta: Data) -> dict[str, list[Flag]]:
    """The script's own flags under no name, then each offer's, as that offer declares them."""
    groups = {"": [flag for flag in flags_of(meta) if not flag.owners]}
    for label, inputs in (meta.get(OFFER_INPUTS) or {}).items():
        groups[label] = _declared_flags({"inputs": inputs})
    return groups


def _declared_flags(meta: Data) -> list[Flag]:
    return [
        Flag(
            name,
            declared.type or "str",
            declared.description or "",
            "" if declared.default is None or declared.secret else _as_typed(declared.default),
            tuple(map(_as_typed, declared.choices)),
            tuple(declared.aliases),
            declared.required,
            declared.env or "",
            tuple(declared.owners),
        )
        for name, declared in declared_inputs(meta).items()
    ]


def _mapped_flags(meta: Data) -> list[Flag]:
    blocks = [
        *(meta.get("variations") or {}).values(),
        *(meta.get("versions") or {}).values(),
        meta,
    ]
    mapping = {
        k: v for block in blocks for k, v in ((block or {}).get("input_mapping") or {}).items()
    }
    flags = []
    for name, key in mapping.items():
        about = (meta.get("input_description") or {}).get(name)
        about = about if isinstance(about, dict) else {"desc": about}
        default = (meta.get("default_env") or {}).get(key)
        flags.append(
            Flag(
                name,
                "path" if about.get("is_path") else "str",
                str(about.get("desc") or ""),
                "" if default is None else _as_typed(default),
                tuple(map(_as_typed, as_list(about.get("choices")))),
                env=key or "",
            )
        )
    return flags


def _as_typed(value: object) -> str:
    return ",".join(map(str, as_list(to_env(value))))


def is_default(body: Data | None) -> bool:
    return bool(body and "default" in body and not is_false(body["default"]))


def variations_of(meta: Data) -> list[Variation]:
    """What a request can name: every variation but the combined keys, and each tier family."""
    defined: Data = meta.get("variations") or {}
    defaults = meta.get("default_variations") or {}
    found = {}
    for name, body in defined.items():
        if "," not in name and name.lower() not in meta.get(CHOICE_VARIATIONS, ()):
            body = body or {}
            group = body.get("group") or ""
            default = str(defaults[group]) == name if group in defaults else is_default(body)
            alias = f"The same as `_{body['alias']}`" if "alias" in body else ""
            found[name] = Variation(name, group, default, body.get("description") or alias)
    for family in meta.get("tiers") or ():
        tiers = ", ".join(f"{tier:g}" for tier in declared_tiers(defined, family))
        name = f"{family}.#"
        about = f"Any number; the tiers are {tiers}" if tiers else "Any number"
        found[name] = found.get(name, Variation(name))._replace(description=about)
    for flag, declared in declared_inputs(meta).items():
        for value in map(str, declared.choices):
            if meta.get(CHOICE_VARIATIONS, {}).get(value.lower(), {}).keys() == {flag}:
                found[value] = Variation(value, f"--{flag}", value == str(declared.default))
    return list(found.values())


def variation_rows(meta: Data) -> list[tuple[str, str]]:
    """A row for each group and one for the ungrouped, then one for each description."""
    variations = variations_of(meta)
    groups: dict[str, list[str]] = {}
    for variation in sorted(variations, key=lambda variation: not variation.group):
        name = f"`_{variation.name}`" + " (default)" * variation.default
        groups.setdefault(variation.group, []).append(name)
    rows = [(group or "(no group)", ", ".join(names)) for group, names in groups.items()]
    return rows + [(f"`_{v.name}`", v.description) for v in variations if v.description]


def markdown_table(header: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    def line(cells: tuple[str, ...]) -> str:
        return "| " + " | ".join(" ".join(c.split()).replace("|", "\\|") for c in cells) + " |"

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])


def markdown(script: Script, meta: Data | None = None) -> str:
    """The script's manual, without a heading. `meta` is described in place of its own."""
    meta = meta or script.meta
    tables = [
        markdown_table(
            (f"Flag of `{owner}`" if owner else "Flag", "Meaning"),
            [(f"`{flag.usage}`", flag.explanation) for flag in flags],
        )
        for owner, flags in flag_groups(meta).items()
        if flags
    ]
    variations: list[tuple[str, ...]] = [*variation_rows(meta)]
    facts = {"Versions": meta.get("versions"), "Exports": meta.get("new_env_keys")}
    parts = [
        meta.get("name") and f"{meta['name'].rstrip('.')}.",
        f"    mlcr {','.join(script.tags) or script.uid}",
        *tables,
        variations and markdown_table(("Group", "Variations"), variations),
        *(
            f"{k}: {', '.join(f'`{item}`' for item in items)}."
            for k, items in facts.items()
            if items
        ),
    ]
    return "\n\n".join(part for part in parts if part) + "\n"
