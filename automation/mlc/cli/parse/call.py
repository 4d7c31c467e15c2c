"""One command, as its handler receives it from the command line or from `mlc.access`."""

from __future__ import annotations

import sys

from mlc.errors import UsageError, did_you_mean
from mlc.home import Home
from mlc.resolve.engine_flags import COMMON_FLAGS
from mlc.resolve.values import is_on

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from mlc.resolve.values import Data


class Call:
    """A command with its bare words and flags."""

    def __init__(
        self,
        action: str,
        target: str,
        words: list[str],
        flags: Data,
        *,
        from_api: bool = False,
        typed: Sequence[str] = (),
    ) -> None:
        self.action = action
        self.target = target
        self.words = words
        self.flags = flags
        self.from_api = from_api
        self.typed = typed  # the arguments in their order, to explain a slip
        self.home = Home.current()
        self.warned: set[str] = set()  # a command may resolve its request more than once

    @property
    def command(self) -> str:
        return f"mlc {self.action} {self.target}".strip()

    @property
    def json(self) -> bool:
        return self.switch("json", "j")

    @property
    def request(self) -> Data:
        """The flags, with the one bare word as `tags`."""
        tags = self.flags.get("tags")
        strays = self.words[1:] if tags in (None, *self.words[:1]) else self.words
        if strays:
            from mlc.cli.parse.mistakes import stray_word

            raise stray_word(strays[0], (self.action, self.target), self.words, self.typed)
        if tags is True or isinstance(tags, dict):
            raise UsageError("`--tags` needs a value", hint="write `--tags=detect,os`")
        return {"tags": self.words[0], **self.flags} if self.words else dict(self.flags)

    def switch(self, *names: str) -> bool:
        return any(is_on(self.flags.get(name)) for name in names)

    def say(self, text: str) -> None:
        """Print a line on stderr. Under `--silent`, print only warnings."""
        if text.startswith("warning") or not self.switch("silent", "s"):
            print(self.mask(text), file=sys.stderr)

    def mask(self, value: Any) -> Any:
        """`value` without the secrets of the flags, of the environment and of its own URLs."""
        from mlc.run.secrets import Secrets

        return Secrets.of_command(self.flags).mask(value, is_data=True)

    def accept(self, *names: str) -> None:
        """Refuse any flag but these and the common ones."""
        known = {*names, *COMMON_FLAGS}
        for flag in self.flags:
            # Programs pass `mlc.access` keys that mlcflow ignored, so only typing is checked.
            if flag not in known and not self.from_api:
                raise UsageError(
                    f"`{self.command}` has no flag `{as_typed(flag)}`",
                    hint=did_you_mean(flag, [name for name in known if name[1:]], "--")
                    or f"`{self.command} --help` lists its flags",
                )


def as_typed(flag: str) -> str:
    return f"--{flag}" if flag[1:] else f"-{flag}"
