"""From a script's `service` key and its `service(step)` to the checked settings of a start."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from mlc.errors import Error
from mlc.resolve.templates import fill, template_keys
from mlc.run.services.service import (
    HOST_VARIABLE,
    MAX_REPLICAS,
    PORT_VARIABLE,
    REPLICA_VARIABLE,
    Service,
)
from mlc.units import parse_duration

DEFAULT_TIMEOUT = "5m"
TIMEOUT_VARIABLE = "MLC_SERVICE_TIMEOUT"
_FILLED_BY_GUARD = {HOST_VARIABLE, PORT_VARIABLE, REPLICA_VARIABLE}


class Launch(NamedTuple):
    command: list[str]
    env: dict[str, str | None]
    ready: str
    timeout: float
    replicas: int
    gpus: int
    gpu_variable: str


def describe_launch(
    written: dict[str, Any],
    computed: Service,
    env: dict[str, Any],
    environ: Mapping[str, str],
    where: str,
) -> Launch:
    """Merge meta's `service` (`written`, filled from `env`) with `computed`, which wins."""
    own = {key: value for key, value in vars(computed).items() if value is not None}
    written = {key: value for key, value in written.items() if key == "env" or key not in own}
    if unset := sorted(set(template_keys(written)) - env.keys() - _FILLED_BY_GUARD):
        raise Error(
            f"the `service` of {where} uses <<<{unset[0]}>>>, which nothing has set",
            hint="give that input a default, or build the command in `service(step)`",
        )
    written = fill(written, env)
    settings = {**written, **own, "env": {**(written.get("env") or {}), **computed.env}}
    command = settings.get("command")
    if not command or isinstance(command, str):
        raise Error(
            f"the service of {where} has no command, as a list of words",
            hint="write `command` under `service`, or return one from `service(step)`",
        )
    ready = str(settings.get("ready") or "")
    return Launch(
        command=[os.fspath(w) if isinstance(w, os.PathLike) else str(w) for w in command],
        env={key: None if value is None else str(value) for key, value in settings["env"].items()},
        ready=f"/{ready.removeprefix('/')}" if ready else "",
        timeout=parse_duration(
            environ.get(TIMEOUT_VARIABLE) or settings.get("timeout") or DEFAULT_TIMEOUT
        ),
        replicas=_count(settings, "replicas", 1, where),
        gpus=_count(settings, "gpus", 0, where),
        gpu_variable=settings.get("gpu_variable") or "CUDA_VISIBLE_DEVICES",
    )


def _count(settings: dict[str, Any], key: str, least: int, where: str) -> int:
    text = str(settings.get(key, least))
    if not (text.isdecimal() and least <= int(text) <= MAX_REPLICAS):
        raise Error(
            f"the service of {where} has `{text}` as its `{key}`",
            hint=f"give a whole number from {least} to {MAX_REPLICAS}",
        )
    return int(text)
