"""Pulling, building and pushing images with the SDK."""

from __future__ import annotations

import io
import os
import re
import shlex
import tarfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urljoin

from mlc.errors import Error
from mlc.logs import Tail
from mlc.targets.docker.engine import Engine, Refused
from mlc.targets.docker.environment import CA_FILES, PROXIES, for_build, local_path
from mlc.targets.docker.recipe import CERTIFICATES, ImageRecipe
from mlc_cache.files import read_bytes, write_atomic

if TYPE_CHECKING:
    from mlc.targets.output import Say

SHOWN_LINES = 12
_CARRIER = "FTP_PROXY"  # image/step.sh says why
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_BUILD_HINTS = {
    "no Python 3.10 or newer": "choose a newer `--docker_base_image`, or install such a Python "
    "with `--docker_extra_sys_deps=COMMAND`",
    "CERTIFICATE_VERIFY_FAILED": "set PIP_CERT to the file that holds your network's authority",
    "Temporary failure": "the build cannot reach the network: try `--docker_network=host`, "
    "or set https_proxy",
    "Failed to establish a new connection": "the build cannot reach the index or the proxy: try "
    "`--docker_network=host`",
    "No space left on device": "free the engine's disk; `docker system df` shows what fills it",
    "exec format error": "choose a base image made for this machine's processor",
    "non-zero code: 137": "the step was killed, most likely for memory: give the engine more",
}


def pull(engine: Engine, name: str, say: Say) -> None:
    say(f"pulling {name}")
    try:
        with engine.errors(), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a missing credential helper is an error as well
            _follow(engine.sdk.pull(name, stream=True, decode=True), say)
    except Refused as refusal:
        raise Error(
            f"the image `{name}` is not on this machine, and pulling it failed",
            details=[refusal.reason],
            hint="check the name, `docker login` to its registry if it is private, "
            "or name an image that you have with `--docker_base_image`",
        ) from None


def push(engine: Engine, tag: str, say: Say) -> None:
    say(f"pushing {tag}")
    try:
        with engine.errors():
            _follow(engine.sdk.push(tag, stream=True, decode=True), say)
    except Refused as refusal:
        raise Error(
            f"pushing `{tag}` failed",
            details=[refusal.reason],
            hint="check `--docker_image_repo`, and `docker login` to its registry",
        ) from None


def _follow(events: Iterable[dict[str, Any]], say: Say) -> None:
    for event in events:
        if "error" in event:
            raise Refused(500, event["error"])
        if event.get("status") in ("Pull complete", "Pushed"):
            say(f"  layer {event.get('id', '')}: {event['status'].lower()}")


