"""Runs a job: gets its image, starts its container, and brings back the result."""

from __future__ import annotations

import json
import os
import shlex
from contextlib import suppress

from mlc.catalog.contents import short_digest
from mlc.errors import Error, UsageError
from mlc.resolve.values import is_true
from mlc.targets.docker.container import Container
from mlc.targets.docker.engine import Engine
from mlc.targets.docker.images import (
    Image,
    built_image,
    find_image,
    named_image,
    recipe_for,
    tag_for,
)
from mlc.targets.docker.layout import ContainerLayout
from mlc.targets.docker.options import Option, command_line
from mlc.targets.docker.setup import set_up, setup_command, setup_tag
from mlc.targets.docker.streams import at_terminal
from mlc.targets.output import OutputRelay

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from mlc.resolve.values import Data
    from mlc.targets.docker.job import DockerJob
    from mlc.targets.output import Output, Say

    class Preview(TypedDict):
        image: str
        place: str
        built: bool
        dockerfile: str
        command: str  # the equivalent `docker run`


UNKNOWN = "DIGEST"  # in a dry run, until the base image is there to be digested


class Launcher:
    """Describes or runs a job. With `capture`, the result comes back as data."""

    def __init__(self, job: DockerJob, say: Say, *, capture: bool) -> None:
        self.job, self.say = job, say
        settings = job.settings
        settings.validate()
        self.layout = ContainerLayout(job)
        if settings.switch("push_image") and not (
            settings.text("image_repo") or settings.text("image")
        ):
            raise UsageError(
                "`--docker_push_image` needs a place to push to",
                hint="add `--docker_image_repo=REGISTRY/OWNER`",
            )
        # Community hooks that ask for a detached container go on to use it, and wait for each run.
        self.reuse = settings.switch("reuse_existing") or is_true(
            job.env.get("MLC_DOCKER_DETACHED_MODE")
        )
        self.kept = self.reuse or settings.switch("keep_detached")
        self.detached = settings.switch("detached") and not self.kept
        asked = "interactive" in settings.given
        self.shell = settings.switch("interactive") and (
            asked or (at_terminal() and not settings.switch("detached") and not capture)
        )
        if self.shell and self.detached and "detached" in settings.given:
            raise UsageError("`--docker_it` and `--docker_dt` exclude each other", hint="drop one")
        self.detached &= not self.shell
        self.capture = capture and not (self.shell or self.detached or job.dry_run)
        self.tty = at_terminal() and not self.capture and not self.detached
        request = self.layout.request
        self.command = self.layout.command(
            {**request, "json": True} if self.capture else request, shell=self.shell
        )

    def describe(self) -> Preview:
        """Describe what `run` would do. It asks the engine what exists, but works without one."""
        job, layout = self.job, self.layout
        engine, base, built = None, None, None
        recipe = recipe_for(job)
        with suppress(Error):
            engine = Engine()
            base = find_image(engine, recipe.base_image)
        place = recipe.place(base.id) if base else UNKNOWN
        tag = tag_for(job, recipe.digest(base.id) if base else UNKNOWN)
        dockerfile = recipe.dockerfile()
        if engine and base:
            built = find_image(engine, tag)
        if job.needs_setup:
            setup = shlex.join(setup_command(layout)).replace("\n", "\n#   ")
            dockerfile += (
                f"# Then this runs with the home mounted, as the last layer:\n#   {setup}\n"
            )
            tag = setup_tag(layout, built) if built else tag_for(job, UNKNOWN)
        tag = job.settings.image_reference("image", tag)
        image = find_image(engine, tag) if engine else None
        place = image.place if image else UNKNOWN if job.needs_setup else place
        switches = ["--detach"] if self.detached else ["--rm"]
        switches += ["-it"] if self.shell else []
        line = command_line(switches, layout.options(engine, place), tag, self.command)
        return {
            "image": tag,
            "place": place,
            "built": bool(image) and not job.rebuild,
            "dockerfile": job.mask(dockerfile),
            "command": job.mask(line),
        }

    def run(self) -> tuple[int, Data]:
        """Run the container, and return its exit status and the result."""
        engine = Engine()
        if not engine.has_bridge and not self.job.settings.text("network"):
            self.say("this engine has no bridge network, so the container shares the host's")
        image = self._image(engine)
        self.layout.prepare(image.place)
        options = self.layout.options(engine, image.place)
        if self.tty and "TERM" in os.environ:
            options.insert(0, ("env", f"TERM={os.environ['TERM']}"))
        if self.detached:
            container = Container(engine, options)
            container.start_detached(image.id, self.command)
            return 0, {"return": 0, "image": image.tag, "container": container.name}
        relay = OutputRelay(as_data=self.capture)
        facts = {"image": image.tag}
        if self.kept:
            status, facts["container"] = self._run_kept(engine, image, options, relay)
        else:
            with Container(engine, options) as container:
                status = container.run(
                    image.id, self.command, relay, tty=self.tty, stdin=self._stdin
                )
        return status, {**self.layout.mounts.to_host(relay.result(status)), **facts}

    @property
    def _stdin(self) -> bool:
        return self.tty or self.shell

    def _image(self, engine: Engine) -> Image:
        settings = self.job.settings
        if name := settings.image_reference("image"):
            image = named_image(engine, name)
        else:
            image = built_image(engine, self.layout, self.say)
            if self.job.needs_setup:
                image = set_up(engine, self.layout, image, self.say)
        if settings.switch("push_image"):
            from mlc.targets.docker import build

            build.push(engine, image.tag, self.say)
        return image

    def _run_kept(
        self, engine: Engine, image: Image, options: list[Option], output: Output
    ) -> tuple[int, str]:
        env = [value for name, value in options if name == "env"]
        options = [option for option in options if option[0] != "env"]
        # A running container is only good for a request with the same image, mounts and limits.
        name = f"mlc-{short_digest(json.dumps([image.id, options]))[:12]}"
        facts = engine.find(f"/containers/{name}/json")
        running = bool(facts and facts["State"]["Running"])
        if facts and not running:
            engine.call("DELETE", f"/containers/{name}?force=1")
        container = Container(engine, options, "" if running and not self.reuse else name)
        if not (running and self.reuse):
            container.start_idle(image.id)
        try:
            status = container.execute(self.command, env, output, tty=self.tty, stdin=self._stdin)
        except KeyboardInterrupt:  # the engine cannot signal a process that `exec` started
            engine.call("DELETE", f"/containers/{container.name}?force=1")
            raise
        return status, container.name
