"""Flags that share a prefix, such as `--slurm_*`: declaring them, and reading their values."""

from __future__ import annotations

from mlc.errors import UsageError, did_you_mean
from mlc.resolve.values import as_list, is_false, is_true, split_commas

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from mlc.resolve.values import Data


class Family:
    """The one declaration that parsing, help, completion and the reference read.

    `declared` gives each flag's meaning, by how it is typed after the prefix: `host=HOST`,
    `env.KEY=VALUE` or `isolated`. `hint` is for a flag that is like none of these, and `refused`
    has one for each flag of mlcflow's that we lack.
    """

    def __init__(
        self,
        prefix: str,
        declared: dict[str, str],
        hint: str = "",
        refused: dict[str, str] | None = None,
    ) -> None:
        self.prefix = prefix
        self.meanings = {flag_name(typed): text for typed, text in declared.items()}
        self.usage = {f"--{prefix}{typed}": text for typed, text in declared.items()}
        self.hint = hint
        self._refused = refused or {}

    def take(self, request: Data) -> Flags:
        """Remove this family's flags from `request`, and check their names."""
        given = take_prefixed(request, self.prefix)
        for name in given:
            if name in self._refused:
                raise UsageError(f"mlcrun has no `--{self.prefix}{name}`", hint=self._refused[name])
            if name not in self.meanings:
                raise unknown_flag(self.prefix, name, self.meanings, self.hint)
        return Flags(self.prefix, given)


def flag_name(typed: str) -> str:
    return typed.partition("=")[0].partition(".")[0]


def take_prefixed(request: Data, prefix: str) -> Data:
    """Remove the keys that start with `prefix`, and give them without it."""
    keys = [key for key in request if key.startswith(prefix)]
    return {key.removeprefix(prefix): request.pop(key) for key in keys}


def unknown_flag(prefix: str, name: str, known: Iterable[str], hint: str) -> UsageError:
    return UsageError(
        f"there is no flag `--{prefix}{name}`",
        hint=did_you_mean(name, known, f"--{prefix}") or hint,
    )


class Flags:
    """Values by name, each checked as it is read.

    `written` holds what a file says. A flag wins over it, but lists and mappings add up. `source`
    names a key of that file in a message, with `{}` for the key.
    """

    def __init__(
        self, prefix: str, given: Data, written: Data | None = None, source: str = ""
    ) -> None:
        self.prefix = prefix
        self.given = {name: value for name, value in given.items() if value is not None}
        self.written = written or {}
        self.values = {**self.written, **self.given}
        self._source = source

    def __contains__(self, name: str) -> bool:
        return name in self.values

    def name_of(self, name: str) -> str:
        """The flag or the key that a value came from, for a message."""
        from_file = name in self.written and name not in self.given
        return self._source.format(name) if from_file else f"`--{self.prefix}{name}`"

    def text(self, name: str, default: str = "") -> str:
        value = self.values.get(name, "")
        if isinstance(value, bool | dict | list):
            raise self.wrong(name, "needs one value", "=VALUE")
        return str(value) or default

    def texts(self, name: str, *, commas: bool = False) -> list[str]:
        """The file's items, then the flag's. With `commas`, plain text may hold several."""
        items = [*as_list(self.written.get(name)), *as_list(self.given.get(name))]
        if any(isinstance(item, bool | dict | list) for item in items):
            raise self.wrong(name, "needs text", ",=ONE,TWO")
        parts = (split_commas(str(item)) if commas else [str(item)] for item in items)
        return [part for some in parts for part in some if part.strip()]

    def count(self, name: str) -> int:
        """A positive number, or 0 when it was not given."""
        if name not in self:
            return 0
        text = self.text(name)
        if not text.isdecimal() or len(text) > 9 or int(text) < 1:
            raise self.wrong(name, f"needs a whole number above 0, not `{text}`", "=2")
        return int(text)

    def switch(self, name: str, default: bool = False) -> bool:
        value = self.values.get(name, default)
        if not is_true(value) and not is_false(value):
            raise self.wrong(name, f"is yes or no, not `{value}`", "=yes")
        return is_true(value)

    def variables(self, name: str) -> dict[str, str]:
        tables: list[Data] = [self.written.get(name, {}), self.given.get(name, {})]
        if not all(isinstance(table, dict) for table in tables):
            raise self.wrong(name, "needs a name", ".KEY=VALUE")
        values = {str(key): value for table in tables for key, value in table.items()}
        for key, value in values.items():
            if not (key.isidentifier() and key.isascii()) or isinstance(value, dict):
                raise self.wrong(name, f"cannot set a variable named `{key}`", ".MY_KEY=VALUE")
        return {key: str(value) for key, value in values.items()}

    def wrong(self, name: str, problem: str, example: str) -> UsageError:
        """Make the error for a bad value. `example` follows the flag's name in the hint."""
        hint = f"write `--{self.prefix}{name}{example}`"
        return UsageError(f"{self.name_of(name)} {problem}", hint=hint)
