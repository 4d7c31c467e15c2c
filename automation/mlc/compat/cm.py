"""Spellings of CM, mlcflow's forerunner, which most published instructions still use."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.resolve.values import Data


def with_mlc_names(request: Data, *, keep_old: bool) -> Data:
    """Rename `--env.CM_X` to `--env.MLC_X`. With `keep_old`, set both, for outside code."""
    request = dict(request)
    for table in ("env", "const"):
        values = request.get(table)
        if isinstance(values, dict):
            renamed = {f"MLC_{key[3:]}": values[key] for key in values if key.startswith("CM_")}
            kept = {k: v for k, v in values.items() if keep_old or not k.startswith("CM_")}
            request[table] = {**renamed, **kept}
    for table in ("ad", "adr"):
        if isinstance(request.get(table), dict):
            request[table] = {
                name: with_mlc_names(patch, keep_old=keep_old) if isinstance(patch, dict) else patch
                for name, patch in request[table].items()
            }
    return request


def as_mlc_arguments(arguments: list[str], program: str) -> list[str]:
    """Convert CM's arguments: tags separated by spaces, and `--out=json` for `-j`."""
    arguments = ["-j" if word == "--out=json" else word for word in arguments]
    place = 0 if program == "cmr" else 2 if arguments[1:2] == ["script"] else len(arguments)
    if arguments[place:] and not arguments[place].startswith("-"):
        arguments[place] = ",".join(arguments[place].split())
    return arguments
