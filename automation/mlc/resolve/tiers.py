"""Numeric tiers: `_gpu_memory.96` takes the rows of the largest declared tier not above 96."""

from __future__ import annotations

from mlc.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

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
    tier = tier_of(name)
    if tier is None:
        return False
    if tier[0] in (meta.get("tiers") or ()):
        return True
    return tier[0] == IMPLIED_FAMILY and bool(declared_tiers(meta.get("variations") or (), tier[0]))


def check_in_range(meta: Data, name: str) -> None:
    family, number = name.split(".", 1)
    tiers = declared_tiers(meta.get("variations") or (), family)
    takes_any = meta.get("sealed") and f"{family}.#" in (meta.get("variations") or ())
    if tiers and float(number) < tiers[0] and not takes_any:
        raise UsageError(
            f"`_{name}` is below the smallest tier of `{meta['alias']}`, `{family}.{tiers[0]:g}`",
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
