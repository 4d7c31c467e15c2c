"""The last layer of an open script's image: what its dependencies install.

They put system and Python packages in the container, and the cache entries that say so in the
home. The two must agree, and a build cannot mount the home. So they run in a container that has
it mounted, which is then committed. A later set-up of the same script starts from that layer and
keeps its entries, so it installs only what is new.
"""

from __future__ import annotations

import json
import os
import shlex

from mlc.catalog.contents import short_digest
from mlc.errors import Error
from mlc.targets.docker.container import Container
from mlc.targets.docker.images import (
    PLACE_LABEL,
    Image,
    find_image,
    named_image,
    tag_for,
    turn_to_build,
)
from mlc.targets.docker.layout import MLCR
from mlc.targets.output import show
from mlc_cache.files import read_bytes, write_atomic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.resolve.values import Data
    from mlc.targets.docker.engine import Engine
    from mlc.targets.docker.layout import ContainerLayout
    from mlc.targets.output import Say

FORMAT = 1
MAX_LAYERS = 110  # Docker's own limit is 125
_ONLY_FOR_THE_RUN = (
    *("verbose", "v", "silent", "s", "time", "space", "new", "renew", "lock"),
    *("offline", "shell", "pause", "save_env", "mlc_output", "print_env", "print_deps"),
)


def setup_command(layout: ContainerLayout) -> list[str]:
    job, settings = layout.job, layout.settings
    skipped = {*_ONLY_FOR_THE_RUN, *settings.written.get("skip_input_for_fake_run", ())}
    request: Data = {key: value for key, value in layout.request.items() if key not in skipped}
    env = {k: v for k, v in request.get("env", {}).items() if f"env.{k}" not in skipped}
    request["env"] = {**settings.variables("env"), **env, "MLC_RUN_STATE_DOCKER": "yes"}
    request |= {"quiet": True} if settings.switch("real_run") else {"quiet": True, "fake_run": True}
    command = layout.arguments(request)
    if not job.has_system_script or settings.switch("skip_mlc_sys_upgrade"):
        return command
    utilities = shlex.join([MLCR, "get,sys-utils-mlc", "--quiet"])
    script = f'if command -v sudo >/dev/null; then {utilities} || exit; fi; exec "$@"'
    return ["sh", "-c", script, "sh", *command]


def setup_tag(layout: ContainerLayout, built: Image) -> str:
    job = layout.job
    parts = [
        built.id,
        job.home.root,
        job.scripts_digest,
        "\0".join(job.mask(setup_command(layout))),
    ]
    return tag_for(job, short_digest(json.dumps(parts))[:16])


def set_up(engine: Engine, layout: ContainerLayout, built: Image, say: Say) -> Image:
    job, tag = layout.job, setup_tag(layout, built)
    if not job.rebuild and (image := find_image(engine, tag)):
        return image
    with turn_to_build(job, say):
        if not job.rebuild and (image := find_image(engine, tag)):
            return image
        record = f"{job.folder}/setups/{built.id.rpartition(':')[2][:16]}.json"
        latest = _latest(engine, record)
        place = latest.place if latest else os.urandom(6).hex()
        say(f"setting up {tag}")
        status = _run_and_commit(engine, layout, latest or built, place, record)
        if status:
            raise Error(
                f"building the image failed in the set-up of `{job.alias}` (exit status {status})",
                hint="fix the step named above and run again; the ones before it are kept",
            )
        with engine.errors():
            repository, _, name = tag.rpartition(":")
            engine.sdk.tag(json.loads(read_bytes(record))["image"], repository, name)
    return named_image(engine, tag)


def _latest(engine: Engine, record: str) -> Image | None:
    """Find the image in which the script's cache entries were built, if it can be built on."""
    try:
        facts = json.loads(read_bytes(record))
    except (OSError, ValueError):
        return None
    if facts["format"] > FORMAT:
        raise Error(f"`{record}` was written by a newer mlcrun", hint="upgrade, or delete the file")
    image = find_image(engine, facts["image"])
    return image if image and image.layers < MAX_LAYERS else None


def _run_and_commit(
    engine: Engine, layout: ContainerLayout, start: Image, place: str, record: str
) -> int:
    command = setup_command(layout)
    if layout.job.offline:
        command.append("--offline")
    layout.prepare(place)
    options = layout.options(engine, place)
    # A commit keeps the container's variables, so only the process gets them.
    env = [value for name, value in options if name == "env"]
    options = [option for option in options if option[0] not in ("env", "name", "publish")]
    # Until the commit, entries may be ahead of every image. A kill must not leave that pair.
    if os.path.exists(record):
        os.unlink(record)
    with Container(engine, options) as container:
        container.start_idle(start.id)
        status = container.execute(command, env, lambda _, data: show("stderr", data))
        with engine.errors():
            made = engine.sdk.commit(container.name, changes=[f"LABEL {PLACE_LABEL}={place}"])
    write_atomic(record, json.dumps({"format": FORMAT, "image": made["Id"]}))
    return status