class ImageBuild:
    """One build, whose context and log are kept in `folder`."""

    def __init__(self, recipe: ImageRecipe, settings: dict[str, str], folder: str) -> None:
        self.files = {**recipe.context(), **dict(_local_wheels(settings, recipe.requirements))}
        self.log = f"{folder}/build.log"
        self.env = for_build(settings)
        if recipe.certificates:
            self.env |= dict.fromkeys(CA_FILES, CERTIFICATES)
        write_atomic(f"{folder}/Dockerfile", self.files["Dockerfile"])

    def run(
        self,
        engine: Engine,
        tag: str,
        *,
        labels: dict[str, str],
        network: str,
        use_cache: bool,
        verbose: bool,
        say: Say,
        mask: Callable[[str], str],
    ) -> None:
        step, output = "", Tail()
        with engine.errors(), open(self.log, "w", encoding="utf-8", buffering=1) as log:
            events = engine.sdk.build(
                fileobj=_archive(self.files),
                custom_context=True,
                tag=tag,
                labels=labels,
                nocache=not use_cache,
                buildargs=self._arguments(),
                network_mode=network or None,
                use_config_proxy=False,
                rm=True,
                forcerm=True,
                decode=True,
            )
            for event in events:
                text = mask(_COLOUR.sub("", event.get("stream") or event.get("error") or ""))
                log.write(text)
                if "error" in event:
                    raise self._failure(step, output, text)
                if text.lower().startswith("step "):
                    step, output = _short(text), Tail()
                    say(f"  {step}")
                elif not text.startswith((" --->", "Removing intermediate")):
                    output.add(text.encode(errors="replace"))
                    if verbose and text.strip():
                        say(text.rstrip())
        self._check_history(engine, tag, mask)

    def _arguments(self) -> dict[str, str]:
        exports = (f"export {name}={shlex.quote(value)}" for name, value in self.env.items())
        proxies = {name: self.env[name] for name in PROXIES[:2] if name in self.env}
        return {**proxies, _CARRIER: "\n".join(exports)}

    def _failure(self, step: str, output: Tail, reason: str) -> Error:
        lines = output.last_lines(SHOWN_LINES)
        hints = [hint for clue, hint in _BUILD_HINTS.items() if clue in output.text + reason]
        failure = Error(
            f"building the image failed at {step or 'its start'}",
            details=[*lines, re.sub(r"^The command '.*' returned", "it returned", reason.strip())],
            hint=hints[0] if hints else "fix that step and run again; the ones before it are kept",
        )
        failure.log = self.log
        return failure

    def _check_history(self, engine: Engine, tag: str, mask: Callable[[str], str]) -> None:
        """Refuse an image whose history holds a secret, as old versions of Podman can cause."""
        layers = engine.call("GET", f"/images/{tag}/history")
        history = "\n".join(
            layer["CreatedBy"] for layer in layers if _CARRIER in layer["CreatedBy"]
        )
        with engine.errors():
            if mask(history) != history:
                engine.sdk.remove_image(tag)
                raise Error(
                    "the container engine wrote a secret into the image's history, "
                    "so the image was removed",
                    hint="upgrade the engine, or unset passwords and tokens for the first build",
                )


def _short(step: str) -> str:
    text = step.strip().replace('["sh", "/opt/mlcrun/build/step.sh", "', "").removesuffix('"]')
    text = re.sub(r"^step (\S+?) ?:", r"step \1:", text, flags=re.IGNORECASE)
    return text if len(text) <= 120 else f"{text[:119]}…"


def _archive(files: dict[str, bytes]) -> io.BytesIO:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            member.mode = 0o755 if data.startswith((b"#!", b"\x7fELF")) else 0o644
            archive.addfile(member, io.BytesIO(data))
    buffer.seek(0)
    return buffer


def _local_wheels(settings: dict[str, str], requirements: str) -> Iterator[tuple[str, bytes]]:
    """Read mlcrun's libraries from the user's wheel folders, since a build cannot mount them."""
    from packaging.requirements import Requirement
    from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

    # A pin follows its declared range, and so replaces it here.
    wanted = {canonicalize_name(r.name): r for r in map(Requirement, requirements.splitlines())}
    for path in sorted(_offered_files(settings, wanted)):
        try:
            name, version, _, _ = parse_wheel_filename(os.path.basename(path))
        except InvalidWheelFilename:
            continue
        if name in wanted and version in wanted[name].specifier and os.path.isfile(path):
            yield f"libraries/{os.path.basename(path)}", read_bytes(path)


def _offered_files(settings: dict[str, str], projects: Iterable[str]) -> Iterator[str]:
    for folder in map(local_path, settings.get("PIP_FIND_LINKS", "").split()):
        if os.path.isdir(folder):
            yield from (f"{folder}/{name}" for name in os.listdir(folder))
    indexes = f"{settings.get('PIP_INDEX_URL', '')} {settings.get('PIP_EXTRA_INDEX_URL', '')}"
    for index in filter(None, map(local_path, indexes.split())):
        for page in (f"{index}/{project}/index.html" for project in projects):
            if os.path.isfile(page):
                links = re.findall(r'href="([^"#]+)', read_bytes(page).decode(errors="replace"))
                yield from (unquote(urljoin(page, link)) for link in links)
