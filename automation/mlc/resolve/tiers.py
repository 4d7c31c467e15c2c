"""Numeric tiers: `_gpu_memory.96` takes the rows of the largest declared tier not above 96."""

from __future__ import annotations

from mlc.errors import UsageError
from mlc.resolve.templates import fill_wildcard
from mlc.resolve.values import merge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable

    from mlc.resolve.values import Data

# Open scripts cannot say `tiers`, but this family is one wherever it is declared.
IMPLIED_FAMILY = "gpu_memory"


def tier_of(name: str) -> tuple[str, float] | None:
    family, _, number = name.partition(".")
    return (family, float(number)) if number.replace(".", "", 1).isdecimal() else None


def declared_tiers(keys: Iterable[str], family: str) -> list[float]:
    parts = (part.strip() for key in keys if family in key for part in key.split(","))
    return sorted({tier[1] for part in parts if (tier := tier_of(part)) and tier[0] == family})


def is_tiered(meta: Data, name: str) -> bool:
    """Whether `name` is a number in one of the script's tier families."""
    tier = tier_of(name) if "." in name else None
    if tier is None:
        return False
    if tier[0] in (meta.get("tiers") or ()):
        return True
    return tier[0] == IMPLIED_FAMILY and bool(declared_tiers(meta.get("variations") or (), tier[0]))


def check_in_range(meta: Data, name: str, users_rows: Container[str]) -> None:
    """Refuse a number below the script's lowest tier. The user's rows set no such limit."""
    family, number = name.split(".", 1)
    keys = meta.get("variations") or ()
    tiers = declared_tiers(keys, family)
    is_below = tiers and float(number) < tiers[0]
    if is_below and declared_tiers((key for key in keys if key not in users_rows), family):
        raise UsageError(
            f"a {family} of {number} is below the smallest tier of `{meta['alias']}`, "
            f"`{family}.{tiers[0]:g}`",
            hint=f"add a row for `{name}` in a file under `local/extends/`",
        )


def rows_for(keys: Iterable[str], name: str) -> dict[str, str]:
    """For each combination that has rows in `name`'s family: its best key, and that key's tier."""
    family, number = name.split(".", 1)
    best: dict[frozenset[str], tuple[float, list[tuple[str, str]]]] = {}
    for key in keys:
        parts = [part.strip() for part in key.split(",")] if family in key else []
        for part in parts:
            tier = tier_of(part)
            if tier and tier[0] == family and tier[1] <= float(number):
                others = frozenset(parts) - {part}
                if others not in best or tier[1] > best[others][0]:
                    best[others] = (tier[1], [])
                if tier[1] == best[others][0]:
                    best[others][1].append((key, part))
    return {key: part for _, rows in best.values() for key, part in rows}


def single_rows(meta: Data, name: str) -> list[str]:
    """The keys, combined ones aside, of the nearest tier at or below `name`."""
    return list(rows_for((key for key in meta.get("variations") or () if "," not in key), name))


def body_for(meta: Data, name: str) -> Data:
    """The nearest tier's own block with the real number in it, under the family's wildcard."""
    defined, (family, number) = meta.get("variations") or {}, name.split(".", 1)
    body: Data = {"env": {f"MLC_{family.upper()}": number}} if meta.get("sealed") else {}
    for key in single_rows(meta, name):
        merge(body, defined[key] or {})
        for variable, value in (body.get("env") or {}).items():
            if str(value) == key.partition(".")[2] and family.upper() in variable.upper():
                body["env"][variable] = number
    return merge(body, fill_wildcard(defined.get(f"{family}.#") or {}, number))
