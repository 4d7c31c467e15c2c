"""What a request asks of a container, found on the host before there is one."""

from __future__ import annotations

import re
from contextlib import suppress

from mlc.catalog.contents import short_digest
from mlc.errors import Error
from mlc.resolve.secret_names import is_secret_key
from mlc.resolve.tags import parse_tags
from mlc.resolve.values import copy_data, is_false, is_on, is_true, strings_in
from mlc.run.events import CACHED, DONE, FAILED, Listener
from mlc.run.invocation import PLAN
from mlc.run.requests import RequestRunner
from mlc.targets.docker.engine import Engine
from mlc.targets.docker.environment import user_settings
from mlc.targets.docker.keys import PREFIX, PULLS_REPOS
from mlc.targets.docker.options import parse_run_arguments
from mlc.targets.docker.settings import DockerSettings, check_flags, combined_keys, no_effect
from mlc.targets.flags import take_prefixed
from mlc.targets.inputs import meta_with_chosen_offers
from mlc_cache.trees import is_within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from mlc.resolve.request import Request
    from mlc.resolve.values import Data
    from mlc.run.events import Node

_PRIVILEGED_VARIABLE = "MLC_DOCKER_PRIVILEGED_MODE"
_GPU_WORDS = ("cuda", "gpu")
# These mean something only in the container, so the host plans without them.
_NOT_PLANNED = ("python", "offline")
# A hook that asks for a container hands on its whole env, with the host's Python in it.
_HOST_KEYS = ("+", "MLC_TMP_", "MLC_HOST_", "MLC_PYTHON_")


class _Chooser(Listener):
    """A listener that only asks which script is meant. The container prints everything else."""

    def __init__(self, terminal: Listener) -> None:
        self._terminal = terminal
        self.asked = False

    def choose(self, question: str, options: list[str]) -> int | None:
        self.asked = True
        return self._terminal.choose(question, options)


