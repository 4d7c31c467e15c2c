"""Reading the flags that share a prefix, such as `--slurm_*`, out of a request."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from mlc.errors import UsageError, did_you_mean

_SWITCH_WORDS = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}


class TargetFlags:
    """Takes the prefixed keys out of `request`. `refused` gives a hint for each that we lack."""

    def __init__(
        self,
        request: dict[str, Any],
        prefix: str,
        known: Collection[str],
        refused: Mapping[str, str] | None = None,
    ) -> None:
        self.prefix = prefix
        keys = [key for key in request if key.startswith(prefix)]
        self.values = {key.removeprefix(prefix): request.pop(key) for key in keys}
        for name in self.values:
            if refused and name in refused:
                raise UsageError(f"mlcrun has no `--{prefix}{name}`", hint=refused[name])
            if name not in known:
                raise UsageError(
                    f"unknown flag `--{prefix}{name}`",
                    hint=did_you_mean(name, known, f"--{prefix}")
                    or f"the `--{prefix}` flags are {', '.join(sorted(known))}",
                )

    def __contains__(self, name: str) -> bool:
        return name in self.values

    def text(self, name: str) -> str:
        value = self.values.get(name, "")
        if isinstance(value, (bool, list, dict)):
            raise self._wrong(name, "needs one value", "VALUE")
        return str(value)

    def texts(self, name: str) -> list[str]:
        value = self.values.get(name)
        items = value if isinstance(value, list) else [self.text(name)]
        return [str(item) for item in items if item != ""]

    def count(self, name: str) -> int:
        """A positive number, or 0 when the flag was not given."""
        if name not in self:
            return 0
        text = self.text(name)
        if not text.isdecimal() or len(text) > 9 or int(text) < 1:
            raise self._wrong(name, f"needs a whole number above 0, not `{text}`", "2")
        return int(text)

    def switch(self, name: str, default: bool = False) -> bool:
        word = str(self.values.get(name, default)).lower()
        if word not in _SWITCH_WORDS:
            raise self._wrong(name, f"is yes or no, not `{self.values[name]}`", "yes")
        return _SWITCH_WORDS[word]

    def mapping(self, name: str) -> dict[str, str]:
        value = self.values.get(name, {})
        if not isinstance(value, dict):
            flag = f"--{self.prefix}{name}"
            raise UsageError(f"`{flag}` needs a name", hint=f"write `{flag}.NAME=VALUE`")
        return {str(key): str(text) for key, text in value.items()}

    def _wrong(self, name: str, problem: str, example: str) -> UsageError:
        flag = f"--{self.prefix}{name}"
        return UsageError(f"`{flag}` {problem}", hint=f"write `{flag}={example}`")
