"""A request for a script, as a typed value."""

from __future__ import annotations

from mlc.errors import UsageError
from mlc.resolve.deps import patches_in
from mlc.resolve.engine_flags import SPELLINGS
from mlc.resolve.recipe import Scope
from mlc.resolve.tags import parse_tags
from mlc.resolve.values import is_on, merge, split_commas

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.resolve.values import Data


class Request:
    """Which script is wanted, and how. `flags` holds everything as it was given.

    The other members are the flags that the engine reads, checked and parsed.
    """

    __slots__ = ("ad", "adr", "flags", "repo", "selector", "variables")

    def __init__(self, flags: Data) -> None:
        self.flags = flags
        self.selector = parse_tags(flags.get("tags"))
        self.repo = str(flags.get("repo") or "")
        self.variables = Scope(
            _table(flags, "env"),
            _table(flags, "state"),
            _table(flags, "const"),
            _table(flags, "const_state"),
        )
        self.ad = patches_in(flags, "ad", "add_deps")
        self.adr = patches_in(flags, "adr", "add_deps_recursive")

    @classmethod
    def parse(cls, flags: Data) -> Request:
        """Make a request from a user's flags, which may use any spelling of an engine flag."""
        spelled: Data = {}
        for name, value in flags.items():
            merge(spelled, {SPELLINGS.get(name, name): value})
        return cls(spelled)

    def switch(self, name: str) -> bool:
        """Whether a flag such as `--renew` is given, and is not a false-word."""
        return name in self.flags and is_on(self.flags[name])

    @property
    def extra_cache_tags(self) -> list[str]:
        return split_commas(self.flags.get("extra_cache_tags"))

    @property
    def cache_expiration(self) -> object:
        return self.flags.get("cache_expiration")


def _table(flags: Data, name: str) -> Data:
    values = flags.get(name) or {}
    if not isinstance(values, dict):
        raise UsageError(f"`--{name}` needs a key", hint=f"write `--{name}.KEY=VALUE`")
    return values
