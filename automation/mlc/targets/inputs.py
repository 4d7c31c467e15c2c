"""What a request's values are, for a run that happens elsewhere: secrets, files, or plain text."""

from __future__ import annotations

import os

from mlc.catalog.selection import Selection
from mlc.resolve.flags import parse_flags
from mlc.resolve.inputs import declared_inputs
from mlc.resolve.secret_names import CREDENTIAL, UNCLEAR, kind_of_name
from mlc.run.secrets import Secrets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from mlc.resolve.values import Data
    from mlc.run.frame import Frame

    # Given a path and whether the run writes to it, the text to use in its place.
    Relocate = Callable[[str, bool], str]

_READ = ("input", "path", "folder", "search_folder_path", "replay_lock", "exp_file")
_WRITTEN = ("output", "outdirname", "results_dir", "submission_dir", "lock", "exp_csv", "exp_html")


def meta_with_chosen_offers(frame: Frame) -> Data:
    """Return a script's meta, with each offer's flag typed as the chosen offer declares it."""
    if not (offers := frame.offers):
        return frame.meta
    values = {name: offers.value(name) for name in offers.offered.choices}
    chosen = Selection(offers.offered, values).declarations()
    return {**frame.meta, "inputs": {**frame.meta["inputs"], **chosen}}


class Inputs:
    """Tells secrets, paths and text apart: by declaration, or else by name and value."""

    def __init__(self, meta: dict[str, Any]) -> None:
        declared = declared_inputs(meta).values()
        self._declared = {
            name: item
            for item in declared
            for name in (item.name, f"env.{item.env}", *item.aliases)
        }
        self._mapped: dict[str, Any] = meta.get("input_mapping") or {}

    def accepts(self, name: str) -> bool:
        return name in self._declared or name in self._mapped

    def meaning(self, name: str) -> str:
        """Return the same name for an input's flag, its aliases and its `env.` key."""
        if name in self._declared:
            return self._declared[name].name
        return f"env.{self._mapped[name]}" if name in self._mapped else name

    def kind(self, name: str) -> str:
        """Return the declared type: `word` for a choice or a secret, nothing if undeclared."""
        if name not in self._declared:
            return ""
        item = self._declared[name]
        return "word" if item.choices or item.secret else item.type

    def secret_kind(self, name: str) -> str:
        """Say why an input is secret, if it is: `declared`, or by name CREDENTIAL or UNCLEAR."""
        item = self._declared.get(name)
        if item and item.secret:
            return "declared"
        variable = item.env if item else self._mapped.get(name)
        kinds = [kind_of_name(key) for key in (name.rpartition(".")[2], str(variable or ""))]
        return next((kind for kind in (CREDENTIAL, UNCLEAR) if kind in kinds), "")

    def is_secret(self, name: str) -> bool:
        return bool(self.secret_kind(name))

    def is_written(self, name: str) -> bool:
        kind = self.kind(name)
        return kind == "output" or (name in _WRITTEN and kind in ("", "path"))

    def is_secret_flag(self, flag: str) -> bool:
        return self.is_secret(flag[2:].partition("=")[0].rstrip(","))

    def split_secrets(self, flags: list[str]) -> tuple[list[str], list[str]]:
        """The flags that may be written down, and those that are secrets or hold one."""
        mask = Secrets.of_command(parse_flags(flags)[1]).mask
        secret = [flag for flag in flags if self.is_secret_flag(flag) or mask(flag) != flag]
        return [flag for flag in flags if flag not in secret], secret

    def relocated(
        self, request: dict[str, Any], relocate: Relocate, prefix: str = ""
    ) -> dict[str, Any]:
        """A copy of `request` in which each path has gone through `relocate`."""
        return {
            name: self.relocated_value(prefix + name, value, relocate)
            for name, value in request.items()
        }

    def relocated_value(self, name: str, value: Any, relocate: Relocate) -> Any:
        if isinstance(value, dict):
            return self.relocated(value, relocate, f"{name}.")
        if isinstance(value, list):
            return [self.relocated_value(name, item, relocate) for item in value]
        if not isinstance(value, str) or not value or name == "tags":
            return value
        if self.is_secret(name) and "/" not in value:  # `--private_key=keys/a.pem` names a file
            return value
        kind = self.kind(name)
        if self.is_written(name):
            return relocate(value, True)
        return relocate(value, False) if self._names_a_file(name, kind, value) else value

    def _names_a_file(self, name: str, kind: str, value: str) -> bool:
        """Whether a value is a path. `--framework=pytorch` is none, even beside such a folder."""
        if not os.path.exists(os.path.expanduser(value)):
            return False
        if kind == "path" or name in _READ:
            return True
        if kind not in ("", "str", "list"):
            return False
        folder_flag = name.lower().endswith(("dir", "path", "folder", "checkpoint", "dataset"))
        looks_like_path = "/" in value or os.path.isfile(value) or folder_flag
        return looks_like_path and (folder_flag or value.strip("./") != "")
