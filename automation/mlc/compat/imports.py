"""What a hook can import: its own sibling modules first, then those of scripts seen earlier."""

from __future__ import annotations

import contextlib
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator
    from types import ModuleType


@contextlib.contextmanager
def without_bytecode() -> Iterator[None]:
    """Write no bytecode: it is dated to the second, so a quick edit could go unnoticed."""
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = before


@contextlib.contextmanager
def script_imports(
    folder: str, own: dict[str, ModuleType], seen: Collection[str]
) -> Iterator[None]:
    """Keep each script's modules apart, as two may have a `helper.py`. `own` stores them."""
    from mlc import utils

    sys.modules.setdefault("utils", utils)
    siblings = {name.removesuffix(".py") for name in os.listdir(folder)}
    others = _loaded(siblings, tuple(f"{path}/" for path in seen))
    for name in others:
        del sys.modules[name]
    sys.modules.update(own)
    sys.path[:] = [
        folder,
        *sys.path,
        *(path for path in reversed(list(seen)) if path not in sys.path),
    ]
    try:
        with without_bytecode():
            yield
    finally:
        with contextlib.suppress(ValueError):
            sys.path.remove(folder)
        own.update(_loaded(siblings, (f"{folder}/",)))
        for name in own:
            sys.modules.pop(name, None)
        sys.modules.update(others)


def _loaded(names: set[str], folders: tuple[str, ...]) -> dict[str, ModuleType]:
    """The imported modules under these top-level names that came from one of `folders`."""
    return {
        name: module
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] in names
        and str(
            getattr(module, "__file__", None) or [*getattr(module, "__path__", ""), ""][0]
        ).startswith(folders)
    }
