"""What makes a script's offers unusable. The index asks once for each version of a file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from mlc.catalog import schema
from mlc.catalog.shapes import Flaw, place
from mlc.errors import Error, did_you_mean
from mlc.resolve import engine_flags
from mlc.resolve.inputs import declared_inputs
from mlc.resolve.values import as_list

if TYPE_CHECKING:
    from mlc.resolve.values import Data

_NAME = r"[^\W_][\w.+@-]{0,127}"
_TARGET_FLAG = r"(docker|apptainer|remote|slurm|exp)(_.*)?"


def offer_problem(meta: Data) -> str | None:
    """Say why an offer cannot be used, if so. Its flags reach every caller, so this is strict."""
    if not (meta.get("offers") and meta.get("sealed")):
        return None
    for flaw in schema.SCRIPT.flaws(meta, ()):
        if flaw.unknown_in:
            within = f" in `{place(flaw.trail[:-1])}`" if flaw.trail[1:] else ""
            hint = did_you_mean(str(flaw.trail[-1]), flaw.unknown_in.keys)
            return f"{flaw.message}{within}; {hint or 'a key of your own goes under `facts`'}"
    for name, declared in declared_inputs(meta).items():
        try:
            if declared.default not in (None, "") and not declared.choices_from:
                declared.parse(declared.default, "/")
        except Error as failure:
            return f"the default of `{name}` will not do: {failure}"
    return next((flaw.message for flaw in offer_flaws(meta)), None)


def offer_flaws(meta: Data) -> Iterator[Flaw]:
    """The names and flags that an offer cannot have, in a meta of the right shape."""
    written = meta.get("offers") or ()
    bodies = written.values() if isinstance(written, dict) else ()
    names = [*written] if isinstance(written, dict) else as_list(written) if written else []
    for name in (
        *names,
        *(alias for body in bodies for alias in (body or {}).get("aliases") or ()),
    ):
        if name is not True and not re.fullmatch(_NAME, name):
            yield Flaw(("offers",), f"`{name}` cannot be offered: use letters, digits and `._-+`")
    reserved = {*engine_flags.FOR_EVERY_SCRIPT, *engine_flags.SPELLINGS, *engine_flags.CARRIED}
    for name, declared in declared_inputs(meta).items() if written else ():
        for flag in (name, *declared.aliases):
            if flag in reserved or re.fullmatch(_TARGET_FLAG, flag):
                yield Flaw(("inputs", name), f"`--{flag}` is a flag of mlcrun itself; rename it")
            elif not re.fullmatch(r"\w+", flag):
                yield Flaw(("inputs", name), f"`{flag}` cannot be a flag: use letters, digits, `_`")
