"""A sealed script's declared inputs. Validation, help and the reference all come from these."""

from __future__ import annotations

import os

from mlc.errors import Unsupported, UsageError, did_you_mean
from mlc.resolve.values import as_list, is_false, is_true, split_commas

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from mlc.resolve.values import Data

MAX_CHOICES_SHOWN = 24
# The type of a flag whose owners disagree. Its value stays as given, for the chosen one to read.
ANY_TYPE = "any"


class Input:
    def __init__(self, name: str, declaration: Data) -> None:
        self.name = name
        self.type: str = declaration.get("type") or "str"
        self.default: Any = declaration.get("default")
        self.env: str = declaration.get("env", "")
        self.description: str = declaration.get("description", "")
        self.choices: list[Any] = as_list(declaration.get("choices"))
        self.aliases: list[str] = as_list(declaration.get("aliases"))
        self.value_aliases: Data = declaration.get("value_aliases") or {}
        self.required = bool(declaration.get("required"))
        self.secret = bool(declaration.get("secret"))
        self.min: float | None = declaration.get("min")
        self.max: float | None = declaration.get("max")
        self.choices_from: str = declaration.get("choices_from") or ""
        # For a flag that offers add, how each is chosen: `--framework=vllm`.
        self.owners: list[str] = declaration.get("owners") or []

    def parse(self, value: Any, folder: str) -> Any:
        """The typed value. A relative path starts from `folder`."""
        if isinstance(value, dict):
            raise self._refusal("has no parts", f"write `--{self.name}=VALUE`")
        if self.type == ANY_TYPE:
            return value
        if self.type == "bool":
            if not is_true(value) and not is_false(value):
                raise self._refusal(f"is yes or no, not `{value}`", f"write `--{self.name}=yes`")
            return is_true(value)
        if value is True:
            if "yes" not in self.choices:
                raise self._refusal("needs a value", f"write `--{self.name}=VALUE`, with the `=`")
            return "yes"
        if self.type == "list":
            return [self._choose(item) for item in split_commas(value)]
        if isinstance(value, list):
            raise self._refusal("takes one value, not a list", f"write `--{self.name}=VALUE`")
        if self.type in ("int", "float"):
            return self._choose(self._number(value))
        text = "no" if value is False else str(value)
        if self.type in ("path", "output"):
            return os.path.abspath(os.path.join(folder, os.path.expanduser(text)))
        return self._choose(text)

    def _number(self, value: object) -> float:
        kind = "a whole number" if self.type == "int" else "a number"
        hint = f"write `--{self.name}=N`, with one number\n{self.description}".rstrip()
        try:
            number = int(str(value)) if self.type == "int" else float(str(value))
            if number - number != 0:
                raise ValueError("not finite")
        except ValueError:
            raise self._refusal(f"is {kind}, not `{value}`", hint) from None
        if self.min is not None and number < self.min:
            raise self._refusal(f"is at least {self.min}, not {value}", self.description)
        if self.max is not None and number > self.max:
            raise self._refusal(f"is at most {self.max}, not {value}", self.description)
        return number

    def _choose(self, value: Any) -> Any:
        spellings = {str(choice).lower(): choice for choice in self.choices}
        spellings.update({str(old).lower(): new for old, new in self.value_aliases.items()})
        if str(value).lower() in spellings:
            return spellings[str(value).lower()]
        if not (self.choices or self.choices_from):
            return value
        names = [str(choice) for choice in self.choices]
        listed = ", ".join(names[:MAX_CHOICES_SHOWN])
        if len(names) > MAX_CHOICES_SHOWN:
            listed += f", … (`--help` lists all)\n{self.description}".rstrip()
        raise Unsupported(
            f"`--{self.name}` cannot be `{value}`",
            f"{self.name} `{value}`",
            hint=did_you_mean(str(value), names)
            or (f"choose from {listed}" if names else f"no `{self.choices_from}` offers a name"),
        )

    def _refusal(self, problem: str, hint: str) -> UsageError:
        return UsageError(f"`--{self.name}` {problem}", hint=hint)


def declared_inputs(meta: Data) -> dict[str, Input]:
    return {name: Input(name, body or {}) for name, body in (meta.get("inputs") or {}).items()}


def to_env(value: Any) -> Any:
    """A typed value as conditions, templates and steps see it. Lists stay lists."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, list) else str(value)
