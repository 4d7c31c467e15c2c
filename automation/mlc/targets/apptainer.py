"""The Apptainer target, which hands the request to the community library's Apptainer scripts."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

from mlc.catalog.catalog import Catalog
from mlc.catalog.script import Script
from mlc.errors import Error
from mlc.resolve.flags import to_flags
from mlc.resolve.tags import parse_tags
from mlc.resolve.values import as_list, is_false, is_on
from mlc.run.requests import prepare_request
from mlc.target_table import APPTAINER
from mlc.targets.docker.paths import filled_mounts
from mlc.targets.flags import take_prefixed, unknown_flag
from mlc.targets.interface import Handoff, Outcome

if TYPE_CHECKING:
    from mlc.home import Home
    from mlc.resolve.values import Data
    from mlc.run.frame import Frame

PREFIX = APPTAINER.prefix
USAGE = {f"--{PREFIX}KEY=VALUE": "An input of the community library's Apptainer scripts"}
DEFINE, RUN = "build,apptainerfile", "run,apptainer,container"
_FOR_THE_HOST = ("dry_run", "repo")
_LISTS = ("bind", "pre_run_cmds", "post_run_cmds", "env_vars")
_OWN_KEYS = ("mounts", "run_override")


def run(handoff: Handoff) -> Outcome:
    host = handoff.host
    define, start = (_community_script(host.home, tags) for tags in (DEFINE, RUN))
    request = dict(handoff.request.flags)
    flags = take_prefixed(request, PREFIX)
    frame = prepare_request(request)
    if frame.script.repo.builtin:
        raise Error(
            f"`{frame.script.alias}` is built into mlcrun, and Apptainer's image holds only the "
            "community library",
            hint=f"add `--repo={start.repo.alias}` for that library's script, or use `mlcd`",
        )
    settings = _settings(flags, frame, [*_inputs(define), *_inputs(start), *_OWN_KEYS])
    if is_false(settings.get("run")) and not is_on(settings.get("run_override")):
        raise Error(
            f"`{frame.script.alias}` has `docker.run: false`",
            hint=f"`--{PREFIX}run_override` runs it all the same",
        )
    first, second = _requests(host.home, frame, settings, request)
    steps = [_request_for(define, settings, first), _request_for(start, settings, second)]
    if handoff.dry_run:
        shown = frame.session.secrets.mask(steps)
        text = "\n".join(shlex.join(["mlcr", *to_flags(step)]) for step in shown)
        return Outcome({"return": 0, "apptainer": {"requests": shown}}, text=text)
    host.run((), steps[0], as_data=handoff.as_data)
    return Outcome(host.run((), steps[1], as_data=handoff.as_data))


def _community_script(home: Home, tags: str) -> Script:
    wanted = set(parse_tags(tags).tags)
    for script in Catalog(home).scripts:
        if wanted <= set(script.tags):
            return script
    raise Error(
        f"Apptainer is run by the community library's `{tags}`, and no registered repo has it",
        hint="run `mlc pull repo mlcommons@mlperf-automations`, or use `mlcd` for Docker or Podman",
    )


def _inputs(script: Script) -> Data:
    return script.meta.get("input_mapping") or {}


def _settings(flags: Data, frame: Frame, known: list[str]) -> Data:
    for name in sorted(flags.keys() - set(known)):
        raise unknown_flag(PREFIX, name, known, f"`mlcr {RUN} --help` lists the keys")
    keys = {**(frame.meta.get("docker") or {}), **(frame.meta.get("apptainer") or {})}
    mounts = [*as_list(keys.get("mounts")), *as_list(flags.get("mounts"))]
    settings = {"nv": "yes"} if is_on(keys.get("all_gpus")) else {}
    settings |= {**keys, **flags}
    binds = [*as_list(settings.get("bind")), *filled_mounts(mounts, frame.env)]
    return {**settings, "bind": binds} if binds else settings


def _requests(home: Home, frame: Frame, settings: Data, request: Data) -> tuple[Data, Data]:
    """Return the inputs of the script that defines the image, and of the one that runs it."""
    script = frame.script
    inner = {k: v for k, v in request.items() if k not in _FOR_THE_HOST} | {"quiet": True}
    # The definition file is kept, so it gets no flag that holds a secret.
    public = [flag for flag in to_flags(inner) if frame.session.secrets.mask(flag) == flag]
    folder = f"{home.local}/apptainer/{script.alias}_{script.uid[:5]}/definitions"
    base = (
        settings.get("base_image")
        or f"{settings.get('os', 'ubuntu')}_{settings.get('os_version', '')}"
    )
    name = str(base).replace("/", "-").replace(":", "-").strip("_")
    file = settings.get("file_path") or f"{folder}/{name}.def"
    both = {"script_tags": request["tags"]}
    first = {"file_path": file, "run_cmd": shlex.join(["mlcr", *public, "--fake_run"])}
    second = {
        "run_cmd": shlex.join(["mlcr", *to_flags(inner)]),
        "adr": {"build-apptainer-image": {"def_file": file}},
    }
    return {**both, **first}, {**both, **second}


def _request_for(script: Script, settings: Data, own: Data) -> Data:
    given = {key: value for key, value in settings.items() if key in _inputs(script)}
    given |= {key: as_list(given[key]) for key in _LISTS if key in given}
    return {"tags": script.uid, "quiet": True, **own, **given}
