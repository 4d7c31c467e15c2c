"""The plainest `mlc find script`, kept apart from `scripts.py` so that it starts quickly."""

from __future__ import annotations

from mlc.catalog.catalog import Catalog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.cli.parse.call import Call
    from mlc.resolve.values import Data


def find_script(call: Call) -> Data:
    names = [*call.words, *call.flags.values()]
    is_plain = len(names) == 1 and call.flags.keys() <= {"tags"} and not call.from_api
    text = names[0] if is_plain and isinstance(names[0], str) else ""
    if text.strip(", ") and ":" not in text and (scripts := Catalog(call.home).search(text)):
        print("\n".join(script.path for script in scripts))
        return {"return": 0}
    from mlc.cli.commands.scripts import find

    return find(call)
