"""`extends` files, which add rows to the variations of scripts in any repo."""

from __future__ import annotations

from mlc.errors import did_you_mean
from mlc.resolve.templates import fill_wildcard
from mlc.resolve.values import copy_data, merge, split_commas
from mlc.resolve.variations import USER_ROWS, defines, variation_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from mlc.catalog.script import Extension, Script
    from mlc.resolve.values import Data


def with_rows(meta: Data, extensions: list[Extension]) -> Data:
    """A copy of `meta` with the files' rows. A part `x` also means a variation `X` or `x_`."""
    known = copy_data(meta.get("variations") or {})
    spellings = {name.lower().removesuffix("_"): name for name in known}
    users: Data = {}
    for extension in extensions:
        for key, body in extension.rows.items():
            parts = split_commas(key)
            if len(parts) > 1:
                key = ",".join(p if p in known else spellings.get(p.lower(), p) for p in parts)
            merge(known, {key: body or {}})
            if not extension.builtin:
                users[key] = merge(users.get(key, {}), body or {})
    # Of two defaults for one group the first wins, so these go before the script's own rows.
    if derived := dict(_derived_rows(known, users)):
        known = merge(merge(copy_data(derived), known), derived)
    return {**meta, "variations": known, **({USER_ROWS: users} if users else {})}


def _derived_rows(rows: Data, users: Data) -> Iterator[tuple[str, Data]]:
    """Join each row that has `for_rows_that_set` to each row of the user's that sets its key."""
    for key, body in rows.items():
        for variable in (body or {}).get("for_rows_that_set") or ():
            for users_key, users_body in users.items():
                if (value := (users_body.get("env") or {}).get(variable)) is not None:
                    parts = dict.fromkeys([*split_commas(users_key), *split_commas(key)])
                    defaults = fill_wildcard(body["for_rows_that_set"][variable], str(value))
                    yield ",".join(parts), {"default_variations": defaults}


def unknown_part(extension: Extension, targets: list[Script], unreadable: list[Script]) -> str:
    """A row's part that none of the scripts has, in words. Such a row could never apply.

    A part may name what an `unreadable` script offers, which must not stop other requests.
    """
    for key in extension.rows:
        for part in split_commas(key):
            if any(f"-{script.alias}".endswith(f"-{part}") for script in unreadable):
                continue
            spellings = (part, f"{part}_", part.lower(), f"{part.lower()}_")
            if not any(defines(s.meta, name) for s in targets for name in spellings):
                known = (name for script in targets for name in variation_names(script.meta))
                hint = did_you_mean(part, known)
                problem = f"{extension.path}: the row `{key}` names the unknown variation `{part}`"
                return f"{problem}; {hint}" if hint else problem
    return ""
