"""`mlc find script`, kept apart from the other script commands so that it starts quickly."""

from __future__ import annotations

from mlc.catalog.catalog import Catalog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.cli.call import Call
    from mlc.resolve.values import Data


def find_script(call: Call) -> Data | None:
    call.accept("tags", "repo", "item", "artifact", "uid", "alias", "path_only", "p")
    request, catalog = call.request, Catalog(call.home)
    names = ("tags", "item", "artifact", "uid", "alias")
    text = next((request[name] for name in names if request.get(name)), "")
    if call.json or call.from_api or "repo" in request or ":" in text:
        from mlc.cli.listing import answer
        from mlc.cli.scripts import script_item, search

        items = [script_item(script) for script in search(call, catalog, text)]
        return answer(call, items, "\n".join(item.path for item in items))
    for script in catalog.search(text):
        print(script.path)
    return None
