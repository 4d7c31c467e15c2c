"""`step.service`: from the name of a dependency to its running service."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from mlc.errors import Error, did_you_mean
from mlc.run.services.description import describe_launch
from mlc.run.services.running import RunningService
from mlc.run.services.service import Address, Service

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from mlc.run.frame import Frame


def use_service(
    caller: Frame, name: str, env: Mapping[str, str | None], ask_script: Callable[[Frame], object]
) -> AbstractContextManager[Address]:
    """`ask_script` calls the `service(step)` of a frame's script, if it has one."""
    frame = caller.services.get(name)
    if frame is None:
        raise Error(
            f"`{caller.script.alias}` has no service `{name}` among its dependencies",
            hint=did_you_mean(name, caller.services)
            or "list a script that has a `service` key in `deps`, and give one of the entry's "
            "`names` or the script's alias",
        )
    computed = ask_script(frame) or Service()
    if not isinstance(computed, Service):
        raise Error(
            f"`service` in {frame.script.path}/customize.py returned {type(computed).__name__}",
            hint="return an `mlc.Service`",
        )
    written, where = frame.meta["service"], frame.script.meta_path
    launch = describe_launch(written, computed, frame.env, caller.session.environ, where)
    launch = launch._replace(env={**env, **launch.env})
    return RunningService(caller, frame, launch).running()