class DockerJob:
    """A request with the container settings, secrets and paths that the host finds for it."""

    def __init__(self, request: Request, terminal: Listener, *, from_hook: bool = False) -> None:
        self.flags = _without_host_env(request.flags, from_hook)
        self.flags.pop("docker", None)
        self._docker_flags = take_prefixed(self.flags, PREFIX)
        self._terminal = terminal
        chooser = _Chooser(terminal)
        self._on_host = RequestRunner(plannable(self.flags), [chooser])
        script, session = self._on_host.script, self._on_host.session
        if chooser.asked:
            variations = [tag for tag in str(self.flags["tags"]).split(",") if "_" in tag[:2]]
            self.flags["tags"] = ",".join([script.uid, *variations])
        self.alias, self.uid, self.is_open = script.alias, script.uid, not script.sealed
        self.warnings = check_flags(self._docker_flags, strict=script.sealed)
        self.home, self.secrets = session.home, session.secrets
        self.folder = f"{self.home.local}/docker/{self.alias}_{self.uid[:5]}"
        self.offline = request.switch("offline")
        self.dry_run = request.switch("dry_run")
        self.verbose = self._on_host.request.switch("verbose")
        self.user_settings = user_settings()
        self._frame = self._on_host.prepare()
        self.meta, self.env = meta_with_chosen_offers(self._frame), self._frame.env
        self.settings = DockerSettings(self.meta.get("docker") or {}, self._docker_flags)
        self.secret_env: dict[str, str] = {}
        self.exports: Data = {}  # of `docker.deps`, for the container
        self.reused_paths: list[str] = []  # exported by the host's entries that it will reuse
        self.needs_setup = self.has_system_script = self.cuda = False
        self.scripts_digest = ""
        session.secrets.learn({"flags": request.flags, "settings": self.user_settings})

    @property
    def declines(self) -> bool:
        return is_false(self.settings.written.get("run")) and not self.settings.switch(
            "run_override"
        )

    @property
    def rebuild(self) -> bool:
        return self.settings.switch("rebuild") or not self.settings.switch("cache", True)

    def mask(self, value: Any) -> Any:
        return self.secrets.mask(value)

    def holds_secret(self, text: str) -> bool:
        """Whether a secret is a whole word of `text`: `postgresql` does not reveal `postgres`."""
        secrets = self.secrets.by_key.values()
        return any(re.search(rf"(?<!\w){re.escape(secret)}(?!\w)", text) for secret in secrets)

    def resolve(self) -> None:
        """Add the settings that come from the script's dependencies."""
        if self.is_open:
            self._resolve_open()
        else:
            self._resolve_sealed()
        devices = [value for key, value in self.env.items() if key.endswith("_DEVICE")]
        devices += [self._frame.inputs.get("device"), self.flags.get("device")]
        devices += self._frame.variations.names
        self.cuda |= any(str(name).lower().partition(":")[0] in _GPU_WORDS for name in devices)
        hidden = self.settings.variables("build_env").items()
        self.secret_env |= {name: value for name, value in hidden if is_secret_key(name)}
        self.secrets.learn(self.secret_env)
        if self._is_denied_privileges():
            self.warnings.append(
                f"`{self.alias}` asks for a privileged container ({_PRIVILEGED_VARIABLE}), but "
                f"`--privileged` is left out; `--{PREFIX}privileged` grants it"
            )

    def _is_denied_privileges(self) -> bool:
        """Whether only a variable asks for `--privileged`. Any caller could set that."""
        extra = dict(parse_run_arguments(" ".join(self.settings.texts("extra_run_args"))))
        decided = "privileged" in extra or "privileged" in self.settings.given
        granted = self.settings.switch("privileged")
        return is_true(self.env.get(_PRIVILEGED_VARIABLE)) and not (decided or granted)

    def notes(self) -> list[str]:
        settings = self.settings
        notes = settings.notes(is_open=self.is_open)
        if PULLS_REPOS in map(str.strip, settings.texts("pre_run_cmds")):
            reason = "it would update the host's own repos"
            notes.append(no_effect([f"`{PULLS_REPOS}` in `pre_run_cmds`"], reason))
        return notes

    def _plan(self) -> Node:
        session = self._on_host.session
        # No entry has this place, so the plan is the same whatever the host has built for itself.
        session.place = "unbuilt"
        frame = self._on_host.plan()
        reused = [node.exports for node in frame.node.walk() if node.status == CACHED]
        self.reused_paths = [text for text in strings_in(reused) if text.startswith("/")]
        if not self.is_open:
            self.env = frame.env
        return frame.node

    def _resolve_sealed(self) -> None:
        if self.meta.get("probe") and not self.meta["deps"] and not self.settings.written:
            return  # a plan would only run it on the host
        root, session = self._plan(), self._on_host.session
        keys = combined_keys(node.docker for node in reversed(list(root.walk())))
        self.settings = DockerSettings(keys, self._docker_flags)
        plans = [node.plan for node in root.walk() if node.plan]
        self.cuda = any(plan.gpus for plan in plans)
        wanted = {key for plan in plans for key in plan.credentials} & session.environ.keys()
        self.secret_env = {key: session.environ[key] for key in sorted(wanted)}
        if self.cuda and not self.dry_run:  # before an image of many gigabytes is pulled
            from mlc.run.sealed.needs import shortfalls

            for shortfall in shortfalls(session, root, for_container=True):
                raise shortfall

    def _resolve_open(self) -> None:
        keys, session = self.settings.written, self._on_host.session
        for key, value in keys.get("default_env", {}).items():
            self.env.setdefault(key, value)
        for flag, key in keys.get("input_mapping", {}).items():
            self.env.update({key: self.flags[flag]} if flag in self.flags else {})
        if keys.get("deps") or keys.get("build_deps"):
            if not self.dry_run:
                Engine()  # they may download for hours, so a missing daemon is reported first
            self._run_on_host(keys.get("deps", []), keys.get("build_deps", []))
        has_deps = self.meta["deps"] or self.meta["prehook_deps"]
        self.needs_setup = bool(has_deps) or self.settings.switch("real_run")
        if not self.needs_setup:
            return
        script = self._on_host.script
        digests = {short_digest(repr(script.meta))}
        with suppress(Error):  # the set-up will report it, if it is wrong in the container too
            others = {node.script for node in self._plan().walk()} - {script}
            digests |= {session.contents.digest(other) for other in others if other}
        if self.settings.switch("real_run"):
            digests.add(session.contents.digest(script))
        self.scripts_digest = short_digest(repr(sorted(digests)))
        wanted = set(parse_tags("get,sys-utils-mlc").tags)
        self.has_system_script = any(wanted <= set(s.tags) for s in session.catalog.scripts)

    def _run_on_host(self, deps: list[Data], build_deps: list[Data]) -> None:
        frame, session = self._frame, self._on_host.session
        if self.dry_run:
            frame.dry, frame.invocation.mode = True, PLAN
        session.listeners.append(self._terminal)
        status = FAILED
        try:
            for entry in deps:
                before = dict(frame.env)
                self._on_host.walk.run_entries(frame, [entry])
                if not is_on(entry.get("skip_inside_docker")):
                    self._keep_exports(before)
            self._on_host.walk.run_entries(frame, build_deps)
            status = DONE
        except Error as error:
            error.hide_secrets(self.mask)
            raise
        finally:
            session.listeners.remove(self._terminal)
            session.store.uses.release_all()
            if status == FAILED:
                session.record.close(FAILED)
            else:
                session.record.discard()  # the run in the container makes the record
        frame.recipe.apply({})  # `update_meta_if_env` may hang on what they exported
        self.settings = DockerSettings(frame.meta.get("docker") or {}, self._docker_flags)

    def _keep_exports(self, before: Data) -> None:
        """Keep a dependency's exports for the container, less the host's programs and secrets."""
        for key, value in self._frame.env.items():
            outside = str(value).startswith("/") and not is_within(str(value), self.home.root)
            of_the_host = outside or key.startswith(_HOST_KEYS) or "PYTHON" in key
            if before.get(key) != value and not of_the_host and not is_secret_key(key):
                self.exports[key] = value


def plannable(flags: Data) -> Data:
    return {key: value for key, value in flags.items() if key not in _NOT_PLANNED}


def _without_host_env(flags: Data, from_hook: bool) -> Data:
    flags = dict(copy_data(flags))
    if from_hook and isinstance(env := flags.get("env"), dict):
        kept = (
            key for key in env if key not in ("HOME", "USER") and not key.startswith(_HOST_KEYS)
        )
        flags["env"] = {key: env[key] for key in kept}
    return flags
