"""What every target is given, and what it gives back.

A target takes its own flags and starts `mlc` with the rest, so targets nest without knowing each
other. `mlc.target_table` lists them.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

from mlc.home import Home
from mlc.resolve.request import Request
from mlc.run.events import Listener
from mlc.target_table import TARGET_PREFIXES, Layer, Nesting, action_of
from mlc.targets.inputs import Inputs

if TYPE_CHECKING:
    from mlc.resolve.values import Data


class Host(Protocol):
    """What the `mlc` that hands a request over does for the target."""

    home: Home
    listener: Listener

    def say(self, text: str) -> None:
        """Show a line of progress."""

    def run(self, nesting: Nesting, flags: Data, *, as_data: bool) -> Data:
        """Carry out another request on this machine, and return its result."""

    def pull_repos(self) -> None:
        """Update the registered repos."""


class Destination(Protocol):
    """A machine that does not share our files."""

    name: str

    def relocate(self, text: str, written: bool) -> str:
        """Copy a path there, or arrange to fetch it, and return its name there."""

    def write(self, name: str, text: str) -> str:
        """Store a file there for this run only, and return its path."""


class Work(Protocol):
    """What is to run at a destination: one request, or a sweep."""

    first_request: Data

    def relocated(self, inputs: Inputs, destination: Destination) -> Data:
        """Return the flags to use there."""


@dataclass
class OneRequest:
    """The `Work` of a plain run."""

    first_request: Data

    def relocated(self, inputs: Inputs, destination: Destination) -> Data:
        return inputs.relocated(self.first_request, destination.relocate)


@dataclass(frozen=True)
class Handoff:
    """A request on its way to a target."""

    request: Request  # with the target's own flags, and those of the layers inside it
    inner: Nesting  # the layers inside the target
    host: Host
    as_data: bool  # the result is wanted, so the other `mlc` prints JSON and we keep it
    from_api: bool = False
    was_planned: bool = False  # a plan here has shown its notes already
    read_work: Callable[[Data], Work] = OneRequest  # given `script_flags`

    @property
    def inner_command(self) -> list[str]:
        return [action_of(self.inner), "script"]

    @property
    def dry_run(self) -> bool:
        return self.request.switch("dry_run")


@dataclass(frozen=True)
class Outcome:
    """How a request ended on a target."""

    result: Data  # for `-j` and `mlc.access`
    status: int = 0  # for the shell
    text: str = ""  # to print instead of the result


class Target(Protocol):
    """A module that runs a request somewhere else."""

    def run(self, handoff: Handoff) -> Outcome: ...


def load_target(layer: Layer) -> Target:
    return cast(Target, import_module(layer.module))


def script_flags(flags: Data) -> Data:
    """Return the flags that belong to no target."""
    return {name: value for name, value in flags.items() if not name.startswith(TARGET_PREFIXES)}
